"""An older draft undoes no newer update, and a window is in the zone that was meant."""

import re
from datetime import UTC, datetime

import pytest

from adapters.statuspages.builtin import Builtin
from adapters.statuspages.settings import StatusPageSettings
from core.contracts.tools import Invocation, NotRun
from core.features.status_pages.checks import checked, resets
from core.features.status_pages.publishing import Review
from core.features.status_pages.tools import StatusTools
from tests.adapters import test_status_builtin
from tests.adapters.test_status_hosted import connected, said
from tests.flows.test_status_drafts import PAGES, affected, draft, results, window
from tests.standins.flashduty import FlashdutyStandin
from tests.standins.model import Call
from tests.standins.statuspage import StatuspageStandin

store = test_status_builtin.store

SHANGHAI = StatusPageSettings(**PAGES["acme"], timezone="Asia/Shanghai")


@pytest.fixture(params=["builtin", StatuspageStandin, FlashdutyStandin])
async def page(request):
    if request.param == "builtin":
        yield Builtin("acme", SHANGHAI, request.getfixturevalue("store"), "")
    else:
        async with request.param() as service, connected(service) as page:
            yield page


async def run(page, call):
    invocation = Invocation(tool=call.tool, arguments=call.arguments, session="s", seconds=5)
    return await StatusTools({"acme": page}, "").run(invocation, None)


async def post(page, announcement):
    return (
        await page.publish(announcement.model_dump_json(), checked(announcement, await page.state()))
    ).event_id


async def publish_older(page, older):
    """As the form does when nothing is edited: it sends every component of the event."""
    review = Review(None, older.model_copy(update={"based_on": 1}), await page.state())
    components = review.page.event(older.announcement.event_id).components | review.proposed.components
    await page.publish(
        older.id, review.prepared(review.proposed.model_copy(update={"components": components}))
    )


async def states(page):
    return {each.id: each.status for each in (await page.state()).components}


@pytest.mark.parametrize("from_a_release", [False, True])
async def test_what_a_draft_does_not_name_stays_as_it_is_now(page, from_a_release):
    id = await post(page, said("investigating"))
    older = (await run(page, draft(change_id=id, affected_components=affected("web", "degraded")))).draft
    if from_a_release:
        copied = checked(older.announcement, await page.state())
        older = older.model_copy(update={"announcement": copied, "based_on_status": None})
    await post(page, said("monitoring", event_id=id, components={"api": "operational"}))
    await publish_older(page, older)
    assert await states(page) == {"api": "operational", "web": "degraded"}
    assert (await page.state()).event(id).status == "monitoring"


async def test_what_a_draft_names_stands(page):
    id = await post(page, said("investigating"))
    call = draft(change_id=id, status="monitoring", affected_components=affected("api", "operational"))
    older = (await run(page, call)).draft
    await post(page, said("identified", event_id=id, components={"api": "full_outage"}))
    await publish_older(page, older)
    assert (await states(page))["api"] == "operational"
    assert (await page.state()).event(id).status == "monitoring"


async def test_one_event_does_not_undo_the_state_that_another_gave(page):
    id = await post(page, said("investigating"))
    await post(page, said("investigating", title="Worse", components={"api": "full_outage"}))
    await publish_older(page, (await run(page, draft(change_id=id, affected_components=None))).draft)
    assert (await states(page))["api"] == "full_outage"
    closing, state = said("resolved", event_id=id), await page.state()
    assert resets(checked(closing, state), state) == []
    await post(page, closing)
    assert (await states(page))["api"] == "full_outage"


async def test_an_update_that_lands_between_review_and_write_is_kept(store):
    page = Builtin("acme", SHANGHAI, store, "")
    id = await post(page, said("investigating"))
    reviewed = checked(said("identified", event_id=id), await page.state())
    await post(page, said("identified", event_id=id, components={"api": "full_outage", "web": "degraded"}))
    await page.publish("late", reviewed)
    assert await states(page) == {"api": "full_outage", "web": "degraded"}


def written(start, end="2100-12-01 00:00", **more):
    return window(**{"start_at_seconds": None, "end_at_seconds": None} | more, start_at=start, end_at=end)


async def test_a_window_is_in_the_pages_zone_unless_it_names_another(store):
    for start in ("2100-01-02 02:00", "2100-01-01T18:00:00Z", " 2100-01-01 13:00-05:00"):
        output = await run(Builtin("acme", SHANGHAI, store, ""), written(start))
        assert output.draft.announcement.start_at == datetime(2100, 1, 1, 18, tzinfo=UTC).timestamp()
        assert "Starts 2100-01-02 02:00:00 UTC+8 (Saturday)" in output.text
        assert "time zone is Asia/Shanghai. Now: " in output.text


async def test_a_doubtful_window_is_refused_or_flagged(store):
    page = Builtin("acme", StatusPageSettings(**PAGES["acme"], timezone="America/New_York"), store, "")
    for call, why in [
        (written("tonight"), "is not a time"),
        (written("2030-11-03 01:30"), "clocks change"),
        (written("2030-03-10 02:30"), "clocks change"),
        (written("2100-01-01 00:00", start_at_seconds=2_000_000_000), "different times"),
    ]:
        with pytest.raises(NotRun, match=why):
            await run(page, call)
    assert "Check its times and their time zone" in (await run(page, written("2020-01-01 00:00"))).text


async def test_the_agent_is_told_each_pages_zone_which_is_sitreps_unless_it_has_its_own(world):
    pages = PAGES | {"eu": {"timezone": "Europe/Berlin"}}
    await world.start(timezone="Asia/Shanghai", status_pages=pages)
    (listed,), _ = await results(world, Call("statuspage_list", {"page_id": "acme"}))
    assert re.search(r"time zone is Asia/Shanghai\. Now: [\d :-]+ UTC\+8", listed)
    assert "acme is in Asia/Shanghai, eu is in Europe/Berlin" in str(world.model.requests[-1]["tools"])
