"""Resolving an incident, or merging it into another."""

import time
from dataclasses import dataclass

from sqlmodel import delete

from core.contracts.alerts import rank
from core.contracts.people import Person
from core.delivery.platforms import Platforms
from core.features.incidents import rooms, timeline
from core.features.incidents.records import counts, label
from core.features.incidents.rooms import Rooms
from core.features.incidents.routing import NO_INCIDENT
from core.features.incidents.storms import Storms
from core.features.incidents.tables import AlertRow, Choice, Incident, Room
from core.sessions import records as sessions
from core.sessions.events import TurnEnded
from core.sessions.hooks import AllSessionHooks
from core.sessions.log import HAPPENED, append_mark, open_turn
from core.sessions.turns import Turns
from core.store.database import Transaction
from core.store.tables import Binding, InboxMessage, Session
from core.text.strings import strings


@dataclass(frozen=True, eq=False)
class Closer:
    platforms: Platforms
    session_hooks: AllSessionHooks
    rooms: Rooms
    storms: Storms
    turns: Turns

    def resolve(self, tx: Transaction, incident: Incident, session: Session, by: Person, note: str) -> None:
        incident.state, incident.resolved_at, incident.due_at = "resolved", time.time(), None
        incident.resolved_by, incident.resolution = by.name, note or incident.resolution
        timeline.note_resolved(tx, session, by.name, note)
        # Should it fire again, what they have since begun in a direct chat must not flow into its rooms.
        tx.change(Choice, {"incident_id": incident.id}, incident_id=NO_INCIDENT, chosen_at=0)
        self._call_off(tx, session, by, everything=False)
        for hooks in self.session_hooks:
            hooks.subject_ended(tx, session)
        self._show(tx, incident, session)

    def merge(
        self, tx: Transaction, duplicate: tuple[Incident, Session], main: tuple[Incident, Session], by: Person
    ) -> None:
        (old, old_session), (incident, session) = duplicate, main
        self._call_off(tx, old_session, by, everything=True)
        _move_alerts(tx, old.id, incident.id)
        for room in tx.rows(Room, incident_id=old.id):
            if (platform := self.platforms.get(room.platform)) and not platform.capabilities.session_pages:
                rooms.join(tx, incident, rooms.place_of(room), dedicated=room.dedicated, hears=room.hears)
        tx.change(Choice, {"incident_id": old.id}, incident_id=incident.id)
        tx.change(Binding, {"session_id": old_session.id}, session_id=session.id)
        for hooks in self.session_hooks:
            hooks.session_merged(tx, old_session, session)
        if tx.change(InboxMessage, {"session_id": old_session.id, "state": "queued"}, session_id=session.id):
            self.turns.wake(tx, session)
        old.state, old.merged_into, old.due_at = "merged", incident.id, None
        incident.onset, incident.left_out = min(incident.onset, old.onset), incident.left_out | old.left_out
        incident.severity = max(incident.severity, old.severity, key=rank)
        if set(counts(tx, incident.id)) - {"resolved"}:
            incident.state, incident.cleared_at = "open", None
        values = {"old": label(old.id), "into": label(incident.id), "name": by.name}
        append_mark(tx, session, HAPPENED, {"what": "merged", "values": values, "includes": old_session.id})
        self._show(tx, old, old_session)
        self._show(tx, incident, session)
        body = strings.markdown(
            session.language, "timeline.merged", old=label(old.id), into=label(incident.id), name=by.name
        )
        self.rooms.announce(tx, incident, session, f"merged:{old.id}", body)

    def _call_off(self, tx: Transaction, session: Session, by: Person, *, everything: bool) -> None:
        """End the work that nobody asked for. With `everything`, a person's running turn too."""
        while (turn := open_turn(tx, session)) and (
            everything or turn.start.message.place.platform not in self.platforms
        ):
            self.turns.cut_short(tx, session, turn, [TurnEnded(outcome="stopped", by=by)])
        for row in sessions.queued(tx, session):  # last, since a turn's end may queue more
            if row.platform not in self.platforms:
                tx.change(InboxMessage, {"id": row.id}, state="cancelled")

    def _show(self, tx: Transaction, incident: Incident, session: Session) -> None:
        self.rooms.show(tx, incident, session)
        if incident.storm:
            self.storms.show(tx, incident.storm)


def _move_alerts(tx: Transaction, old: int, into: int) -> None:
    """Of an alert that both have, the later incident's word stands."""
    for row in tx.rows(AlertRow, incident_id=old):
        where = {"source": row.source, "key": row.key}
        if tx.rows(AlertRow, **where, incident_id=into):
            tx.exec(delete(AlertRow).filter_by(**where, incident_id=min(old, into)))
        tx.change(AlertRow, where | {"incident_id": old}, incident_id=into)
