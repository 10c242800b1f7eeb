"""Two gateways on one PostgreSQL: a child process, which leads at first, and one in this process."""

import asyncio
import json
import signal
import threading
import time
from contextlib import asynccontextmanager, closing

import pytest
from sqlmodel import update

from core.contracts.messages import Message, Place, Sender
from core.features.tasks.tables import TaskRow
from core.intake.parking import ParkingInbox
from core.runtime import fence, replicas
from core.runtime.fence import NotLeader
from core.runtime.replicas import Replicas
from core.runtime.tables import Replica
from core.store.database import Store, StoreError
from tests.api.client import Client, start
from tests.flows import asking
from tests.flows.test_tasks import background, monitor
from tests.gateway import Gateway
from tests.standins.base import eventually, until
from tests.standins.model import Call, Say
from tests.upkeep.admin import rows
from tests.world import word


@asynccontextmanager
async def beside(world):
    """From here on, `world.gateway` is the second replica."""
    first = world.gateway
    tables = {name: each for name, each in first.settings.items() if name not in ("server", "data_dir")}
    world.gateway = Gateway(world.folder / "second", tables)
    await world.gateway.start()
    try:
        yield first
    finally:
        await first.stop()
        print(first.log[-3000:])


async def readiness(gateway):
    status, text = await gateway.get("/readyz")
    return status, json.loads(text)


@pytest.mark.parametrize("world", ["slack+wecom"], indirect=True)
async def test_a_frozen_leader_is_replaced_and_does_nothing_twice_when_it_thaws(world, database_url):
    await start(world, child=True, database_url=database_url, local={"allow": ["bash once", "sleep *"]})
    (world.folder / "local" / "once").write_text("echo x >> ran; while [ ! -e go ]; do sleep 0.1; done")
    slack, wecom = world.platforms
    slow = Say(word(), after=asyncio.Event())
    await wecom.say(world.model.script(slow))
    await world.ask(Call("bash", {"command": "bash once"}), Say(done := word()))
    await until(lambda: asking.runs(world) and len(world.model.requests) == 2, 30, "both turns to start")
    world.gateway.process.send_signal(signal.SIGSTOP)
    slow.after.set()
    async with beside(world) as frozen:
        await world.seen(slow.text, 60, wecom)
        await world.seen(done, 60)
        (world.folder / "local" / "go").touch()
        frozen.process.send_signal(signal.SIGCONT)
        await until(lambda: "no longer leads" in frozen.log, 30, "it to learn")
        await wecom.say(world.model.script(Say(later := word())))
        await world.seen_once(later, im=wecom)
        await world.seen_once(slow.text, im=wecom)
        await world.seen_once(done)
        assert asking.runs(world) == {"local": 1} and len(world.showing("Outcome unknown", slack)) == 1

        async def knows_of_the_leaders_connection():
            _, state = await readiness(frozen)
            return state["platforms"]["wecom"]["connected"] and not state["replica"]["leads"]

        await eventually(knows_of_the_leaders_connection)

        # Whichever of them runs a turn, a stream on one follows it and Stop on the other ends it.
        ann, here = Client(world, "ann"), world.gateway
        for stopper in (frozen, here):
            await ann.ask(session := await ann.new(), Say("never", delay=600))
            await until(lambda: world.model.open_requests, 30, "the turn")
            await stopper.post(
                "/safari/session/stop", {"session_id": session}, ann.headers["Authorization"][7:]
            )
            assert (await ann.entry(session, type="answer"))["outcome"] == "stopped"
            await until(lambda: not world.model.open_requests, 30, "its request to be dropped")


async def test_turns_and_tasks_are_stopped_from_the_other_replica_and_taken_over_when_theirs_dies(
    world, database_url
):
    await start(world, child=True, database_url=database_url, local={"allow": ["bash *", "test -e go"]})
    folder = world.folder / "local"
    for name, first in (("stopped", "trap 'touch ended' EXIT; touch began"), ("lost", "echo x >> ran")):
        (folder / name).write_text(f"{first}; until [ -e go ]; do sleep 0.1; done")
    ann = Client(world, "ann")
    tasks, talk = await ann.new(), await ann.new()
    await ann.answered(
        tasks, background("bash stopped"), background("bash lost"), monitor(command="test -e go")
    )
    await ann.ask(talk, Say("never", delay=600))
    await until(lambda: (folder / "began").exists() and asking.runs(world), 30, "both commands")
    await world.asked_model(5)

    async def states():
        return [row.state for row in sorted(await rows(world, TaskRow), key=lambda row: row.started_at)]

    async def all_ended():
        return "running" not in await states()

    async with beside(world) as first:  # which runs all of that, while Ann now speaks to the second
        await ann("stop", talk)
        assert (await ann.entry(talk, type="answer"))["outcome"] == "stopped"
        await until(lambda: not world.model.open_requests, 30, "its request to be dropped")
        await ann("message/send", tasks, content="/tasks stop 1")
        await until((folder / "ended").exists, 30, "the command to end")
        assert await states() == ["stopped", "running", "running"]

        await first.stop()
        core = world.gateway.core
        long_dead = update(Replica).where(Replica.id != core.replicas.id).values(seen_at=1)
        await core.store.run(lambda tx: tx.exec(long_dead))
        (folder / "go").touch()
        await eventually(all_ended)
        assert await states() == ["stopped", "lost", "hit"]
        await until(
            lambda: world.model.saw("Command lost") and world.model.saw("Monitor hit"), 30, "the news"
        )
        assert "will not run it again" in str(await ann.entries(tasks))
        assert asking.runs(world) == {"local": 1}


async def test_one_leads_at_a_time_and_one_that_was_given_up_can_write_nothing(database_url):
    store = Store(database_url)
    store.migrate()
    three = [Replicas(store) for _ in range(3)]
    try:
        await asyncio.gather(*(each.join() for each in three))
        (leader,) = [each for each in three if each.term]
        term = leader.term
        await store.run(lambda tx: leader.require_lead(term, tx))
        await store.run(lambda tx: tx.delete(tx.get(Replica, leader.id)))
        with pytest.raises(NotLeader):
            await store.run(lambda tx: leader.require_lead(term, tx))
        await until(lambda: leader.term != term and sum(bool(e.term) for e in three) == 1, 30, "an election")
    finally:
        for each in three:
            await each.leave()
        store.close()


@pytest.mark.parametrize("has_thawed", [False, True])
async def test_a_leader_goes_on_through_an_outage_unless_it_may_have_a_successor(
    database_url, monkeypatch, has_thawed
):
    beats, verdict = [], asyncio.Future()

    async def fail(*_):
        beats.append(time.monotonic())
        raise StoreError("down")

    async def call_a_platform():
        await until(lambda: beats and beats[-1] > beats[0] + replicas.TRUSTED_SECONDS)
        (check,) = fence.tracing().on_request_headers_sent
        verdict.set_result(*await asyncio.gather(check(), return_exceptions=True))
        await asyncio.Future()

    monkeypatch.setattr(replicas, "BEAT_SECONDS", 0.05)
    monkeypatch.setattr(replicas, "TRUSTED_SECONDS", 0 if has_thawed else 2)
    with closing(Store(database_url)) as store:
        store.migrate()
        await (replica := Replicas(store)).join()
        monkeypatch.setattr(Store, "run", fail)
        leading = asyncio.create_task(replica.as_leader(call_a_platform))
        try:
            assert isinstance(await verdict, NotLeader) == has_thawed
        finally:
            leading.cancel()
            await replica.leave()


async def test_another_secret_key_is_named_and_a_message_that_nobody_tends_is_answered(
    world, database_url, monkeypatch, caplog
):
    monkeypatch.setattr("core.intake.inbox.FORGOTTEN_SECONDS", 0)
    with closing(Store(database_url)) as store:
        store.migrate()
        other = {"id": "other", "seen_at": time.time() + 600, "notes": {"key": "another"}}
        await store.run(lambda tx: tx.insert(Replica, other))
    await world.start(database_url=database_url)
    assert "server.secret_key differs from that of other" in caplog.text

    core, missed = world.gateway.core, await world.im.say("anyone there?", mention=False)
    place, sender = Place(platform="slack", chat=world.im.chat_id("ops")), Sender(id=world.im.user_id("ann"))
    text = world.model.script(Say(answer := word()))
    of_a_dead_replica = ParkingInbox(core.store, core.redactor, core.config.limits)
    await of_a_dead_replica.accept(Message(id=missed.id, place=place, sender=sender, text=text))
    await world.seen_once(answer)


@pytest.mark.parametrize("world", ["wecom"], indirect=True)
async def test_while_the_database_is_down_senders_are_told_and_work_resumes_by_itself(
    world, gate, database_server, database_url
):
    gateway = await world.start(database_url=database_url)
    await world.ask(gate.call, Say(done := word()))
    await gate.reached()
    await asyncio.to_thread(database_server.stop)
    try:
        gate.open()
        world.im.faults += ["server_error"] * 2  # one for each of the two notices
        await world.ask(Say("unsaved"), chat="other")
        await world.seen("could not save")
        status, state = await readiness(gateway)
        assert status == 503 and state["platforms"]["wecom"]["connected"]
    finally:
        await asyncio.to_thread(database_server.start)
    await world.ask(Say(later := word()), chat="other")
    await world.seen_once(done, 60)
    await world.seen_once(later, 60)
    assert (await readiness(gateway))[0] == 200 and not world.showing("unsaved")
    await gateway.stop()
    # A call that met the outage is retried for good, so the server must stay until it is through.
    await until(lambda: not any("dbos-executor" in each.name for each in threading.enumerate()), 90)
