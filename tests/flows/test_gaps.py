"""DingTalk and WeCom drop a message that finds no socket."""

import asyncio
import json
import time
from contextlib import closing
from pkgutil import resolve_name

import pytest

from bot import lifecycle
from bot.chats import PLATFORMS
from core.intake import gaps
from core.runtime.replicas import Replicas
from core.runtime.tables import Replica
from core.store.database import Store
from core.store.tables import InboxMessage, KeyValue
from tests.flows.test_replicas import beside
from tests.standins.base import eventually, until
from tests.standins.model import Say
from tests.world import word

AWAY = "I was away between"

on_both = pytest.mark.parametrize("world", ["dingtalk", "wecom"], indirect=True)


@pytest.fixture(autouse=True)
def quick_checks(monkeypatch):
    monkeypatch.setattr(gaps, "CHECK_SECONDS", 0.05)


async def stored(core, table, fits):
    await eventually(lambda: core.store.run(lambda tx: fits(tx.rows(table))))


async def no_gap_is_open(world):
    """The present connection is on record, and nothing is left to tell."""
    core = world.gateway.core
    connection = core.platforms[world.im.name].sockets.connection
    assert connection

    def fits(marks):
        names = [each.name for each in marks if each.name.startswith(("listening:", "lost:", "left:"))]
        return len(names) == 1 and names[0].endswith(connection)

    await stored(core, KeyValue, fits)
    await world.settled()


def told(world):
    return sorted(message.chat for message in world.showing(AWAY))


@on_both
async def test_each_active_chat_is_told_of_each_gap_once(world):
    await world.start(timezone="Asia/Shanghai")
    await world.command("/help")
    await world.command("/help", direct=True)
    await no_gap_is_open(world)
    assert told(world) == []

    await world.restart()
    await no_gap_is_open(world)
    assert told(world) == ["dm-ann", "ops"]
    assert "UTC+8" in world.showing(AWAY)[0].text

    for chat in ("ops", "quiet", "quiet"):
        await world.command("/help", chat=chat)
    assert told(world) == ["dm-ann", "ops", "quiet"]

    await world.im.disconnect()
    await until(lambda: len(told(world)) == 6, 30, "the lost socket to be told")
    await no_gap_is_open(world)
    assert told(world) == ["dm-ann", "dm-ann", "ops", "ops", "quiet", "quiet"]


@pytest.mark.parametrize("world", ["dingtalk"], indirect=True)
async def test_a_socket_that_is_replaced_with_an_overlap_is_no_gap(world):
    await world.start()
    await world.command("/help")
    await world.im.system("disconnect", {"reason": "rotation"})
    await until(lambda: world.im.sockets_opened == 2)
    await no_gap_is_open(world)
    assert told(world) == []


async def test_a_platform_that_delivers_again_is_told_nothing(world):
    await world.start()
    await world.command("/help")
    await world.restart()
    await world.command("/help")
    assert told(world) == []


@on_both
async def test_a_message_during_a_slow_start_or_stop_is_stored_and_answered(world, monkeypatch):
    answers, adapter = [word(), word()], resolve_name(PLATFORMS[world.im.name])

    async def slow_start(platform, verify=adapter.verify):
        await world.im.connected()
        asking.append(asyncio.create_task(world.ask(Say(answers[0]))))
        with closing(Store(f"sqlite:///{world.gateway.database}")) as store:
            await eventually(lambda: store.read(lambda tx: tx.rows(InboxMessage, state="parked")))
        await verify(platform)

    async def slow_stop(core):
        asking.append(asyncio.create_task(world.ask(Say(answers[1]))))
        await stored(core, InboxMessage, lambda rows: len(rows) == 2)

    asking = []
    with monkeypatch.context() as patch:
        patch.setattr(adapter, "verify", slow_start)
        patch.setattr(lifecycle, "drain", slow_stop)
        await world.start()
        await world.seen_once(answers[0])
        await world.gateway.stop()
    await world.restart()
    await world.seen(answers[1])
    await asyncio.gather(*asking)


@pytest.mark.parametrize("world", ["wecom"], indirect=True)
async def test_a_handover_overlaps_so_there_is_nothing_to_tell(world, database_url):
    await world.start(child=True, database_url=database_url)
    await world.ask(Say(answer := word()))
    await world.seen(answer)
    async with beside(world) as first:
        joined = time.time()  # the first learns of the second at its next beat
        await stored(world.gateway.core, Replica, lambda rows: all(each.seen_at > joined for each in rows))
        first.process.terminate()
        await first.process.wait()
        await until(lambda: world.gateway.core.platforms["wecom"].health.connected)
        await no_gap_is_open(world)
        assert "another program has connected" in first.log  # it stayed until it was replaced
        assert told(world) == []
        await world.gateway.stop()


@pytest.mark.parametrize("peer_is_starting", [True, False])
async def test_a_starting_replica_leads_only_if_no_other_is_ready(database_url, peer_is_starting):
    with closing(Store(database_url)) as store:
        store.migrate()
        peer = {"id": "peer", "seen_at": time.time(), "notes": {"starting": peer_is_starting}}
        await store.run(lambda tx: tx.insert(Replica, peer))
        replica = Replicas(store)
        replica.is_starting = True
        await replica.join()
        await replica.leave()
    assert bool(replica.term) == peer_is_starting


@pytest.mark.parametrize("world", ["wecom"], indirect=True)
async def test_wecom_sends_control_characters_unescaped(world, monkeypatch):
    async def push(socket, cmd, req, body):
        frame = json.dumps({"cmd": cmd, "headers": {"req_id": req}, "body": body})
        await socket.send_str(frame.replace("\\u001b", "\x1b").replace("\\t", "\t"))

    await world.start()
    monkeypatch.setattr(world.im, "push", push)
    await world.im.say(f"\x1b[31mERROR\tdb {world.model.script(Say(answer := word()))}")
    await world.seen(answer)
