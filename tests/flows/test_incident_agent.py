"""The agent in an incident: unasked, within its rights and its budget."""

import pytest

from core.sessions import asks
from tests.flows.alerting import NAME, alert, answer, fire, route, send, start
from tests.flows.asking import TOUCH, code_of, next_ask, runs
from tests.standins.model import Call, Say
from tests.world import word


@pytest.mark.parametrize("world", ["slack+wecom"], indirect=True)
async def test_two_platforms_share_answers_and_either_approves(world):
    slack, wecom = world.platforms
    world.model.script(TOUCH, Say(diagnosis := word()), key="Diagnose INC-1")
    await start(world, route(world, environment="prod"))
    await send(world, alert())
    card = await next_ask(world, 0)
    for user in ("bob", "sam"):
        await wecom.say(f"/allow {code_of(card)}", user=user)
    await world.settled()
    assert runs(world) == {}

    await wecom.say(f"/allow {code_of(card)}", user="pam")
    for im in world.platforms:
        await world.seen_once(diagnosis, im=im)
    assert (runs(world), card.buttons) == ({"prod": 1}, [])

    await wecom.say(question := f"why INC-1 {world.model.script(Say(reason := word()))}", user="bob")
    assert question in (await world.seen_once(reason, im=slack)).text
    await world.seen_once(reason, im=wecom)

    timeline = await world.command("/resolve restarted")
    steps = [f"{NAME} fired", "approved by pam", diagnosis, "bob asked", reason, "ann resolved"]
    assert sorted(steps, key=timeline.index) == steps


async def test_a_diagnosis_cites_the_teams_environment_which_serves_only_its_members_besides(world):
    look = Call("list_files")
    world.model.script(look, Say("Empty [T1]. Full [T2](https://x.example). `[T9]`"), key="Diagnose INC-1")
    gateway = await start(world, route(world, environment="prod"))
    (world.folder / "prod" / (name := word())).touch()
    await fire(world)
    assert world.model.saw(name, "tool") and world.model.saw("[T1]", "tool")
    text = (await world.seen_once("Empty")).text
    assert f"{gateway.url}/incidents/1#T1" in text
    assert "T2: unsupported" in text
    assert "T9: unsupported" not in text
    assert "x.example" not in text

    for user, allowed in (("meg", True), ("sam", False)):
        (world.folder / "prod" / (name := word())).touch()
        await world.ask(look, Say("done"), user=user)
        await world.settled()
        assert world.model.saw(name, "tool") == allowed


async def test_each_approval_pings_and_outlasts_a_rise_in_severity_but_not_resolve(world, monkeypatch):
    for limit in ("PINGS_A_MINUTE", "PINGS_AN_HOUR"):
        monkeypatch.setattr(asks, limit, 1)
    world.model.script(TOUCH, TOUCH, Say("done"), key="Diagnose INC-1")
    await start(world)
    await send(world, warning := alert())
    first = await next_ask(world, 0)
    assert world.im.user_id("ann") in first.pinged
    await fire(world, alert(severity="critical") | {"fingerprint": warning["fingerprint"]})
    seen = len(world.im.shown)
    await world.im.click(first, "Allow")
    code = code_of(second := await next_ask(world, seen))
    assert world.im.user_id("ann") in second.pinged
    assert (runs(world), len(world.model.requests)) == ({"local": 1}, 2)
    assert "critical" in world.model.requests[1]["messages"][-1]["content"], "the rise steers the turn"

    await world.command("/resolve")
    await world.command(f"/allow {code}")
    await world.settled()
    assert (runs(world), second.buttons) == ({"local": 1}, [])


async def test_new_alerts_steer_the_running_turn(world, gate):
    world.model.script(gate.call, Say(diagnosis := word()), key="Diagnose INC-1")
    await start(world)
    await send(world, alert())
    await gate.reached()
    await send(world, alert(), alert("PoolFull"))
    await world.seen("2 of 2 firing")
    gate.open()
    await world.seen_once(diagnosis)
    assert len(world.model.requests) == 2
    assert "PoolFull" in world.model.requests[1]["messages"][-1]["content"]


async def test_the_budget_ends_unasked_turns_but_not_peoples_questions(world):
    await start(world, incidents={"agent_turns": 2})
    await fire(world)
    await fire(world, alert(pod="b"))
    assert len(world.model.requests) == 1
    for name in ("Second", "Third"):
        await fire(world, alert(name), group=NAME)
    assert len(world.model.requests) == 2
    await answer(world)
    assert world.model.saw("Third")


async def test_the_token_budget_makes_it_sum_up(world):
    world.model.script(Call("list_files"), key=NAME)
    await start(world, incidents={"agent_tokens": 10})
    await fire(world)
    await world.seen_once("What I found so far")
    assert len(world.model.requests) == 2
