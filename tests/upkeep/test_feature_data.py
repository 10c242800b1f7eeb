"""What a team has taught Sitrep, on a second replica, after a restore, and under retention."""

import time

from core.store import schema
from tests.api.client import Client, start
from tests.flows import alerting, asking
from tests.flows.test_chat_schedules import NAME, listed, make, wanted
from tests.flows.test_memory import remember, told
from tests.flows.test_replicas import beside
from tests.flows.test_schedules import PROMPT
from tests.gateway import write_settings
from tests.standins.base import eventually, until
from tests.standins.model import Say
from tests.upkeep.admin import sitrep
from tests.world import word

STANDING = {"notes", "documents", "members", "schedules", "schedule_tokens", "access_requests"}
OF_SESSIONS = {"past_incidents", "postmortems", "action_items", "schedule_runs"}


async def teach(world):
    """Returns a note's text and a document's."""
    _, card, done = await asking.asking(world, remember(note := word()))
    await world.im.click(card, "Allow")
    await world.seen(done)
    await Client(world, "ann")("/knowledge/save", name="DUTY.md", text=(duty := word()))
    await Client(world, "ada")("/member/add", member=f"slack:{world.im.user_id('cat')}", role="responder")
    await make(world, wanted(world))
    return note, duty


async def contents(world):
    def read(tx):
        tables = schema.metadata().tables
        names = {*STANDING, *OF_SESSIONS, "search_entries"}
        return {name: sorted(map(str, tx.connection().execute(tables[name].select()))) for name in names}

    return await world.gateway.core.store.read(read)


async def test_it_is_restored_whole_and_outlives_its_sessions(world, database_url, database_server, tmp_path):
    """On PostgreSQL, which has sequences to restore too. SQLite's backup is a copy of its file."""
    sources = {"am": {"kind": "alertmanager", "token": alerting.TOKEN}}
    await start(world, database_url=database_url, alert_sources=sources, routes=[alerting.route(world)])
    world.model.script(Say("All is well."), key=PROMPT)
    note, duty = await teach(world)
    await alerting.fire(world)
    commands = ["resolve INC-1", "cause INC-1 扩容不足", "postmortem INC-1", "action INC-1 add Raise it"]
    for each in (*commands, f"schedules run {NAME}", f"schedules token {NAME}"):
        await world.command(f"/{each}", chat="ops" if "schedules" in each else word())
    await world.command("/member ask member search", user="dan", direct=True)
    await world.time_passes(0)  # for the postmortem's summary
    await world.settled()
    before, gateway = await contents(world), world.gateway
    assert all(before.values())

    assert (await sitrep(gateway, "backup", tmp_path / "backup"))[0] == 0
    await gateway.stop()
    gateway.settings |= {"data_dir": str(tmp_path / "new"), "database_url": database_server.new_database()}
    write_settings(gateway.file, gateway.settings)
    assert (await sitrep(gateway, "restore", tmp_path / "backup"))[0] == 0
    await world.restart()
    after = await contents(world)
    voided = {"members", "schedules", "schedule_tokens", "access_requests"}
    assert {name for name in before if before[name] != after[name]} - {"past_incidents"} == voided
    assert "扩容不足" in await world.command("/cause INC-1", chat="cause")
    assert note in await world.command(f"/memory {note}", chat="notes")
    assert "#2" in await world.command("/action INC-1 add Next", chat="next")  # numbers go on

    await world.command("/action done 1 2", chat="done")
    await alerting.fire(world, alerting.alert("Later"))  # the newest incident is always kept
    recent = await contents(world)
    await world.gateway.core.pruner.prune(time.time() - 3600)
    assert [name for name, rows in (await contents(world)).items() if len(rows) < len(recent[name])] == []
    await world.gateway.core.pruner.prune(time.time() + 1)
    left = await contents(world)
    assert {name for name in left if left[name]} == {"notes", "documents", "schedules", "search_entries"}
    assert len(left["search_entries"]) == 1
    request = await told(world)
    assert note in request and duty in request

    for each in ("memory forget 1", "knowledge remove DUTY.md", f"schedules remove {NAME}"):
        await world.command(f"/{each}", chat="ops" if "schedules" in each else word())
    assert not any((await contents(world)).values())


async def test_what_one_replica_is_told_holds_on_the_other(world, database_url):
    await start(world, child=True, database_url=database_url)
    world.model.script(Say(report := word()), key=PROMPT)
    ann, cat = Client(world, "ann"), f"slack:{world.im.user_id('cat')}"
    async with beside(world) as first:
        second, world.gateway = world.gateway, first
        try:
            note, duty = await teach(world)
        finally:
            world.gateway = second

        async def knows():
            """Until a heartbeat shows it the other, a replica sends no signal, and the check serves."""
            await ann.answered(await ann.new())
            request = str(world.model.requests[-1])
            return note in request and duty in request

        await until(lambda: cat in second.core.directory.stored)
        await eventually(knows)
        (schedule,) = await listed(world)
        await ann("/schedule/control", schedule_id=schedule["schedule_id"], action="run")
        await world.seen_once(report)

        await ann("/memory/forget", note_id=1)
        await ann("/knowledge/remove", name="DUTY.md")
        await Client(world, "ada")("/member/set", member=cat, role=None)
        assert "responder" not in await world.command("/whoami", user="cat")
        request = await told(world)
        assert note not in request and duty not in request
