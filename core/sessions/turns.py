"""Queuing, starting, adding to and ending turns."""

from collections.abc import Sequence
from dataclasses import dataclass

from core.contracts.messages import Message
from core.contracts.people import Directory, Person
from core.contracts.questions import Change
from core.contracts.tools import Environments, cut
from core.delivery.platforms import Platforms
from core.runtime.watchers import Watchers
from core.sessions import records as sessions
from core.sessions import rights
from core.sessions.events import (
    AnyEvent,
    AskResolved,
    SideTurnEnded,
    Steered,
    TurnResumed,
    TurnStarted,
)
from core.sessions.hooks import AllSessionHooks
from core.sessions.log import EventLog, open_turn, read_turn, side_turn, wakes_in_a_row
from core.sessions.records import queued
from core.sessions.turn import Turn
from core.sessions.workers import Workers
from core.store.database import Transaction
from core.store.tables import InboxMessage, Session
from core.text.formats import new_id

EXCHANGE_CHARS = 2000  # of a side turn's question, and of its answer, that the waiting turn reads


@dataclass(frozen=True, eq=False)
class Turns:
    watchers: Watchers
    workers: Workers
    directory: Directory
    platforms: Platforms
    environments: Environments
    session_hooks: AllSessionHooks
    event_log: EventLog

    def wake(self, tx: Transaction, session: Session, *, urgent: bool = False) -> None:
        """Have a worker look at it."""
        tx.after_commit(self.workers.wake, session.id, urgent or self.session_hooks.profile(session).urgent)

    def check_workers(self, tx: Transaction) -> None:
        self.workers.check(lambda session: self.session_hooks.profile(session).urgent, tx)

    def resolve_asks(self, tx: Transaction, session: Session, turn: Turn, *resolved: AskResolved) -> Turn:
        self.wake(tx, session, urgent=True)
        turn = self.record(tx, session, turn, resolved)
        approved = [turn.ask(each.ask) for each in resolved if each.allows]
        if session.side_turn_id and any(
            isinstance(each.subject, Change) and not each.via for each in approved
        ):
            self._interrupt_side_turn(tx, session, turn)  # the change goes first; reading can be repeated
        return turn

    def next_turn(self, tx: Transaction, session: Session) -> Turn | None:
        """Take up the open turn's calls, or else a side turn, or else its next step, or else the queue."""
        if (turn := open_turn(tx, session)) is None:
            return self.start_turn(tx, session)
        if not turn.ready_calls and (side := side_turn(tx, session)):
            return self.record(tx, session, side, [TurnResumed()])
        if not turn.waiting:
            return self.record(tx, session, turn, [TurnResumed()])
        side = self.start_turn(tx, session) if turn.open_approvals else None
        session.waiting = side is None
        return side

    def start_turn(self, tx: Transaction, session: Session) -> Turn | None:
        """Make a turn of the first message in the queue. Beside an open turn, it is a side turn."""
        queue = (sessions.queued_for_side_turn if session.turn_id else sessions.queued)(tx, session)
        if not queue:
            return None
        row = queue[0]
        tx.change(InboxMessage, {"id": row.id}, state="taken")
        self.directory.refresh(tx)
        author = self.directory.current(row.person)
        message = row.message
        if message.purpose == "news":
            message = message.model_copy(update={"wakes": wakes_in_a_row(tx, session) + 1})
        started = TurnStarted(
            message=message,
            author=author,
            barred=not rights.may_use_tools(author, self.environments.owner_of(session.environment)),
            environment=session.environment,
            team=session.team,
            incident=session.incident,
            context_since=session.context_since,
            note=session.note * (message.purpose != "compact"),
            agent=session.agent if message.purpose == "ask" and not author.automatic else None,
            beside=session.turn_id,
        )
        session.note = "" if started.note else session.note
        if message.purpose == "ask" and not self.platforms.is_page(
            message.place
        ):  # others read nothing of the thread
            session.context_since = message.sent_at or row.received_at
        return self.record(tx, session, Turn(row.id, ()), [started])

    def current_turn(self, tx: Transaction, session: Session) -> Turn | None:
        """To a person, the first message in line is running even before a worker has picked it up."""
        return open_turn(tx, session) or self.start_turn(tx, session)

    def record(self, tx: Transaction, session: Session, turn: Turn, events: Sequence[AnyEvent]) -> Turn:
        known, turn = len(turn.events), self.event_log.append(tx, session, turn, events)
        seq = session.last_seq
        if turn.start.message.purpose == "compact":
            self._queue_steers(tx, session, turn.start.message, events)
        if turn.end and turn.start.beside:
            self._tell_waiting_turn(tx, session, turn)
        elif turn.waiting and not session.waiting:  # a side turn has work
            self.wake(tx, session)
        for hooks in self.session_hooks:
            hooks.events_recorded(tx, session, turn, turn.events[known:])
        return turn if session.last_seq == seq else read_turn(tx, turn.id)

    def cut_short(self, tx: Transaction, session: Session, turn: Turn, events: Sequence[AnyEvent]) -> None:
        """End a turn from outside. Its worker, wherever it is, can write nothing after this."""
        waiting = open_turn(tx, session) if turn.id == session.side_turn_id else None
        self.record(tx, session, turn, events)
        if waiting:
            self._interrupt_side_turn(tx, session, waiting)
        else:
            self._interrupt(tx, session)

    def _interrupt_side_turn(self, tx: Transaction, session: Session, waiting: Turn) -> None:
        if not waiting.running_calls:  # or the worker is running a change, and not the side turn
            self._interrupt(tx, session)

    def _interrupt(self, tx: Transaction, session: Session) -> None:
        session.epoch += 1
        tx.after_commit(self.workers.interrupt, session.id, session.epoch)
        self.wake(tx, session)

    def _tell_waiting_turn(self, tx: Transaction, session: Session, side: Turn) -> None:
        if session.turn_id == side.start.beside and (waiting := open_turn(tx, session)):
            is_answered = side.end and side.end.outcome in ("answered", "capped")
            ended = SideTurnEnded(
                author=side.start.author,
                question=cut(side.start.message.text, EXCHANGE_CHARS),
                answer=cut(side.latest_text, EXCHANGE_CHARS) if is_answered else "",
            )
            self.record(tx, session, waiting, [ended])

    def _queue_steers(
        self, tx: Transaction, session: Session, compact: Message, events: Sequence[AnyEvent]
    ) -> None:
        """No model reads the turn of a `/compact`, so what a person says to it becomes a message."""
        for event in events:
            if isinstance(event, Steered) and not event.author.automatic:
                message = Message(id=new_id("m"), place=compact.place, sender=compact.sender, text=event.text)
                self.queue_own(tx, session, message, event.author)

    def queue_own(self, tx: Transaction, session: Session, message: Message, author: Person) -> None:
        """Queue a message that Sitrep wrote, which runs with that author's rights."""
        queue = queued(tx, session)
        row = {
            "id": message.id,
            "platform": message.place.platform,
            "chat": message.place.chat,
            "origin_id": message.id,
            "state": "queued",
            "session_id": session.id,
            "inbound": message,
            "author": author,
            "position": queue[-1].position + 1 if queue else 0,
        }
        tx.insert(InboxMessage, row)
        if message.purpose == "ask":  # a worker looks whether it can be a side turn
            session.waiting = False
        tx.after_commit(self.watchers.wake, session.id)
        self.wake(tx, session)
