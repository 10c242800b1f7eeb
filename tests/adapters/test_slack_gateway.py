"""Faults that other Slack bots have had, through the whole gateway."""

import re

from tests.standins.base import until
from tests.standins.model import Say
from tests.world import QUICK_CARD, word


async def test_a_long_chinese_answer_replaces_a_live_card_whole(world, gate):
    lines = [f"- 第{number:04d}项：订单服务的连接池已经耗尽，请求正在排队" for number in range(500)]
    await world.start(progress=QUICK_CARD)
    await world.ask(gate.call, Say("\n".join(lines)))
    await world.live_card()
    gate.open()
    await world.seen_once("第0499项")
    shown = "".join(message.text for message in world.im.shown)
    assert [int(number) for number in re.findall(r"第(\d{4})项", shown)] == list(range(500))


async def test_the_answer_is_a_new_message_when_the_live_card_was_deleted(world, gate):
    await world.start(progress=QUICK_CARD)
    await world.ask(gate.call, Say(answer := word()))
    world.im.delete(card := await world.card_with("Stop"))
    gate.open()
    assert (await world.seen_once(answer)).id != card.id


async def test_guests_and_other_organisations_are_refused_and_never_reach_the_model(world):
    await world.start()
    world.im.users["guest"] = {"is_restricted": True}
    await world.ask(Say(word()), user="guest", chat="one")
    await world.ask(Say(word()), user="partner", chat="two", extra={"user_team": "T0OTHER"})
    await until(lambda: world.im.chat("one") and world.im.chat("two"), what="two refusals")
    await world.settled()
    assert world.model.requests == []


async def test_a_question_by_slash_command_is_answered_where_sitrep_is_not_a_member(world):
    await world.start(progress=QUICK_CARD)
    world.im.without_bot.add("ops")
    await world.im.say(
        f"/sitrep look into {world.model.script(Say(answer := word(), delay=1))}", mention=False
    )
    assert world.im.is_ephemeral(await world.seen_once(answer))
    assert len(world.im.shown) == 1
