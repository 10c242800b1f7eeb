"""Each command, by those who may and those who may not."""

import copy
import re
import socket

import pytest

from tests.standins.base import until
from tests.standins.model import Say
from tests.world import QUICK_CARD, on_every_platform, with_and_without_threads, word


@with_and_without_threads
async def test_commands_work_as_people_type_them_and_a_path_is_a_question(world):
    await world.start()
    for number, typed in enumerate(("/help", "/HELP", "／ｈｅｌｐ", "\u3000/Help\u3000")):
        assert "/steer" in await world.command(typed, chat=f"chat{number}")
    assert "Did you mean /status" in await world.command("/stauts")
    assert "takes nothing" in await world.command("/check the disks")
    assert world.model.requests == []
    await world.command("/var/log is full")
    assert world.model.saw("/var/log is full", "user")


@on_every_platform
async def test_whoami_gives_the_role_and_the_id_that_an_admin_needs(world):
    await world.start()
    ann, bob = await world.command("/whoami"), await world.command("/whoami", user="bob")
    assert "responder" in ann
    assert "payments" in ann
    assert "responder" not in bob
    assert world.im.user_id("bob") in bob


async def test_without_a_model_check_works_and_a_question_is_told_the_settings(world):
    await world.start(model=None)
    report = await world.command("/check")
    assert socket.gethostname() in report
    assert re.search(r"Memory\W+\d+% of \d", report)
    told = await world.command("why is it slow?")
    for setting in ("[model]", "base_url", "name", "api_key"):
        assert setting in told


@on_every_platform
async def test_login_sends_its_link_only_in_private(world):
    await world.start()
    await world.command("/login")
    await world.command("/login", direct=True)
    assert {message.chat for message in world.showing("/login#")} == {"dm-ann"}


async def test_status_follows_the_session(world, gate):
    await world.start()
    assert "No session" in await world.command("/status", direct=True)
    await world.ask(gate.call, Say(answer := word()), direct=True)
    await gate.reached()
    assert "for ann" in await world.command("/status", direct=True)
    gate.open()
    await world.seen_once(answer)
    assert "Idle" in await world.command("/status", direct=True)


async def test_new_waits_for_the_turn_and_then_forgets(world, gate):
    await world.start()
    await world.ask(gate.call, Say(old := word()), direct=True)
    await gate.reached()
    assert "still open" in await world.command("/new", direct=True)
    gate.open()
    await world.seen_once(old)
    await world.im.say(f"/new {world.model.script(Say(fresh := word()))}", direct=True)
    await world.seen(fresh)
    assert old not in str(world.model.requests[-1])


@pytest.mark.parametrize("stopper", ["bob", "ann"])
async def test_a_turn_is_stopped_by_its_author_or_a_responder_only(world, stopper):
    await world.start()
    await world.command("/whoami", user="bob")  # some platforms learn a name after the first message
    said = await world.ask(Say(word(), delay=600), user="bob")
    await world.asked_model()
    assert re.search(r"Only \S*bob", await world.command("/stop", user="cat", reply_to=said))
    assert world.model.open_requests == 1
    await world.im.say("/STOP", user=stopper, reply_to=said)
    assert stopper in (await world.seen_once(" by ")).text
    await until(lambda: not world.model.open_requests, what="the request to be dropped")
    assert "Nothing is running" in await world.command("/stop", reply_to=said)


@on_every_platform
async def test_the_stop_button_checks_rights_and_a_stale_tap_stops_no_later_turn(world, gate):
    async def told(text):
        toasts = getattr(world.im, "toasts", [])
        await until(lambda: world.showing(text) or text in str(toasts), 30, f"{text!r} to the tapper")

    await world.start(progress=QUICK_CARD)
    said = await world.ask(Say(word(), delay=600))
    stale = copy.deepcopy(await world.live_card())
    if not stale.buttons:
        pytest.skip("its live card has no buttons")
    await world.im.click(stale, "Stop", user="bob")
    await told("Only ann")
    await world.im.click(stale, "Stop")
    assert not (await world.seen_once("by ann")).buttons
    await world.ask(gate.call, Say(answer := word()), reply_to=said)
    await gate.reached()
    await world.im.click(stale, "Stop")
    await told("already over")
    gate.open()
    await world.seen_once(answer)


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


async def test_steering_with_no_turn_is_a_question(world):
    await world.start()
    await world.im.say(f"/steer {world.model.script(Say(answer := word()))}")
    await world.seen_once(answer)


async def test_steering_that_a_stopped_turn_never_took_in_is_known_to_the_next(world, gate):
    await world.start()
    said = await world.ask(gate.call)
    await gate.reached()
    await world.command(f"/steer {(advice := word())}", reply_to=said)
    await world.im.say("/stop", reply_to=said)
    await world.seen("by ann")
    await world.ask(Say(answer := word()), reply_to=said)
    await world.seen(answer)
    assert world.model.saw(advice)


@with_and_without_threads
async def test_messages_during_a_turn_queue_and_are_answered_in_order(world, gate):
    await world.start()
    answers = [word() for _ in range(3)]
    said = await world.ask(gate.call, Say(answers[0]))
    await gate.reached()
    for ahead, user in ((1, "bob"), (2, "ann")):
        await world.ask(Say(answers[ahead]), user=user, reply_to=said)
        await world.seen(f"{ahead} ahead")
    gate.open()
    await world.seen_once(answers[-1])
    assert [message.words for message in world.im.shown if message.words in answers] == answers


async def test_a_queued_message_is_cancelled_by_its_author_only(world, gate):
    await world.start()
    await world.command("/whoami", user="bob")  # some platforms learn a name after the first message
    said = await world.ask(gate.call, Say(answer := word()))
    await gate.reached()
    await world.im.say(question := word(), user="bob", reply_to=said)
    await world.seen("1 ahead")
    assert f"bob: {question}" in await world.command("/queue", reply_to=said)
    assert "only take back your own" in await world.command("/cancel 1", reply_to=said)
    assert "from 1 to 1" in await world.command("/cancel 7", user="bob", reply_to=said)
    assert "Taken back" in await world.command("/cancel １", user="bob", reply_to=said)
    gate.open()
    await world.seen_once(answer)
    assert not world.model.saw(question)


async def test_stopping_a_turn_starts_the_next_in_the_queue(world):
    await world.start()
    said = await world.ask(Say(word(), delay=600))
    await world.asked_model()
    await world.ask(Say(answer := word()), user="bob", reply_to=said)
    await world.seen("1 ahead")
    await world.im.say("/stop", reply_to=said)
    await world.seen_once(answer)
