"""What the chat shows of a turn."""

from types import SimpleNamespace

import pytest

from core.contracts.config import Progress
from core.sessions import turn_cards
from core.sessions.events import AskResolved, PlanUpdated, SteeringSent, Todo, TurnEnded, TurnPaused
from tests.core.turns import ANN, ANSWERED, ask, calls, result, says, turn_of

CONFIG = SimpleNamespace(progress=Progress(card_after_seconds=2, fold_after_seconds=15))


def cards(*events, now=10, at_once=False, **start):
    return turn_cards.of_turn(turn_of(*events, **start), "en", CONFIG, now, at_once=at_once)


def card(*events, **options):
    (only,) = cards(*events, **options).values()
    return only


def plan(*states):
    return PlanUpdated(todos=[Todo(content=f"part {n}", status=each) for n, each in enumerate(states, 1)])


def test_a_quick_turn_gets_no_live_card_unless_that_is_the_receipt():
    assert cards(now=1) == {}
    assert card(now=1, at_once=True).kind == card(now=2).kind == "progress"


def test_the_live_card_shows_the_step_the_tool_the_place_and_stop():
    live = card(plan("completed", "cancelled", "in_progress", "pending"), calls("list_files"))
    assert live.title == "Step 2 of 3" and "▸ part 3" in live.body and "`list_files`" in live.body
    assert "prod" in live.footer and [each.action for each in live.buttons] == ["stop:t"]


def test_a_long_plan_shows_the_stretch_around_its_step():
    body = card(plan(*["completed"] * 10, "in_progress", *["pending"] * 10)).body
    assert "▸ part 11" in body and (body.count("part"), body.count("…")) == (8, 3)  # one is "Thinking…"


def test_a_quick_answer_replaces_the_live_card_and_a_slow_one_is_a_new_message():
    events = says("It is the disk."), ANSWERED
    assert {name: each.body for name, each in cards(*events).items()} == {"turn:t": "It is the disk."}
    slow = cards(*events, now=16)
    assert "Answered below" in slow["turn:t"].body and slow["answer:t"].body == "It is the disk."
    assert not any(each.buttons for each in slow.values())


def test_after_an_ask_the_answer_is_a_new_message_however_quick():
    asked = calls("bash"), ask(), TurnPaused()
    assert "Paused for an approval" in card(*asked).body and card(*asked).buttons
    assert "answer:t" in cards(*asked, AskResolved(ask="a", outcome="denied"), says("Left it."), ANSWERED)
    assert "Left for a new message" in card(*asked, TurnEnded(outcome="moved_on")).body


def test_the_footer_names_an_unfinished_step_and_an_environment_that_was_barred():
    footer = card(plan("completed", "in_progress"), says("So far so good."), ANSWERED, barred=True).footer
    assert "Paused · Step 2 of 2: part 2" in footer and "without looking into prod" in footer


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (says(" "), "without writing an answer"),
        (says("Restart it if", truncated=True), "ran out of room"),
        (says("Restart it if", truncated=True, stop_reason="filtered"), "breaks off** (filtered)"),
    ],
)
def test_an_empty_or_cut_off_answer_says_so(reply, told):
    body = card(reply, ANSWERED).body
    assert told in body and body.endswith(reply.reply.text.strip())


@pytest.mark.parametrize(
    ("end", "why", "tone"),
    [
        (TurnEnded(outcome="stopped", by=ANN), "**Stopped** by ann", "plain"),
        (TurnEnded(outcome="capped"), "limit of steps", "attention"),
        (TurnEnded(outcome="failed", failure="unavailable", detail="503"), "unavailable** (503)", "bad"),
    ],
)
def test_a_turn_without_an_answer_says_why_what_ran_and_what_it_found(end, why, tone):
    ran = calls("read", "read", "refused"), result(0), result(1), result(2, environment=None)
    shown = card(*ran, SteeringSent(cap="steps"), says("The disk is full"), end)
    assert why in shown.body and "I ran `read` ×2." in shown.body and shown.body.endswith("The disk is full")
    assert shown.tone == tone


def test_what_a_model_wrote_without_the_whole_prompt_is_not_shown():
    assert "Reboot" not in card(says("Reboot"), TurnEnded(outcome="failed", failure="prompt_cut")).body
