"""What has gone wrong lately, in a few lines."""

from sqlmodel import col, select

from core.features.incidents.records import label
from core.features.incidents.tables import Incident
from core.store.database import Transaction
from core.store.tables import Session
from core.text.strings import Language, strings

MOST_READ = 200


def lines(tx: Transaction, team: str | None, language: Language) -> list[str]:
    """One for each title, with its latest note."""
    wanted = select(Incident.id, Incident.title, Incident.resolution).where(Incident.state != "merged")
    if team:
        wanted = wanted.join(Session, col(Session.id) == Incident.session_id).where(Session.team == team)
    by_title: dict[str, list[tuple[int, str]]] = {}
    for number, title, note in tx.exec(wanted.order_by(col(Incident.id).desc()).limit(MOST_READ)):
        by_title.setdefault(title, []).append((number, note))
    found = []
    for title, alike in sorted(by_title.items(), key=lambda each: -len(each[1])):
        number, note = next((each for each in alike if each[1]), alike[0])
        line = strings.plain(language, "past.line", title=title, count=len(alike), incident=label(number))
        found.append(" · ".join(filter(None, [line, note])))
    return found
