"""Pruning incidents that were resolved long ago."""

import logging
from dataclasses import dataclass
from functools import partial

from sqlmodel import col, delete, func, or_, select

from core.features.incidents.tables import AlertDelivery, AlertRow, Choice, Incident, Room, Silence, Watch
from core.sessions.deletion import Eraser, lock_with_chats
from core.store.database import Store, Transaction
from core.store.tables import (
    KeyValue,
)

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class IncidentRetention:
    store: Store
    eraser: Eraser

    async def prune(self, cutoff: float) -> None:
        resolved, pruned = (col(Incident.state) == "resolved") & (col(Incident.resolved_at) < cutoff), 0
        async for numbers in self.store.walk(col(Incident.id), resolved):
            for number in numbers:
                pruned += await self.store.run_persistently(partial(self._prune_incident, number, cutoff))
        taken = (col(AlertDelivery.state) != "pending") & (col(AlertDelivery.received_at) < cutoff)
        await self.store.delete_all(AlertDelivery, col(AlertDelivery.id), taken)
        if pruned:
            log.info("Retention: pruned %d incidents", pruned)

    def _prune_incident(self, number: int, cutoff: float, tx: Transaction) -> int:
        """With those that were merged into it. Returns how many went."""
        tx.advisory_lock("alerts")
        numbers = [number]
        for each in numbers:
            numbers += tx.exec(select(Incident.id).filter_by(state="merged", merged_into=each))
        ids = tx.exec(select(Incident.session_id).where(col(Incident.id).in_(numbers))).all()
        theirs = lock_with_chats(
            tx,
            ids,
            [(room.platform, room.chat) for each in numbers for room in tx.rows(Room, incident_id=each)],
        )
        is_live = or_(
            col(Incident.state).not_in(("resolved", "merged")),
            Incident.heard_at >= cutoff,
            col(Incident.resolved_at) >= cutoff,
            # SQLite would give the newest one's number to the next.
            Incident.id == tx.exec(select(func.max(Incident.id))).one(),
        )
        if (
            tx.exists(Incident, col(Incident.id).in_(numbers), is_live)
            or tx.exists(Incident, col(Incident.storm).in_(numbers), col(Incident.id).not_in(numbers))
            or not all(self.eraser.is_idle(tx, session, cutoff) for session in theirs)
        ):
            return 0
        for session in theirs:
            self.eraser.erase(tx, session, pruned=True)
            session.incident = None
        for table in (AlertRow, Room, Choice, Silence, Watch):
            tx.exec(delete(table).where(col(table.incident_id).in_(numbers)))
        tx.exec(delete(KeyValue).where(col(KeyValue.name).in_([f"storm:{each}" for each in numbers])))
        tx.exec(delete(Incident).where(col(Incident.id).in_(numbers)))
        return len(numbers)
