import sqlite3
import time
from contextlib import closing
from functools import cache
from tempfile import TemporaryDirectory

import pytest

from adapters.statuspages import events
from adapters.statuspages.builtin import Builtin
from adapters.statuspages.settings import StatusPageSettings
from bot.settings import BadSettings, load
from core.contracts.status_pages import Announcement, PageFailed
from core.features.status_pages.checks import checked
from core.store.database import Store
from core.text.formats import new_id

SETTINGS = StatusPageSettings(name="Acme", components={"api": "API", "web": "Website"})


@cache
def empty_store():
    """Making its tables would be most of each test's work."""
    with TemporaryDirectory() as folder:
        with closing(Store(f"sqlite:///{folder}/store.db")) as store:
            store.migrate()
        with closing(sqlite3.connect(f"{folder}/store.db")) as file:
            return file.serialize()


@pytest.fixture
def store(tmp_path):
    (tmp_path / "store.db").write_bytes(empty_store())
    with closing(Store(f"sqlite:///{tmp_path}/store.db")) as store:
        yield store


@pytest.fixture
def page(store):
    return Builtin("acme", SETTINGS, store, "https://status.example.com")


async def post(page, status, event_id="", **given):
    kind = "maintenance" if status in ("scheduled", "ongoing", "completed") else "incident"
    said = Announcement(type=kind, event_id=event_id, title="Trouble", status=status, message=status, **given)
    return (await page.publish(new_id("d"), said)).event_id


async def states(page):
    return [each.status for each in (await page.state()).components]


async def test_the_latest_update_wins_the_worst_event_shows_and_closing_restores(page, store):
    first = await post(page, "investigating", components={"api": "full_outage", "web": "degraded"})
    second = await post(page, "identified", components={"api": "partial_outage"})
    assert await states(page) == ["full_outage", "degraded"]
    await post(page, "monitoring", first, components={"api": "degraded", "web": "operational"})
    assert await states(page) == ["partial_outage", "operational"]
    await post(page, "resolved", second, components={"api": "operational"})
    assert await states(page) == ["degraded", "operational"]
    [event] = (await page.state()).events
    assert (event.status, event.url) == (
        "monitoring",
        f"https://status.example.com/status/acme/events/{first}",
    )

    other = Builtin("other", SETTINGS, store, "")
    assert (await other.state()).events == ()
    for where, id in ((page, second), (page, "99"), (page, "x"), (other, first)):
        with pytest.raises(PageFailed, match="no open incident"):
            await post(where, "monitoring", id)


async def test_a_draft_is_published_once_and_open_events_are_bounded(page, monkeypatch):
    said = Announcement(type="incident", title="Trouble", status="investigating", message="Looking.")
    assert await page.find("d_1", said, 0) is None
    assert (
        await page.publish("d_1", said) == await page.publish("d_1", said) == await page.find("d_1", said, 0)
    )
    assert len((await page.state()).events) == 1
    monkeypatch.setattr(events, "MOST_OPEN", 1)
    with pytest.raises(PageFailed, match="close one first"):
        await page.publish("d_2", said)


async def test_maintenance_follows_the_clock_only_if_told_to(page, monkeypatch):
    now = int(time.time())
    window = {"start_at": now + 100, "end_at": now + 200}
    by_hand = await post(page, "scheduled", components={"api": "under_maintenance"}, **window)
    await post(page, "scheduled", components={"web": "under_maintenance"}, follows_schedule=True, **window)
    put_off = await post(page, "scheduled", follows_schedule=True, **window)
    assert await states(page) == ["operational", "operational"]

    monkeypatch.setattr(time, "time", lambda: now + 150)
    assert await states(page) == ["operational", "under_maintenance"]
    await post(page, "scheduled", put_off)
    await post(page, "ongoing", by_hand, components={"api": "under_maintenance"})

    monkeypatch.setattr(time, "time", lambda: now + 250)
    assert await states(page) == ["under_maintenance", "operational"]
    assert {e.id: e.status for e in (await page.state()).events} == {by_hand: "ongoing", put_off: "scheduled"}
    [done] = await page.read(lambda tx: events.closed_events(tx, "acme", now + 250, skip=0, most=5))
    assert (done.latest.status, done.latest.at) == ("completed", now + 200)


async def test_the_clock_follows_a_window_that_is_moved(page, monkeypatch):
    now = int(time.time())
    window = {"start_at": now + 100, "end_at": now + 200, "follows_schedule": True}
    id = await post(page, "scheduled", components={"web": "under_maintenance"}, **window)

    async def at(seconds, **moved):
        """Moves it then, and returns its posts."""
        monkeypatch.setattr(time, "time", lambda: now + seconds)
        if moved:
            given = {name: now + value for name, value in moved.items()} | {"follows_schedule": True}
            said = Announcement(type="maintenance", event_id=id, status="", message="Moved.", **given)
            await page.publish(new_id("d"), checked(said, await page.state()))
        event = await page.read(lambda tx: events.one_event(tx, "acme", int(id), time.time(), posts=9))
        return [(each.status, each.at - now) for each in event.posts[-2::-1]]

    posts = [("ongoing", 100), ("ongoing", 150)]
    assert await at(150, end_at=300) == await at(250) == posts
    posts += [("scheduled", 260)]
    assert await at(260, start_at=900, end_at=999) == await at(500) == posts
    assert await states(page) == ["operational", "operational"]
    posts += [("scheduled", 600), ("ongoing", 600)]
    assert await at(600, start_at=550, end_at=700) == posts
    assert await at(800) == [*posts, ("completed", 700)] and not (await page.state()).events


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ('[status_pages."a/b"]', "status_pages: the name 'a/b' goes into an address"),
        ('[status_pages.a]\nprovider = "cachet"', "status_pages.a.provider: Input should be 'builtin'"),
        ('[status_pages.a]\nprovider = " StatusPage"', "status_pages.a: api_key is required"),
        ('[status_pages.a]\napi_key = "hunter2"', 'api_key does not apply to provider = "builtin"'),
        ('[status_pages.a]\nprovider = "flashduty"\napi_key = "hunter2"', "a needs page, the number"),
        ('[status_pages.a]\nprovider = "statuspage"\napi_key = "OAuth hunter2"', "api_key holds a space"),
        ('[status_pages.a]\ntimezone = "Beijing"', "status_pages.a.timezone: 'Beijing' is not a time zone"),
        ("[status]\nport = 8471", "status.port: there is no [status_pages.NAME]"),
        ("[status]\nport = 8470\n[status_pages.a]", "status.port: the same as server.port"),
    ],
)
def test_a_bad_setting_is_named_in_one_line(tmp_path, written, said):
    (file := tmp_path / "sitrep.toml").write_text(written)
    with pytest.raises(BadSettings) as error:
        load(file)
    assert said in str(error.value) and "hunter2" not in str(error.value) and "\n" not in str(error.value)
