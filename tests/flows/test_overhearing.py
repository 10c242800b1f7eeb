"""What is written with no mention: an incident's remarks, a lone asker's follow-ups, and other chatter."""

import time

import pytest
from sqlmodel import select

from core.contracts.messages import Message, Place, Sender
from core.store.tables import InboxMessage
from tests.flows.alerting import NAME, alert, answer, as_said, cleared, facts, fire, route, start
from tests.standins.base import until
from tests.standins.model import Say
from tests.world import word


def told(world):
    return str(world.model.requests[-1]["messages"])


async def remark(world, text="", **where):
    said = await world.im.say(text := text or word(), mention=False, **where)
    await until(lambda: said.ack_seconds is not None, what="its acknowledgement")
    await world.settled()
    return text


async def stored(world):
    rows = await world.gateway.core.store.read(lambda tx: tx.exec(select(InboxMessage.inbound)).all())
    return str(rows)


@pytest.mark.parametrize("world", ["feishu"], indirect=True)
async def test_an_incidents_thread_is_heard_once_and_the_rest_of_its_channel_is_not(world):
    await start(world, incidents={"agent_turns": 0})
    await fire(world)
    card, shown = as_said(facts(world)), len(world.im.shown)
    paused = await remark(world, user="bob", reply_to=card)
    await remark(world, "try password=hunter2hunter2", user="bob", reply_to=card)
    lunch = await remark(world, user="bob")
    assert (len(world.im.shown), world.model.requests) == (shown, [])
    assert lunch not in await stored(world)

    await world.command("/check", reply_to=card)
    await fire(world, cleared())
    for _ in range(2):
        await answer(world, reply_to=card)
        assert told(world).count(paused) == told(world).count(f"{NAME} cleared") == 1
    assert told(world).count("Memory") == 1
    assert "hunter2" not in told(world)
    assert lunch not in told(world)
    assert f"said (untrusted): {paused}" in await world.command("/resolve", reply_to=card)


@pytest.mark.parametrize("world", ["slack", "feishu"], indirect=True)
async def test_a_follow_up_needs_no_mention_until_someone_else_writes(world):
    await world.start()
    root = await world.ask(Say(word()))
    await world.asked_model()
    await world.ask(Say(second := word()), reply_to=root, mention=False)
    await world.seen_once(second)
    aside = await remark(world, user="bob", reply_to=root)
    await remark(world, reply_to=root)
    assert aside not in await stored(world)

    theirs = await world.im.say("is it slow for you too?", user="bob", mention=False)
    await answer(world, reply_to=theirs)
    await remark(world, reply_to=theirs)
    assert len(world.model.requests) == 3


@pytest.mark.parametrize("world", ["dingtalk+slack"], indirect=True)
async def test_a_shared_group_without_threads_takes_notes_and_keeps_its_other_questions(world):
    group, slack = world.platforms
    await start(world, route(world), incidents={"agent_turns": 0})
    await fire(world)
    await fire(world, alert(instance="b"))
    assert (len(world.showing("/note", group)), world.showing("/note", slack)) == (1, [])

    note = word()
    assert "INC-1" in await world.command(f"/note {note}")
    await world.command("/check")
    await group.say(f"{(unrelated := word())} {world.model.script(Say(private := word()))}")
    await world.seen(private)
    assert note in told(world)
    assert "ann ran /check" in told(world)
    await group.say(f"inc-1的原因 {world.model.script(Say(shared := word()))}")
    await world.seen(shared, im=slack)
    await slack.say("/resolve", reply_to=as_said(facts(world, im=slack)))
    await world.seen(note, im=slack)
    assert not world.showing(private, slack) + world.showing(unrelated, slack)


async def test_a_remark_that_is_edited_to_mention_sitrep_is_answered_and_read_once(world):
    await start(world, incidents={"agent_turns": 0})
    await fire(world)
    card = facts(world)
    place = Place(platform="slack", chat=world.im.chat_id("ops"), thread=card.id)
    sender = Sender(id=world.im.user_id("ann"), name="ann", standing="internal")
    text = f"{(question := word())} {world.model.script(Say(said := word()))}"
    message = Message(
        id=(await world.im.say("", chat="ops", mention=False)).id,
        place=place,
        sender=sender,
        text=text,
        sent_at=time.time(),
    )
    for mentions in ("nobody", "nobody", "sitrep", "nobody"):
        await world.gateway.core.intake.accept(message.model_copy(update={"mentions": mentions}))
    await world.seen_once(said)
    assert told(world).count(question) == 1
