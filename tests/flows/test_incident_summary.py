"""An incident's first card stays current, and is all that a shared channel sees of it."""

import time

import pytest

from core.features.incidents.tables import Incident
from tests.flows.alerting import NAME, alert, answer, as_said, fire, incidents, start
from tests.flows.asking import TOUCH, code_of, next_ask
from tests.standins.model import Call, Say
from tests.world import on_every_platform


async def five_minutes_pass(world):
    await world.time_passes(300, lambda tx: tx.change(Incident, {"id": 1}, remind_at=time.time()))
    await world.settled()


@on_every_platform
async def test_the_card_follows_a_whole_incident(world):
    im, cause = world.im, "the pool has 4177 connections"
    steps = Call("read_file", {"path": "pool"}), TOUCH, Say(f"Likely cause: {cause} [T1].")
    world.model.script(*steps, key=NAME)
    await start(world)
    (world.folder / "local" / "pool").write_text("connections 4177\n")
    await fire(world, alert(severity="critical", summary="5% of orders fail"))
    ask, card = await next_ask(world, 0), im.shown[0]
    edits, has_threads = im.name != "wecom", im.name in ("slack", "feishu")
    assert card.pinned == has_threads
    assert ("to approve `echo x >> ran`" in card.text) == edits

    await im.click(await world.card_with("Acknowledge"), "Acknowledge")
    await world.seen("ann acknowledged")
    await im.say(f"/allow {code_of(ask)}", reply_to=as_said(card) if has_threads else None)
    await world.seen(cause)
    await world.settled()
    before = len(im.shown)
    await five_minutes_pass(world)
    assert len(im.shown) == before
    facts = ("Owner: ann", "5% of orders fail", cause, "`echo x >> ran` succeeded, approved by ann")
    if edits:
        assert all(each in card.text for each in facts)
        assert ("Waiting" in card.text, "Acknowledge" in card.buttons) == (False, False)
    else:
        assert len(world.showing("Firing since")) <= 2  # its words and its buttons
    if has_threads:
        assert [each for each in im.shown if not each.thread] == [card]

    await world.command("/resolve INC-1 pool enlarged")
    assert not card.pinned
    await world.command("/incident 1", chat="support", user="bob")
    (caught_up,) = im.chat("support")
    assert all(each in caught_up.text for each in (*facts, "pool enlarged"))
    assert not caught_up.pinged


async def test_a_critical_incident_pings_once_more_and_can_be_taken_over(world):
    world.im.scopes.remove("pins:write")
    await start(world, model=None)
    await fire(world, alert(severity="critical"))
    await fire(world, alert("Lag"))
    card = world.im.shown[0]
    await five_minutes_pass(world)
    await fire(world, alert(severity="critical", instance="b"))
    await world.time_passes(300)
    reminder = await world.seen_once("Nobody has acknowledged")
    assert (reminder.thread, reminder.pinged, card.pinned) == (card.id, card.pinged, False)

    assert "only a responder" in await world.command("/ack 1", user="bob")
    assert "`/ack INC-12`" in await world.command("/ack")
    await world.command("/ack 1")
    first = (await incidents(world))[0].acknowledged_at
    await world.command("/ack I'll take it", user="pam", reply_to=as_said(card))
    assert "Owner: pam" in card.text
    assert (await incidents(world))[0].acknowledged_at == first
    await world.im.click(card, "Resolve")
    await world.seen("Resolved by ann")
    assert card.buttons == []


@pytest.mark.parametrize("world", ["dingtalk"], indirect=True)
async def test_catching_up_is_one_message_and_joins_nothing(world):
    await start(world, model=None)
    await fire(world, *(alert(instance=str(n), summary=f"{n} 号实例超时" * 60) for n in range(8)))
    assert "/incident join 1" in await world.command("/incident 1", chat="support")
    await world.command("/ack 1")
    assert len(world.im.chat("support")) == 1
    assert "Owner: ann" in await world.command("/incident join 1", chat="support")


async def test_an_answer_is_not_lost_with_a_card_that_someone_deleted(world):
    await start(world)
    await fire(world)
    card = world.im.shown[0]
    await world.command("/incident join 1", direct=True)
    world.im.delete(card)
    assert {each.chat for each in await answer(world, direct=True)} == {"dm-ann", "ops"}
    assert "thread_not_found" in world.im.violations.pop()  # the only way to learn of it
