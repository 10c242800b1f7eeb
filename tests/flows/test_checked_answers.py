"""An answer whose figures its results do not hold: one chance to correct it, then marks."""

import pytest

from core.console import export
from core.console.transcripts import Transcripts
from core.sessions.log import earlier_turns
from core.store.tables import Session
from tests.flows.alerting import NAME, fire, start
from tests.standins.model import Call, Refuse, Say
from tests.world import word

READ = Call("read_file", {"path": "pool"})
WRONG = Say("It has 4177 connections and 9352 waiters [T1].")
MARKED = "4177 connections and 9352 (unverified) waiters"


@pytest.fixture
def host(world):
    (folder := world.folder / "host").mkdir()
    (folder / "pool").write_text("connections 4177\nwaiters 12\n")
    return {"environments": {"local": {"kind": "local", "workdir": str(folder)}}}


async def test_a_corrected_answer_replaces_the_first(world, host):
    gateway = await world.start(**host)
    await world.ask(READ, WRONG, Say("It has 12 waiters [T1]."))
    assert "#T1" in (await world.seen_once("12 waiters")).text
    assert world.model.saw("9352 [T1]", "user") and not world.showing("9352")

    def in_console(tx):
        (session,) = tx.rows(Session)
        (turn,) = earlier_turns(tx, session)
        entries = Transcripts(gateway.core.platforms, gateway.core.session_hooks).of_turn(session, turn).all()
        rows = export.Exporter(None, gateway.core.session_hooks).rows(session, turn)
        return str(list(entries)), str(list(rows))

    console, exported = await gateway.core.store.read(in_console)
    assert "12 waiters" in console and "9352" not in console
    assert MARKED in exported


async def test_what_is_not_corrected_is_marked_and_a_failed_correction_loses_no_answer(world, host):
    await world.start(**host)
    for second, fault in ((WRONG, None), (Say("It has", truncated=True), None), (WRONG, Refuse(401))):
        world.model.fail(None, None, fault)
        said = await world.ask(READ, WRONG, second, chat=word())
        await world.settled()
        (answer,) = world.im.chat(said.chat)
        assert answer.text.startswith("It has") and answer.text.count(MARKED) == 1
        assert fault or str(world.model.requests[-1]).count("9352 [T1]") == 1


async def test_a_stopped_answer_has_its_marks(world, host):
    await world.start(**host, progress={"card_after_seconds": 0.1})
    await world.ask(READ, Say(WRONG.text + " " * 60, pieces=2, gap=60), direct=True)
    await world.seen(MARKED)
    await world.im.say("/stop", direct=True)
    await world.seen_once(MARKED)


async def test_a_folded_result_can_be_cited(world, host):
    await world.start(**host, compaction={"keep_turns": 1})
    await world.ask(READ, Say("Read it."), direct=True)
    await world.seen("Read it.")
    await world.ask(Say("Nothing new."), direct=True)
    await world.seen("Nothing new.")
    await world.im.say("/compact", direct=True)
    await world.settled()
    await world.ask(WRONG, direct=True)
    await world.seen_once(MARKED)
    assert "connections 4177" not in str(world.model.requests[-1])


async def test_the_timeline_has_the_marks(world):
    world.model.script(Call("list_files"), Say("There are 9352 files [T1]."), key=NAME)
    await start(world)
    await fire(world)
    await world.seen_once("9352 (unverified)")
    assert "9352 (unverified)" in await world.command("/timeline INC-1")


async def test_a_subagents_guess_does_not_vouch_for_its_parent(world, host):
    await world.start(**host)
    task = world.model.script(READ, WRONG)
    await world.ask(Call("agent_dispatch", {"title": "Pool", "task": task}), WRONG)
    await world.seen_once(MARKED)
    assert world.model.saw("9352 (unverified) waiters .", "tool")
