"""Subagents: side by side, within their parent's rights, and with their asks in the person's chat."""

import json

import pytest

from core.store.tables import AuditRow, Session
from tests.api.client import Client, start
from tests.flows import alerting, asking
from tests.flows.asking import TOUCH, question, runs
from tests.standins.base import until
from tests.standins.model import Call, Calls, Say
from tests.world import word


def dispatch(world, *steps):
    return Call("agent_dispatch", {"title": word(), "task": world.model.script(*steps)})


@pytest.mark.parametrize("world", ["wecom"], indirect=True)  # the others here run with threads
async def test_two_run_side_by_side_and_a_nested_ones_approval_reaches_the_person(world):
    await asking.start(world)
    reports = [Say(word()) for _ in range(3)]
    nested = dispatch(world, dispatch(world, TOUCH, reports[0]), reports[1])
    said, card, done = await asking.asking(
        world, Calls([nested, dispatch(world, Call("list_files"), reports[2])])
    )
    await world.settled()
    assert nested.arguments["title"] in card.text and "echo x" in card.text
    tasks = (await world.command("/tasks", reply_to=said)).replace("*", "")
    assert all(each in tasks for each in ("Needs you (1)", "Running (1)", "Ended (1)"))
    await world.im.say(f"/allow {asking.code_of(card)}", user="bob", reply_to=said)
    await world.settled()
    assert not runs(world)
    await world.im.say("allow", reply_to=said)
    await world.seen_once(done)
    await world.seen("Allowed by ann")
    assert runs(world) == {"local": 1} and not world.im.spinning()
    assert all(world.model.saw(each.text, "tool") and each.text not in world.ever_shown() for each in reports)
    audit = await world.gateway.core.store.run(lambda tx: tx.rows(AuditRow, tool="bash"))
    assert [row.action for row in audit] == ["asked", "allowed", "started", "ran"]


async def test_they_are_capped_in_number_and_depth_and_have_no_more_rights(world):
    await asking.start(world, limits={"subagents": 1, "subagent_depth": 1})
    background = Call("bash", {"command": "true", "run_in_background": True})
    child = dispatch(world, Calls([dispatch(world, Say("deep")), background, Call("write_todos")]), Say("ok"))
    said = await world.ask(Calls([child, dispatch(world, Say("second"))]), Say(done := word()))
    await world.seen(done)
    for refusal in ("at most 1 subagents", "nest no deeper", "starts no background", "no tool 'write_todos'"):
        assert world.model.saw(refusal, "tool"), refusal

    await world.command("/env prod", reply_to=said)
    await world.ask(dispatch(world, Call("list_files")), Say(done := word()), user="bob", reply_to=said)
    await world.seen(done)
    assert world.model.saw("neither may a subagent", "tool")
    await world.ask(dispatch(world, TOUCH, Say("ok")), Say(done := word()), user="meg", direct=True)
    await world.seen(done)
    assert world.model.saw("none can read this session", "tool") and not runs(world)


async def test_stop_ends_them_all_while_a_tasks_own_stop_or_a_new_message_ends_less(world):
    await asking.start(world, local={"allow": ["sleep *"]})
    slow = dispatch(world, Call("bash", {"command": "sleep 60"}))
    said = await world.ask(Calls([slow, dispatch(world, Say("late", delay=60))]))
    await world.seen("Waiting for subagents")
    await until(lambda: "0 s" not in world.showing("Waiting for subagents")[0].text, 30, "no stopped clock")
    await world.asked_model(3)
    await world.im.click(await world.live_card(), "Stop")
    await world.seen("Stopped")
    await world.settled()
    assert "Running" not in await world.command("/tasks", reply_to=said) and not world.model.open_requests

    said, card, done = await asking.asking(world, dispatch(world, question("text")))
    await world.im.say("/tasks stop 1", reply_to=said)
    await world.seen_once(done)
    assert world.model.saw("The subagent was stopped", "tool") and not card.buttons

    said, card, done = await asking.asking(world, dispatch(world, question("choice")))
    await world.ask(Say(instead := word()), reply_to=said)
    await world.seen_once(instead)
    assert not card.buttons and not runs(world) and not world.showing(done) and not world.im.spinning()


async def test_what_was_cut_off_in_a_subagent_is_not_run_again_unasked_by_its_parent(world):
    await asking.start(world, local={"allow": ["bash once"]})
    (world.folder / "local" / "once").write_text("echo x >> ran; sleep 60")
    once = Call("bash", {"command": "bash once"})
    said = await world.ask(dispatch(world, once), Call("monitor", once.arguments | {"description": "again"}))
    await until(lambda: runs(world), 30, "the command to start")
    await world.im.say("/tasks stop 1", reply_to=said)
    await world.seen("/allow")
    assert runs(world) == {"local": 1} and world.model.saw("Outcome unknown", "tool")


async def test_an_incidents_subagents_divide_its_budget(world):
    endless = [dispatch(world, Call("list_files")) for _ in range(3)]
    world.model.script(Calls(endless), Say(word()), key="Diagnose INC-1")
    await alerting.start(world, incidents={"agent_tokens": 12_000})
    await alerting.fire(world)
    sessions = await world.gateway.core.store.run(lambda tx: tx.rows(Session))
    spent = [each.input_tokens for each in sessions if each.parent]
    assert len(spent) == 3 and max(spent) < 12_000


async def test_a_restart_goes_on_with_a_working_subagent_and_an_asking_one(world):
    await asking.start(world)
    slow = Say(word(), delay=600)
    both = Calls([dispatch(world, slow), dispatch(world, question("choice"), Say("ok"))])
    before = len(world.im.shown)
    said = await world.ask(both, Say(done := word()))
    await world.seen("Roll back")
    await world.asked_model(3)
    slow.delay = 0
    await world.restart()
    await asking.next_ask(world, before)
    await world.im.say("2", reply_to=said)
    await world.seen_once(done)
    assert world.model.saw("Scale up", "tool") and world.model.saw(slow.text, "tool")


async def test_export_share_fork_rewind_and_delete_take_subagents_and_tasks_along(world):
    await start(world, local={"allow": ["touch *"]})
    ann, bob = Client(world, "ann"), Client(world, "bob")
    session, report = await ann.new(), word()
    child_steps = Call("bash", {"command": "touch made"}), Say(report)
    steps = Calls([dispatch(world, *child_steps), Call("monitor", {"description": "later"})])
    turn = await ann.answered(session, steps)
    child, timer = (each["task_id"] for each in (await ann("get", session))["tasks"])
    assert (await ann.entries(session, "tool"))[0]["task_id"] == child and await ann.listed() == [session]

    plain, whole = await ann("export", session), await ann("export", session, include_subagents=True)
    assert [row for row in whole if row["session_id"] == session] == plain
    at = [row["type"] for row in whole].index("subagent_dispatch")
    assert set(whole[at]) == {"type", "seq", "session_id", "ts", "agent_name", "call_id", "usage"}
    assert (whole[at + 1]["parent_session_id"], whole[at + 2]["seq"]) == (session, 1)
    assert next(row["content"] for row in whole if row["type"] == "final_answer") == report

    assert (await bob.refused("history", child))[0] == 404
    guest = Client(world, "bob", (await ann("share", session))["share_url"].partition("=")[2])
    assert report in json.dumps(await guest("history", child))
    for who, route, body in ((ann, "share", {}), (ann, "message/send", {"content": "x"})):
        assert (await who.refused(route, child, **body))[0] == 403
    assert (await guest.refused("fork", child, team=None, environment=None))[0] == 409
    fork = await guest("fork", session, team=None, environment=None)
    assert [each["state"] for each in fork["tasks"]] == ["done", "stopped"]
    copy = (await bob.entries(fork["session_id"], "tool"))[0]["task_id"]
    assert copy == fork["tasks"][0]["task_id"] != child and (await ann.refused("get", copy))[0] == 404

    await ann("rewind", session, invocation_id=turn, content=world.model.script(Say(word())))
    await world.settled()
    assert (await ann("get", session))["tasks"] == [] and world.model.saw("touch made", "user")
    assert (
        (await guest.refused("history", child))[0]
        == (await ann.refused("task/get", session, task_id=timer))[0]
        == 404
    )
    await ann("delete", session)
    assert (await ann.refused("history", child))[0] == 404
    assert report in json.dumps(await bob("history", copy))
