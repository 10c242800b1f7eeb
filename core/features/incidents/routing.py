"""Which session a message is for, in a chat that incidents share."""

import re
import time
from dataclasses import dataclass

from sqlalchemy import bindparam
from sqlmodel import col, or_, select

from core.contracts.messages import Message, Place, Tap
from core.delivery.platforms import Platforms
from core.features.incidents.records import UNRESOLVED, lock
from core.features.incidents.settings import Incidents
from core.features.incidents.tables import Choice, Incident, Room
from core.store.database import Transaction
from core.store.tables import InboxMessage, Session

NO_INCIDENT = 0

_IN_CHAT = (
    select(Incident.id, Incident.opened_at, Incident.heard_at, Room.dedicated)
    .add_columns(col(Incident.state))
    .join(Room, col(Room.incident_id) == Incident.id)
    .where(col(Room.platform) == bindparam("platform"), col(Room.chat) == bindparam("chat"))
    .where(
        or_(col(Room.dedicated), *(col(Incident.state) == state for state in UNRESOLVED)),
        col(Incident.state) != "merged",
    )
    .order_by(col(Incident.id))
)


@dataclass(frozen=True, eq=False)
class IncidentRouting:
    incident_settings: Incidents
    platforms: Platforms

    def find(
        self, tx: Transaction, message: Message | Tap, bound: Session | None
    ) -> Session | list[int] | None:
        """The session, or the incidents between which the sender must choose."""
        place = message.place
        if bound and place.thread and not place.direct:
            return bound
        if not place.direct and (quoted := _quoted(tx, message)):
            return lock(tx, quoted)[1]
        rows = tx.connection().execute(_IN_CHAT, {"platform": place.platform, "chat": place.chat}).all()
        if not rows:
            return bound
        lately = time.time() - self.incident_settings.continue_seconds
        live = [
            row for row in rows if row.state == "open" or (row.state == "cleared" and row.heard_at >= lately)
        ]
        dedicated = [row for row in live or rows if row.dedicated]
        # What is said in a direct chat reaches an incident's rooms only by its sender's choice.
        candidates = [] if place.direct else dedicated[-1:] or live
        for choice in tx.rows(Choice, platform=place.platform, chat=place.chat, person=message.sender.id):
            if any(row.id == choice.incident_id for row in (rows if choice.chosen_at > lately else live)):
                return lock(tx, choice.incident_id)[1]
            if choice.incident_id == NO_INCIDENT and choice.chosen_at > rows[-1].opened_at:
                return bound
        chat_wide = self.platforms[place.platform].capabilities.threads and not place.thread
        if not candidates or (chat_wide and not dedicated) or _is_waited_for(tx, bound, message):
            return bound
        if len(candidates) == 1:
            return lock(tx, candidates[0].id)[1]
        return [row.id for row in candidates]


def choose(tx: Transaction, place: Place, sender: str, number: int) -> None:
    who = {"platform": place.platform, "chat": place.chat, "person": sender}
    tx.put(Choice, who, incident_id=number, chosen_at=time.time())


def _quoted(tx: Transaction, message: Message | Tap) -> int | None:
    """Each of an incident's messages names it first, and some platforms give a quote no id."""
    named = (
        re.search(r"INC-(\d{1,9})", message.quote.text)
        if isinstance(message, Message) and message.quote
        else None
    )
    here = {"platform": message.place.platform, "chat": message.place.chat}
    return int(named[1]) if named and tx.rows(Room, incident_id=int(named[1]), **here) else None


def _is_waited_for(tx: Transaction, bound: Session | None, message: Message | Tap) -> bool:
    """The chat's own session has an open turn of this sender's."""
    rows = tx.rows(InboxMessage, id=bound.turn_id) if bound and bound.turn_id else ()
    return any(row.message.sender.id == message.sender.id for row in rows)
