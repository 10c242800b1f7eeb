"""One more ping for a critical incident that nobody has acknowledged."""

import time
from dataclasses import dataclass
from functools import partial

from core.contracts.alerts import CRITICAL, rank
from core.features.incidents import cards, silence_records
from core.features.incidents.records import alerts_of, lock
from core.features.incidents.rooms import Rooms
from core.features.incidents.settings import Incidents
from core.features.incidents.storms import Storms
from core.features.incidents.tables import REMINDED, Incident
from core.runtime.engine import Engine
from core.store.database import Store, Transaction
from core.text.strings import strings

REMINDER = "incident_reminder"  # a job


@dataclass(frozen=True, eq=False)
class Reminders:
    incident_settings: Incidents
    store: Store
    engine: Engine
    rooms: Rooms
    storms: Storms

    def set_timer(self, tx: Transaction, incident: Incident) -> None:
        if incident.remind_at is None and _needs_someone(incident):
            incident.remind_at = at = time.time() + self.incident_settings.ack_seconds
            self.engine.schedule(tx, REMINDER, str(incident.id), at=at)

    async def send(self, number: str) -> None:
        await self.store.run_persistently(partial(self._send, int(number)))

    def _send(self, number: int, tx: Transaction) -> None:
        if tx.get(Incident, number) is None:
            return
        incident, session = lock(tx, number)
        if not incident.remind_at or incident.remind_at > time.time():
            return
        silences = silence_records.live(tx, number)  # whoever silenced it has seen it, and asked for quiet
        if not _needs_someone(incident) or (
            silences and not silence_records.has_unsilenced(tx, number, silences)
        ):
            incident.remind_at = None  # it may fire again
            return
        incident.remind_at = REMINDED
        if incident.storm:
            self.storms.name_soon(tx, incident)
            return
        news = strings.markdown(session.language, "summary.reminder")
        body = "\n\n".join([news, *map(cards.alert_line, alerts_of(tx, incident.id, 1))])
        self.rooms.announce(tx, incident, session, "reminder", body, tone="bad", ping=True)


def _needs_someone(incident: Incident) -> bool:
    return incident.state == "open" and rank(incident.severity) >= CRITICAL and not incident.owner
