"""Which incident a message is for, the incident commands, and what stays private."""

import pytest

from tests.api.client import Client, token_of
from tests.flows.alerting import (
    NO_DIAGNOSIS,
    ONSET,
    alert,
    answer,
    as_said,
    backdate,
    cleared,
    facts,
    fire,
    incidents,
    send,
    start,
    states,
)
from tests.flows.asking import TOUCH, code_of, next_ask, runs
from tests.standins.base import until
from tests.standins.model import Say
from tests.world import word


async def two_incidents(world, **settings):
    await start(world, **{"incidents": NO_DIAGNOSIS} | settings)
    await send(world, alert("Errors"))
    await fire(world, alert("Lag"))


async def heard_by(world, **where):
    """The incident that answers a question, or None."""
    text = (await answer(world, **where))[0].text
    return next((number for number in range(1, 9) if f"INC-{number}" in text), None)


async def is_held_until_the_second_is_chosen(world, user):
    asked, offers = len(world.model.requests), len(world.showing("Which incident"))
    said = await world.ask(Say(reply := word()), user=user)
    await until(lambda: world.showing("Which incident")[offers:])
    assert len(world.model.requests) == asked
    for _ in range(2):
        await world.im.say("/incident inc-2", reply_to=said, user=user)
        await world.settled()
    assert "INC-2" in world.showing(reply)[0].text
    assert len(world.model.requests) == asked + 1


@pytest.mark.parametrize("world", ["wecom"], indirect=True)
async def test_in_doubt_a_message_is_held_and_released_once(world):
    await two_incidents(world)
    await is_held_until_the_second_is_chosen(world, "ann")
    assert await heard_by(world) == 2


async def test_each_chooses_for_themselves_by_button_or_by_typing_and_a_thread_outranks_that(world):
    await two_incidents(world)
    await world.ask(Say(reply := word()))
    card = await world.card_with("INC-1")
    await world.im.click(card, "INC-2", user="bob")
    await world.settled()
    assert not world.model.requests
    await world.im.click(card, "None")
    assert "INC-" not in (await world.seen_once(reply)).text

    await is_held_until_the_second_is_chosen(world, "pam")
    assert await heard_by(world, user="pam") == 2
    thread = as_said(facts(world, 1))
    await world.command("/incident join 2", reply_to=thread)
    assert await heard_by(world, reply_to=thread) == 1
    assert await heard_by(world) == 2


@pytest.mark.parametrize("world", ["dingtalk"], indirect=True)
async def test_a_choice_answers_a_held_command_names_one_held_too_long_and_yields_to_a_quote(world):
    await two_incidents(world)
    await world.command("restart it")
    await backdate(world, 3601)
    await world.command("/env")
    replies = await world.command("/incident 1")
    assert "Send it again if it still stands: restart it" in replies
    assert "staging" in replies
    assert not world.model.requests

    quoted = as_said(facts(world, 1))
    await world.command("/incident join 2", reply_to=quoted)
    assert await heard_by(world, reply_to=quoted) == 1
    assert await heard_by(world) == 2


async def test_a_code_outranks_the_choice_and_a_latecomer_can_join_only_what_goes_on(world):
    world.model.script(TOUCH, Say(done := word()), key="Errors")
    await two_incidents(world, incidents={})
    card = await next_ask(world, 0)
    assert "to approve `echo x >> ran`" in await world.command("/incident 1")
    await world.command("/incident join 2")
    await world.im.say(f"/allow {code_of(card)}")
    assert "INC-1" in (await world.seen_once(done)).text
    assert runs(world) == {"local": 1}

    assert done in await world.command("/incident 1", chat="support", user="bob")
    await world.command("/incident join 1", chat="support", user="bob")
    assert facts(world, 1).chat == "support"
    await world.command("/resolve INC-2 noise")
    assert "is over" in await world.command("/incident join 2", chat="sales")
    assert await heard_by(world, chat="sales") is None
    assert "no incident 9" in await world.command("/incident 9")


async def test_a_direct_chat_reaches_the_rooms_only_while_its_choice_stands(world):
    async def chats():
        return {each.chat for each in await answer(world, direct=True)}

    await two_incidents(world)
    await world.im.say(f"my {(private := word())}", direct=True)
    await world.settled()
    await world.command("/incident join 1", direct=True)
    assert "all its rooms see them" in await world.command("/incident join 2", direct=True)
    assert await chats() == {"dm-ann", "ops"}
    assert private not in str(world.model.requests[-1])

    await world.command("/resolve 3 pods were stuck", reply_to=as_said(facts(world, 2)))
    assert await states(world) == ["open", "resolved"]
    assert await chats() == {"dm-ann"}
    await fire(world, alert("Lag", at=ONSET + 60))
    assert await states(world) == ["open", "open"]
    assert await chats() == {"dm-ann"}


async def test_only_responders_rebind_resolve_or_merge_and_a_merge_moves_alerts_and_threads(world):
    await two_incidents(world)
    thread = as_said(facts(world, 1))
    for text in ("/env staging", "/scope personal", "/new", "/resolve", "/incident merge 2 into 1"):
        assert "only a responder" in await world.command(text, user="meg", reply_to=thread)
    assert "Say which incident" in await world.command("/resolve")
    assert "staging" in await world.command("/env staging", reply_to=thread)
    assert "Say which incident" in await world.command("/resolve 2 rolled back", reply_to=thread)
    assert await states(world) == ["open", "open"]

    assert "ann merged INC-2 into INC-1" in await world.command("/incident merge 2 into 1")
    assert "Merged into INC-1" in facts(world, 2).text
    assert "2 of 2 firing" in facts(world, 1).text
    assert await heard_by(world, reply_to=as_said(facts(world, 2))) == 1
    await fire(world, cleared("Errors"))
    assert await states(world) == ["open", "merged"]
    await fire(world, cleared("Lag"))
    assert await states(world) == ["cleared", "merged"]
    timeline = await world.command("/resolve")
    assert ("INC-2 · Lag fired" in timeline, timeline.count("ann merged")) == (True, 1)


async def test_a_later_outage_outranks_an_old_choice_and_keeps_firing_if_merged_into_the_earlier(world):
    await start(world, incidents=NO_DIAGNOSIS)
    await fire(world)
    await world.command("/incident join 1")
    await fire(world, cleared())
    await backdate(world, 3600)
    await fire(world, alert(at=ONSET + 3600))
    assert await heard_by(world) == 2

    await world.command("/incident merge 2 1")
    assert await states(world) == ["open", "merged"]
    await fire(world, cleared(at=ONSET + 3600))
    assert await states(world) == ["cleared", "merged"]


@pytest.mark.parametrize("world", ["feishu"], indirect=True)
async def test_guests_see_an_incident_only_if_a_responder_brings_it(world):
    world.im.tenants["gus"] = "another"
    await start(
        world, feishu=world.im.config() | {"external_chats": [world.im.chat_id("shared")]}, model=None
    )
    await fire(world)
    for text in ("/incident", "/incident 1", "/warroom mine", "/warroom here"):
        assert "Guests cannot" in await world.command(text, chat="shared", user="gus")
    for text in ("/incident list", "/incident 1"):
        assert "only a responder" in await world.command(text, chat="shared", user="bob")
    assert facts(world).chat == "ops"
    await world.command("/incident join 1", chat="shared")
    assert facts(world).chat == "shared"


async def adopt(world, chat):
    await world.im.say(clue := f"the pool is {word()}", chat=chat, mention=False, user="bob")
    await world.im.say("/warroom here", chat=chat)
    await world.asked_model()
    await world.settled()
    assert world.model.saw(clue)
    assert f"INC-1 · {chat}" in facts(world).text


@pytest.mark.parametrize("world", ["feishu"], indirect=True)
async def test_warroom_here_starts_from_what_was_said(world):
    await start(world)
    await adopt(world, "outage")
    assert "already the room" in await world.command("/warroom here", chat="outage")


async def test_a_chat_that_was_once_adopted_serves_later_incidents(world):
    await start(world)
    await adopt(world, "ops")
    assert "Diagnose" not in await world.command("/resolve")  # nobody asked that
    await send(world, alert())
    await world.settled()
    assert await heard_by(world) == 2
    assert "Earlier ones" not in await world.command("/warroom here", chat="unrelated")


@pytest.mark.parametrize("world", [""], indirect=True)
async def test_a_page_stays_with_its_incident(world):
    members = {"ann": world.member("ann", "responder") | {"api_token": token_of("ann")}}
    await two_incidents(world, model=None, members=members)
    ann, session = Client(world, "ann"), (await incidents(world))[0].session_id
    for text in ("/incident none", "/new"):
        assert "This page belongs" in (await ann.refused("message/send", session, content=text))[1]
    for text in ("/incident 2", "/resolve"):
        await ann("message/send", session, content=text)
    assert "/incidents/2" in (await ann.entry(session, command="/incident 2"))["card"]["body"]
    assert await states(world) == ["resolved", "open"]
