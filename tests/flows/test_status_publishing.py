"""A person publishes a draft once, and an incident follows its event until that is closed."""

import asyncio
import time
from functools import partial

import pytest
from sqlmodel import select

from adapters.statuspages.builtin import Builtin
from adapters.statuspages.tables import StatusUpdate
from core.contracts.status_pages import PageFailed, PageUnsure
from core.contracts.values import Refused
from core.features.status_pages import publishing
from core.features.status_pages.records import FOLLOW_DRAFT
from core.features.status_pages.tables import DraftRow
from tests.flows import alerting, asking
from tests.flows.test_status_drafts import LINK, PAGES, draft, results, window
from tests.standins.base import until
from tests.standins.model import Call, Say
from tests.world import word


class Line:
    """The way to the built-in page, which can fail as that to a hosted one does."""

    def __init__(self):
        self.sent = 0
        self.lands = True
        self.then = None  # an error to raise, or "hang"
        self.readable = True


@pytest.fixture
def line(monkeypatch):
    line, publish, state = Line(), Builtin.publish, Builtin.state

    async def sending(page, id, post):
        line.sent += 1
        assert (await page.read(lambda tx: tx.get_one(DraftRow, id))).state == "publishing"
        published = await publish(page, id, post) if line.lands else None
        if line.then == "hang":
            await asyncio.Event().wait()
        if line.then:
            raise line.then
        return published

    async def reading(page):
        if not line.readable:
            raise PageFailed("no route to it")
        return await state(page)

    monkeypatch.setattr(Builtin, "publish", sending)
    monkeypatch.setattr(Builtin, "state", reading)
    monkeypatch.setattr(publishing, "READ_BACK_PAUSES", (0, 0))
    return line


async def stored(world, id):
    return await world.gateway.core.store.run(lambda tx: tx.get_one(DraftRow, id))


async def drafted(world, call, **where):
    await world.ask(call, Say(answer := word()), **where)
    await world.seen(answer)
    await world.settled()
    return LINK.match(world.showing(answer)[0].text)[1]


async def press(world, id, by="ann", *, has_read_the_latest=False, **edits):
    core, row = world.gateway.core, await stored(world, id)
    made = row.draft
    seen = (
        (await core.features["status_pages"].publisher.review(row)).event_updated_at
        if has_read_the_latest
        else made.based_on
    )
    person = core.directory.person(f"member:{by}")
    return await core.features["status_pages"].publisher.publish(
        row, person, made.announcement.model_copy(update=edits), seen
    )


async def refusal(*args, **options):
    with pytest.raises(Refused) as refused:
        await press(*args, **options)
    return refused.value.key.removeprefix("status.")


async def posts(world):
    return await world.gateway.core.store.run(lambda tx: tx.exec(select(StatusUpdate)).all())


def backdate(seconds, tx):
    for each in tx.exec(select(StatusUpdate)).all():
        each.at -= seconds
    for each in tx.exec(select(DraftRow)).all():
        for name in ("created_at", "sent_at", "due_at"):
            setattr(each, name, getattr(each, name) and getattr(each, name) - seconds)


async def passes(world, seconds):
    """As if that much time had passed."""
    await world.time_passes(seconds, partial(backdate, seconds))
    await world.settled()


async def follows_after(world, seconds):
    """Like `passes`, but it runs each draft's job itself, which costs far less than the timers do."""
    core = world.gateway.core
    await core.store.run(partial(backdate, seconds))
    for row in await core.store.read(lambda tx: tx.rows(DraftRow)):
        await core.engine.jobs[FOLLOW_DRAFT](row.id)
    await world.settled()


async def test_only_the_right_responders_publish_and_two_at_once_publish_once(world, line):
    gateway = await asking.start(world, status_pages=PAGES)
    said = await world.im.say("/env prod")
    await world.settled()
    id = await drafted(world, draft(), reply_to=said, user="meg")
    for outsider in ("meg", "sam", "ada", "api"):
        assert await refusal(world, id, outsider) == "responders_only"
    assert await refusal(world, id, title="x" * 256) == "bad_title"
    assert await refusal(world, id, message="```\n```") == "only_markup"
    assert await refusal(world, id, message=world.model.config()["api_key"]) == "holds_secret"
    assert line.sent == 0

    edits = {"message": "# Now\r\n\r\n**Some** fail.", "notify": True, "event_id": "9"}
    await asyncio.gather(press(world, id, "ann", **edits), press(world, id, "pam", **edits))
    row = await press(world, id)
    (post,) = await posts(world)
    assert (line.sent, row.state) == (1, "published")
    assert (post.message, post.notify) == ("Now\n\n**Some** fail.", True)
    told, url = await world.seen_once(" published "), f"{gateway.url}/status/acme/events/1"
    assert told.text == f"{row.sent_by} published “Payments fail” (Investigating) on [Acme]({url})."

    elsewhere = await drafted(world, window(end_at_seconds=None), user="bob")
    assert await refusal(world, elsewhere, "meg") == "responders_only"
    assert await refusal(world, elsewhere, "sam") == "window_needed"
    assert (await press(world, elsewhere, "sam", end_at=int(time.time()) + 10**6)).state == "published"


async def test_an_old_or_overtaken_draft_says_so(world):
    await world.start(status_pages=PAGES)
    await press(world, await drafted(world, draft()))
    update = {"change_id": 1, "title": None, "affected_components": None}
    states = ("identified", "monitoring", "monitoring", "resolved")
    told, shown = await results(world, Call("statuspage_list"), *(draft(**update, status=s) for s in states))
    assert 'open incident, change_id 1: "Payments fail", investigating' in told[0]
    assert "component_id api: API, degraded" in told[0]
    assert "sets these back to operational: API." in told[-1]
    assert "&incident=1&action=add-update&draft=" in shown.text
    first, second, third, closing = LINK.findall(shown.text)

    (again,), shown = await results(world, draft())
    assert "change_id 1 (Payments fail) is open" in again
    await press(world, first)
    assert await refusal(world, second) == "moved_on"
    await press(world, closing, has_read_the_latest=True)
    assert await refusal(world, third, has_read_the_latest=True) == "event_closed"
    assert [(each.status, each.components) for each in await posts(world)][1:] == [
        ("identified", {"api": "degraded"}),
        ("resolved", {"api": "operational"}),
    ]
    await follows_after(world, 30 * 86400 + 1)
    assert await refusal(world, LINK.match(shown.text)[1]) == "expired"


async def test_without_a_clear_answer_the_page_is_read_back_and_nothing_is_resent(world, line, monkeypatch):
    await world.start(status_pages=PAGES)
    _, shown = await results(world, draft(), draft(), draft(title="Lost"))
    landed, slow, lost = LINK.findall(shown.text)

    line.lands, line.then = False, PageFailed("the key was refused")
    assert await refusal(world, landed) == "not_published"
    line.lands, line.then = True, PageUnsure("502")
    assert (await press(world, landed)).state == "published"
    monkeypatch.setattr(publishing, "PUBLISH_SECONDS", 1)
    line.then = "hang"
    assert (await press(world, slow)).state == "published"
    line.lands, line.then = False, PageUnsure("502")
    for _ in range(2):
        assert (await press(world, lost)).state == "unknown"
    assert "ann sent “Lost”" in (await world.seen_once("Outcome unknown")).text
    assert (line.sent, len(await posts(world)), len(world.showing(" published "))) == (4, 2, 2)

    line.readable = False
    (told,), shown = await results(world, draft())
    assert "cannot be read: no route to it" in told
    assert not LINK.search(shown.text)


async def test_a_restart_while_publishing_reads_back_and_does_not_resend(world, line):
    await world.start(status_pages=PAGES)
    _, shown = await results(world, draft(title="Landed"), draft(title="Lost"))
    landed, lost = LINK.findall(shown.text)
    line.then = "hang"
    pressing = [asyncio.create_task(press(world, landed))]
    await until(lambda: world.gateway.core.features["status_pages"].pages["acme"].revision)
    line.lands = False
    pressing.append(asyncio.create_task(press(world, lost)))
    await until(lambda: line.sent == 2)
    for each in pressing:
        each.cancel()
    await world.restart()

    assert (await press(world, lost)).state == "publishing"
    await passes(world, publishing.ABANDONED_SECONDS)
    await world.seen_once("ann published “Landed”")
    await world.seen_once("Outcome unknown: ann sent “Lost”")
    assert line.sent == 2


@pytest.mark.parametrize("world", ["slack+feishu"], indirect=True)
async def test_an_incident_is_reminded_of_its_event_and_offered_a_closing_draft(world, line):
    await alerting.start(world, status_pages=PAGES, incidents=alerting.NO_DIAGNOSIS)
    await alerting.fire(world)
    room, feishu = {"reply_to": alerting.as_said(alerting.facts(world))}, world.platforms[1]
    await press(world, await drafted(world, draft(), **room))
    assert LINK.match(world.showing("Review and publish", feishu)[0].text), "above the incident's name"
    await world.seen_once("(Investigating) on [Acme]", im=feishu)
    assert "ann published" in alerting.facts(world).text
    await press(world, await drafted(world, window(), **room))  # only planned, so it is left alone

    async def reminders_after(minutes, wait=follows_after):
        await wait(world, minutes * 60)
        assert len(world.showing("last update", feishu)) == len(world.showing("last update"))
        return len(world.showing("last update"))

    assert await reminders_after(20) == 0
    await press(world, await drafted(world, draft(change_id=1, status="identified"), **room))
    assert await reminders_after(20) == 0
    await press(world, await drafted(world, draft(change_id=1, status="monitoring"), chat="elsewhere"))
    assert await reminders_after(29) == 0
    assert await reminders_after(1, passes) == 1
    assert "[Payments fail](" in world.showing("last update")[0].text
    line.readable = False
    assert await reminders_after(30) == 2

    await world.im.say("/resolve", **room)
    await world.seen_once("cannot be read now")
    assert world.showing("ann published “Payments fail” (Identified) on Acme"), "in the timeline"
    line.readable = True
    for _ in range(2):
        assert await reminders_after(30) == 2
    offer = await world.seen_once("closing draft")
    assert "back to operational: API." in offer.text
    assert LINK.match(offer.text)[1] in world.im.shown[0].text, "the summary says that it waits"
    assert offer.buttons == ["Send me my link"]

    await alerting.fire(world, alerting.alert(at=alerting.ONSET + 60))
    assert await reminders_after(30) == 3, "it has fired again"
    await world.im.say("/resolve", **room)
    await until(lambda: len(world.showing("closing draft")) == 2)
    assert len(await posts(world)) == 4
    await press(world, LINK.match(world.showing("closing draft")[1].text)[1], has_read_the_latest=True)
    assert await reminders_after(60) == 3
    page = await world.gateway.core.features["status_pages"].pages["acme"].state()
    assert [event.title for event in page.events] == ["Upgrade"]
