"""What is old goes, and what is open stays."""

import time

import pytest
from dbos import DBOS
from sqlmodel import update

from core.delivery.tables import OutboxMessage
from core.features.incidents.tables import Incident
from core.maintenance import chores
from core.store import schema
from core.store.tables import AuditRow, Reader, Session
from tests.flows import alerting, asking
from tests.flows.alerting import alert, fire
from tests.flows.asking import TOUCH, runs
from tests.flows.test_subagents import dispatch
from tests.standins.base import eventually
from tests.standins.model import Call, Say
from tests.upkeep.admin import rows
from tests.world import word


async def answered(world, *steps, **where):
    said = await world.ask(*steps, Say(answer := word()), **where)
    await world.seen(answer)
    return said, answer


async def everything(world):
    def read(tx):
        tables = (table for table in schema.metadata().sorted_tables if table.name != "audit")
        return str([tx.connection().execute(table.select()).all() for table in tables])

    return await world.gateway.core.store.run(read)


def a_week_passes(tx):
    for table in schema.metadata().sorted_tables:
        for name in {"created_at", "updated_at", "received_at", "heard_at", "resolved_at"} & set(
            table.c.keys()
        ):
            tx.exec(update(table).values({name: table.c[name] - 7 * 86400}))


@pytest.mark.needs("bwrap")
async def test_only_what_is_old_and_over_is_pruned(world, monkeypatch):
    """test_feature_data.py prunes on PostgreSQL."""
    monkeypatch.setattr("core.store.database.PAGE_ROWS", 7)
    environments = {"local": {"workdir": str(world.folder / "local")}, "box": {"kind": "sandbox"}}
    gateway = await alerting.start(world, environments=environments, retention={"days": 5})
    run, workspaces = gateway.core.store.run, gateway.core.config.workspaces

    await world.im.say("/env box", direct=True)
    locked = Call("bash", {"command": "mkdir kept; touch kept/old; chmod 500 kept"})
    report = Call("publish_artifact", {"name": "report.md", "content": (written := word())})
    _, old = await answered(world, locked, report, dispatch(world, Say(reported := word())), direct=True)
    assert list(workspaces.glob("*/kept/old"))
    thread, in_thread = await answered(world, chat="a")
    _, pinned = await answered(world, chat="b")
    newest = max(await rows(world, Session), key=lambda each: each.created_at)
    await run(lambda tx: tx.put(Reader, {"session_id": newest.id, "person": "member:ann"}, pinned=True))
    _, watching = await answered(world, Call("monitor", {"description": "soon"}), chat="c")
    _, undelivered = await answered(world, chat="d")
    _, card, done = await asking.asking(world, TOUCH, chat="e")
    await alerting.send(world, alert(resolved := word()))
    await alerting.send(world, alert(merged := word()))
    await fire(world, alert(unresolved := word()))
    await world.command("/incident merge 2 into 1")
    await world.command("/resolve INC-1")
    await world.settled()
    waiting = {"state": "pending", "delivery": {"retry_at": time.time() + 3600}}
    await run(lambda tx: tx.change(OutboxMessage, {"chat": world.im.chat_id("d")}, **waiting))
    await run(a_week_passes)
    _, recent = await answered(world, chat="f")
    audit = await rows(world, AuditRow)

    await gateway.core.pruner.prune(time.time() - 5 * 86400)

    left = await everything(world)
    assert [each for each in (old, written, reported, in_thread, resolved, merged) if each in left] == []
    assert [each for each in (pinned, watching, undelivered, unresolved, recent) if each not in left] == []
    assert [each.id for each in await rows(world, Incident)] == [3]
    assert not list(workspaces.glob("*/kept")) and await rows(world, AuditRow) == audit

    await run(lambda tx: tx.change(OutboxMessage, {"chat": world.im.chat_id("d")}, state="sent"))
    await answered(world, reply_to=thread)
    assert "box" in await world.command("/env", direct=True) and await rows(
        world, Session, environment="box", audience="creator"
    )
    await world.im.click(card, "Allow")
    await world.seen_once(done)
    await asking.ended(world, card, "Allowed by ann")
    assert runs(world) == {"local": 1}
    facts = alerting.facts(world, 3)
    await fire(world, alert(resolved))
    await world.command("/resolve INC-3")
    assert alerting.facts(world, 3) is facts and await alerting.states(world) == ["resolved", "open"]


@pytest.mark.parametrize("days", [None, 5])
async def test_the_leader_prunes_the_engines_history_always_and_sessions_if_told_to(days, world, monkeypatch):
    monkeypatch.setattr(chores, "EVERY_SECONDS", 0.3)
    monkeypatch.setattr(chores, "GRACE_SECONDS", 0)
    monkeypatch.setattr(chores, "RETENTION_SECONDS", 0.3)
    gateway = await world.start(retention={"days": days})
    _, answer = await answered(world)
    await world.settled()
    await gateway.core.store.run(a_week_passes)
    over = [
        each.workflow_id for each in await eventually(lambda: DBOS.list_workflows_async(status="SUCCESS"))
    ]

    async def is_pruned():
        left = await DBOS.list_workflows_async(workflow_ids=over)
        return not (left or (days and answer in await everything(world)))

    await eventually(is_pruned)
    assert (answer in await everything(world)) == (days is None)
    await answered(world)
