"""The agent's questions: answering by button and by typing, and each way that one ends."""

from copy import deepcopy

import pytest
from sqlmodel import update

from core.sessions import asks
from core.store.tables import Event
from tests.flows.asking import TOUCH, asking, code_of, ended, lapse, question, runs, start
from tests.flows.test_attachments import without_child
from tests.standins.base import until
from tests.standins.model import Calls, Say
from tests.world import word


def results(world):
    return [each["content"] for each in world.model.requests[-1]["messages"] if each["role"] == "tool"]


async def test_each_kind_is_answered_by_typing_and_a_misfit_is_told_what_would_fit(world):
    await start(world)
    cases = [
        (question("permission"), "yes", "/allow", "允许", "go ahead"),
        (question("choice", multiple=True), "1, 4", "1 to 3", "３，roll back", "Roll back\nWait"),
        (question("text", max_chars=9), "far too long", "at most 9", "since 3", "answered: since 3"),
        (question("form"), "2: eu", "Reason", "reason: load; 2: US", "Reason: load\nRegion: us"),
    ]
    said = await world.ask(*(call for call, *_ in cases), Say(done := word()))
    for call, misfit, correction, text, _ in cases:
        await world.seen(call.arguments["title"])
        await world.settled()
        assert correction in await world.command(misfit, reply_to=said)
        await world.im.say(text, reply_to=said)
    await world.seen(done)
    for (*_, answer), result in zip(cases, results(world), strict=True):
        assert answer in result


async def test_each_kind_is_answered_by_button_and_its_card_says_who_answered_what(world):
    await start(world)
    filled = {"Reason": "load", "Region": "eu", "Notify": "Yes"}
    cases = [
        (question("permission"), "Deny", {}, "Denied by ann", "ann denied"),
        (question("choice"), "Scale up", {}, "→ Scale up", "answered: Scale up"),
        (question("choice", multiple=True), "Send", {"Pick": ["Wait"]}, "→ Wait", "answered: Wait"),
        (question("text"), "Send", {"answer": "since 3"}, "Answered by ann", "answered: since 3"),
        (question("form"), "Send", filled, "→ Reason: load", "Reason: load\nRegion: eu\nNotify: on"),
        (question("text"), "Skip", {}, "Skipped by ann", "ann skipped"),
    ]
    *_, done = await asking(world, Calls([call for call, *_ in cases]))
    for call, label, values, how, _ in cases:
        await world.im.click(card := await world.seen(call.arguments["title"]), label, values=values)
        await ended(world, card, how)
    await world.seen(done)
    for (*_, answer), result in zip(cases, results(world), strict=True):
        assert answer in result


@pytest.mark.parametrize("world", ["wecom"], indirect=True)  # the others here run with threads
async def test_several_asks_are_open_at_once(world):
    await start(world)
    first, second = question("choice"), question("choice", options=["eu", "us"])
    said, _, done = await asking(world, Calls([first, second, TOUCH]))
    codes = [code_of(world.showing(text)[0]) for text in (first.arguments["title"], "echo x")]
    assert codes[0] in await world.command("1", reply_to=said)
    await world.im.say(f"/allow {codes[1].lower()}", reply_to=said)
    await until(lambda: runs(world), 30, "the change")
    await world.im.say("US", reply_to=said)
    await world.im.say(f"/answer {codes[0]} 3", reply_to=said)
    await world.seen_once(done)
    assert results(world)[:2] == ["ann answered: Wait", "ann answered: us"]
    assert (runs(world), len(world.model.requests)) == ({"local": 1}, 2)


@pytest.mark.parametrize("world", ["wecom"], indirect=True)  # a subagent's test has it in a thread
async def test_a_new_message_skips_a_question_and_goes_ahead_of_the_queue_but_a_command_does_not(world):
    await start(world)
    said, card, done = await asking(world, question("choice"))
    new = world.model.script(Say(instead := word()))
    await world.ask(Say(queued := word()), reply_to=said, user="bob")
    await world.settled()
    assert code_of(card) in await world.command("/status", reply_to=said)
    assert not world.showing(queued)
    await world.im.say(new, reply_to=said)
    await world.seen_once(queued)
    await world.seen("Skipped by a new message from ann")
    assert new in world.model.requests[1]["messages"][-1]["content"]
    assert world.showing(instead)
    assert not world.showing(done)


async def test_an_ask_pings_those_who_can_answer_it_and_a_responder_can_answer_any_question(world):
    await start(world)
    said = await world.im.say("/env prod")
    _, approval, _ = await asking(world, TOUCH, reply_to=said, user="meg")
    assert set(approval.pinged) == {world.im.user_id("ann"), world.im.user_id("pam")}
    for user in ("bob", "sam"):
        _, card, done = await asking(world, question("choice"), user="bob", chat=user)
        assert set(card.pinged) == {world.im.user_id("bob")}
        await world.im.click(card, "Wait", user="meg")
        await until(lambda: "is for" in world.im.shown[-1].text, 30, "a refusal")
        await world.im.click(card, "Wait", user=user)
        await world.seen(done)


async def test_an_ask_past_its_limits_goes_back_to_the_model_and_so_does_a_file_sent_with_an_answer(
    world, monkeypatch
):
    without_child(world, monkeypatch)
    await start(world)
    said, _, done = await asking(world, question("choice", options=list("abcdefghi")), question("text"))
    assert world.model.saw("at most 8", "tool")
    await world.im.say("this one", reply_to=said, files=[("graph.png", b"x")])
    await world.seen(done)
    assert world.model.saw("graph.png") and world.model.saw("this one")


async def test_a_timed_out_question_takes_one_late_answer_as_a_message(world):
    await start(world)
    _, card, done = await asking(world, question("choice", expires_in_seconds=600))
    stale = deepcopy(card)
    await lapse(world, 600)
    await world.seen(done)
    await ended(world, card, "Timed out")
    await world.im.click(stale, "Scale up")
    await world.seen("as a new message")
    await world.im.click(stale, "Wait")
    await world.seen_once("already passed on")
    assert len(world.model.requests) == 3
    assert world.model.saw(": Scale up", "user")


async def test_a_late_answer_that_meets_a_full_queue_can_be_sent_again(world, gate):
    await start(world, limits={"queue_length": 1})
    said, card, _ = await asking(world, question("choice"))
    late = f"/answer {code_of(card)} 2"
    await world.ask(gate.call, Say(word()), reply_to=said)
    await gate.reached()
    await world.ask(Say(queued := word()), reply_to=said)
    assert "as a new message" not in await world.command(late, reply_to=said)
    gate.open()
    await world.seen(queued)
    assert "as a new message" in await world.command(late, reply_to=said)


async def test_stop_ends_an_ask_and_a_stale_tap_is_told_why_nothing_happened(world):
    await start(world)
    said, card, _ = await asking(world, TOUCH)
    stale = deepcopy(card)
    await world.im.say("/stop", reply_to=said)
    await ended(world, card, "Stopped by ann")
    await asking(world, TOUCH, reply_to=said)
    await world.im.click(stale, "Allow")
    assert "Stopped by ann" in (await world.seen_once("Nothing happened")).text
    assert not runs(world)


@pytest.mark.parametrize("world", ["slack+wecom"], indirect=True)
async def test_an_open_ask_survives_kill_9_and_is_not_posted_again(world):
    await start(world, child=True)
    opened = {}
    for im in world.platforms:
        world.im = im
        opened[im] = await asking(world, TOUCH)
    await world.restart()
    for im, (said, card, done) in opened.items():
        world.im, allow = im, f"/allow {code_of(card)}"
        assert await world.seen_once(allow) is card
        await world.im.say(allow, reply_to=said)
        await world.seen(done)
    assert (runs(world), len(world.model.requests)) == ({"local": 2}, 4)


async def test_waiting_holds_no_worker_and_uses_none_of_the_turns_time(world):
    await start(world, limits={"parallel_turns": 1, "turn_seconds": 30})
    _, card, done = await asking(world, question("choice"))
    await world.ask(Say(other := word()), chat="other")
    await world.seen(other)
    await world.time_passes(60, lambda tx: tx.exec(update(Event).values(at=Event.at - 60)))
    await world.im.click(card, "Wait")
    assert "limit" not in (await world.seen(done)).text


@pytest.mark.parametrize(("an_hour", "pings"), [(30, 3), (1, 2)])
async def test_past_a_cap_an_ask_is_shown_without_a_ping(world, monkeypatch, an_hour, pings):
    monkeypatch.setattr(asks, "PINGS_AN_HOUR", an_hour)
    await start(world)
    await asking(world, Calls([question("text") for _ in range(4)]))
    assert [bool(card.pinged) for card in world.showing("Code: ")] == [True] * pings + [False] * (4 - pings)
    assert len(world.showing("pings nobody")) == (an_hour == 1)


async def test_a_chinese_session_asks_and_is_answered_in_chinese(world):
    await start(world, language="zh")
    calls = Calls([TOUCH, question("choice"), question("form")])
    said, card, done = await asking(world, calls)
    assert card.buttons == ["允许", "始终允许", "拒绝"]
    for text in ("允许。", "１：负载高，３：开", "跳过"):
        await world.im.say(text, reply_to=said)
    await world.seen(done)
    await ended(world, card, "ann 已允许")
    assert world.model.saw("Reason: 负载高\nRegion: -\nNotify: on", "tool")
    assert runs(world) == {"local": 1}
