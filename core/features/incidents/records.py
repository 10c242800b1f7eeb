"""Reading incidents from the store. An incident is changed only under its session's lock."""

import re
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sqlmodel import case, col, func, select

from core.contracts.alerts import Alert, rank
from core.contracts.config import Config
from core.features.incidents.settings import Incidents
from core.features.incidents.tables import AlertRow, Incident
from core.sessions import records as sessions
from core.store.database import Transaction
from core.store.tables import Session
from core.text.formats import fold

UNROUTED = 0
UNRESOLVED = ("open", "cleared")
MOST_ALERTS_READ = 100
MOST_EARLIER = 3
MOST_RETURNS_ANNOUNCED = 3


def label(number: int) -> str:
    return f"INC-{number}"


def closing_name(number: int) -> str:
    """Begins the name of each message that holds its `SessionHooks.closing_question`."""
    return f"closing:{label(number)}"


def number_in(text: str) -> int | None:
    """From `12`, `#12` or `INC-12`."""
    found = re.fullmatch(r"(?:inc-?|#)?(\d{1,9})[.,:。]?", fold(text))
    return int(found[1]) if found else None


def page_url(config: Config, number: int) -> str:
    return f"{config.public_url}/incidents/{number}"


def lock(tx: Transaction, number: int) -> tuple[Incident, Session]:
    """The incident, or the one that it was merged into, with its session locked."""
    incident = tx.get_one(Incident, number)
    session = sessions.lock(tx, incident.session_id)
    tx.rows(Incident, id=number)  # it may have changed while this waited for the lock
    return lock(tx, incident.merged_into) if incident.merged_into else (incident, session)


def counts(tx: Transaction, number: int) -> dict[str, int]:
    """How many of its alerts are in each state."""
    by_state = (
        select(AlertRow.state, func.count()).filter_by(incident_id=number).group_by(col(AlertRow.state))
    )
    return dict(tx.exec(by_state).all())


def alerts_of(tx: Transaction, number: int, most: int | None = MOST_ALERTS_READ) -> list[Alert]:
    """Those that fire come first, the worst of them first, and one of each name before a second of any."""
    name, severity = (col(AlertRow.alert)[field].as_string() for field in ("name", "severity"))
    own = col(AlertRow.incident_id) == number
    if not (ranks := {each: rank(each) for each in tx.exec(select(severity).where(own).distinct())}):
        return []
    key, state = col(AlertRow.key), col(AlertRow.state)
    place = func.row_number().over(partition_by=(state, severity, name), order_by=key)
    order = (state == "resolved", state, case(ranks, value=severity).desc(), place, key)
    rows = tx.exec(select(col(AlertRow.alert)).where(own).order_by(*order).limit(most))
    return list(rows)


def name_counts(tx: Transaction, number: int) -> Counter[str]:
    """How many of its alerts have each name."""
    names = select(col(AlertRow.alert)["name"].as_string()).where(col(AlertRow.incident_id) == number)
    return Counter(tx.exec(names))


def last_ending(tx: Transaction, number: int) -> float:
    """When the last of its alerts ended."""
    ended_at = col(AlertRow.alert)["ended_at"].as_float()
    return tx.exec(select(func.max(ended_at)).where(col(AlertRow.incident_id) == number)).one() or time.time()


def is_flapping(incident: Incident, settings: Incidents) -> bool:
    recent = time.time() - incident.heard_at < settings.continue_seconds
    return recent and incident.returns >= MOST_RETURNS_ANNOUNCED and incident.state in UNRESOLVED


@dataclass(frozen=True)
class Facts:
    incident: Incident
    alerts: Sequence[Alert]
    counts: dict[str, int]
    earlier: Sequence[Incident]

    @classmethod
    def of(cls, tx: Transaction, incident: Incident) -> "Facts":
        alike = select(Incident).where(
            Incident.kind == incident.kind, Incident.id < incident.id, Incident.state != "merged"
        )
        earlier = tx.exec(alike.order_by(col(Incident.id).desc()).limit(MOST_EARLIER)).all()
        return cls(incident, alerts_of(tx, incident.id), counts(tx, incident.id), earlier)


INCIDENT = "incident"  # stands for the platform of a message that nobody sent
