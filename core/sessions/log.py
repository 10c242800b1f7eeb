"""Reading and appending to a session's log. Whoever appends holds the session's row lock."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlmodel import col, select

from core.contracts import metrics
from core.contracts.people import Person
from core.contracts.values import Json
from core.runtime.engine import Engine
from core.runtime.watchers import Watchers
from core.sessions import audit
from core.sessions.events import (
    AnyEvent,
    AskOpened,
    AskResolved,
    Compacted,
    HistoryFetched,
    ModelReplied,
    Steered,
    TaskStarted,
    ToolFinished,
    TurnEnded,
    TurnStarted,
    any_event,
)
from core.sessions.hooks import AllSessionHooks
from core.sessions.post_cards import CardPoster
from core.sessions.records import queued_for_side_turn
from core.sessions.turn import SUBAGENT_STOPPED, Turn, unknown_outcome
from core.store.database import Transaction
from core.store.tables import (
    Ask,
    Event,
    Reader,
    Session,
)
from core.text.formats import one_line

EXPIRE_ASK = "expire_ask"  # a job
REWOUND, FORKED, HAPPENED = "rewound", "forked", "happened"  # kinds of row outside any turn
LATE_OUTPUT = "late_output"  # a row that adds to a result of an ended turn, and is read as part of it
SIDE_TURNS_READ = 3  # whole; the waiting turn has the question and answer of each


def read_turn(tx: Transaction, turn_id: str) -> Turn:
    return Turn(turn_id, _parse(tx.rows(Event, turn_id=turn_id)))


def open_turn(tx: Transaction, session: Session) -> Turn | None:
    return read_turn(tx, session.turn_id) if session.turn_id else None


def side_turn(tx: Transaction, session: Session) -> Turn | None:
    return read_turn(tx, session.side_turn_id) if session.side_turn_id else None


def wakes_in_a_row(tx: Transaction, session: Session) -> int:
    """How many of the latest turns a task has set off."""
    starts = select(Event).filter_by(session_id=session.id, kind="started").order_by(col(Event.seq).desc())
    latest = tx.exec(starts.limit(1)).first()
    return TurnStarted.model_validate(latest.data).message.wakes if latest else 0


def turns_in_context(tx: Transaction, session: Session) -> list[Turn]:
    """The ended turns that no compaction has folded, so a long session costs no more than a short one."""
    if not session.last_seq:
        return []
    latest = select(Event).filter_by(session_id=session.id, rewound=False).order_by(col(Event.seq).desc())
    if not (compacted := tx.exec(latest.filter_by(kind="compacted").limit(1)).first()):
        return earlier_turns(tx, session)
    starts = latest.filter_by(kind="started")
    own = starts.filter_by(turn_id=compacted.turn_id).with_only_columns(col(Event.seq)).correlate(None)
    starts = starts.where(col(Event.seq) <= own.scalar_subquery())  # its side turns began later
    return earlier_turns(
        tx, session, first=tx.exec(starts.offset(compacted.data["kept_turns"]).limit(1)).one().seq
    )


def read_before(tx: Transaction, session: Session, turn: Turn, ended: list[Turn]) -> list[Turn]:
    """What the model reads first: for a side turn, also the waiting one and a few beside it."""
    before = [each for each in ended if each.start.beside != session.turn_id]
    if turn.id != session.side_turn_id:
        return before
    return [*before, *filter(None, [open_turn(tx, session)]), *ended[len(before) :][-SIDE_TURNS_READ:]]


def earlier_turns(tx: Transaction, session: Session, *, first: int = 0, rewound: bool = False) -> list[Turn]:
    """Those that have ended, from that event on, without the checkpoints of their streamed text."""
    rows = tx.exec(
        select(Event)
        .where(Event.session_id == session.id, Event.kind != "drafted", col(Event.turn_id).is_not(None))
        .where(Event.seq >= first, *[] if rewound else [~col(Event.rewound)])
        .order_by(col(Event.seq))
    )
    turns: dict[str | None, list[Event]] = {}
    for row in rows:
        if row.kind == "started" or row.turn_id in turns:  # its turn may lie before `first`
            turns.setdefault(row.turn_id, []).append(row)
    open_ids = (session.turn_id, session.side_turn_id)
    return [Turn(id, _parse(events)) for id, events in turns.items() if id and id not in open_ids]


@dataclass(frozen=True, eq=False)
class EventLog:
    engine: Engine
    watchers: Watchers
    session_hooks: AllSessionHooks
    poster: CardPoster

    def append(self, tx: Transaction, session: Session, turn: Turn, events: Sequence[AnyEvent]) -> Turn:
        """Append the events, and bring the asks, the audit trail and the chat into line with them."""
        now, rows = time.time(), []
        for given in events:
            for event in (*(_loose_ends(turn, given) if isinstance(given, TurnEnded) else ()), given):
                session.last_seq, session.updated_at = session.last_seq + 1, now
                turn = turn.after([_stamped(event, session, turn, now)])
                rows.append(
                    {
                        "seq": session.last_seq,
                        "kind": event.kind,
                        "data": turn.events[-1].model_dump(mode="json"),
                    }
                )
                audit.note_event(tx, session, turn, turn.events[-1])
                self._index(tx, session, turn, turn.events[-1])
                self.poster.show_event(tx, session, turn, turn.events[-1])
                for hooks in self.session_hooks:
                    hooks.event_appended(tx, session, turn, turn.events[-1])
        if rows:
            tx.insert(
                Event, *({"session_id": session.id, "turn_id": turn.id, "at": now} | row for row in rows)
            )
            tx.after_commit(self.watchers.wake, session.id)
        _note_open_turns(tx, session, turn)
        if turn.end:
            if self.session_hooks.token_budget(turn.start.message.place):
                session.unasked_tokens += turn.tokens
            tx.after_commit(metrics.turns.labels(turn.end.outcome).inc)
            tx.after_commit(metrics.turn_seconds.observe, turn.worked_seconds(now))
        self.poster.show_turn(tx, session, turn, now)
        return turn

    def _index(self, tx: Transaction, session: Session, turn: Turn, event: AnyEvent) -> None:
        if isinstance(event, AskOpened | TurnEnded):
            session.news_seq = event.seq
        if session.audience == "group" and (actor := _actor(event)) and actor.key != session.creator:
            tx.put(Reader, {"session_id": session.id, "person": actor.key}, took_part=True)
        if isinstance(event, HistoryFetched):
            for sender in filter(None, (quote.sender for quote in event.quotes)):
                session.note_writer(sender)
            if event.unknown_writers and session.asker:
                session.asker = ""
        if isinstance(event, ModelReplied | Compacted):
            usage = event.reply.usage if isinstance(event, ModelReplied) else event.usage
            session.input_tokens += usage.input_tokens
            session.output_tokens += usage.output_tokens
            used = usage.input_tokens + usage.output_tokens
            session.context_tokens = used if isinstance(event, ModelReplied) else event.tokens_after
        elif (
            isinstance(event, AskOpened) and not session.parent
        ):  # a subagent's is answered in its root's log
            where = {"session_id": session.id, "turn_id": turn.id}
            tx.insert(Ask, where | {"id": event.id, "code": event.code, "expires_at": event.expires_at})
            self.engine.schedule(tx, EXPIRE_ASK, event.id, at=event.expires_at)
        elif isinstance(event, AskResolved):
            tx.change(Ask, {"id": event.ask}, state="closed")


def append_mark(tx: Transaction, session: Session, kind: str, data: Json) -> None:
    """Something that happened to the session outside any turn."""
    session.last_seq, session.updated_at = session.last_seq + 1, time.time()
    row = {"session_id": session.id, "seq": session.last_seq, "turn_id": None, "at": session.updated_at}
    tx.insert(Event, row | {"kind": kind, "data": data})
    if kind == HAPPENED:
        session.timeline_seq = session.last_seq


def append_late_output(
    tx: Transaction, session: Session, turn_id: str, result: ToolFinished, text: str
) -> None:
    """It names the result by its number, which a fork keeps."""
    (of,) = tx.rows(Event, session_id=session.id, seq=result.seq)
    session.last_seq, session.updated_at = session.last_seq + 1, time.time()
    row = {"session_id": session.id, "seq": session.last_seq, "turn_id": turn_id, "at": session.updated_at}
    data = {"result": result.ref, "text": text}
    tx.insert(Event, row | {"kind": LATE_OUTPUT, "data": data, "rewound": of.rewound})


def add_to_timeline(
    tx: Transaction, session: Session, what: str, at: float | None = None, /, **values: object
) -> None:
    """`what` names a sentence of its wording; `at` is when, if that was earlier."""
    texts = {name: one_line(str(value), 400) for name, value in values.items()}
    append_mark(tx, session, HAPPENED, {"what": what, "values": texts, "at": at and min(at, time.time())})


def child_turns(tx: Transaction, turn: Turn) -> Iterator[tuple[Session, Turn]]:
    """Of the child sessions that it started, and of theirs."""
    for started in turn.all(TaskStarted):
        if started.job.kind == "agent" and (child := tx.row(Session, id=started.job.id)):
            for theirs in filter(None, [*earlier_turns(tx, child), open_turn(tx, child)]):
                yield child, theirs
                yield from child_turns(tx, theirs)


def add_message_to_timeline(
    tx: Transaction, session: Session, what: str, name: str, text: str, sent_at: float | None
) -> None:
    """A person's words, whole. `sent_at` tells them from the same message in a chat's history."""
    data = {"what": what, "values": {"name": name, "text": text}, "at": sent_at, "is_message": True}
    append_mark(tx, session, HAPPENED, data)


def _note_open_turns(tx: Transaction, session: Session, turn: Turn) -> None:
    if turn.start.beside and turn.start.beside == session.turn_id:
        session.side_turn_id = None if turn.end else turn.id
    elif turn.end:  # a side turn that outlasts it becomes the open turn
        session.turn_id, session.side_turn_id = session.side_turn_id, None
    else:
        session.turn_id = turn.id
    session.waiting = turn.waiting and not (
        session.side_turn_id or (turn.open_approvals and queued_for_side_turn(tx, session))
    )


def _stamped(event: AnyEvent, session: Session, turn: Turn, now: float) -> AnyEvent:
    stamp: Json = {"at": now, "seq": session.last_seq}
    if isinstance(event, TurnEnded):
        stamp["draft"] = turn.draft
    if isinstance(event, ToolFinished) and event.environment:
        session.results += 1
        stamp["ref"] = session.results
    return event.model_copy(update=stamp)


def _loose_ends(turn: Turn, ended: TurnEnded) -> list[AnyEvent]:
    return [
        *(AskResolved(ask=asked.id, outcome="stopped", by=ended.by) for asked in turn.open_asks),
        *(unknown_outcome(turn, index) for index in turn.running_calls),
        *(ToolFinished(call=each.call, text=SUBAGENT_STOPPED, ok=False) for each in turn.subagents),
    ]


def _actor(event: AnyEvent) -> Person | None:
    if isinstance(event, TurnStarted | Steered):
        return event.author
    return event.by if isinstance(event, AskResolved | TurnEnded) else None


def _parse(rows: Sequence[Event]) -> tuple[AnyEvent, ...]:
    late = {row.data["result"]: row.data["text"] for row in rows if row.kind == LATE_OUTPUT}

    def parsed(row: Event) -> AnyEvent:
        data: Json = row.data | {"at": row.at, "seq": row.seq}
        if row.kind == "returned" and data.get("ref") in late:
            data["text"] += f"\n{late[data['ref']]}"
        return any_event.validate_python(data)

    return tuple(parsed(row) for row in rows if row.kind != LATE_OUTPUT)
