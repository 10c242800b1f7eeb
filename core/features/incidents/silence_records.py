"""An incident's silences in the store, and as people read them."""

import json
import time
from collections.abc import Mapping, Sequence
from datetime import tzinfo

from sqlalchemy.orm import aliased
from sqlmodel import col, select

from core.contracts.cards import Button
from core.features.incidents.records import label
from core.features.incidents.tables import AlertRow, Silence
from core.store.database import Transaction
from core.text.formats import local_time
from core.text.markdown import code_span
from core.text.strings import Language, Markdown, strings

LIVE = ("wanted", "sending", "active")
MOST_ALERTS_READ = 1000
CARD_CHARS = 300


def live(tx: Transaction, number: int) -> list[Silence]:
    rows = tx.rows(Silence, incident_id=number)
    return sorted((each for each in rows if each.state in LIVE), key=lambda each: each.asked_at)


def has_unsilenced(tx: Transaction, number: int, silences: Sequence[Silence]) -> bool:
    """Whether an alert fires that none of these covers."""
    covered = {(each.source, key) for each in silences if each.state == "active" for key in each.keys}
    firing = select(AlertRow.source, AlertRow.key).filter_by(incident_id=number, state="firing")
    return any((source, key) not in covered for source, key in tx.exec(firing.limit(len(covered) + 1)))


def own_alerts(tx: Transaction, number: int, source: str) -> Sequence[AlertRow]:
    """Without those that have since fired in a later incident. The recovered ones come last."""
    later = aliased(AlertRow)
    moved_on = select(later).where(
        later.source == source, later.key == AlertRow.key, later.incident_id > number
    )
    rows = select(AlertRow).filter_by(incident_id=number, source=source).where(~moved_on.exists())
    return tx.exec(
        rows.order_by(col(AlertRow.state) == "resolved", col(AlertRow.key)).limit(MOST_ALERTS_READ)
    ).all()


def name_of(row: AlertRow) -> str:
    return f"{row.source}:{row.key}"


def written(matchers: Mapping[str, str]) -> str:
    """As Alertmanager's page and amtool write them."""
    return ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in matchers.items())


def split(sets: Sequence[Mapping[str, str]]) -> tuple[dict[str, str], list[dict[str, str]]]:
    """The matchers that all have, and what each has besides."""
    shared = {name: value for name, value in sets[0].items() if all(each.get(name) == value for each in sets)}
    return shared, [own for each in sets if (own := {k: v for k, v in each.items() if k not in shared})]


def matchers_text(sets: Sequence[Mapping[str, str]], language: Language) -> Markdown:
    shared, own = split(sets)
    lines = "\n".join(f"- {code_span(written(each))}" for each in own)
    if not shared:
        return Markdown(lines)
    head = Markdown(code_span(written(shared)))
    if not own:
        return head
    return Markdown(strings.markdown(language, "silences.with_each", shared=head) + "\n\n" + lines)


def card_lines(silences: Sequence[Silence], language: Language, zone: tzinfo) -> list[Markdown]:
    lines = []
    for each in (each for each in silences if each.state == "active" and each.ends_at > time.time()):
        facts = {"name": each.by.name, "until": local_time(each.ends_at, zone), "count": len(each.matchers)}
        matchers = " | ".join(map(written, each.matchers))
        if len(matchers) <= CARD_CHARS:
            lines.append(
                strings.markdown(language, "silences.card", **facts, matchers=Markdown(code_span(matchers)))
            )
        else:
            lines.append(strings.markdown(language, "silences.card_many", **facts))
    return lines


def end_button(number: int, language: Language) -> Button:
    return Button(
        label=strings.plain(language, "silences.end"),
        action=f"unsilence:{number}",
        typed=f"/silence {label(number)} off",
    )
