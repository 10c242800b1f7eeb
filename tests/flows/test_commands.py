"""Each command, by those who may and those who may not."""

import asyncio
import copy
import re
import socket

import pytest

from tests.flows.together import each_platform, together
from tests.standins.base import until
from tests.standins.model import Say
from tests.world import QUICK_CARD, word


async def test_a_mistyped_command_is_told_so_and_a_path_is_a_question(world):
    await world.start()
    assert "/steer" in await world.command("\u3000／Ｈｅｌｐ\u3000")
    assert "Did you mean /status" in await world.command("/stauts")
    assert "takes nothing" in await world.command("/check the disks")
    assert world.model.requests == []
    await world.command("/var/log is full")
    assert world.model.saw("/var/log is full", "user")


async def test_whoami_gives_the_role_and_the_id_that_an_admin_needs(world):
    await world.start()
    ann, bob = await world.command("\u3000／WhoAmI\u3000"), await world.command("/whoami", user="bob")
    assert "responder" in ann and "payments" in ann and "slack:" in ann
    assert "responder" not in bob and world.im.user_id("bob") in bob


async def test_without_a_model_check_works_and_a_question_is_told_the_settings(world):
    await world.start(model=None)
    report = await world.command("/check")
    assert socket.gethostname() in report
    assert re.search(r"Memory\W+\d+% of \d", report)
    told = await world.command("why is it slow?")
    for setting in ("[model]", "base_url", "name", "api_key"):
        assert setting in told


@together
async def test_login_sends_its_link_only_in_private(world):
    await world.start()
    for _ in each_platform(world):
        await world.command("/login")
        await world.command("/login", direct=True)
        assert {message.chat for message in world.showing("/login#")} == {"dm-ann"}


async def test_status_follows_the_turn_and_new_waits_for_it_and_then_forgets(world, gate):
    await world.start()
    assert "No session" in await world.command("/status", direct=True)
    await world.ask(gate.call, Say(old := word()), direct=True)
    await gate.reached()
    assert "for ann" in await world.command("/status", direct=True)
    assert "still open" in await world.command("/new", direct=True)
    gate.open()
    await world.seen_once(old)
    assert "Idle" in await world.command("/status", direct=True)
    await world.im.say(f"/new {world.model.script(Say(fresh := word()))}", direct=True)
    await world.seen(fresh)
    assert old not in str(world.model.requests[-1])


async def test_a_turn_is_stopped_by_its_author_or_a_responder_only_and_the_next_in_the_queue_starts(world):
    await world.start()
    said = await world.ask(Say(word(), delay=600), user="bob")
    await world.asked_model()
    await world.ask(Say(word(), delay=600), user="bob", reply_to=said)
    await world.ask(Say(answer := word()), user="cat", reply_to=said)
    await world.seen("2 ahead")
    assert re.search(r"Only \S*bob", await world.command("/stop", user="dan", reply_to=said))
    assert world.model.open_requests == len(world.model.requests) == 1
    for stopper, requests in (("bob", 2), ("ann", 3)):
        await world.im.say("/STOP", user=stopper, reply_to=said)
        await world.asked_model(requests)
    await world.seen_once(answer)
    assert len(world.showing(" by bob")) == len(world.showing(" by ann")) == 1
    await until(lambda: not world.model.open_requests, what="the requests to be dropped")
    assert "Nothing is running" in await world.command("/stop", reply_to=said)


@pytest.mark.parametrize("world", ["feishu+dingtalk"], indirect=True)  # with and without toasts
async def test_the_stop_button_checks_rights_and_a_stale_tap_stops_no_later_turn(world):
    async def told(text):
        toasts = getattr(world.im, "toasts", [])
        await until(lambda: world.showing(text) or text in str(toasts), 30, f"{text!r} to the tapper")

    await world.start(progress=QUICK_CARD)
    for im in each_platform(world):
        world.model.requests.clear()
        said = await world.ask(Say(word(), delay=600))
        stale = copy.deepcopy(await world.live_card())
        await world.asked_model()
        await im.click(stale, "Stop", user="bob")
        await told("Only ann")
        await im.click(stale, "Stop")
        assert not (await world.seen_once("by ann")).buttons
        await world.ask(later := Say(word(), after=asyncio.Event()), reply_to=said)
        await world.asked_model(2)
        await im.click(stale, "Stop")
        await told("already over")
        later.after.set()
        await world.seen_once(later.text)


async def test_steering_reaches_the_running_turn_from_those_who_may_stop_it(world, gate):
    await world.start()
    said = await world.ask(gate.call, Say(answer := word()))
    await gate.reached()
    assert "Only ann" in await world.command(f"/steer {(refused := word())}", user="bob", reply_to=said)
    assert "Say where" in await world.command("/steer", reply_to=said)
    assert "Noted" in await world.command(f"／steer\u3000{(heeded := word())}", reply_to=said)
    gate.open()
    await world.seen_once(answer)
    assert world.model.saw(heeded, "user")
    assert not world.model.saw(refused)


async def test_steering_outlasts_a_stop_and_with_no_turn_it_is_a_question(world, gate):
    await world.start()
    said = await world.ask(gate.call)
    await gate.reached()
    await world.command(f"/steer {(advice := word())}", reply_to=said)
    await world.im.say("/stop", reply_to=said)
    await world.seen("by ann")
    await world.im.say(f"/steer {world.model.script(Say(answer := word()))}", reply_to=said)
    await world.seen_once(answer)
    assert world.model.saw(advice)


@pytest.mark.parametrize("world", ["wecom"], indirect=True)  # the others here run with threads
async def test_queued_messages_are_answered_in_order_unless_their_author_takes_them_back(world, gate):
    await world.start()
    answers = [word() for _ in range(3)]
    said = await world.ask(gate.call, Say(answers[0]))
    await gate.reached()
    await world.im.say(question := word(), reply_to=said, user="bob")
    await world.seen("1 ahead")
    for number, user in ((1, "cat"), (2, "ann")):
        await world.ask(Say(answers[number]), user=user, reply_to=said)
        await world.seen(f"{number + 1} ahead")
    assert f"bob: {question}" in await world.command("/queue", reply_to=said)
    assert "only take back your own" in await world.command("/cancel 1", reply_to=said)
    assert "from 1 to 3" in await world.command("/cancel 7", user="bob", reply_to=said)
    assert "Taken back" in await world.command("/cancel １", user="bob", reply_to=said)
    gate.open()
    await world.seen_once(answers[-1])
    assert [message.words for message in world.im.shown if message.words in answers] == answers
    assert not world.model.saw(question)
