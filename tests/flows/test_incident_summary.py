"""An incident's first card stays current, and is all that a shared channel sees of it."""

import time

import pytest

from core.features.incidents.tables import Incident
from tests.flows.alerting import NAME, NO_DIAGNOSIS, alert, answer, as_said, fire, incidents, start
from tests.flows.asking import TOUCH, code_of, next_ask
from tests.standins.base import until
from tests.standins.model import Call, Say


async def five_minutes_pass(world):
    await world.time_passes(300, lambda tx: tx.change(Incident, {"id": 1}, remind_at=time.time()))
    await world.settled()


@pytest.mark.parametrize("world", ["wecom+slack+feishu+dingtalk"], indirect=True)
async def test_the_card_follows_a_whole_incident(world):
    wecom, slack, feishu, _ = world.platforms
    cause = "the pool has 4177 connections"
    steps = Call("read_file", {"path": "pool"}), TOUCH, Say(f"Likely cause: {cause} [T1].")
    world.model.script(*steps, key=NAME)
    await start(world)
    (world.folder / "local" / "pool").write_text("connections 4177\n")
    await fire(world, alert(severity="critical", summary="5% of orders fail"))
    ask, cards = await next_ask(world, 0), {each: each.shown[0] for each in world.platforms}
    for each, card in cards.items():
        assert card.pinned == (each in (slack, feishu))
        assert ("to approve `echo x >> ran`" in card.text) == (each.name != "wecom")

    await wecom.click(await world.card_with("Acknowledge"), "Acknowledge")
    await world.seen("ann acknowledged")
    await feishu.say(f"/allow {code_of(ask)}", reply_to=as_said(cards[feishu]))
    await world.seen(cause)
    await world.settled()
    before = [len(each.shown) for each in cards]
    await five_minutes_pass(world)
    assert [len(each.shown) for each in cards] == before
    facts = ("Owner: ann", "5% of orders fail", cause, "`echo x >> ran` succeeded, approved by ann")
    for each, card in cards.items():
        if each.name == "wecom":
            assert len(world.showing("Firing since", each)) <= 2  # its words and its buttons
        else:
            assert all(fact in card.text for fact in facts)
            assert ("Waiting" in card.text, "Acknowledge" in card.buttons) == (False, False)
    for threaded in (slack, feishu):
        assert [each for each in threaded.shown if not each.thread] == [cards[threaded]]

    await world.command("/resolve INC-1 pool enlarged")
    for each in cards:
        await each.say("/incident 1", chat="support", user="bob")
        await until(lambda each=each: each.chat("support"))
    await world.settled()
    for each, card in cards.items():
        (caught_up,) = each.chat("support")
        assert all(fact in caught_up.text for fact in (*facts, "pool enlarged"))
        assert not (caught_up.pinged or card.pinned)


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
    await start(world, incidents=NO_DIAGNOSIS)
    await fire(world)
    card = world.im.shown[0]
    await world.command("/incident join 1", direct=True)
    world.im.delete(card)
    assert {each.chat for each in await answer(world, direct=True)} == {"dm-ann", "ops"}
    assert "thread_not_found" in world.im.violations.pop()  # the only way to learn of it
