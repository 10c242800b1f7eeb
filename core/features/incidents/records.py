"""Reading incidents from the store. An incident is changed only under its session's lock."""

import re
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from sqlalchemy import bindparam
from sqlmodel import case, col, func, select
from sqlmodel.sql.expression import SelectOfScalar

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

# Each drawing of a card runs these, and building one costs more than running it.
_NAME, _SEVERITY = (col(AlertRow.alert)[field].as_string() for field in ("name", "severity"))
_OWN = col(AlertRow.incident_id) == bindparam("number")
_COUNTS = select(AlertRow.state, func.count()).where(_OWN).group_by(col(AlertRow.state))
_NAMES, _SEVERITIES = select(_NAME).where(_OWN), select(_SEVERITY).where(_OWN).distinct()
_EARLIER = (
    select(Incident)
    .where(Incident.kind == bindparam("kind"), col(Incident.id) < bindparam("number"))
    .where(Incident.state != "merged")
    .order_by(col(Incident.id).desc())
    .limit(MOST_EARLIER)
)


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
    if (session_id := tx.value(Incident, "session_id", id=number)) is None:
        raise LookupError(f"there is no incident {number}")
    session = sessions.lock(tx, session_id)
    (incident,) = tx.rows(Incident, id=number)  # only now, since it may change while this waits for the lock
    return lock(tx, incident.merged_into) if incident.merged_into else (incident, session)


def counts(tx: Transaction, number: int) -> dict[str, int]:
    """How many of its alerts are in each state."""
    return dict(tx.exec(_COUNTS, params={"number": number}).all())


def alerts_of(tx: Transaction, number: int, most: int = MOST_ALERTS_READ) -> list[Alert]:
    """Those that fire come first, the worst of them first, and one of each name before a second of any."""
    severities = frozenset(tx.exec(_SEVERITIES, params={"number": number}))
    return list(tx.exec(_worst_first(severities, most), params={"number": number})) if severities else []


@lru_cache(100)
def _worst_first(severities: frozenset[str], most: int) -> SelectOfScalar[Alert]:
    key, state = col(AlertRow.key), col(AlertRow.state)
    ranked = case({each: rank(each) for each in severities}, value=_SEVERITY)
    place = func.row_number().over(partition_by=(state, _SEVERITY, _NAME), order_by=key)
    order = (state == "resolved", state, ranked.desc(), place, key)
    return select(col(AlertRow.alert)).where(_OWN).order_by(*order).limit(most)


def name_counts(tx: Transaction, number: int) -> Counter[str]:
    """How many of its alerts have each name."""
    return Counter(tx.exec(_NAMES, params={"number": number}))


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
        earlier = tx.exec(_EARLIER, params={"kind": incident.kind, "number": incident.id}).all()
        return cls(incident, alerts_of(tx, incident.id), counts(tx, incident.id), earlier)


INCIDENT = "incident"  # stands for the platform of a message that nobody sent
