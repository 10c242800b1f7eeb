"""Schedules, as their chats see them."""

import asyncio
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
from sqlmodel import col, select, update

from core.features.schedules import ticks
from core.store.database import Store
from core.store.tables import KeyValue, Session
from tests.flows import alerting, asking
from tests.flows.alerting import as_said
from tests.flows.asking import TOUCH, code_of, next_ask, question, runs
from tests.flows.together import each_platform, together
from tests.standins.model import Say
from tests.world import QUICK_CARD, with_and_without_threads, word

DAY = 86400
LABEL = "Schedule “morning”"
PROMPT = "Inspect the shop"


def schedule(world, **more):
    """Daily, twelve hours from now, so that no real tick falls within a test."""
    at = datetime.now(UTC) + timedelta(hours=12)
    usual = {"name": "morning", "cron": f"{at.minute} {at.hour} * * *", "timezone": "UTC", "prompt": PROMPT}
    return usual | {"chats": alerting.route(world)["chats"], "environment": "prod"} | more


async def start(world, *steps, **settings):
    for im in world.platforms:
        if im.name == "wecom":
            im.known.add("ops")
    world.model.script(*steps, key=PROMPT)
    await asking.start(world, **{"schedules": [schedule(world)]} | settings)


def age(seconds, tx):
    """As if that much time had passed."""
    tx.exec(
        update(KeyValue)
        .where(col(KeyValue.name).startswith("schedule-"))
        .values(value=KeyValue.value - seconds)
    )


async def tick(world, days=1):
    await world.time_passes(days * DAY, partial(age, days * DAY))


async def downtime(world, days, **settings):
    await world.gateway.stop()
    with closing(Store(f"sqlite:///{world.gateway.database}")) as store:
        await store.run(partial(age, days * DAY))
    await world.restart(**settings)


async def sessions(world):
    found = select(Session).filter_by(entry_kind="automation")
    return await world.gateway.core.store.run(lambda tx: tx.exec(found).all())


async def reply(world, shown, text):
    """In its thread or, where there are none, with a quote of it."""
    if world.im.name == "wecom":
        quote = {"msgtype": "text", "text": {"content": shown.text}}
        words = {"content": f"@{world.im.bot_name} {text}"}
        await world.im.deliver({"msgtype": "text", "text": words, "quote": quote})
    else:
        await world.im.say(text, reply_to=as_said(shown))


@together
async def test_every_chat_gets_the_report_and_can_go_on_with_it(world, monkeypatch):
    monkeypatch.setattr(ticks, "LATE_SECONDS", DAY)
    await start(world, Say(report := word()))
    assert not await sessions(world)
    await tick(world)
    (run,) = await sessions(world)
    assert (run.audience, run.team, run.environment) == ("everyone", "payments", "prod")
    for im in each_platform(world):
        shown = await world.seen_once(report)
        assert LABEL in shown.text and world.im.shown == [shown]
        await reply(world, shown, world.model.script(Say(answer := word())))
        assert run.id in (await world.seen_once(answer)).text
        assert sum(len(world.showing(answer, im)) for im in world.platforms) == 1
        await world.ask(Say(unrelated := word()))
        assert run.id not in (await world.seen_once(unrelated)).text


@with_and_without_threads
async def test_a_run_is_approved_answered_and_stopped_from_its_chat(world):
    await start(world, TOUCH, question("choice"), question("text"), Say(word()))
    await tick(world)
    approval = await next_ask(world, 0)
    assert LABEL in approval.text and not runs(world)
    assert "payments" in await world.command(f"/allow {code_of(approval)}", user="sam")
    before = len(world.im.shown)
    await world.im.say(f"/allow {code_of(approval)}")
    choice = await next_ask(world, before)
    assert runs(world) == {"prod": 1}
    before, threads = len(world.im.shown), world.gateway.core.platforms[world.im.name].capabilities.threads
    thread = as_said(choice) if threads else None
    await world.im.say("2", reply_to=thread)
    await next_ask(world, before)
    assert world.model.saw("Scale up", "tool")
    await world.im.say("/stop", reply_to=thread)
    assert LABEL in (await world.seen("Stopped by ann")).text


@pytest.mark.parametrize("world", ["slack+wecom"], indirect=True)
async def test_a_working_run_is_stopped_from_its_live_card(world, gate, monkeypatch):
    monkeypatch.setattr(ticks, "LATE_SECONDS", DAY)
    await start(world, gate.call, progress=QUICK_CARD)
    await tick(world)
    await gate.reached()
    await world.im.click(await world.card_with("Stop"), "Stop")
    for im in world.platforms:
        assert LABEL in (await world.seen("by ann", im=im)).text


async def test_downtime_overlap_and_changes(world, gate):
    await start(world, gate.call, Say(report := word()))
    await downtime(world, 3)
    late = await world.seen("late")
    assert LABEL in late.text and "This run is 2 d 12 h late" in late.text and "missed since" in late.text
    await gate.reached()
    for _ in range(2):
        await tick(world)
    await world.seen("I skipped")
    gate.open()
    await world.seen_once(report)
    await world.restart()
    assert len(await sessions(world)) == len(world.showing("I skipped")) == 1

    first = world.gateway.settings["schedules"]
    for schedules in ([schedule(world, prompt="Look elsewhere")], first):
        await downtime(world, 1, schedules=schedules)
    assert len(await sessions(world)) == 1, "one that is changed or put back does not fire for the past"
    await tick(world)
    assert len(await sessions(world)) == 2


async def test_with_no_model_the_chat_is_told(world):
    await start(world, model=None)
    await tick(world)
    assert LABEL in (await world.seen_once("no [model] is set")).text


async def test_a_tick_that_runs_twice_at_once_fires_once(database_url, world):
    await start(world, Say(report := word()), database_url=database_url)
    core = world.gateway.core
    await core.store.run(partial(age, DAY))
    await asyncio.gather(*(core.engine.jobs[ticks.TICK]("morning") for _ in range(4)))
    await world.seen_once(report)
    assert len(await sessions(world)) == 1 and not world.showing("I skipped")
