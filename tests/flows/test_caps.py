"""A turn that meets a cap says so, and what it found."""

import pytest

from core.agent.tool_calls import PARALLEL_READS
from core.sessions.turn import Turn
from tests.standins.model import Call, Calls, Say
from tests.world import word


@pytest.mark.parametrize(
    ("limits", "named", "requests"),
    [({"turn_steps": 2}, "limit of steps", 3), ({"turn_tokens": 10}, "limit of tokens", 2)],
)
async def test_a_model_that_never_ends_is_made_to_sum_up(world, limits, named, requests):
    await world.start(limits=limits)
    await world.ask(Call("list_files"))
    text = (await world.seen_once(named)).text
    assert "What I found so far." in text
    assert "list_files" in text
    assert len(world.model.requests) == requests
    assert world.model.requests[-1]["tools"] == world.model.requests[0]["tools"]


async def test_a_model_that_hangs_meets_the_time_limit_and_keeps_what_it_said(world, monkeypatch):
    def nearly_up_after_two_results(turn, now, worked=Turn.worked_seconds):
        return worked(turn, now) + 59.5 * (len(turn.results) == 2)

    monkeypatch.setattr(Turn, "worked_seconds", nearly_up_after_two_results)
    monkeypatch.setattr("core.agent.worker.SUM_UP_SHARE", 0.001)  # it hangs then too
    await world.start(limits={"turn_seconds": 60})
    look = Call("list_files")
    await world.ask(look, Calls([look], text=(finding := word())), Say(word(), delay=600))
    assert finding in (await world.seen_once("time limit")).text


async def test_the_time_limit_holds_between_the_calls_of_one_reply(world, gate, monkeypatch):
    await world.start(limits={"turn_seconds": 60})
    await world.ask(Calls([gate.call] * (PARALLEL_READS + 2)), Say(word()))
    await gate.reached()
    worked = Turn.worked_seconds
    monkeypatch.setattr(Turn, "worked_seconds", lambda turn, now: worked(turn, now) + 60)
    gate.open()
    await world.seen_once("time limit")
    assert gate.entered <= PARALLEL_READS
