"""Every release opens the stores and backups of those before it. `fixtures/make_store.py` made them."""

import json
import re
import sqlite3
import tarfile
import time
from contextlib import closing
from typing import get_args

import psycopg
import pytest
import sqlalchemy as sa
from pydantic_core import to_jsonable_python

from core.delivery.tables import OutboxMessage
from core.features.remote_agents.tables import RemoteTask
from core.features.tasks.tables import TaskRow
from core.runtime import engine
from core.sessions import log
from core.sessions.events import AnyEvent, any_event
from core.store import schema
from core.store.database import Store
from core.store.tables import Ask, Event, GrantRow, Session
from core.store.vault import Vault
from tests.api.client import Client
from tests.core.test_store import differences
from tests.fixtures import make_store
from tests.flows.asking import runs
from tests.gateway import SECRET_KEY, Gateway, write_settings
from tests.standins.agent import Agent
from tests.standins.base import Shown
from tests.standins.model import Say
from tests.upkeep.admin import rows, sitrep
from tests.world import word

EVENT_KINDS = {
    *("started", "recalled", "attached", "primed", "compacting", "compacted", "not_compacted", "relayed"),
    *("launched", "paused", "resumed", "steered", "told", "drafted", "replied", "planned", "asked", "armed"),
    *("settled", "claimed", "returned", "ended"),
}
MARK_KINDS = {"rewound", "forked", "happened"}  # rows outside any turn
JOBS = {
    *("expire_ask", "drop_card", "forget_workflows", "prune", "expire_upload", "incident", "storm_notice"),
    *("cancel_remote_task", "schedule_tick", "follow_draft", "check_monitor"),
}
EMPTY_TABLES = {
    "action_items",
    "postmortems",
    "documents",
    "holdings",
    "notes",
    "members",
    "access_requests",
    "schedules",
    "schedule_runs",
    "schedule_tokens",
    "incident_watches",
    "silences",
    "relayed",
    "replicas",
}  # their rows last no longer than a process
EMPTY_TABLES |= {"search_entries", "past_incidents"}  # the features fill them at their start
EMPTY_TABLES |= {"changes", "skills", "push_subscriptions", "pushes"}  # newer than the first release

# Unix seconds, milliseconds, or seconds as SQLite's dump writes them.
TIME = re.compile(r"\b(?:(?P<whole>\d{10})(?=(?:\d{3})?\b)|\d\.\d+e\+09)")

for_each_release = pytest.mark.parametrize(
    "release", sorted(make_store.STORES.iterdir()), ids=lambda each: each.name
)


def load(folder, world, url):
    """Put back the store and the Slack workspace, as if the gateway had died ten minutes ago."""
    made_at = json.loads((folder / "slack.json").read_bytes())["made_at"]
    shift = int(time.time()) - 2 * make_store.DUE_SECONDS - made_at

    def moved(found):
        at = int(found["whole"]) if found["whole"] else float(found[0])
        return str(at + shift) if abs(at - made_at) < 3 * 365 * 86400 else found[0]

    def read(name):
        text = (folder / name).read_text(encoding="utf-8")
        return TIME.sub(moved, text).replace(make_store.SLACK_URL, world.im.url)

    if url:
        with psycopg.connect(url) as store:
            store.execute(read("store.sql"))
    else:
        (data := world.folder / "gateway" / "data").mkdir(parents=True)
        with closing(sqlite3.connect(data / "sitrep.db")) as store:
            store.execute("PRAGMA synchronous = OFF")
            store.executescript(read("store.sql"))
    im, slack = world.im, json.loads(read("slack.json"))
    im.shown = [Shown(**each) for each in slack["shown"]]
    im.messages = slack["messages"] | {each.id: each.raw for each in im.shown if each.id in slack["messages"]}
    im.files, im.file_info = {key: text.encode() for key, text in slack["files"].items()}, slack["file_info"]
    for channel in {each["channel"] for each in im.messages.values()}:
        im.chat_id(bytes.fromhex(channel[1:]).decode())


def lost(stored, loaded, path):
    """The paths of stored values that did not survive loading, as after a field was renamed."""
    if isinstance(stored, dict) and isinstance(loaded, dict):
        return [each for key in stored for each in lost(stored[key], loaded.get(key, ...), f"{path}.{key}")]
    if isinstance(stored, list) and isinstance(loaded, list) and len(stored) == len(loaded):
        return [each for pair in zip(stored, loaded, strict=True) for each in lost(*pair, path)]
    return [] if stored == loaded or (stored == {} and loaded is None) else [path]


def assert_whole(tx):
    assert differences(tx) == []
    connection = tx.connection()
    for table in schema.metadata().tables.values():
        assert connection.execute(table.select()).all() or table.name in EMPTY_TABLES, table.name
        for column in (
            each for each in table.columns if isinstance(getattr(each.type, "impl", None), sa.JSON)
        ):
            for stored, loaded in connection.execute(
                sa.select(sa.type_coerce(column, sa.JSON).label("stored"), column)
            ):
                assert not lost(stored, to_jsonable_python(loaded), str(column))
    events = tx.rows(Event)
    for row in (each for each in events if each.kind not in MARK_KINDS):
        event = any_event.validate_python(row.data | {"kind": row.kind})
        assert not lost(row.data, event.model_dump(mode="json"), row.kind)
    assert {row.kind for row in events} == EVENT_KINDS | MARK_KINDS


async def open_whole(url):
    with closing(Store(url)) as store:
        store.migrate()
        await store.read(assert_whole)
        assert len(await Vault(store, SECRET_KEY).everything()) == len(
            await store.read(lambda tx: tx.rows(GrantRow))
        )
        return await store.read(lambda tx: tx.rows(Ask, state="open"))


@for_each_release
async def test_a_store_opens_whole_and_its_work_goes_on(release, either_empty_database, world):
    load(release / ("postgresql" if either_empty_database else "sqlite"), world, either_empty_database)
    await open_whole(either_empty_database or f"sqlite:///{world.folder}/gateway/data/sitrep.db")
    prompts = (
        "Stream slowly",
        "Think slowly",
        "Queued behind it",
        "Wait for a place",
        "Inspect the shop",
        "Pick a fix",
    )
    answers = {key: word() for key in (*prompts, "Diagnose INC-2", "Restart the worker")}
    for key, answer in answers.items():
        world.model.script(Say(answer), key=key)
    world.model.script(Say("Noted."), key="A background task has ended")
    (world.folder / "work").mkdir()
    (world.folder / "work" / "rolled-out").touch()

    async with Agent() as agent:
        gateway = await make_store.start(world, agent, database_url=either_empty_database)
        for key in (*prompts, "Diagnose INC-2"):
            await world.seen(answers[key])
        for text in (
            "last update",
            "Command lost",
            "Monitor hit",
            "Monitor finished",
            "/steer",
        ):
            await world.seen(text)
        assert world.model.saw("ERROR late line")
        assert world.showing(answers["Diagnose INC-2"])[0].chat.startswith("inc-2")
        assert any(each.chat == "unsent" for each in world.showing("/steer"))

        assert "timed_out" in [row.data["outcome"] for row in await rows(world, Event, kind="settled")]

        assert not runs(world)
        await world.im.click(await world.card_with("Always allow"), "Allow")
        for answer in answers.values():
            await world.seen_once(answer)
        assert runs(world) == {"work": 1}

        await world.time_passes(0)
        assert [row.state for row in await rows(world, RemoteTask)] == ["over"]
    assert sorted(row.state for row in await rows(world, TaskRow)) == ["done", "done", "hit", "lost"]
    assert not await rows(world, Ask, state="open") and not await rows(world, OutboxMessage, state="failed")
    assert set(gateway.core.engine.jobs) >= JOBS

    client, exports = Client(world, "ann"), ""
    readable = [each.id for each in await rows(world, Session) if each.audience != "nobody"]
    for id in readable:
        await client.entries(id)
        exports += json.dumps(await client("export", id), ensure_ascii=False)
    for text in (
        "app.log",
        "没有满",
        "Two deploys today",
        "report.md",
        "touch once",
        "Checkout fails",
        "the API",
    ):
        assert text in exports
    assert "Forget this" not in exports
    assert "Payments fail" in (await gateway.get("/status/acme"))[1]
    await world.ask(Say(done := word()), direct=True)
    await world.seen(done)
    assert "A short summary" in json.dumps(world.model.requests[-1]["messages"])


@for_each_release
async def test_a_backup_restores_whole(release, either_empty_database, tmp_path):
    with tarfile.open(
        release / ("postgresql" if either_empty_database else "sqlite") / "backup.tar.gz"
    ) as archive:
        archive.extractall(tmp_path / "backup", filter="data")
    gateway = Gateway(tmp_path / "gateway", {"database_url": either_empty_database})
    write_settings(gateway.file, gateway.settings)
    status, output = await sitrep(gateway, "restore", tmp_path / "backup")
    assert status == 0, output
    assert len(await open_whole(either_empty_database or f"sqlite:///{gateway.database}")) == 2


def test_stored_names_stay_as_they_are():
    """New ones may be added. The names of jobs are checked above, on a gateway with every feature."""
    assert {each.model_fields["kind"].default for each in get_args(AnyEvent)} >= EVENT_KINDS
    assert (log.REWOUND, log.FORKED, log.HAPPENED, log.LATE_OUTPUT) == (
        "rewound",
        "forked",
        "happened",
        "late_output",
    )
    assert (engine.APPLICATION, engine.VERSION, engine.QUEUE, engine.WORKFLOW) == (
        "sitrep",
        "1",
        "jobs",
        "job",
    )
