"""The API server's tables as lines, in the columns that kubectl shows."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

from adapters.environments.evidence.cluster.client import Listed
from core.runtime.network import Json

_SETTLED_POD = re.compile(r"\s(\d+)/\1\s+Running\s+0\s|\sCompleted\s")

_EVENTS_HEADING = "LAST SEEN  NAMESPACE  TYPE  REASON  OBJECT  COUNT  MESSAGE"
_NEVER = datetime.min.replace(tzinfo=UTC)


def lines(listed: Listed, *, namespaces: bool = False, wide: bool = False) -> list[str]:
    """A heading, and then the rows, with troubled pods first."""
    if listed.columns:
        kept = [number for number, each in enumerate(listed.columns) if wide or not each.get("priority")]
        heading = [listed.columns[number]["name"].upper() for number in kept]
        found = [(each["object"], [each["cells"][number] for number in kept]) for each in listed]
    else:
        heading, found = ["NAME", "PHASE", "CREATED"], [(each, _plain_cells(each)) for each in listed]
    if namespaces:
        heading = ["NAMESPACE", *heading]
        found = [(item, [item["metadata"].get("namespace"), *cells]) for item, cells in found]
    rows = [row(*cells) for _, cells in found]
    return [row(*heading), *sorted(rows, key=lambda line: bool(_SETTLED_POD.search(line)))]


def row(*cells: object) -> str:
    return "  ".join("-" if cell in (None, "") else " ".join(str(cell).split()) for cell in cells)


def _plain_cells(item: Json) -> list[object]:
    metadata = item["metadata"]
    return [metadata["name"], (item.get("status") or {}).get("phase"), metadata.get("creationTimestamp")]


def event_lines(events: Iterable[Json]) -> list[str]:
    """A heading, and then the events, newest first."""
    return [_EVENTS_HEADING, *map(_event_row, sorted(events, key=_last_seen)[::-1])]


def _last_seen(event: Json) -> datetime:
    """No one time field is in them all: the scheduler's have `eventTime`, and a `series` if they repeat."""
    times = [(event.get("series") or {}).get("lastObservedTime")]
    times += [event.get(field) for field in ("lastTimestamp", "eventTime", "firstTimestamp")]
    known = [time for time in times if time] or [event["metadata"].get("creationTimestamp")]
    return max((datetime.fromisoformat(time) for time in known if time), default=_NEVER)


def _event_row(event: Json) -> str:
    about, seen = event.get("involvedObject") or {}, _last_seen(event)
    return row(
        "" if seen == _NEVER else f"{seen.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
        event["metadata"].get("namespace"),
        event.get("type"),
        event.get("reason"),
        f"{about.get('kind', '').lower()}/{about.get('name', '')}".strip("/"),
        (event.get("series") or {}).get("count") or event.get("count") or 1,
        (event.get("message") or "").strip(),
    )
