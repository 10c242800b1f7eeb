"""Keeping each incident's `PastIncident` and its search entry up to date."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from sqlmodel import col, delete, or_, select

from core.contracts.config import Config
from core.diagnosis.settings import Diagnosis
from core.features.history import proposal, signs, similar
from core.features.history.signs import Signs
from core.features.history.tables import PastIncident
from core.features.incidents import summary, timeline
from core.features.incidents.labels import identifying, service_of
from core.features.incidents.records import alerts_of, label, lock
from core.features.incidents.tables import Incident
from core.sessions.ask_cards import exact
from core.sessions.hooks import AllSessionHooks
from core.store import search
from core.store.database import PAGE_PAUSE_SECONDS, Store, Transaction, isolated
from core.store.tables import Session
from core.text.formats import fold

KIND = "incident"  # of its search entries
BATCH = 5  # few enough that no message waits long behind one transaction

_BEHIND = (
    select(Incident.id)
    .join(Session, col(Session.id) == Incident.session_id)
    .outerjoin(PastIncident, col(PastIncident.incident_id) == Incident.id)
    .where(Incident.state != "merged")
    .where(
        or_(
            col(PastIncident.incident_id).is_(None),
            PastIncident.seq != Session.last_seq,
            PastIncident.state != Incident.state,
        )
    )
    .order_by(col(Incident.id).desc())
)


@dataclass(frozen=True, eq=False)
class Recorder:
    config: Config
    diagnosis: Diagnosis
    store: Store
    session_hooks: AllSessionHooks

    def follow(self, tx: Transaction, incident: Incident, session: Session) -> None:
        """What a card is about to need. The rest waits for `catch_up`, which spares a storm the work."""
        if incident.state == "merged":
            forget(tx, [incident.id])
        elif incident.moved or incident.resolved_at or incident.returns:
            past = tx.row(PastIncident, incident_id=incident.id)
            if not past or (past.state, past.ranked_at) != (incident.state, _ranked_at(incident)):
                with isolated(tx, f"the record of {label(incident.id)}"):
                    self.update(tx, incident, session)

    async def catch_up(self, most: int | None = None) -> int:
        """The newest first, also those that an earlier release stored. Returns how many are left."""
        behind = await self.store.read_persistently(lambda tx: tx.exec(_BEHIND).all())
        numbers = behind[:most]
        for at in range(0, len(numbers), BATCH):
            await self.store.run_persistently(partial(self._update_all, numbers[at : at + BATCH]))
            await asyncio.sleep(0 if most else PAGE_PAUSE_SECONDS)
        return len(behind) - len(numbers)

    def update(self, tx: Transaction, incident: Incident, session: Session) -> PastIncident:
        """Under the session's lock."""
        past = tx.row(PastIncident, incident_id=incident.id) or PastIncident(incident_id=incident.id)
        alerts = sorted(alerts_of(tx, incident.id), key=lambda alert: alert.name != incident.title)
        services = [service_of(alert, self.diagnosis.label) for alert in alerts]
        suspects = proposal.suspects_of(incident, session, self.config.timezone)
        said = summary.diagnosis(tx, session) if incident.agent_turns else ""
        if incident.state == "open":  # it has fired again, so what was confirmed did not end it
            past.confirmed_by = past.confirmed_at = None
        if not past.confirmed_at:
            past.outcome = proposal.propose(
                tx, incident, session, self.session_hooks, self.config.timezone, said
            )
        if suspects and not past.first_suspect:
            ranked = [each["name"] for each in timeline.noted(tx, incident, "moved")]
            past.first_suspect = [*ranked, suspects[0].name][0]
        past.service, outcome = next(iter(services), ""), past.outcome
        past.services = "\n".join(dict.fromkeys(map(fold, [*services, outcome.culprit])))
        # A ranking that is made after it has ended may show the next fault.
        is_news = past.ranked_at != _ranked_at(incident) and (incident.state == "open" or not past.signs)
        if alerts and incident.moved and is_news:
            past.signs, route = Signs.of(alerts, incident.moved), incident.route
            past.signs_key = signs.key_of(
                alerts[0], route.environment, route.team, past.service, past.signs.suspect
            )
            past.like_id, past.likeness = similar.look_for(tx, past) or (None, None)
        past.state, past.seq, past.ranked_at = incident.state, session.last_seq, _ranked_at(incident)
        tx.add(past)
        texts = [
            *(incident.title, incident.severity, incident.route.team or "", incident.resolution),
            *(outcome.culprit, outcome.cause, outcome.fix, *map(exact, outcome.changes)),
            *(each["text"] for each in timeline.noted(tx, incident, "noted")),
            *(each.quote or each.text for suspect in suspects[:1] for each in suspect.findings),
            *(text for alert in alerts for text in (alert.name, *identifying(alert).values(), *alert.texts)),
            proposal.uncited(said[:4000]),
        ]
        search.put(tx, KIND, incident.id, "\n".join(dict.fromkeys(texts)))
        return past

    def _update_all(self, numbers: Sequence[int], tx: Transaction) -> None:
        for number in numbers:
            with isolated(tx, f"the record of {label(number)}"):
                if tx.get(Incident, number):  # or retention has just pruned it
                    self.update(tx, *lock(tx, number))


def forget(tx: Transaction, numbers: Sequence[int]) -> None:
    tx.exec(delete(PastIncident).where(col(PastIncident.incident_id).in_(numbers)))
    search.remove(tx, KIND, numbers)


def _ranked_at(incident: Incident) -> float:
    return incident.moved.at if incident.moved else 0
