import time
from contextlib import asynccontextmanager
from datetime import datetime

import pytest

from adapters.statuspages import hosted
from adapters.statuspages.settings import StatusPageSettings
from bot import settings
from bot.features.status_pages.wiring import build_hosted_page
from bot.setup import doctor
from core.contracts.status_pages import Announcement, PageFailed, PageUnsure
from core.features.status_pages.checks import checked
from core.runtime import network
from tests.gateway import free_port, write_settings
from tests.standins.flashduty import FlashdutyStandin
from tests.standins.statuspage import StatuspageStandin
from tests.world import world_of

only_statuspage = pytest.mark.parametrize("service", [StatuspageStandin], indirect=True)
only_flashduty = pytest.mark.parametrize("service", [FlashdutyStandin], indirect=True)


@pytest.fixture(params=[StatuspageStandin, FlashdutyStandin])
async def service(request, monkeypatch):
    monkeypatch.setattr(hosted, "RATE_PAUSES", (0, 0))
    async with request.param() as service:
        yield service


@pytest.fixture
async def page(service):
    async with connected(service) as page:
        yield page


@asynccontextmanager
async def connected(service, **changed):
    page = build_hosted_page("acme", StatusPageSettings(**service.config() | changed))
    try:
        yield page
    finally:
        await page.close()


def said(status, message="Looking.", **given):
    kind = "maintenance" if status in ("scheduled", "ongoing", "completed") else "incident"
    usual = {} if "event_id" in given else {"title": "支付 is slow", "components": {"api": "degraded"}}
    return Announcement(type=kind, status=status, message=message, **usual | given)


def maintenance(hours=1, **given):
    start = int(time.time()) + hours * 3600
    return said(
        "scheduled", components={"web": "under_maintenance"}, start_at=start, end_at=start + 600, **given
    )


async def publish(page, post):
    return await page.publish("d_1", checked(post, await page.state()))


async def states(page):
    return {each.name: each.status for each in (await page.state()).components}


async def test_an_incident_from_its_first_post_to_its_last(service, page):
    first = await publish(page, said("investigating"))
    id = first.event_id
    await publish(page, said("identified", "Found.", event_id=id, components={"web": "full_outage"}))
    [event] = (state := await page.state()).events
    assert (state.name, event.id, event.title, event.url) == ("Acme", id, "支付 is slow", first.url)
    assert (event.status, event.message) == ("identified", "Found.") and first.url.startswith("https://")
    assert event.components == {"api": "degraded", "web": "full_outage"}
    assert await states(page) == {"Europe / API": "degraded", "Website": "full_outage"}

    await publish(page, said("resolved", "Mended.", event_id=id))
    assert set((await states(page)).values()) == {"operational"} and not (await page.state()).events
    assert (service.texts(), service.notified) == (["Looking.", "Found.", "Mended."], [])
    await publish(page, said("investigating", "Again.", notify=True))
    assert service.notified == ["Again."]


async def test_a_maintenance_touches_its_components_only_once_it_starts(service, page):
    id = (await publish(page, planned := maintenance())).event_id
    assert (await page.find("d_1", planned, time.time())).event_id == id
    assert (await states(page))["Website"] == "operational"
    await publish(page, said("ongoing", "Begun.", event_id=id))
    [event] = (await page.state()).events
    assert (event.type, event.status, event.message) == ("maintenance", "ongoing", "Begun.")
    assert (await states(page))["Website"] == "under_maintenance"
    await publish(page, said("completed", event_id=id))
    assert (await states(page))["Website"] == "operational"


async def test_an_unclear_answer_is_never_resent_and_is_settled_by_reading_back(service, page, monkeypatch):
    since = time.time()
    id = (await publish(page, said("investigating", "First."))).event_id
    for fault in ("server_error", "lost_reply", "late_error", "garbled"):
        for post in (
            said("investigating", f"New, {fault}."),
            said("resolved", f"Over, {fault}.", components={"web": "operational"}),
            said("identified", f"More, {fault}.", event_id=id),
        ):
            service.faults, service.writes = [fault], 0
            with pytest.raises(PageUnsure):
                await page.publish("d_2", post)
            found = await page.find("d_2", post, since)
            assert service.writes == 1
            assert bool(found) == (post.message in service.texts()) == (fault != "server_error")
    assert found.event_id == id
    assert await page.find("d_3", post, since + 600) is None, "the same words, said earlier"

    monkeypatch.setattr(network, "CALL_SECONDS", 1)
    service.faults = ["hang"]
    async with connected(service) as hasty:
        with pytest.raises(PageUnsure, match="TimeoutError"):
            await hasty.publish("d_4", post := said("monitoring", "Slowly."))
    async with connected(service) as restarted:
        assert (await restarted.find("d_4", post, since)).url.startswith("https://")


async def test_a_refusal_says_why_and_never_shows_the_key(service, page):
    async def refusal(call):
        with pytest.raises(PageFailed) as error:
            await call
        assert not isinstance(error.value, PageUnsure) and "0123456789" not in str(error.value)
        return str(error.value)

    post = said("investigating")
    service.faults = ["rate_limit"] * 5
    assert "try again in a minute" in await refusal(page.publish("d_1", post))
    await page.publish("d_1", post)
    assert service.texts() == ["Looking."]
    gone = said("investigating", components={"gone": "degraded"})
    assert "Component not found" in await refusal(page.publish("d_2", gone))
    for changed, cause in (
        ({"api_key": "wrong-key-0123456789"}, "status_pages.acme.api_key"),
        ({"page": "42"}, "status_pages.acme.page"),
    ):
        async with connected(service, **changed) as other:
            assert cause in await refusal(other.publish("d_3", post))
    service.is_down = True
    assert "HTTP 503" in await refusal(page.state())
    await service.__aexit__()
    async with connected(service) as other:
        assert "cannot reach" in await refusal(other.publish("d_3", post))


@only_statuspage
async def test_statuspage_pages_its_lists_and_keeps_a_quiet_maintenance_quiet(service, page):
    for number in range(197):
        service.add_component(f"c{number}", f"Part {number}")
    assert len(await states(page)) == 199
    await publish(page, planned := maintenance(follows_schedule=True))
    [made] = service.incidents
    assert datetime.fromisoformat(made["scheduled_for"]).timestamp() == planned.start_at
    assert made["scheduled_auto_in_progress"] and made["auto_transition_to_operational_state"]
    assert {value for name, value in made.items() if "notifications" in name or "remind" in name} == {False}
    made["status"] = "verifying"
    assert (await page.state()).events[0].status == "ongoing"


@only_flashduty
async def test_flashduty_keeps_the_window_and_fixes_notifying_at_the_start(service, page):
    await publish(page, planned := maintenance(notify=True))
    [made] = service.changes
    assert (made["start_at_seconds"], made["close_at_seconds"]) == (planned.start_at, planned.end_at)
    assert (await page.state()).events[0].notifies is True
    with pytest.raises(PageFailed, match="within 30 days"):
        await publish(page, maintenance(hours=1000, follows_schedule=True))
    with pytest.raises(PageFailed, match="choose at least one"):
        await publish(page, said("investigating", components={}))


@only_flashduty
async def test_doctor_has_a_line_for_each_page(service, tmp_path):
    async def lines(file):
        found = [each async for each in doctor.examine(settings.load(file), file)]
        return {e.subject.split()[-1]: f"{e.state} {e.detail}" for e in found if "status page" in e.subject}

    pages = {"own": {}, "good": service.config(), "bad": service.config() | {"page": "42"}}
    async with world_of(tmp_path) as world:
        gateway = await world.start(model=None, status={"port": free_port()}, status_pages=pages)
        write_settings(gateway.file, gateway.settings | {"status_pages": pages | {"new": {}}})
        found = await lines(gateway.file)
    assert found["own"].startswith("ok served") and "restart the gateway" in found["new"]
    assert found["good"].startswith("ok read Acme (components: 2, open events: 0)")
    assert found["bad"].startswith("failed") and f"{service.config()['page']} (Acme)" in found["bad"]
    assert (await lines(gateway.file))["own"].startswith("untested") and service.writes == 0


async def test_a_window_is_moved_and_a_lost_answer_is_found(page):
    first = await publish(page, planned := maintenance(follows_schedule=True))
    window = {"start_at": planned.start_at + 7200, "end_at": planned.end_at + 9000, "follows_schedule": True}
    move = checked(said("scheduled", "Later.", event_id=first.event_id, **window), await page.state())
    assert await page.find("d_2", move, time.time()) is None
    moved = await page.publish("d_2", move)
    [event] = (await page.state()).events
    assert event.model_dump(include={*window, "id"}) == window | {"id": moved.event_id}
    assert await page.find("d_2", move, time.time()) == moved
    assert (await page.address()).startswith("https://")

    await publish(page, said("ongoing", event_id=event.id))
    await publish(page, said("scheduled", event_id=event.id, **window | {"end_at": window["end_at"] + 60}))
    assert {each.status for each in (await page.state()).components} == {"operational"}
