"""A message is answered in a side turn while an approval waits."""

import pytest

from tests.api import client
from tests.api.client import Client
from tests.flows.asking import TOUCH, asking, ended, question, runs, start
from tests.standins.model import Call, Calls, Say
from tests.world import word

NEVER = Say("never", delay=600)


def last_request(world):
    return str(world.model.requests[-1]["messages"])


@pytest.mark.parametrize("world", ["wecom"], indirect=True)  # the others here run with threads
async def test_anyone_is_answered_with_reads_only_and_the_waiting_turn_learns_of_it(world):
    await start(world, local={"allow": ["touch *"]})
    said, _, done = await asking(world, Calls([TOUCH, question("choice")]))
    tries = Calls([Call("bash", {"command": "touch ../local/ran"}), question("text"), Call("host_facts")])
    await world.ask(tries, Say(first := word()), reply_to=said)
    await world.ask(Say(second := word()), reply_to=said, user="bob")
    await world.seen_once(first)
    await world.seen_once(second)
    assert "bash" not in [each["function"]["name"] for each in world.model.requests[-1]["tools"]]
    assert all(
        text in last_request(world) for text in (first, "is open, for", "ann skipped", "only the listed")
    )
    assert not runs(world)
    await world.im.say("allow", reply_to=said)
    await world.seen_once(done)
    assert runs(world) == {"local": 1} and first in last_request(world) and second in last_request(world)


async def test_allow_does_not_wait_for_an_answer_which_also_survives_a_restart(world):
    await start(world)
    said, card, done = await asking(world, TOUCH)
    key = world.model.script(NEVER)
    await world.im.say(key, reply_to=said, user="bob")
    await world.asked_model(2)
    await world.restart()
    await world.asked_model(3)
    world.model.scripts[key] = (Say(answer := word()),)
    await world.im.click(card, "Allow")
    await world.seen_once(done)
    await world.seen_once(answer)
    assert runs(world) == {"local": 1} and answer in last_request(world)


async def test_stop_ends_ones_own_answer_and_leaves_anothers(world):
    await start(world)
    said, card, _ = await asking(world, TOUCH)
    key = world.model.script(NEVER)
    await world.im.say(key, reply_to=said, user="bob")
    await world.asked_model(2)
    await world.im.say("/stop", reply_to=said, user="bob")
    await world.seen(" by bob.")
    assert card.buttons
    await world.im.say(key, reply_to=said, user="bob")
    await world.asked_model(3)
    world.model.scripts[key] = (Say(answer := word()),)
    await world.im.say("/stop", reply_to=said)
    await ended(world, card, "Stopped by ann")
    await world.seen_once(answer)
    assert not runs(world)


async def test_a_subagents_approval_outlasts_a_message_and_ends_by_steering(world):
    await start(world)
    task = world.model.script(TOUCH, Say(word()))
    said, card, done = await asking(world, Call("agent_dispatch", {"title": "t", "task": task}))
    await world.ask(Say(answer := word()), reply_to=said)
    await world.seen_once(answer)
    assert "wants to run: echo x" in last_request(world) and card.buttons
    await world.im.say("/steer leave it", reply_to=said)
    await ended(world, card, "ann steered")
    await world.seen_once(done)
    assert not runs(world)


async def test_side_turns_are_forked_rewound_and_compacted_as_whole_turns(world):
    await client.start(world, compaction={"keep_turns": 1})
    ann = Client(world, "ann")
    session = await ann.new()
    await ann.answered(session)
    waiting = await ann.ask(session, TOUCH, Say(done := word()))
    ask = await ann.entry(session, type="ask")
    sides = [
        await ann.answered(session, Call("host_facts"), text=text) for text in ("kept-one", "hidden-one")
    ]
    assert (await ann.refused("rewind", session, invocation_id=sides[1], content="x"))[0] == 409
    await ann("ask/answer", session, ask_id=ask["ask_id"], decision="allow")
    await ann.entry(session, type="answer", invocation_id=waiting)
    assert [each["ref"] for each in await ann.entries(session, "tool")] == [3, 1, 2]
    exported = str(await ann("export", session))
    assert done in exported and "hidden-one" in exported

    fork = (await ann("fork", session, invocation_id=sides[0], team=None, environment="local"))["session_id"]
    assert [each["state"] for each in await ann.entries(fork, "ask")] == ["allowed"]
    compact = await ann("message/send", fork, content="/compact")
    await ann.entry(fork, type="answer", invocation_id=compact["invocation_id"])
    await ann.answered(fork)
    assert "kept-one" in last_request(world) and done not in last_request(world)

    again = await ann("rewind", session, invocation_id=sides[1], content=world.model.script(Say("ok")))
    await ann.entry(session, type="answer", invocation_id=again["invocation_id"])
    assert done in last_request(world) and "kept-one" in last_request(world)
    assert "hidden-one" not in last_request(world)
