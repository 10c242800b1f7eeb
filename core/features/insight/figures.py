"""Counting the incidents of the last days. It only reads, a few columns of each row."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import sqlalchemy as sa
from sqlalchemy.orm import aliased
from sqlmodel import col

from core.contracts.alerts import Alert
from core.features.history.tables import PastIncident
from core.features.incidents.labels import service_of
from core.features.incidents.tables import AlertRow, Incident
from core.features.incidents.times import Times, times_of
from core.store.database import Transaction
from core.store.tables import Event, Session

DAYS = 30


class Counted(NamedTuple):
    """One incident, however often it came back, and with all that were merged into it."""

    id: int
    title: str
    opened_at: float
    returns: int
    service: str | None  # None until it has a `PastIncident`
    like_id: int | None
    was_compared: bool
    first_suspect: str | None
    culprit: str | None  # if confirmed


class Noise(NamedTuple):
    name: str
    firings: int
    incidents: int


class Tokens(NamedTuple):
    read: int
    written: int
    is_of_incident: bool


@dataclass(frozen=True)
class Figures:
    since: float
    until: float
    incidents: Sequence[Counted]
    times: Sequence[Times]
    noise: Sequence[Noise]  # the noisiest first
    tokens: Sequence[Tokens]  # of each session that spent any, with its subagents

    @classmethod
    def of(cls, tx: Transaction, until: float, service_label: str) -> Self:
        since = until - DAYS * 86400
        recent = (col(Incident.opened_at) >= since) & (col(Incident.state) != "merged")
        incidents = _incidents(tx, recent, service_label)
        times = [*times_of(tx, recent).values()]
        return cls(since, until, incidents, times, _noise(tx, recent, incidents), _tokens(tx, since))


def _rows(tx: Transaction, query: sa.Executable) -> Sequence[Any]:
    return tx.connection().execute(query).all()


def _incidents(tx: Transaction, recent: sa.ColumnElement[bool], service_label: str) -> list[Counted]:
    is_confirmed = col(PastIncident.confirmed_at).is_not(None) & (col(Incident.state) != "open")
    columns: list[Any] = [
        *(Incident.id, Incident.title, Incident.opened_at, Incident.returns),
        *(PastIncident.service, PastIncident.like_id, PastIncident.signs_key != ""),
        PastIncident.first_suspect,
        sa.case((is_confirmed, col(PastIncident.outcome)["culprit"].as_string())),
    ]
    own = col(PastIncident.incident_id) == Incident.id
    query = sa.select(*columns).select_from(Incident).outerjoin(PastIncident, own).where(recent)
    found = [*map(Counted._make, _rows(tx, query.order_by(col(Incident.id))))]
    if all(each.service is not None for each in found):
        return found
    # As `Recorder` will choose it: the service of the alert that gave the incident its title.
    alert = col(AlertRow.alert)
    unrecorded = (
        sa.select(col(Incident.id), alert["labels"].as_string(), alert["summary"].as_string())
        .join(AlertRow, col(AlertRow.incident_id) == Incident.id)
        .where(recent, ~sa.exists().where(own))
        .order_by(alert["name"].as_string() == Incident.title, col(AlertRow.key).desc())
    )
    alerts = {number: (labels, summary) for number, labels, summary in _rows(tx, unrecorded)}
    services = {each: _service(*each, service_label) for each in set(alerts.values())}
    return [e._replace(service=services[alerts[e.id]]) if e.id in alerts else e for e in found]


def _service(labels: str, summary: str, service_label: str) -> str:
    alert = Alert(key="", name="", state="firing", labels=json.loads(labels or "{}"), summary=summary or "")
    return service_of(alert, service_label)


def _noise(tx: Transaction, recent: sa.ColumnElement[bool], incidents: Sequence[Counted]) -> list[Noise]:
    """An alert counts once in each incident, and again each time that it brought the incident back."""
    alerts = (
        sa.select(col(AlertRow.alert)["name"].as_string().label("name"), col(AlertRow.incident_id))
        .join(Incident, col(AlertRow.incident_id) == Incident.id)
        .where(recent)
        .subquery()
    )
    counts = sa.select(alerts.c.name, sa.func.count(), sa.func.count(alerts.c.incident_id.distinct()))
    returns = Counter[str]()
    for each in incidents:
        returns[each.title] += each.returns
    rows = _rows(tx, counts.group_by(alerts.c.name))
    found = [Noise(name, count + returns[name], among) for name, count, among in rows]
    return sorted(found, key=lambda each: (-each.firings, each.name))


def _tokens(tx: Transaction, since: float) -> list[Tokens]:
    root = aliased(Session)
    columns: list[Any] = [Session.id, root.id, root.incident, Session.created_at]
    sessions = (
        sa.select(*columns, col(Session.input_tokens), col(Session.output_tokens))
        .select_from(Session)
        .join(root, col(root.id) == sa.func.coalesce(Session.root, Session.id))
        .where(col(Session.updated_at) >= since, col(Session.input_tokens) + Session.output_tokens > 0)
        .where(col(Session.created_at) >= root.created_at)  # or a fork copied it, with its counts
    )
    found: dict[str, Tokens] = {}
    for id, root_id, incident, created_at, read, written in _rows(tx, sessions):
        if created_at < since:
            read, written = _spent_since(tx, id, since)
        before = found.get(root_id, Tokens(0, 0, False))
        found[root_id] = Tokens(before.read + read, before.written + written, bool(incident))
    return [each for each in found.values() if each.read + each.written]


def _spent_since(tx: Transaction, session_id: str, since: float) -> tuple[int, int]:
    data = col(Event.data)
    sums = (
        sa.func.sum(
            sa.func.coalesce(data["reply", "usage", name].as_integer(), data["usage", name].as_integer())
        )
        for name in ("input_tokens", "output_tokens")
    )
    own = (col(Event.session_id) == session_id) & col(Event.kind).in_(("replied", "compacted"))
    read, written = _rows(tx, sa.select(*sums).where(own, col(Event.at) >= since))[0]
    return read or 0, written or 0
