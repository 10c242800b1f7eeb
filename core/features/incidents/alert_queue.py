"""Alerts are stored before their source gets its 200, and dealt with afterwards, in order."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from prometheus_client import Counter, Gauge
from sqlmodel import col, func, select

from core.contracts.alerts import Notification, rank
from core.contracts.webhooks import Overloaded
from core.diagnosis.settings import Diagnosis
from core.features.incidents.agent import IncidentAgent
from core.features.incidents.grouping import Batch
from core.features.incidents.incident_jobs import IncidentJobs
from core.features.incidents.opening import Opener
from core.features.incidents.records import UNROUTED
from core.features.incidents.reminders import Reminders
from core.features.incidents.rooms import Rooms
from core.features.incidents.settings import Incidents, Route
from core.features.incidents.storms import Storms
from core.features.incidents.tables import AlertDelivery, AlertRow
from core.runtime.background import Background
from core.store.database import Store, Transaction

log = logging.getLogger(__name__)

BATCH_ALERTS = 10  # few enough that no webhook or chat message waits long behind one transaction
PIECE_ALERTS = 50  # likewise, for one delivery that has more
MOST_PENDING = 20_000

_PENDING = select(func.count()).select_from(AlertDelivery).where(AlertDelivery.state == "pending")
_NEXT = (
    select(AlertDelivery.id).filter_by(state="pending").order_by(col(AlertDelivery.id)).limit(BATCH_ALERTS)
)
_UNROUTED_FIRING = select(func.count()).select_from(AlertRow).filter_by(incident_id=UNROUTED, state="firing")

_stored_metric = Counter("sitrep_alerts", "Alerts that were stored, repeats included", ["source"])
_pending_metric = Gauge("sitrep_alerts_pending", "Deliveries that are stored and not yet dealt with")
_failed_metric = Counter("sitrep_alerts_failed", "Deliveries that could not be dealt with", ["source"])
_unrouted_firing_metric = Gauge("sitrep_alerts_unrouted_firing", "Unrouted alerts that still fire")


@dataclass(frozen=True, eq=False)
class AlertQueue:
    incident_settings: Incidents
    routes: Sequence[Route]
    diagnosis: Diagnosis
    store: Store
    background: Background
    incident_agent: IncidentAgent
    incident_jobs: IncidentJobs
    opener: Opener
    reminders: Reminders
    rooms: Rooms
    storms: Storms

    async def accept(self, source: str, notifications: Sequence[Notification]) -> None:
        """The notifications must be redacted. Raises `Overloaded` or `StoreError` if they were not stored."""
        await self.store.run(partial(self._store_all, source, notifications), urgent=True)

    def check(self, tx: Transaction) -> None:
        _unrouted_firing_metric.set(tx.exec(_UNROUTED_FIRING).one())
        _pending_metric.set(pending := tx.exec(_PENDING).one())
        if pending:
            self._drain_soon(tx)

    def _store_all(self, source: str, notifications: Sequence[Notification], tx: Transaction) -> None:
        if tx.connection().execute(_PENDING).scalar_one() >= MOST_PENDING:
            raise Overloaded
        ordered = sorted(
            notifications, key=lambda each: -max((rank(a.severity) for a in each.alerts), default=0)
        )
        last = {each.group: each for each in ordered}
        for each in ordered:
            store_one(tx, source, each.model_copy(update={"partial": each is not last[each.group]}))
        self._drain_soon(tx)

    def _drain_soon(self, tx: Transaction) -> None:
        tx.after_commit(self.background.run_coalesced, "alerts", self._drain)

    async def _drain(self) -> None:
        most = BATCH_ALERTS
        while True:
            tried: list[int | None] = []
            try:
                if not await self.store.run_persistently(
                    partial(self._deal_with_next, most, tried), urgent=True
                ):
                    return
                most = BATCH_ALERTS
            except Exception:
                # One at a time, to find the one that fails, which must not hold up the rest for good.
                if most == 1 and tried:
                    log.exception("An alert could not be dealt with; it stays in the store as failed")
                    await self.store.run_persistently(partial(_set_aside, tried[-1]))
                most = 1

    def _new_batch(self, tx: Transaction) -> Batch:
        return Batch(
            self.incident_settings,
            self.routes,
            self.diagnosis,
            self.incident_agent,
            self.incident_jobs,
            self.opener,
            self.reminders,
            self.rooms,
            self.storms,
            tx,
        )

    def _deal_with_next(self, most: int, tried: list[int | None], tx: Transaction) -> bool:
        tx.advisory_lock("alerts")
        batch, taken = self._new_batch(tx), 0
        for id in tx.exec(_NEXT).all():
            tried.append(id)  # first, since even reading it can fail
            (row,) = tx.rows(AlertDelivery, id=id)
            notification = row.notification
            assert notification
            batch.apply(row.source, notification)
            if row.origin_id:  # kept for recognising a repeat
                row.state, row.notification = "done", None
            else:
                tx.delete(row)
            if (taken := taken + max(len(notification.alerts), 1)) >= most:
                break
        batch.finish()
        return taken > 0


def store_one(tx: Transaction, source: str, notification: Notification) -> None:
    if notification.delivery_id and tx.rows(AlertDelivery, source=source, origin_id=notification.delivery_id):
        return
    for piece in _pieces(notification):
        row = {"source": source, "origin_id": piece.delivery_id}
        tx.insert(AlertDelivery, row | {"notification": piece})
    tx.after_commit(_stored_metric.labels(source).inc, len(notification.alerts))


def _pieces(whole: Notification) -> list[Notification]:
    """The worst that fire go first, so that no piece clears an incident or announces a false rise."""
    alerts = tuple(sorted(whole.alerts, key=lambda alert: (alert.state == "resolved", -rank(alert.severity))))
    return [
        whole.model_copy(
            update={
                "alerts": alerts[at : at + PIECE_ALERTS],
                "delivery_id": None if at else whole.delivery_id,
                "partial": whole.partial or at + PIECE_ALERTS < len(alerts),
            }
        )
        for at in range(0, len(alerts), PIECE_ALERTS)
    ]


def _set_aside(id: int | None, tx: Transaction) -> None:
    for source in tx.exec(select(AlertDelivery.source).filter_by(id=id)).all():
        tx.change(AlertDelivery, {"id": id}, state="failed")
        tx.after_commit(_failed_metric.labels(source).inc)
