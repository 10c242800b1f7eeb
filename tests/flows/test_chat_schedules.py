"""Schedules that are made in a chat: approval, control, silence, tokens and lost rights."""

import json
import re
import time

import aiohttp
import pytest

from core.delivery.tables import OutboxMessage
from core.features.memory.tables import Note
from core.features.schedules import control, ticks, tools
from core.features.schedules.commands import parse
from core.features.schedules.tables import ScheduleRow
from core.features.schedules.tools import is_frequent
from core.store.tables import Ask
from tests.api.client import Client, start
from tests.flows import asking
from tests.flows.test_memory import trail
from tests.flows.test_schedules import DAY, PROMPT, reply, schedule, sessions, tick
from tests.standins.model import Call, Calls, Say
from tests.world import QUICK_CARD, word

NAME = "磁盘 Check"


def wanted(world, **more):
    usual = {"name": NAME, "cron": schedule(world)["cron"], "timezone": "utc", "prompt": PROMPT}
    return Call("schedule", usual | more)


async def make(world, call, **where):
    _, card, done = await asking.asking(world, call, **where)
    text = card.text + str(card.buttons)
    await world.im.say(f"/allow {asking.code_of(card)}", **where | {"user": "ann"})
    await world.seen(done)
    return text


async def listed(world, name="ann"):
    return (await Client(world, name)("/schedule/list"))["schedules"]


async def ended(world):
    await world.settled()
    return (await listed(world))[0]["last_run"]["state"]


@pytest.mark.parametrize("world", ["wecom"], indirect=True)
async def test_one_is_approved_runs_and_stops_with_its_makers_rights(world, monkeypatch):
    monkeypatch.setattr(ticks, "LATE_SECONDS", 9 * DAY)
    world.model.script(wanted(world, name="more"), Say(report := word()), key=PROMPT)
    await start(world)
    await world.command("/scope payments")
    card = await make(world, wanted(world), user="meg")
    assert PROMPT in card and "this chat (wecom:" in card and "Always" not in card
    assert len(re.findall(r"\d\d:\d\d UTC", card)) >= 3
    bad = [{"name": "磁盘  check"}, {"name": "b", "cron": "0 25 * * *"}, {"name": "b", "timezone": "Beijing"}]
    await world.ask(Calls([wanted(world, **each) for each in bad]), Say(done := word()))
    await world.seen(done)
    assert all(world.model.saw(why, "tool") for why in ("this name already", "bad hour", "not a time zone"))

    await tick(world)
    await reply(world, await world.seen_once(report), world.model.script(Say(answer := word())))
    (run,) = await sessions(world)
    assert run.id in (await world.seen(answer)).text and (run.audience, run.team) == ("group", "payments")
    assert world.model.saw("There is no tool 'schedule'", "tool")
    assert "reported" in await world.command("/schedules") and not await listed(world, "sam")
    assert "needs a responder" in await world.command(f"/schedules remove {NAME}", user="sam")
    assert "Paused" in await world.command("/schedules 暂停“磁盘 check”", user="meg")
    await tick(world)
    assert "needs a responder" in await world.command(f"/schedules resume {NAME}", user="meg")
    assert "Resumed" in await world.command(f"/schedules resume {NAME}")

    members = world.gateway.settings["members"]
    await world.restart(members=members | {"meg": members["meg"] | {"teams": []}})
    await tick(world)
    await world.seen("meg, who made it")
    assert len(await sessions(world)) == 1
    await world.command(f"/schedules resume {NAME}")
    assert [(each["maker"], each["paused"]) for each in await listed(world)] == [("ann", False)]
    assert "Removed" in await world.command(f"/schedules delete {NAME}")
    await tick(world)
    assert len(await sessions(world)) == 1 and "schedule_removed" in await trail(world)


async def test_silence_tokens_and_a_restore(database_url, world, monkeypatch, caplog):
    monkeypatch.setattr(control, "STARTS_AN_HOUR", 1)
    world.model.script(Say("**No news.**"), key=PROMPT)
    await start(world, database_url=database_url, progress=QUICK_CARD, schedules=[schedule(world, name="龙")])
    await make(world, wanted(world, silent=True))
    assert "settings file" in await world.command("/schedules pause 龙")
    await world.im.say(f"/schedules token {NAME}")
    shown = await world.seen("sitrep_schedule_")
    token, path = re.search(r"(sitrep_schedule_\w+).*(/hooks/\w+/\w+)", shown.text).groups()
    assert shown.chat != (await world.seen("direct message")).chat
    await world.settled()

    async def call(token, data=None):
        headers = {"Authorization": f"Bearer {token}"}
        async with aiohttp.request("POST", world.gateway.url + path, headers=headers, data=data) as answer:
            return answer.status

    before = len(world.im.shown)
    assert [await call("wrong"), await call(token, "x" * 5000), await call(token, b"\xff")] == [401, 413, 400]
    assert [await call(token, f"deploy 77 {token}"), await call(token)] == [200, 429]
    assert await ended(world) == "silent" and len(world.im.shown) == before
    request = json.dumps(world.model.requests[-1])
    assert "deploy 77" in request and token not in request + caplog.text + await trail(world)

    world.model.script(Call("read_file", {"path": "missing"}), Say("No news"), key=PROMPT)
    await world.command(f"/schedules run {NAME}")
    await world.seen_once("A check failed")
    assert await ended(world) == "reported"

    members = world.gateway.settings["members"]
    await world.restart(members=members | {"ann": members["ann"] | {"role": "member"}})
    assert await call(token) == 401
    await world.restart(members=members)

    core = world.gateway.core
    await core.store.run(lambda tx: core.features["schedules"].lifecycle.restored(tx, time.time()))
    await world.im.click(await world.seen("I have paused"), "Resume")
    await world.seen("Resumed")
    assert await call(token) == 401


async def test_one_from_a_personal_session_reports_there_and_stays_private(world):
    world.model.script(Say(report := word()), key=PROMPT)
    await start(world)
    await make(world, wanted(world, name="direct"), direct=True)
    ann = Client(world, "ann")
    page = (await ann("create"))["session_id"]
    await ann("message/send", page, content=world.model.script(wanted(world), Say(word())))
    await world.settled()
    code = await world.gateway.core.store.read(lambda tx: tx.value(Ask, "code", session_id=page))
    await ann("message/send", page, content=f"/allow {code}")
    await world.settled()
    await tick(world)
    assert "Schedule “direct”" in (await world.seen_once(report)).text
    await world.settled()
    cards = await world.gateway.core.store.read(lambda tx: tx.rows(OutboxMessage, chat=page))
    assert any(report in each.card.body for each in cards)
    assert not await listed(world, "pam") and "direct" not in await world.command("/schedules")
    assert [each["last_run"]["session_id"] for each in await listed(world, "ada")] == [None, None]
    await ann("delete", (await listed(world))[0]["last_run"]["session_id"])
    assert (await listed(world))[0]["last_run"] is None


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Pause  Disk check", ("pause", "disk check")),
        ("删除「磁盘」", ("remove", "磁盘")),
        ("运行disks", ("run", "disks")),
        ("runners", (None, "runners")),
        ("history ＤＢ", (None, "db")),
    ],
)
def test_commands_as_people_type_them(typed, meant):
    assert parse(typed) == meant


def test_which_schedules_count_as_frequent():
    crons = ["* * * * *", "0,55 * * * *", "*/15 * * * *", "0 9 * * *"]
    assert [is_frequent(ScheduleRow(cron=each)) for each in crons] == [True, True, False, False]


async def test_a_run_saves_no_note_unapproved_and_the_limits_refuse_before_any_card(world, monkeypatch):
    world.model.script(Call("remember", {"text": (note := word())}), Say("Asked."), key=PROMPT)
    await start(world)
    await make(world, wanted(world, name="mine"), direct=True)
    await world.command("/schedules run mine", direct=True)
    await world.seen("Asked.")
    assert world.model.saw("own person can save a note", "tool")
    await make(world, wanted(world, cron="*/5 * 29 2 *"))
    await world.command(f"/schedules run {NAME}")
    card = await world.card_with("Deny")
    assert note in card.text
    await world.im.click(card, "Deny")
    await world.settled()
    assert not await world.gateway.core.store.read(lambda tx: tx.rows(Note))

    for limit, why in (("MOST_FREQUENT", "minutes apart"), ("MOST_IN_A_CHAT", "fit in a chat")):
        monkeypatch.setattr(tools, limit, 1)
        await world.ask(wanted(world, name="more", cron="0,10 9 * * *"), Say(done := word()))
        await world.seen(done)
        assert world.model.saw(why, "tool")
