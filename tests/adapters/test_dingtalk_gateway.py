"""Faults that other DingTalk bots have had, through the whole gateway."""

import pytest

from adapters.dingtalk.api import EDIT_CARD, EMOTION, NEW_CARD
from tests.standins.model import Call, Say
from tests.world import QUICK_CARD, word

pytestmark = pytest.mark.parametrize("world", ["dingtalk"], indirect=True)


async def test_streaming_does_not_spend_a_call_for_each_piece(world):
    await world.start(progress=QUICK_CARD)
    await world.ask(Say(f"{'and so on ' * 40}{(end := word())}", pieces=80, gap=0.02))
    await world.seen_once(end)
    assert world.im.metered.count(EMOTION) == 1
    assert world.gateway.core.platforms["dingtalk"].metered_calls == len(world.im.metered) <= 15


async def test_the_answer_is_a_new_message_when_its_card_cannot_be_edited(world, gate):
    await world.start(progress=QUICK_CARD)
    await world.ask(gate.call, Say(answer := word()))
    card = await world.card_with("Stop")
    world.im.quota_spent = True
    gate.open()
    assert (await world.seen_once(answer)).id != card.id


async def test_an_approval_works_from_start_to_end_without_cards(world):
    world.im.denied |= {NEW_CARD, EDIT_CARD}
    mark = world.folder / "mark"
    await world.start(progress=QUICK_CARD)
    await world.ask(
        Call("bash", {"command": f"echo ran >> {mark}"}), Say(answer := word(), pieces=4, gap=0.1)
    )
    await world.im.click(await world.card_with("Allow"), "Allow")
    await world.seen_once(answer)
    assert mark.read_text() == "ran\n"
    assert world.im.metered.count(NEW_CARD) == 1
