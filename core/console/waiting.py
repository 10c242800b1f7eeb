"""What the sessions in a list wait for."""

from collections.abc import Sequence

from sqlalchemy import bindparam
from sqlmodel import col, select

from core.sessions.ask_cards import gist
from core.sessions.events import AskOpened
from core.store.database import Transaction
from core.store.tables import Ask, Event, Session

_OPEN_ASKS = (
    select(Ask.id, Ask.turn_id).filter_by(state="open").where(col(Ask.session_id).in_(bindparam("ids")))
)
_ASKED = (
    select(Event)
    .filter_by(kind="asked")
    .where(col(Event.turn_id).in_(bindparam("ids")))
    .order_by(col(Event.seq))
)
HAS_OPEN_ASK = col(Session.id).in_(select(Ask.session_id).filter_by(state="open"))


def open_questions(tx: Transaction, sessions: Sequence[Session]) -> dict[str, list[str]]:
    """A line for each open ask, the oldest first, by session."""
    found: dict[str, list[str]] = {}
    ids = [each.id for each in sessions if each.turn_id or each.side_turn_id]
    if ids and (turn_ids := dict(tx.exec(_OPEN_ASKS, params={"ids": ids}).all())):
        for row in tx.exec(_ASKED, params={"ids": list(set(turn_ids.values()))}):
            if row.data["id"] in turn_ids:
                found.setdefault(row.session_id, []).append(gist(AskOpened.model_validate(row.data)))
    return found
