"""How an incident stands, read from its record. `Rooms.show` brings its cards into line with this."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from functools import partial
from typing import Self

from sqlalchemy import bindparam
from sqlmodel import col, or_, select

from core.contracts.cards import Card
from core.contracts.questions import Change, Question
from core.diagnosis.words import Words
from core.features.incidents import silence_records, watch_records
from core.features.incidents.records import INCIDENT, Facts
from core.features.incidents.remarks import stays_in_its_group
from core.features.incidents.tables import Incident
from core.sessions.ask_cards import exact, visible
from core.sessions.events import AskOpened, TaskStarted, ToolFinished, ToolStarted
from core.sessions.hooks import AllSessionHooks
from core.sessions.log import HAPPENED, earlier_turns, open_turn, read_turn
from core.store.database import Transaction
from core.store.tables import Event, Session
from core.text.claims.marks import shortened
from core.text.formats import listed, local_time, one_line, shorten
from core.text.markdown import code_span, plain_text
from core.text.strings import Language, Markdown, strings

DONE = ("status_published", "status_unknown")  # the timeline's notes that count as something done
LINE_CHARS, MOST_NAMES = 120, 3
# Whether a person approved it, when, and its line. Allowed commands mostly only read, so they give way.
_Done = tuple[bool, float, str]
_Made = tuple[ToolStarted, Change, str]
_OUTCOMES = {
    "running": "summary.running",
    "done": "timeline.change_succeeded",
    "failed": "timeline.change_failed",
    "stopped": "timeline.change_stopped",
    "hit": "timeline.monitor_hit",
    "expired": "timeline.monitor_expired",
}
_MERGED = select(Incident.id, Incident.session_id).filter_by(state="merged", merged_into=bindparam("number"))
_CHILDREN = select(Session.id).where(col(Session.root).in_(bindparam("ids")))
_IS_NOTE = (col(Event.kind) == HAPPENED) & col(Event.data)["what"].as_string().in_(DONE)
_DEEDS = select(Event).where(
    col(Event.session_id).in_(bindparam("ids")), or_(col(Event.kind) == "claimed", _IS_NOTE)
)


@dataclass(frozen=True)
class Summary:
    """Each text is Markdown in `language`, and empty if there is nothing to say."""

    language: Language
    facts: Facts  # its state, owner and alerts
    cause: str
    done: Sequence[str]  # what ran unasked, then what people approved, each oldest first
    waiting: Sequence[str]
    reading: str = ""  # of the alerting signal, at present
    notes: Sequence[str] = ()  # a paragraph each
    can_silence: bool = False
    is_silenced: bool = False
    additions: Sequence[Card] = ()  # of other features

    @classmethod
    def of(
        cls,
        tx: Transaction,
        incident: Incident,
        session: Session,
        hooks: AllSessionHooks,
        language: Language,
        zone: tzinfo,
    ) -> Self:
        facts, turn = Facts.of(tx, incident), open_turn(tx, session)
        is_untouched = incident.storm and not turn and not session.news_seq  # spares a storm the queries
        done = [] if is_untouched else sorted(_done(tx, incident, hooks, language))
        waiting = (
            []
            if is_untouched
            else [line for each in hooks for line in each.waiting_for(tx, session, language)]
        )
        asks = turn.open_asks if turn and not stays_in_its_group(hooks, tx, session, turn) else []
        silences = silence_records.live(tx, incident.id)
        is_silenced = any(each.state == "active" for each in silences)
        return cls(
            language=language,
            facts=facts,
            cause=_cause(incident, language, zone),
            done=[f"{local_time(at, zone, '%H:%M')} · {sentence}" for _, at, sentence in done],
            waiting=[_waiting(asked, language) for asked in asks] + waiting,
            reading=watch_records.card_line(tx, incident, language, zone),
            notes=[
                *(note for each in hooks for note in each.alert_notes(tx, session, facts.alerts, language)),
                *silence_records.card_lines(silences, language, zone),
            ],
            can_silence="firing" in facts.counts
            and (not is_silenced or silence_records.has_unsilenced(tx, incident.id, silences)),
            is_silenced=is_silenced,
        )


def _cause(incident: Incident, language: Language, zone: tzinfo) -> str:
    if incident.conclusion:
        return strings.markdown(language, "summary.concluded", cause=Markdown(incident.conclusion))
    if not incident.moved or not incident.moved.suspects:
        return ""
    suspect = Words(language, zone).with_findings(incident.moved).suspects[0]
    parts = [suspect.name, *(each.text for each in suspect.findings[:1])]
    return strings.markdown(language, "summary.suspected", cause=one_line(" · ".join(parts), 2 * LINE_CHARS))


def unchecked_diagnosis(tx: Transaction, session: Session, language: Language) -> str:
    """For someone who is catching up, and cannot scroll back to what the agent said."""
    said = shortened(plain_text(shorten(diagnosis(tx, session), 1000)), 2 * LINE_CHARS)
    return said and strings.markdown(language, "timeline.answered", text=said)


def diagnosis(tx: Transaction, session: Session) -> str:
    """The agent's latest answer that nobody asked for, as Markdown."""
    for turn in reversed(earlier_turns(tx, session)):
        if turn.start.message.place.platform == INCIDENT and turn.end and turn.end.outcome == "answered":
            return turn.latest_text
    return ""


def changes_made(tx: Transaction, incident: Incident, hooks: AllSessionHooks) -> list[_Made]:
    """Oldest first, each with its outcome so far."""
    return sorted(_changes(tx, _deeds(tx, incident), hooks), key=lambda each: each[0].at)


def _done(tx: Transaction, incident: Incident, hooks: AllSessionHooks, language: Language) -> Iterator[_Done]:
    text, rows = partial(strings.markdown, language), _deeds(tx, incident)
    for row in rows:
        if row.kind == HAPPENED:
            yield True, row.at, text(f"timeline.{row.data['what']}", **row.data["values"])
    for started, change, state in _changes(tx, rows, hooks):
        line = text(_OUTCOMES.get(state, "timeline.outcome_unknown"), change=_shown(change))
        line = text("summary.approved", what=line, name=started.by.name) if started.by else line
        yield bool(started.by), started.at, line


def _deeds(tx: Transaction, incident: Incident) -> Sequence[Event]:
    """Also of its subagents, and of the incidents that were merged into it."""
    ids, numbers = [incident.session_id], [incident.id]
    for number in numbers:
        for other, session_id in tx.exec(_MERGED, params={"number": number}).all():
            numbers.append(other)
            ids.append(session_id)
    ids += tx.exec(_CHILDREN, params={"ids": ids}).all()
    return tx.exec(_DEEDS, params={"ids": ids}).all()


def _changes(tx: Transaction, rows: Sequence[Event], hooks: AllSessionHooks) -> Iterator[_Made]:
    for turn in (read_turn(tx, id) for id in {row.turn_id for row in rows if row.turn_id}):
        for index, event in enumerate(turn.events, 1):
            if (
                isinstance(event, ToolStarted)
                and not (change := turn.until(event).change(event.call)).lasting
            ):
                later = [each for each in turn.events[index:] if isinstance(each, ToolFinished | TaskStarted)]
                ending = next((each for each in later if each.call == event.call), None)
                yield event, change, _state(tx, ending, hooks)


def _state(tx: Transaction, ending: ToolFinished | TaskStarted | None, hooks: AllSessionHooks) -> str:
    if isinstance(ending, ToolFinished):
        return "lost" if ending.unknown else "done" if ending.ok else "failed"
    outcomes = (each.task_outcome(tx, ending.job.id) for each in hooks) if ending else ()
    return next((state for _, state, _ in filter(None, outcomes)), "running")


def _waiting(asked: AskOpened, language: Language) -> str:
    text, subject = partial(strings.markdown, language), asked.subject
    who = listed([person.name for person in asked.answerers], MOST_NAMES, language) or text(
        "summary.a_responder"
    )
    if isinstance(subject, Change):
        return text("summary.for_approval", who=who, change=_shown(subject))
    if isinstance(subject, Question):
        return text("summary.for_answer", who=who, title=one_line(subject.title, LINE_CHARS))
    return text("summary.for_access", who=who)


def _shown(change: Change) -> Markdown:
    return Markdown(code_span(one_line(visible(exact(change)), LINE_CHARS)))
