"""The times to detect, acknowledge and recover. Whatever shows them takes them from here."""

from typing import NamedTuple

from sqlalchemy import ColumnElement
from sqlmodel import col, select

from core.features.incidents.tables import Incident
from core.store.database import Transaction

# With no start from a source, the onset is the clock's reading just before the opening.
SAME_MOMENT_SECONDS = 0.01


class Times(NamedTuple):
    """In seconds. None is not known, or has not happened."""

    detect: float | None  # from the first alert's start to the opening
    acknowledge: float | None  # from the opening to the first acknowledgement
    recover: float | None  # from that start until the alerts last cleared, or else until it was resolved


def times_of(tx: Transaction, *conditions: ColumnElement[bool]) -> dict[int, Times]:
    """By number. Incidents that were merged are one, with their earliest opening and acknowledgement."""
    names = ("id", "opened_at", "acknowledged_at", "onset", "cleared_at", "resolved_at")
    wanted = select(*(getattr(Incident, name) for name in names)).where(col(Incident.state) != "merged")
    merged, found = _merged(tx), {}
    for number, opened, acknowledged, onset, cleared, resolved in tx.connection().execute(
        wanted.where(*conditions)
    ):
        family = [(number, opened, acknowledged)]
        for each, _, _ in family:
            family += merged.get(each, ())
        opened = min(at for _, at, _ in family)
        acknowledged = min((at for _, _, at in family if at), default=None)
        ended = cleared or resolved
        found[number] = Times(
            detect=opened - onset if opened - onset > SAME_MOMENT_SECONDS else None,
            acknowledge=max(acknowledged - opened, 0) if acknowledged else None,
            recover=max(ended - onset, 0) if ended else None,
        )
    return found


def _merged(tx: Transaction) -> dict[int, list[tuple[int, float, float | None]]]:
    columns = select(Incident.merged_into, Incident.id, Incident.opened_at, Incident.acknowledged_at)
    found: dict[int, list[tuple[int, float, float | None]]] = {}
    for into, number, opened, acknowledged in tx.exec(columns.filter_by(state="merged")):
        found.setdefault(into or 0, []).append((number, opened, acknowledged))
    return found
