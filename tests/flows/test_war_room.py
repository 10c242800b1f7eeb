"""The summary, the room's remarks and approvals, where they meet."""

import time

import pytest

from core.features.incidents import storms
from core.features.incidents.tables import Incident
from tests.api import client
from tests.api.client import Client
from tests.flows.alerting import (
    NAME,
    NO_DIAGNOSIS,
    TOKEN,
    age,
    alert,
    answer,
    as_said,
    facts,
    fire,
    incidents,
    route,
    send,
    start,
)
from tests.flows.asking import TOUCH, asking
from tests.flows.test_incident_diagnosis import Source
from tests.flows.test_overhearing import remark, told
from tests.standins.model import Call, Calls, Say
from tests.world import word

READ = Call("read_file", {"path": "pool"})


async def test_every_question_beside_an_approval_knows_each_remark_once(world):
    await start(world, incidents=NO_DIAGNOSIS)
    await fire(world)
    card = as_said(facts(world))
    await asking(world, TOUCH, reply_to=card)
    paused = await remark(world, user="bob", reply_to=card)
    for _ in range(5):
        await answer(world, reply_to=card)
        assert told(world).count(paused) == 1


async def test_an_asker_whose_thread_could_not_be_read_does_not_count_as_alone(world):
    await world.start()
    world.im.errors["conversations.replies"] = ["missing_scope"]
    theirs = await world.im.say("is it slow for you too?", user="bob", mention=False)
    await answer(world, reply_to=theirs)
    await remark(world, reply_to=theirs)
    assert len(world.model.requests) == 1


@pytest.mark.parametrize("world", ["dingtalk"], indirect=True)
async def test_an_incidents_only_group_sees_what_waits_and_why_with_its_figures_checked(world):
    await start(world, incidents=NO_DIAGNOSIS)
    (world.folder / "local" / "pool").write_text("connections 4177\n")
    await fire(world)
    change = Call("bash", TOUCH.arguments | {"reason": "4177 connections hold up 9731 orders [T1]"})
    _, ask, _ = await asking(world, READ, Calls([change], text=(grounds := word())))
    assert "4177 connections hold up 9731 (unverified)" in ask.text
    assert "to approve `echo x >> ran`" in facts(world).text
    assert f"The agent said: {grounds}" in await world.command("/resolve")
    assert "**Impact**, as alerted:" in facts(world).text


async def test_a_rewind_takes_back_its_cause_and_the_first_suspect_stands_until_there_is_one(world):
    sources = {"am": {"kind": "alertmanager", "token": TOKEN}}
    await client.start(world, alert_sources=sources, routes=[route(world)], incidents=NO_DIAGNOSIS)
    world.gateway.core.environments["local"].evidence = [Source(has_plots=False)]
    (world.folder / "local" / "pool").write_text("connections 4177\n")
    await fire(world, alert(at=time.time()))
    card, ann, session = facts(world), Client(world, "ann"), (await incidents(world))[0].session_id
    await world.seen("from the data alone: payments · Errors 0% → 41%")
    first = await ann.answered(session, READ, text="Likely cause: the pool [T1].")
    second = await ann.answered(session, text="Likely cause: the moon [T1].")
    await world.settled()
    assert "the moon" in card.text
    for turn, cause in ((second, "says the agent: the pool"), (first, "from the data alone")):
        again = await ann("rewind", session, invocation_id=turn, content=world.model.script(Say("ok")))
        await ann.entry(session, type="answer", invocation_id=again["invocation_id"])
        await world.settled()
        assert cause in card.text

    await ann("message/send", session, content=f"/note {(note := word())}")
    await ann.answered(session)
    assert told(world).count(note) == 1
    assert (await ann.entries(session, "notice"))[-1]["author"]["name"] == "ann"


@pytest.mark.parametrize("world", ["feishu+wecom"], indirect=True)
async def test_where_only_mentions_arrive_notes_are_offered_once_and_outlast_a_restart(world):
    feishu, wecom = world.platforms
    feishu.scopes.remove("im:message.group_msg")
    await start(world, incidents=NO_DIAGNOSIS, language="zh")
    await fire(world)
    card, notes = as_said(world.showing("故障详情")[0]), [word(), word()]
    await feishu.say(f"/note {notes[0]}", reply_to=card)
    await wecom.say(f"／note　{notes[1]}")
    for im in world.platforms:
        await world.seen_once("已记入 INC-1", im=im)
    await world.restart()
    await fire(world, alert("Lag"))
    await answer(world, reply_to=card)
    assert [told(world).count(each) for each in notes] == [1, 1]
    assert [len(world.showing("只能收到 @ 我的消息", im)) for im in world.platforms] == [1, 1]


async def test_a_storms_unacknowledged_incidents_are_reminded_of_in_one_message(world, monkeypatch):
    monkeypatch.setattr(storms, "NOTICE_SECONDS", (0, 0))
    await start(world, model=None, incidents={"storm_rooms": 1})
    for name in (NAME, "Db", "Dns", "Disk"):
        await send(world, alert(name, severity="critical"))
    await world.settled()
    await age(world, 2)
    await world.command("/ack 1")
    await world.command("/ack 4")
    await world.settled()
    before = len(world.im.shown)
    monkeypatch.setattr(storms, "NOTICE_SECONDS", (200, 200))
    await world.time_passes(300, lambda tx: tx.change(Incident, {"state": "open"}, remind_at=time.time()))
    monkeypatch.setattr(storms, "NOTICE_SECONDS", (0, 0))
    await world.time_passes(300)
    await world.settled()
    (reminder,) = world.im.shown[before:]
    assert "Nobody has acknowledged INC-2, INC-3." in reminder.text
    assert reminder.pinged and "Disk" not in reminder.text
