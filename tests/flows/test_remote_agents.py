"""Remote agents from a chat and from a page, against a2a-sdk's own server."""

import asyncio
import io

import pytest
from a2a.types import Part
from PIL import Image

from core.features.remote_agents import cancellation, outcomes, remote_turn
from core.features.remote_agents.tables import RemoteTask
from core.store.tables import AuditRow, Event
from tests.api import client
from tests.flows.asking import code_of, next_ask, start
from tests.flows.test_attachments import without_child
from tests.standins.agent import DONE, TOKEN, Agent, asks, says, waits, writes
from tests.standins.base import eventually, until
from tests.standins.model import Call, Say
from tests.world import QUICK_CARD, word

LABEL = "From the remote agent"


@pytest.fixture
async def desk():
    async with Agent() as agent:
        yield agent


async def bound(world, desk, **settings):
    """Returns a way to write in a session that the agent answers."""
    await start(world, agents={"desk": desk.config(team="payments")}, **settings)
    said = await world.im.say("／Agent　DESK")
    await world.seen("answers here")
    return lambda text, **who: world.im.say(text, reply_to=said, **who)


def dispatch(task):
    return Call("agent_dispatch", {"title": "Ask the desk", "task": task, "agent": "desk"})


def endless(desk):
    return desk.script(waits(asyncio.Event()))


async def rows(world, table, **equal):
    return await world.gateway.core.store.run(lambda tx: tx.rows(table, **equal))


async def stored(world, table, wanted):
    await eventually(lambda: world.gateway.core.store.run(lambda tx: any(map(wanted, tx.rows(table)))))


async def cancelled(desk, count):
    await until(lambda: len(desk.cancelled) == count, 30, "a cancel")
    assert desk.cancelled[-1] == desk.heard[-1].task_id


@pytest.mark.parametrize("world", ["wecom"], indirect=True)  # the others here run with threads
async def test_a_bound_agent_asks_answers_and_keeps_its_context(world, desk):
    say = await bound(world, desk)
    plan, done = word(), word()
    await say(first := desk.script(writes(plan), asks("Which cluster?"), writes(f"{done} {TOKEN}"), DONE))
    card = await next_ask(world, 0)
    assert LABEL in card.text and "Which cluster?" in card.text
    assert LABEL in world.showing(plan)[-1].text
    await say("eu-1")
    assert LABEL in (await world.seen_once(done)).text
    await say("thanks")
    await world.seen_once("echo thanks")
    assert [text.split()[0] for text in desk.texts] == [first, "eu-1", "thanks"]  # a quote may follow
    assert len({each.context_id for each in desk.heard}) == 1
    assert desk.heard[0].task_id == desk.heard[1].task_id != desk.heard[2].task_id
    assert TOKEN not in world.ever_shown() and not world.model.requests and not desk.cancelled


async def test_progress_shows_live_and_steering_and_files_are_passed_on(world, desk, monkeypatch):
    without_child(world, monkeypatch)
    say = await bound(world, desk, progress=QUICK_CARD)
    go, begun, ended = asyncio.Event(), word(), word()
    steps = says("start_work", "Reading the slow log"), writes(f"{begun} "), waits(go)
    await say(desk.script(*steps, writes(ended, append=True), DONE))
    card = await world.live_card()
    await until(lambda: begun in card.text and "Reading the slow log" in card.text, 30, "progress")
    await say("/steer drop the table", user="sam")
    await world.seen("Only a responder of payments")
    await say("/steer check the replica too")
    await world.seen("cannot be interrupted")
    go.set()
    await world.seen_once("echo check the replica too")
    await world.seen_once(f"{begun} {ended}")
    assert desk.texts[1:] == ["check the replica too"]

    await say("read", files=[("slow.log", f"{TOKEN} took 9 s\n".encode() + b"and so on " * 18_000)])
    await world.seen("only the beginning of these long files: slow.log")
    await until(lambda: len(desk.heard) == 3)
    assert '"whole": false, "text": "[redacted] took 9 s' in desk.texts[-1]
    Image.new("RGB", (40, 40)).save(picture := io.BytesIO(), "PNG")
    await say("look", files=[("graph.png", picture.getvalue())])
    await world.seen("images were not passed on: graph.png")


async def test_stop_a_skip_and_a_new_message_cancel_and_a_refusal_to_is_told(world, desk):
    say = await bound(world, desk)
    desk.confirming.clear()
    await say(endless(desk))
    await until(lambda: desk.heard)
    await say("/stop")
    await world.seen("**Stopped** by ann")
    desk.confirming.set()  # only now does Sitrep learn of the task
    await cancelled(desk, 1)

    for count, text in enumerate(["skip", "never mind"], 2):
        before = len(world.im.shown)
        await say(desk.script(asks("Sure?"), DONE))
        await next_ask(world, before)
        task = desk.heard[-1].task_id
        await say(text, user="pam")
        await until(lambda count=count: len(desk.cancelled) == count)
        assert desk.cancelled[-1] == task
    await world.seen_once("echo never mind")
    assert not world.showing("may still be working")

    desk.refuses_cancel = True
    await say(last := endless(desk))
    await until(lambda: last in desk.texts)
    await say("/stop")
    assert desk.heard[-1].task_id in (await world.seen("may still be working")).text


async def test_a_lapsed_question_and_the_time_limit_cancel(world, desk):
    say = await bound(world, desk, asks={"question_seconds": 0.01})
    await say(desk.script(asks("Sure?"), DONE))
    await next_ask(world, 0)
    await world.restart(limits={"turn_seconds": 1})
    await world.seen("got no answer in time")
    await cancelled(desk, 1)
    await say(endless(desk))
    await cancelled(desk, 2)
    assert "time" in (await world.seen("limit")).text


async def test_restarts_reattach_resend_nothing_and_still_cancel(world, desk, monkeypatch):
    monkeypatch.setattr(cancellation, "RETRY_SECONDS", (0.01,) * 20)
    say = await bound(world, desk)
    go, done = asyncio.Event(), word()
    await say(first := desk.script(waits(go), asks("Which cluster?"), writes(done), DONE))
    await stored(world, Event, lambda row: row.data.get("remote", {}).get("task"))
    await world.restart()
    go.set()
    await next_ask(world, 0)
    await say("eu-1")
    await world.seen_once(done)

    desk.confirming.clear()
    await say(unsure := endless(desk))
    await until(lambda: unsure in desk.texts)
    await world.restart()
    await world.seen("will not be sent again")
    desk.confirming.set()

    await say(last := endless(desk))
    await stored(world, RemoteTask, lambda row: row.task and row.state == "open")
    desk.status = 503
    await say("/stop")
    await stored(world, RemoteTask, lambda row: row.tries)
    await world.gateway.stop()
    desk.status = None
    await world.restart()
    await cancelled(desk, 1)
    assert desk.texts == [first, "eu-1", unsure, last]
    assert len({each.context_id for each in desk.heard}) == 1


async def test_a_dispatched_agent_asks_reports_and_is_stopped_with_its_parent(world, desk):
    await start(world, agents={"desk": desk.config(team="payments")})
    question, finding, done = "Is this right? " * 40 + word(), word(), word()
    task = desk.script(asks(question), says("complete", finding))
    said = await world.ask(dispatch(task), Say(done))
    card = await next_ask(world, 0)
    assert "Ask the desk" in card.text
    assert LABEL in (await world.seen(question)).text
    await world.restart()
    before = len(world.im.shown)
    await world.im.say(f"/answer {code_of(card)} no", user="sam", reply_to=said)
    await world.seen("What sam wrote was not passed on")
    await next_ask(world, before)
    await world.im.say("yes", reply_to=said)
    await world.seen_once(done)
    assert desk.texts == [task, "yes"]
    assert world.model.saw(finding, "tool") and world.model.saw("agent desk", "tool")
    assert "Knows the databases" in str(world.model.requests[0]["tools"])

    await world.ask(dispatch(last := endless(desk)), reply_to=said)
    await until(lambda: last in desk.texts)
    await world.im.say("/stop", reply_to=said)
    await cancelled(desk, 1)
    assert desk.heard[0].context_id != desk.heard[-1].context_id

    await world.ask(dispatch(task), Say(done := word()), user="sam")
    await world.seen(done)
    assert world.model.saw("Only a responder of payments can use desk", "tool")
    assert "Knows the databases" not in str(world.model.requests[-1]["tools"])


async def test_rights_are_checked_on_binding_and_on_every_turn(world, desk):
    environments = {"local": {}, "audit": {"read_only": True}, "prod": {"team": "payments"}}
    await start(world, agents={"desk": desk.config(team="payments")}, environments=environments)
    await until(lambda: world.gateway.core.features["remote_agents"].agents["desk"].state == "ready")
    for user in ("bob", "meg", "sam"):
        assert "Only a responder of payments" in await world.command("/agent desk", user=user)
    assert "sitrep, desk" in await world.command("/agent dusk")
    said = await world.im.say("/agent")
    listing = await world.card_with("desk")
    assert "ready · payments · Knows the databases" in listing.text
    await world.im.click(listing, "desk")
    await world.seen("Set by ann")
    assert "Only a responder of payments" in await world.command("hello", user="meg", reply_to=said)
    await world.command("/env audit", reply_to=said)
    assert "read-only" in await world.command("hello", reply_to=said)
    assert "read-only" in await world.command("/agent desk", reply_to=said)
    await world.command("/env prod", reply_to=said)
    assert "only a responder" in await world.command("/agent sitrep", user="meg", reply_to=said)
    await world.command("/agent Sitrep", reply_to=said)
    await world.ask(Say(done := word()), reply_to=said)
    assert LABEL not in (await world.seen(done)).text
    assert not desk.heard
    assert [row.detail for row in await rows(world, AuditRow, action="agent_bound")] == ["desk", "sitrep"]


@pytest.mark.parametrize("world", [""], indirect=True)
async def test_on_a_page_each_ending_is_told_and_a_fork_starts_afresh(world, desk, monkeypatch):
    monkeypatch.setattr(remote_turn, "RECONNECT_SECONDS", 0.05)
    monkeypatch.setattr(outcomes, "MOST_CHARS", 1000)
    monkeypatch.setattr("adapters.a2a.agent.MOST_MEGABYTES", 1)
    await client.start(world, agents={"desk": desk.config()})
    ann = client.Client(world, "ann")

    async def answer(session, text):
        turn = (await ann("message/send", session, content=text))["invocation_id"]
        return (await ann.entry(session, type="answer", invocation_id=turn))["content"]

    await ann("message/send", session := await ann.new(), content="/agent desk")
    for state, told in {
        "failed": "its task failed: no disk",
        "reject": "turned the task down: no disk",
        "cancel": "cancelled at its end: no disk",
        "requires_auth": "needs a sign-in",
    }.items():
        assert told in await answer(session, desk.script(says(state, "no disk")))
    await cancelled(desk, 1)
    long = await answer(session, desk.script(writes("word " * 900, Part(raw=b"1", filename="a.png")), DONE))
    assert "first 1,000 characters" in long and "a.png" in long and len(long) < 2000
    assert "over 1 MB" in await answer(session, desk.script(writes("x" * 1_100_000), DONE))

    async def goes_away(_):
        await stored(world, RemoteTask, lambda row: row.task == desk.heard[-1].task_id)
        desk.status = 503

    waiting = asyncio.create_task(answer(session, desk.script(goes_away, writes(done := word()), DONE)))
    await until(lambda: desk.refused > 1)
    desk.status = None
    assert done in await waiting

    fork = (await ann("fork", session, team=None, environment=None))["session_id"]
    await ann("message/send", fork, content="/agent desk")
    assert "echo hello" in await answer(fork, "hello")
    assert desk.heard[-1].context_id != desk.heard[0].context_id == desk.heard[-2].context_id

    desk.refuses_cancel = True
    await ann("message/send", fork, content=(last := endless(desk)))
    await until(lambda: last in desk.texts)
    await ann("message/send", fork, content="/stop")
    await stored(
        world,
        RemoteTask,
        lambda row: row.session_id == fork and row.state == "unwanted" and not row.cancel_at,
    )
    assert "may still be working" in str(await ann.entries(fork, "notice"))
