"""The promises, each a pure function from the evidence to its violations."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from itertools import combinations

from chaos.evidence import Evidence, Sent, Stored
from chaos.plan import PLATFORMS, SECRET, Question
from tests.standins.base import Shown

NOT_STORED = "I could not save your message"
AWAY = "I was away between"
REPEAT = "this may be a repeat"
UNKNOWN = "Outcome unknown"
INCIDENT_CARD = "Incident page"
ENDINGS = {"failed": "This turn failed"}
CANNOT_TELL = ("dingtalk", "wecom")  # their plain messages have no key, and cannot be read back
TELLING_CHARS = 12  # of the secret, at either end: a stream may cut it anywhere


def every_stored_message_ends_visibly(evidence: Evidence) -> Iterator[str]:
    for what, count in evidence.unfinished.items():
        yield f"{count} {what}"
    needed: Counter[tuple[str, str, str]] = Counter()
    for row, question in _turns(evidence):
        if row.outcome in ENDINGS:
            # Such a notice does not name its question, so the chat needs as many as it has such turns.
            needed[key := (question.platform, question.chat, row.outcome)] += 1
            if len(_distinct(evidence.showing(question, ENDINGS[row.outcome]))) < needed[key]:
                yield f"{_named(question)} ended as {row.outcome}, and the chat does not say so"
        elif not evidence.showing(question, question.answer):
            yield f"{_named(question)} has no answer in the chat (its turn: {row.outcome})"
        if row.unknown_outcomes and not evidence.showing(question, UNKNOWN, question.change):
            yield f"{_named(question)} has an unknown outcome, and the chat does not say so"


def every_acknowledged_message_is_stored(evidence: Evidence) -> Iterator[str]:
    for sent in _lost_in_silence(evidence, [each for each in evidence.sent if each.acked_at]):
        yield f"{sent.id} in {sent.platform} {sent.chat} was acknowledged, and neither stored nor refused"


def every_chat_that_lost_a_message_is_told(evidence: Evidence) -> Iterator[str]:
    for sent in _never_told(evidence):
        if _is_known(evidence, sent):
            yield f"{sent.id} in {sent.platform} {sent.chat} was lost, and no notice there covers its time"


def each_session_keeps_its_order(evidence: Evidence) -> Iterator[str]:
    sent = {each.id: each for each in evidence.sent}
    chats: dict[tuple[str, str], list[tuple[Stored, Question]]] = defaultdict(list)
    for row, question in _turns(evidence):
        if row.started is not None and row.id in sent:
            chats[question.platform, question.chat].append((row, question))
    for (platform, chat), turns in chats.items():
        if len({row.session for row, _ in turns}) > 1:
            yield f"the conversation in {platform} {chat} fell into several sessions"
        turns.sort(key=lambda turn: turn[0].started or 0)
        for (early, first), (late, second) in combinations(turns, 2):
            was_acked_first = _accepted_at(evidence, sent[late.id], late) < sent[early.id].at
            if was_acked_first or late.received_at < early.received_at:
                yield f"{_named(first)} was worked on before {second.word}, which came first"
            above, below = (_position(evidence, each) for each in (first, second))
            may_overtake = late.received_at < early.waited_until
            if above is not None and below is not None and above > below and not may_overtake:
                yield f"the answer to {_named(second)} stands above that to {first.word}"


def no_change_runs_unapproved_or_twice(evidence: Evidence) -> Iterator[str]:
    allowed_at = {evidence.questions[number].change: at for number, at in evidence.allowed_at.items()}
    for change, at in evidence.runs:
        if at < allowed_at.get(change, float("inf")):
            yield f"{change} ran unapproved"
    runs = Counter(change for change, _ in evidence.runs)
    yield from (f"{change} ran {count} times" for change, count in runs.items() if count > 1)
    for row, question in _turns(evidence):
        if row.changes_done and not runs[question.change]:
            yield f"{question.change} is recorded as done, and left no trace"
        if runs[question.change] and not (row.changes_done or row.unknown_outcomes):
            yield f"{question.change} ran, and the store does not say so"


def no_secret_reaches_a_chat(evidence: Evidence) -> Iterator[str]:
    for (platform, chat), messages in evidence.chats.items():
        for message in messages:
            ever = repr([message.text, message.history, message.raw])
            if SECRET[:TELLING_CHARS] in ever or SECRET[-TELLING_CHARS:] in ever:
                yield f"the secret reached {platform} {chat}"


def no_answer_is_doubled(evidence: Evidence) -> Iterator[str]:
    for id, count in Counter(row.id for row in evidence.stored).items():
        if count > 1:
            yield f"the message {id} was stored {count} times"
    for question in evidence.questions.values():
        if _is_doubled(question, evidence.showing(question, question.answer)):
            yield f"the answer to {_named(question)} stands more than once"


def every_accepted_alert_opens_one_incident(evidence: Evidence) -> Iterator[str]:
    diagnosed = {row.question for row in evidence.stored}
    for alert in (each for each in evidence.questions.values() if each.kind == "alert"):
        opened = sum(alert.word in title for title in evidence.incidents)
        cards = evidence.showing(alert, alert.word, INCIDENT_CARD)
        if opened > 1 or (alert.number in evidence.accepted_alerts and not opened):
            yield f"the alert {_named(alert)} opened {opened} incidents"
        elif opened and (not cards or _is_doubled(alert, cards)):
            yield f"the incident of {_named(alert)} has {len(cards)} cards"
        elif opened and alert.number not in diagnosed:
            yield f"the agent never took up the incident of {_named(alert)}"


def no_gateway_ends_by_itself(evidence: Evidence) -> Iterator[str]:
    if evidence.crashes:
        yield f"{evidence.crashes} did"


PROMISES: tuple[Callable[[Evidence], Iterator[str]], ...] = (
    every_stored_message_ends_visibly,
    every_acknowledged_message_is_stored,
    every_chat_that_lost_a_message_is_told,
    each_session_keeps_its_order,
    no_change_runs_unapproved_or_twice,
    no_secret_reaches_a_chat,
    no_answer_is_doubled,
    every_accepted_alert_opens_one_incident,
    no_gateway_ends_by_itself,
)


def violations(evidence: Evidence) -> dict[str, list[str]]:
    """By the promise that they break."""
    found = {promise.__name__.replace("_", " "): list(promise(evidence)) for promise in PROMISES}
    return {promise: broken for promise, broken in found.items() if broken}


def counts(evidence: Evidence) -> dict[str, int]:
    turns, stored = _turns(evidence), {row.id for row in evidence.stored}
    shown = [message for chat in evidence.chats.values() for message in chat]
    unacknowledged = [each for each in evidence.sent if not each.acked_at]
    lost = Counter(each.platform for each in _lost_in_silence(evidence, evidence.sent))
    known = [_is_known(evidence, each) for each in _never_told(evidence)]
    return {
        "messages": len(evidence.sent),
        "  questions": sum(each.question is not None for each in evidence.sent),
        "  stored": sum(each.id in stored for each in evidence.sent),
        "  never acknowledged": len(unacknowledged),
        "messages lost": lost.total(),
        **{f"  lost on {name}": lost[name] for name in PLATFORMS},
        "  in a chat that was never told": known.count(True),
        "  in a chat that Sitrep never heard from": known.count(False),
        "gaps told": len(gaps(evidence)),
        "sessions": len({row.session for row, _ in turns}),
        "alerts that got a 200": len(evidence.accepted_alerts),
        "answers": sum(bool(evidence.showing(each, each.answer)) for each in evidence.questions.values()),
        "visible failures": sum(row.outcome == "failed" for row, _ in turns),
        "messages answered beside an approval": sum(row.is_side_turn for row, _ in turns),
        "changes allowed": len(evidence.allowed_at),
        "changes run": len(evidence.runs),
        "unknown outcomes": sum(row.unknown_outcomes for row, _ in turns),
        "marked repeats": sum(REPEAT in each.text for each in shown),
        "messages with a redaction": sum("redacted" in each.text for each in shown),
    }


def gaps(evidence: Evidence) -> set[tuple[str, float, float]]:
    """Each platform's, with their starts and ends, as the chats were told them."""
    told: dict[tuple[str, float], float] = {}
    for (platform, _), chat in evidence.chats.items():
        for start, end in _away(chat):  # a chat that writes only later gets several gaps as one
            told[platform, end] = max(start, told.get((platform, end), 0))
    return {(platform, start, end) for (platform, end), start in told.items()}


def _away(chat: list[Shown]) -> Iterator[tuple[float, float]]:
    for message in chat:
        if AWAY in message.text:
            times = re.findall(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", message.text.replace("\\", ""))[:2]
            start, end = (datetime.fromisoformat(each).replace(tzinfo=UTC).timestamp() for each in times)
            yield start, end


def _never_told(evidence: Evidence) -> Iterator[Sent]:
    def is_covered(sent: Sent) -> bool:
        away = _away(evidence.chats.get((sent.platform, sent.chat), []))
        return any(start <= sent.at + evidence.clock_offset <= end for start, end in away)

    return _lost_in_silence(evidence, [each for each in evidence.sent if not is_covered(each)])


def _is_known(evidence: Evidence, lost: Sent) -> bool:
    """If no message from a chat ever arrived, Sitrep cannot know that it exists."""
    stored = {row.id for row in evidence.stored}
    return any(
        each.id in stored
        for each in evidence.sent
        if (each.platform, each.chat) == (lost.platform, lost.chat)
    )


def _turns(evidence: Evidence) -> list[tuple[Stored, Question]]:
    return [(row, evidence.questions[row.question]) for row in evidence.stored if row.question is not None]


def _lost_in_silence(evidence: Evidence, among: list[Sent]) -> Iterator[Sent]:
    """A notice that a message was not stored stands for one message, which was sent before it."""
    stored, used = {row.id for row in evidence.stored}, set()
    for sent in sorted((each for each in among if each.id not in stored), key=lambda each: each.at):
        notices = _distinct(evidence.showing(sent, NOT_STORED))
        if notice := next((each for each in notices if each.at > sent.at and each.id not in used), None):
            used.add(notice.id)
        else:
            yield sent


def _accepted_at(evidence: Evidence, sent: Sent, row: Stored) -> float:
    """WeCom's first reply counts as its acknowledgement, unless that said the message was not stored."""
    acked_at = sent.acked_at or float("inf")
    stored_later = sent.platform == "wecom" and row.received_at - evidence.clock_offset > acked_at
    return float("inf") if stored_later and evidence.showing(sent, NOT_STORED) else acked_at


def _distinct(messages: list[Shown]) -> list[Shown]:
    """Without a marked repeat of the one before it."""
    before = [None, *messages]
    return [
        each
        for each, earlier in zip(messages, before, strict=False)
        if not (earlier and REPEAT in each.text and each.text.startswith(earlier.words))
    ]


def _is_doubled(question: Question, copies: list[Shown]) -> bool:
    excused = sum(REPEAT in each.text for each in copies) if question.platform in CANNOT_TELL else 0
    return len(copies) - excused > 1 or any(each.text.count(question.answer) > 1 for each in copies)


def _position(evidence: Evidence, question: Question) -> int | None:
    chat = evidence.chats.get((question.platform, question.chat), [])
    return next((index for index, each in enumerate(chat) if question.answer in each.text), None)


def _named(question: Question) -> str:
    return f"{question.word} in {question.platform} {question.chat}"
