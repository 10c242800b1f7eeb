"""A summary takes the place of old turns for the model, and nowhere else.

The stand-in model refuses any request in which a call and its result are parted."""

import json
import re

from tests.api.client import Client, start
from tests.flows import asking
from tests.flows.asking import TOUCH, runs
from tests.standins.base import until
from tests.standins.model import Call, Refuse, Say
from tests.world import word

SUMMARY = "A short summary"


def latest(world):
    return json.dumps(world.model.requests[-1]["messages"])


def summarised(world):
    bodies = (body for _, body in world.model.received)
    return [json.dumps(body) for body in bodies if "older part" in json.dumps(body["messages"][0])]


async def talk(world, count, *steps, **where):
    answers = [word() for _ in range(count)]
    for answer in answers:
        await world.ask(*steps, Say(answer), direct=True, **where)
        await world.seen(answer)
    return answers


async def test_compact_says_what_it_did_a_failed_one_loses_nothing_and_a_restart_keeps_a_good_one(world):
    await world.start(compaction={"keep_turns": 1, "context_tokens": 20_000})
    assert "nothing to compact" in await world.command("/compact", direct=True)
    old, _ = await talk(world, 2, Call("list_files"))
    world.model.fail(Refuse(400))
    await world.im.say("/compact", direct=True)
    await world.seen("nothing is lost")
    (recent,) = await talk(world, 1)
    assert old in latest(world)

    failed = len(summarised(world))
    await world.im.say("/compact", direct=True)
    before, after = re.findall(r"about ([\d,]+)", (await world.seen_once("Compacted")).text.replace(",", ""))
    assert int(after) < int(before)
    (transcript,) = summarised(world)[failed:]
    assert old in transcript and recent not in transcript
    await world.im.say("/compact", direct=True)
    await until(lambda: len(world.showing("nothing to compact")) == 2, 30, "the second refusal")

    await world.restart()
    await talk(world, 1)
    assert SUMMARY in latest(world) and recent in latest(world)
    assert old not in latest(world) and "/compact" not in str(world.model.requests[-1]["messages"][1:])
    percent = re.search(r"Context: (\d+)% of 20,000 tokens", await world.command("/status", direct=True))
    assert 0 < int(percent[1]) < 75


async def test_many_events_fold_old_turns_but_not_the_export_a_fork_or_always_allow(world):
    await start(world, compaction={"events": 20, "keep_turns": 1})
    ann = Client(world, "ann")
    session, first = await ann.new(), word()
    await ann.ask(session, TOUCH, Say(first))
    ask = (await ann.entry(session, type="ask"))["ask_id"]
    for _ in range(2):
        await ann("ask/answer", session, ask_id=ask, decision="always")
    turns = [await ann.answered(session) for _ in range(5)]
    assert SUMMARY in latest(world) and first not in latest(world)
    await ann.answered(session, TOUCH)
    assert runs(world) == {"local": 2} and first in json.dumps(await ann("export", session))
    assert [each["status"] for each in await ann.entries(session, "compaction")] == ["done"]

    await ann.answered((await ann("fork", session, team=None, environment=None))["session_id"])
    assert SUMMARY in latest(world) and first not in latest(world)
    await ann("rewind", session, invocation_id=turns[0], content=(again := word()))
    await until(lambda: again in latest(world), 30, "the rewound turn")
    assert SUMMARY not in latest(world) and first in latest(world)


async def test_a_long_turn_is_folded_between_its_steps_and_keeps_its_question(world):
    await asking.start(world, compaction={"context_tokens": 12_000}, limits={"turn_steps": 6})
    (world.folder / "local" / "big").write_text("a line of a long log\n".replace("log", "log" * 20) * 200)
    await world.ask(Call("read_file", {"path": "big"}), direct=True)
    await world.seen("limit of steps")
    assert summarised(world) and all("look into" in each for each in summarised(world))
    assert SUMMARY in latest(world) and "look into" in latest(world)
    assert max(len(json.dumps(each)) for each in world.model.requests) // 4 < 12_000


async def test_a_model_with_less_room_than_the_settings_say_gets_a_summary_and_another_try(world):
    await world.start()
    await world.im.say(f"{'a long log ' * 900} {world.model.script(Say(old := word()))}", direct=True)
    await world.seen(old)
    world.model.fail(*[Refuse(400, "This model's maximum context length is 8192 tokens")] * 2)
    await talk(world, 1)
    assert SUMMARY in latest(world) and old not in latest(world)
    refused, shorter = summarised(world)
    assert len(shorter) < len(refused) * 0.6


async def test_a_steer_during_compact_becomes_a_message(world):
    await world.start(compaction={"keep_turns": 1})
    await talk(world, 2)
    world.model.fail(Refuse(429, retry_after=1))
    await world.im.say("/compact", direct=True)
    await world.im.say(f"/steer {world.model.script(Say(heard := word()))}", direct=True)
    await world.seen_once(heard)
    assert world.showing("Compacted") and SUMMARY in latest(world)
