"""An incident's watch in the store: starting it, and what the card says of it."""

import time
from datetime import tzinfo

from core.features.incidents.tables import Incident, Watch
from core.runtime.engine import Engine
from core.store.database import Transaction
from core.text.formats import local_time
from core.text.strings import Language, Markdown, strings

WATCH_JOB = "incident_watch"
CLOSE_SECONDS = 600  # after a silence or a change, for which it looks often
CLOSE_PAUSE_SECONDS = 15


def start(tx: Transaction, engine: Engine, incident: Incident, *, closely: bool = False) -> Watch:
    """The caller holds the incident's lock."""
    now = time.time()
    if (watch := tx.row(Watch, incident_id=incident.id)) is None:
        tx.add(watch := Watch(incident_id=incident.id))
    if closely:
        watch.close_until = now + CLOSE_SECONDS
    at = now + CLOSE_PAUSE_SECONDS * closely
    if watch.due_at is None or ((closely or watch.read_state != incident.state) and at < watch.due_at):
        set_due(tx, engine, watch, at)
    return watch


def set_due(tx: Transaction, engine: Engine, watch: Watch, at: float) -> None:
    watch.due_at = at
    engine.schedule(tx, WATCH_JOB, str(watch.incident_id), at=at)


def card_line(tx: Transaction, incident: Incident, language: Language, zone: tzinfo) -> Markdown:
    """The present reading, and how the last change turned out."""
    if (watch := tx.row(Watch, incident_id=incident.id)) is None:
        return Markdown()
    parts = []
    if watch.reading and incident.state != "resolved":
        parts.append(
            strings.markdown(language, "watch.reading", at=_clock(watch.read_at, zone), text=watch.reading)
        )
    if watch.changes and incident.state != "resolved":
        parts.append(strings.markdown(language, "watch.watching"))
    elif watch.outcome:
        parts.append(
            strings.markdown(language, f"watch.card_{watch.outcome}", at=_clock(watch.judged_at, zone))
        )
    return Markdown(" · ".join(parts))


def _clock(at: float, zone: tzinfo) -> str:
    return local_time(at, zone, "%H:%M")
