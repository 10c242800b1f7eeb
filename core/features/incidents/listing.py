"""Finding incidents by their alerts' labels, and telling apart those that have one title."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

from sqlalchemy import ColumnElement, String, bindparam, column, exists
from sqlmodel import col, func, or_, select
from sqlmodel.sql.expression import Select

from core.contracts.alerts import Alert
from core.contracts.views import UnroutedLine
from core.features.incidents.labels import identifying, where
from core.features.incidents.records import UNRESOLVED, UNROUTED
from core.features.incidents.tables import AlertRow, Incident, Room
from core.store.database import Transaction
from core.store.search.matching import contains
from core.text.formats import listed, one_line

ALERTS_READ, MOST_LABELS, MOST_VALUES, MOST_UNROUTED = 6, 3, 2, 20

Values = dict[str, tuple[str, ...]]  # of each label, among an incident's alerts


def alert_has(tx: Transaction, word: str) -> ColumnElement[bool]:
    """A condition on `AlertRow`: the word is in its name or in a label's value, or is `label=value`."""
    pairs = func.json_each if tx.get_bind().dialect.name == "sqlite" else func.json_each_text
    labels = pairs(col(AlertRow.alert)["labels"]).table_valued(column("key", String), column("value", String))
    text = labels.c.key + "=" + labels.c.value if "=" in word else labels.c.value
    return or_(
        contains(col(AlertRow.alert)["name"].as_string(), word),
        exists().select_from(labels).where(contains(text, word.replace('"', ""))),
    )


def unrouted(tx: Transaction, words: Sequence[str]) -> tuple[list[UnroutedLine], int]:
    """The newest that fire and match no route, and how many there are."""
    firing = select(col(AlertRow.alert), func.count().over()).where(
        AlertRow.incident_id == UNROUTED, AlertRow.state == "firing", *(alert_has(tx, each) for each in words)
    )
    newest = col(AlertRow.alert)["started_at"].as_float().desc().nulls_last()
    rows = tx.exec(firing.order_by(newest, col(AlertRow.key)).limit(MOST_UNROUTED)).all()
    lines = [
        UnroutedLine(
            name=one_line(alert.name, 100),
            labels=where(identifying(alert)),
            severity=one_line(alert.severity, 40),
            started_at=alert.started_at,
        )
        for alert, _ in rows
    ]
    return lines, rows[0][1] if rows else 0


def held_back(tx: Transaction, incidents: Sequence[Incident]) -> set[int]:
    """Those of a storm that nobody has taken up, so that their only room is their page."""
    numbers = {
        each.id for each in incidents if each.storm and not each.agent_turns and each.state in UNRESOLVED
    }
    joined = (
        select(Room.incident_id).where(col(Room.incident_id).in_(numbers)).group_by(col(Room.incident_id))
    )
    return numbers - set(tx.exec(joined.having(func.count() > 1))) if numbers else numbers


def subjects(tx: Transaction, incidents: Sequence[Incident]) -> dict[int, str]:
    """By number: what each is about, led by the labels in which it differs from others of its title."""
    alerts = _first_alerts(tx, [each.id for each in incidents]) if incidents else {}
    by_title: dict[str, dict[int, Values]] = defaultdict(dict)
    for each in incidents:
        if own := alerts.get(each.id):
            names = dict.fromkeys(name for alert in own for name in alert.labels)
            by_title[each.title][each.id] = {
                name: tuple(sorted({alert.labels[name] for alert in own if name in alert.labels}))
                for name in names
            }
    return {
        number: _subject(values, list(identifying(alerts[number][0])), list(alike.values()))
        for alike in by_title.values()
        for number, values in alike.items()
    }


def _subject(own: Values, telling: list[str], alike: list[Values]) -> str:
    chosen = []
    for name in dict.fromkeys([*telling, *own]):
        if len(same := [each for each in alike if each.get(name) == own[name]]) < len(alike):
            chosen.append(name)
            alike = same
    shown = list(dict.fromkeys([*chosen, *telling]))[: max(len(chosen), MOST_LABELS)]
    return " · ".join(where({name: listed(own[name], MOST_VALUES)}) for name in shown)


@cache
def _first_alerts_query() -> Select[int, Alert]:
    number, state = col(AlertRow.incident_id), col(AlertRow.state)
    place = func.row_number().over(partition_by=number, order_by=(state, col(AlertRow.key))).label("place")
    ranked = select(number, col(AlertRow.alert), place).where(number.in_(bindparam("numbers"))).subquery()
    first = select(ranked.c.incident_id, ranked.c.alert).where(ranked.c.place <= ALERTS_READ)
    return first.order_by(ranked.c.place)


def _first_alerts(tx: Transaction, numbers: Sequence[int]) -> Mapping[int, list[Alert]]:
    found = defaultdict(list)
    for id, alert in tx.exec(_first_alerts_query(), params={"numbers": numbers}):
        found[id].append(alert)
    return found
