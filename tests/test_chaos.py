"""The checker finds each kind of violation. The run itself is `make chaos`."""

from dataclasses import replace

import pytest

from chaos import checker, plan
from chaos.evidence import Evidence, Sent, Stored
from chaos.plan import SECRET, Question
from core.text.strings import strings
from tests.standins.base import Shown, until
from tests.standins.model import Say
from tests.world import QUICK_CARD, word

CHANGE, QUICK = Question(0, "allow", "wecom", "ops"), Question(1, "quick", "wecom", "ops")
ALERT = Question(2, "alert", "slack", "alerts")
MARK = strings.plain("en", "delivery.possible_repeat")
NOT_STORED = strings.plain("en", "intake.not_stored")


def show(evidence, question, text):
    chat = evidence.chats.setdefault((question.platform, question.chat), [])
    chat.append(Shown(str(len(chat)), question.chat, None, text, at=100))


def ops(evidence):
    return evidence.chats["wecom", "ops"]


def amend(evidence, number, **changes):
    evidence.stored[number] = replace(evidence.stored[number], **changes)


def lose(evidence, count=1, acked_at=6):
    evidence.sent += [Sent("wecom", "ops", f"lost{each}", None, 5, acked_at) for each in range(count)]


def swap_turns(evidence):
    """As if they had been stored in the wrong order too, so that only the platform's times tell."""
    amend(evidence, 0, started=9, received_at=9)
    ops(evidence).reverse()


@pytest.fixture
def evidence():
    evidence = Evidence(
        questions={each.number: each for each in (CHANGE, QUICK, ALERT)},
        sent=[Sent("wecom", "ops", "a", 0, at=1, acked_at=2), Sent("wecom", "ops", "b", 1, at=3, acked_at=4)],
        allowed_at={0: 10},
        accepted_alerts={2},
        runs=[(CHANGE.change, 11)],
        stored=[
            Stored("a", 0, "talk", received_at=1, started=1, outcome="answered", changes_done=1),
            Stored("b", 1, "talk", received_at=3, started=5, outcome="answered"),
            Stored("c", 2, "incident", started=1, outcome="answered"),
        ],
        incidents=[ALERT.word],
    )
    show(evidence, ALERT, f"{ALERT.word} Incident page")
    for each in (CHANGE, QUICK, ALERT):
        show(evidence, each, each.answer)
    return evidence


SPOILT = {
    "has no answer": lambda e: ops(e).pop(),
    "ended as failed, and the chat does not say so": lambda e: amend(e, 1, outcome="failed"),
    "has an unknown outcome": lambda e: amend(e, 0, unknown_outcomes=1),
    "1 open turns": lambda e: e.unfinished.update({"open turns": 1}),
    "lost0 in wecom ops was acknowledged": lose,
    "lost1 in wecom ops was acknowledged": lambda e: (lose(e, 2), show(e, QUICK, NOT_STORED)),
    "was worked on before": swap_turns,
    "stands above": lambda e: ops(e).reverse(),
    "stands above that": lambda e: (ops(e).reverse(), amend(e, 0, waited_until=2)),
    "several sessions": lambda e: amend(e, 1, session="another"),
    "ran unapproved": lambda e: e.allowed_at.clear(),
    "x ran unapproved": lambda e: e.allowed_at.update({0: 12}),
    "ran 2 times": lambda e: e.runs.append((CHANGE.change, 12)),
    "left no trace": lambda e: e.runs.clear(),
    "the store does not say so": lambda e: amend(e, 0, changes_done=0),
    "the secret reached": lambda e: ops(e)[0].history.append((0, f"the key is {SECRET[:14]}")),
    "wecom ops stands more than once": lambda e: show(e, QUICK, QUICK.answer),
    "slack alerts stands more than once": lambda e: show(e, ALERT, f"{ALERT.answer} {MARK}"),
    "stored 2 times": lambda e: e.stored.append(Stored("b", None)),
    "opened 0 incidents": lambda e: e.incidents.clear(),
    "opened 2 incidents": lambda e: e.incidents.append(ALERT.word),
    "has 2 cards": lambda e: show(e, ALERT, f"{ALERT.word} Incident page"),
    "never took up": lambda e: e.stored.pop(),
}


@pytest.mark.parametrize("complaint", SPOILT)
def test_the_checker_finds(evidence, complaint):
    SPOILT[complaint](evidence)
    broken = checker.violations(evidence)
    if "acknowledged" in complaint:  # it breaks this promise too
        del broken["every chat that lost a message is told"]
    (found,) = broken.values()
    assert complaint in "\n".join(found)


def test_the_checker_accepts_what_people_were_told_and_counts_what_they_were_not(evidence):
    show(evidence, QUICK, f"{QUICK.answer} {MARK}")
    show(evidence, QUICK, NOT_STORED)
    lose(evidence)
    evidence.sent.append(Sent("feishu", "ops", "unheard", None, at=7, acked_at=None))
    assert checker.violations(evidence) == {}
    counts = {name.strip(): count for name, count in checker.counts(evidence).items()}
    assert counts["marked repeats"] == counts["never acknowledged"] == 1
    assert (counts["lost on feishu"], counts["lost on wecom"]) == (1, 0)
    assert counts["in a chat that Sitrep never heard from"] == 1


@pytest.mark.parametrize(("until", "untold"), [("09", 0), ("04", 1)])
def test_a_lost_message_needs_a_notice_that_covers_its_time(evidence, until, untold):
    lose(evidence, acked_at=None)
    times = {"since": "1970-01-01 00:00:03 UTC", "until": f"1970-01-01 00:00:{until} UTC"}
    show(evidence, QUICK, strings.plain("en", "intake.away", **times))
    counts = checker.counts(evidence)
    assert (counts["messages lost"], counts["  in a chat that was never told"]) == (1, untold)
    assert len(checker.violations(evidence)) == untold


def test_a_message_that_was_refused_and_came_again_may_be_answered_late(evidence):
    swap_turns(evidence)
    show(evidence, CHANGE, NOT_STORED)
    assert checker.violations(evidence) == {}


def test_a_seed_gives_one_plan():
    assert plan.make(7, 200) == plan.make(7, 200) != plan.make(8, 200)
    assert sum(map(len, plan.make(7, 200).conversations)) == 200


async def test_an_answer_does_not_overtake_one_whose_live_card_is_in_doubt(world, gate):
    await world.start(progress=QUICK_CARD)
    world.im.faults += ["server_error"] * 2
    await world.ask(gate.call, Say(first := word()), direct=True)
    await until(lambda: not world.im.faults)
    gate.open()
    await until(lambda: len(world.model.requests) == 2)
    await world.ask(Say(second := word()), direct=True)
    answers = [await world.seen_once(each) for each in (first, second)]
    assert answers[0].at < answers[1].at
