"""What counts as a hit of a monitor that goes on, and when its hits are reported."""

from collections.abc import Iterable
from hashlib import sha256

from core.contracts.tasks import Watch
from core.contracts.tools import cut
from core.features.tasks.conditions import Reading
from core.features.tasks.tables import Check, Hits

MOST_REPORTS = 20
QUIET_SECONDS = 60  # after a report; the hits meanwhile go into the next
KEPT_HITS, HIT_CHARS = 10, 1000


def counted(hits: Hits, watch: Watch, readings: Iterable[tuple[Reading, bool]]) -> Hits:
    """Each reading comes with whether the condition had held long enough by then.

    A condition that goes on holding is one hit, unless its command prints something else.
    """
    for reading, has_held in readings:
        mark = sha256(reading.text.encode()).hexdigest()[:16] if watch.command else "query"
        if has_held and mark != hits.holding:
            hit = Check(at=reading.at, outcome="holds", text=cut(reading.text, HIT_CHARS))
            latest = (*hits.latest, hit)[-KEPT_HITS:]
            hits = hits.model_copy(update={"count": hits.count + 1, "latest": latest, "holding": mark})
        elif not reading.holds and reading.text:  # with no text, nobody looked
            hits = hits.model_copy(update={"holding": ""})
    return hits


def is_due(hits: Hits, now: float) -> bool:
    return hits.count > hits.reported and now - hits.reported_at >= QUIET_SECONDS


def reported(hits: Hits, now: float) -> Hits:
    return hits.model_copy(update={"reports": hits.reports + 1, "reported": hits.count, "reported_at": now})


def unreported(hits: Hits) -> tuple[Check, ...]:
    return hits.latest[max(len(hits.latest) - (hits.count - hits.reported), 0) :]
