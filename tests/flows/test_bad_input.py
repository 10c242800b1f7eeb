"""What Sitrep will not act on gets a short reply that says why."""

import time

import pytest

from core.contracts.messages import Message, Place, Sender
from tests.flows.together import each_platform, together
from tests.standins.model import Say
from tests.world import word


async def test_an_empty_oversized_or_unknown_message_is_told_so(world):
    await world.start(limits={"message_chars": 1000})
    assert "empty" in await world.command("")
    assert "empty" in await world.command("\u3000\u200b")
    assert "cannot read this" in await world.command("", files=[("voice.m4a", b"\0")])
    assert "1,000 characters" in await world.command("长" * 1001)
    assert world.model.requests == []
    await world.command("长" * 1000)
    assert world.model.saw("长" * 1000)


@together
async def test_characters_that_no_database_takes_do_not_lose_the_question(world):
    await world.start()
    for im in each_platform(world):
        await im.say(f"nul \0 and half a pair \ud83d {world.model.script(Say(answer := word()))}")
        await world.seen_once(answer)


@pytest.mark.parametrize(("limit", "users"), [("person", ["ann"] * 5), ("chat", list("abcde"))])
async def test_past_a_rate_the_sender_is_told_once_and_others_are_served(world, limit, users):
    await world.start(limits={f"{limit}_per_minute": 2})
    for user in users:
        await world.ask(Say(word()), user=user)
    await world.settled()
    assert len(world.model.requests) == 2
    assert len(world.showing("more than 2 messages")) == 1
    await world.ask(Say(answer := word()), user="bob", chat="other")
    await world.seen(answer)


async def test_a_rate_never_keeps_anyone_from_stopping_a_turn(world):
    await world.start(limits={"person_per_minute": 1})
    said = await world.ask(Say(word(), delay=600))
    await world.asked_model()
    await world.im.say("/stop", reply_to=said)
    await world.seen_once("by ann")


async def test_a_full_queue_is_reported_once(world, gate):
    await world.start(limits={"queue_length": 1})
    said = await world.ask(gate.call, Say(word()))
    await gate.reached()
    await world.ask(Say(answer := word()), reply_to=said)
    for _ in range(3):
        await world.im.say(dropped := word(), reply_to=said)
    await world.seen("queue here is full")
    gate.open()
    await world.seen(answer)
    await world.seen_once("queue here is full")
    assert not world.model.saw(dropped)


async def test_a_message_over_an_hour_late_is_not_acted_on(world):
    gateway = await world.start()
    for minutes, reply, requests in ((61, "1 h 1 min late", 0), (59, "No script", 1)):
        missed = await world.im.say("is it down?", mention=False)
        message = Message(
            id=missed.id,
            place=Place(platform=world.im.name, chat=world.im.chat_id(missed.chat)),
            sender=Sender(id=world.im.user_id("ann"), standing="internal"),
            text="is it down?",
            sent_at=time.time() - minutes * 60,
        )
        await gateway.core.intake.accept(message)
        await world.seen_once(reply)
        assert len(world.model.requests) == requests


@pytest.mark.parametrize("world", ["slack+wecom"], indirect=True)
async def test_members_only_tells_others_how_to_get_access(world):
    await world.start(**{im.name: im.config() | {"members_only": True} for im in world.platforms})
    for im in each_platform(world):
        assert im.user_id("bob") in await world.command("is it down?", user="bob")
        await world.ask(Say(answer := word()))
        await world.seen(answer)
    assert not world.model.saw("is it down?")
