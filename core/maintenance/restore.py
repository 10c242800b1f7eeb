"""A restored store does not know what happened after its backup, so none of its work goes on by itself.

`hold_work` runs while no gateway does. The next start ends all that was open, and tells the chats.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from sqlmodel import col, delete, func, or_, select

from core.contracts.messages import Place
from core.contracts.people import SITREP
from core.delivery import failures
from core.delivery.tables import OutboxMessage
from core.plugin import LifecycleHooks
from core.runtime.tables import Replica
from core.sessions import records as sessions
from core.sessions.asks import ALWAYS_SECONDS, LAST_RESTORE, RESTORED
from core.sessions.events import AskResolved, TurnEnded
from core.sessions.log import open_turn, read_turn
from core.sessions.post_cards import CardPoster
from core.sessions.turns import Turns
from core.store.database import Transaction
from core.store.tables import Ask, InboxMessage, KeyValue, Session
from core.text.strings import strings

WHY = "held back by a restore: the chat may have this already, or something newer"
NOTE = (
    "Sitrep was restored from a backup, stopped its work here and voided open approvals. "
    "More may have run than you can see."
)
_TAKE_MARKS = delete(KeyValue).where(col(KeyValue.name).startswith(RESTORED)).returning(col(KeyValue.value))


def hold_work(tx: Transaction) -> tuple[int, int]:
    """Returns how many sessions had work, and how many messages are held back."""
    tx.put(KeyValue, {"name": RESTORED}, value=time.time())
    tx.change(InboxMessage, {"state": "parked"}, state="refused")
    tx.exec(delete(Replica))
    for row in (unsent := tx.readable_rows(OutboxMessage, state="pending")):
        failures.give_up(tx, row, WHY)
    return len(_open_sessions(tx)), len(unsent)


@dataclass(frozen=True, eq=False)
class Restore:
    lifecycle_hooks: Sequence[LifecycleHooks]
    poster: CardPoster
    turns: Turns

    def end_held_work(self, tx: Transaction) -> None:
        """Before the engine runs anything, and before any message is dealt with."""
        tx.advisory_lock("restore")
        if (at := max(tx.exec(_TAKE_MARKS).scalars(), default=None)) is None:
            return
        tx.put(KeyValue, {"name": LAST_RESTORE}, value=at)
        stopped = [(id, place) for id in _open_sessions(tx) for place in self._end(tx, sessions.lock(tx, id))]
        stopped += [each for hooks in self.lifecycle_hooks for each in hooks.restored(tx, at)]
        for id, place in stopped:
            session = sessions.lock(tx, id)
            session.note = session.note if NOTE in session.note else f"{session.note} {NOTE}".strip()
            self._tell(tx, session, place, "restored", at)
        for id in set(tx.exec(select(Ask.session_id).where(Ask.expires_at > at - ALWAYS_SECONDS))):
            for place in _always_allowed_in(tx, id, at):
                self._tell(tx, sessions.lock(tx, id), place, "void_always", at)

    def _end(self, tx: Transaction, session: Session) -> list[Place]:
        """Returns where the work that it ends came from."""
        places = []
        for row in sessions.queued(tx, session):
            row.state = "cancelled"
            places.append(row.message.place)
        session.waiting = False
        while turn := open_turn(tx, session):
            self.turns.cut_short(tx, session, turn, [TurnEnded(outcome="stopped", by=SITREP)])
            places.append(turn.start.message.place)
            # Its cards may long since show the real answer, which "Stopped" must not replace.
            subjects = {turn.id, *(asked.id for asked in turn.open_asks)}
            for card in tx.readable_rows(OutboxMessage, state="pending"):
                if subjects.intersection(card.name.split(":")):
                    failures.give_up(tx, card, WHY)
        return places

    def _tell(self, tx: Transaction, session: Session, place: Place, what: str, at: float) -> None:
        body = strings.markdown(session.language, f"upkeep.{what}")
        self.poster.tell(tx, session, place, f"{what}:{session.id}:{at}", body, "attention")


def _open_sessions(tx: Transaction) -> list[str]:
    """Also those that wait for an answer, since the answer or its time-out would set them going."""
    queuing = select(InboxMessage.session_id).filter_by(state="queued")
    is_open = or_(col(Session.turn_id) > "", col(Session.id).in_(queuing))
    return sorted(set(tx.exec(select(func.coalesce(Session.root, Session.id)).where(is_open))))


def _always_allowed_in(tx: Transaction, session_id: str, at: float) -> list[Place]:
    """Where an Always allow was given that would still hold at that time."""
    since = at - ALWAYS_SECONDS
    turn_ids = {row.turn_id for row in tx.rows(Ask, session_id=session_id) if row.expires_at > since}
    return [
        turn.start.message.place
        for turn in (read_turn(tx, id) for id in turn_ids)
        if any(each.outcome == "always" and since < each.at <= at for each in turn.all(AskResolved))
    ]
