"""What was acknowledged is answered once, whatever happens to the process or its disk."""

import asyncio
import resource
from contextlib import contextmanager

import pytest
import sqlalchemy
from sqlmodel import select

from core.agent.journal import Claim, Journal, Superseded
from core.sessions import records as sessions
from core.sessions.events import TurnEnded, TurnResumed
from core.sessions.log import open_turn
from core.store.database import StoreError
from core.store.tables import Event
from tests.flows.together import together
from tests.standins.base import until
from tests.standins.model import Call, Say
from tests.world import word


@contextmanager
def full_disk(process):
    before = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, before[1]))
    try:
        yield
    finally:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, before)


@together
async def test_twenty_mentions_in_flight_at_kill_9_are_each_answered_once(world):
    await world.start(child=True)
    asked = [(im, f"chat{n}", Say(word(), delay=600)) for im in world.platforms for n in range(5)]
    said = await asyncio.gather(*(im.say(world.model.script(reply), chat=chat) for im, chat, reply in asked))
    assert all(each.ack_seconds is not None for each in said)
    await world.asked_model()
    await world.gateway.stop()
    for _, _, reply in asked:
        reply.delay = 0
    await world.restart()
    for im, _, reply in asked:
        await world.seen(reply.text, 60, im)
    await world.settled()
    for im, chat, reply in asked:
        assert [message.chat for message in world.showing(reply.text, im)] == [chat]
    await until(lambda: not any(m.buttons for im in world.platforms for m in im.shown), 60, "no live card")


async def test_sigterm_exits_cleanly_and_loses_neither_the_turn_nor_the_queue(world):
    gateway = await world.start(child=True)
    said = await world.ask(running := Say(word(), delay=600))
    await world.asked_model()
    second = await world.ask(queued := Say(word()), reply_to=said)
    while not second.acked_at:  # on a busy machine; only what is acknowledged must survive
        await world.im.redeliver(second)
    gateway.process.terminate()
    assert await asyncio.wait_for(gateway.process.wait(), 30) == 0
    assert "Traceback" not in gateway.log
    running.delay = 0
    await world.restart()
    await world.seen(queued.text)
    await world.seen_once(running.text)
    assert len(world.showing(queued.text)) == 1


async def test_a_restart_goes_on_from_the_stored_reply(either_database, world, gate):
    await world.start(database_url=either_database)
    await world.ask(gate.call, Say(answer := word()))
    await gate.reached()
    await world.restart()
    await gate.reached(2)
    assert len(world.model.requests) == 1
    gate.open()
    await world.seen_once(answer)
    assert len(world.model.requests) == 2


async def test_a_superseded_worker_writes_nothing(either_database, world, gate):
    core = (await world.start(database_url=either_database)).core
    await world.ask(gate.call, Say(word()))
    await gate.reached()
    (session,) = await core.store.run(sessions.with_work)

    def take(tx):
        """As a worker on another replica does."""
        row = sessions.lock(tx, session)
        turn = core.turns.record(tx, row, open_turn(tx, row), [TurnResumed()])
        row.epoch += 1
        return Journal(core.store, core.turns, Claim(row.epoch, row.last_seq, row, [], turn), lambda: None)

    given_up, successor = await core.store.run(take), await core.store.run(take)
    with pytest.raises(Superseded):
        await given_up.write(TurnEnded(outcome="failed", failure="internal", detail=(stale := word())))
    await successor.write(TurnEnded(outcome="failed", failure="internal", detail=(current := word())))
    gate.open()
    await world.seen_once(current)
    kinds = await core.store.run(lambda tx: tx.exec(select(Event.kind).order_by(Event.seq)).all())
    assert kinds == ["started", "replied", "resumed", "resumed", "ended"]
    assert stale not in world.ever_shown()


async def test_a_full_disk_at_intake_and_in_mid_turn_is_said_and_work_resumes_by_itself(world):
    gateway = await world.start(child=True)
    with full_disk(gateway.process):
        unsaved = await world.ask(Say(first := word()))
        await world.seen("could not save")
        assert unsaved.ack_seconds is None
        assert (await gateway.get("/readyz"))[0] == 503
        assert (await gateway.get("/healthz"))[0] == 200
    await world.im.redeliver(unsaved)
    await world.seen(first)

    await world.ask(Say(second := word(), after=(is_full := asyncio.Event())), reply_to=unsaved)
    await world.asked_model(2)
    with full_disk(gateway.process):
        is_full.set()
        await world.seen("on hold")
    await world.seen(second)
    await world.ask(Say(third := word()), reply_to=unsaved)
    await world.seen_once(third)
    assert [len(world.showing(each)) for each in (first, second, "could not save", "on hold")] == [1] * 4
    assert len(world.model.requests) == 3
    assert (await gateway.get("/readyz"))[0] == 200


async def test_a_disk_that_fills_just_as_a_step_ends_does_not_strand_its_session(world, monkeypatch):
    """Only the writes that follow the turn's last one fail."""
    loop = asyncio.get_running_loop()
    gateway = await world.start()
    engine, emptied = gateway.core.store.engine, asyncio.Event()

    def writable(yes):
        with engine.connect() as connection:
            connection.connection.execute(f"PRAGMA query_only={int(not yes)}")

    async def outage():
        await until(lambda: refused, 30, "a write to fail")
        await asyncio.to_thread(writable, True)
        emptied.set()

    decide = Journal.decide

    async def then_fail(journal, what):
        await decide(journal, what)
        if journal.turn.end and not outages:
            await asyncio.to_thread(writable, False)
            outages.append(loop.create_task(outage()))

    outages, refused = [], []
    sqlalchemy.event.listen(engine, "handle_error", refused.append)
    monkeypatch.setattr(Journal, "decide", then_fail)
    said = await world.ask(Say(first := word()))
    await asyncio.wait_for(emptied.wait(), 30)
    await world.seen(first)
    await world.ask(Say(second := word()), reply_to=said)
    await world.seen_once(second)


async def test_a_commit_whose_answer_is_lost_is_not_written_twice(world, monkeypatch):
    store, lost = (await world.start()).core.store, []
    run = store.run

    async def losing(work, **options):
        result = await run(work, **options)
        if isinstance(result, Claim) and result.turn.calls and not lost:
            lost.append(work)
            raise StoreError("the connection was lost")
        return result

    monkeypatch.setattr(store, "run", losing)
    await world.ask(Call("list_files"), Say(done := word()))
    await world.seen_once(done)
    kinds = await run(lambda tx: tx.exec(select(Event.kind).order_by(Event.seq)).all())
    assert lost and kinds == ["started", "replied", "returned", "replied", "ended"]
