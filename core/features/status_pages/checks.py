"""What keeps an announcement from being published, and what its reviewer should look at twice."""

import ipaddress
import re
import time
from collections.abc import Iterable
from datetime import datetime
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from core.contracts.status_pages import COMPONENT_STATES, STATES, Announcement, OpenEvent, PageState
from core.contracts.values import Refused
from core.text.formats import duration, listed, one_line
from core.text.markdown import plain_text
from core.text.markdown.edits import beyond_basic
from core.text.redaction import REDACTED
from core.text.strings import Language, strings

TITLE_CHARS = 255
MESSAGE_CHARS = 20_000
EARLIEST_SECONDS, LATEST_SECONDS = 10**9, 10**10
MOST_NAMED = 30
LATE_SECONDS = 900

_ADDRESS = re.compile(
    r"\d{1,3}(?:\.\d{1,3}){3}|(?:[0-9a-f]{0,4}:){2,7}[0-9a-f]{1,4}", re.ASCII | re.IGNORECASE
)
_WORD = re.compile(r"[a-z0-9][a-z0-9.-]*[a-z0-9](?::\d{2,5})?", re.ASCII | re.IGNORECASE)
_INTERNAL = re.compile(
    r"""
      localhost | .+\.(?:internal|local|localdomain|svc|lan|corp|intra|intranet|consul|home\.arpa)
    | .*\.(?:internal|corp|intranet|svc|rds)\..+
    | [a-z].*:\d+                         # a host with its port
    | ip(?:-\d{1,3}){4}
    | [a-z]+(?:-[a-z0-9]+)*-[0-9a-z]{8,10}-[bcdfghj-np-tv-z2-9]{5}   # a pod
    | (?:[a-z0-9]+-)*(?:db|pg|mysql|redis|kafka|node|host|srv|web|app|prod|stg)(?:-[a-z]+)*-?\d+[a-z]?
      (?:\..+)?                           # a numbered machine, with any domain
    """,
    re.VERBOSE | re.IGNORECASE,
)


def checked(given: Announcement, state: PageState) -> Announcement:
    """As it would be published. Raises `Refused`."""
    event = _event_of(given, state)
    is_window = given.type == "maintenance" and event is None
    given = _with_window(given, event)
    title = event.title if event else " ".join(given.title.split())
    _one_of("status.bad_state", given.status, ("scheduled",) if is_window else STATES[given.type])
    if event is None and not 0 < len(title) <= TITLE_CHARS:
        raise Refused("status.bad_title", most=TITLE_CHARS, length=len(title))
    if not 0 < len(given.message.strip()) <= MESSAGE_CHARS:
        raise Refused("status.bad_message", most=f"{MESSAGE_CHARS:,}", length=len(given.message.strip()))
    for id, status in given.components.items():
        _one_of("status.bad_component", id, [each.id for each in state.components])
        _one_of("status.bad_component_state", status, COMPONENT_STATES[given.type])
        if given.closes and status != "operational":
            raise Refused("status.closing_leaves", given=id, status=status)
    carried = (
        {id: "operational" if given.closes else s for id, s in event.components.items()} if event else {}
    )
    known = {each.id for each in state.components}
    components = {id: status for id, status in carried.items() if id in known} | given.components
    # Starting or closing an event changes every one of its components.
    changes_all = given.closes or (event is not None and event.status == "scheduled")
    kept = () if changes_all else tuple(id for id in components if id not in given.components)
    return given.model_copy(
        update={"title": title, "message": given.message.strip(), "components": components, "kept": kept}
    )


def warnings(announcement: Announcement, public_url: str, language: Language) -> list[str]:
    text = f"{announcement.title}\n{plain_text(announcement.message)}"
    found = []
    if dropped := beyond_basic(announcement.message):
        kinds = ", ".join(strings.plain(language, f"status.markdown_{kind}") for kind in dropped)
        found.append(strings.plain(language, "status.drops", kinds=kinds))
    own_host = (urlsplit(public_url).hostname or "").lower()
    hosts = [
        word for word in _WORD.findall(text) if _INTERNAL.fullmatch(word[:253]) or word.lower() == own_host
    ]
    if names := dict.fromkeys([*hosts, *filter(_is_address, _ADDRESS.findall(text))]):
        found.append(strings.plain(language, "status.internal", names=_listed(names)))
    if REDACTED in text:
        found.append(strings.plain(language, "status.held_secret", mask=REDACTED))
    late = time.time() - announcement.start_at if announcement.start_at else 0
    if announcement.end_at and announcement.end_at < time.time():
        found.append(strings.plain(language, "status.window_past"))
    elif announcement.status == "scheduled" and late > LATE_SECONDS:
        found.append(strings.plain(language, "status.window_begun", age=duration(late, language)))
    return found


def resets(announcement: Announcement, state: PageState) -> list[str]:
    """The ids of the components that it sets back to operational."""
    if not (announcement.closes and announcement.event_id):
        return []
    impaired = state.impaired_by_others(announcement.event_id)
    return [id for id in announcement.components if id not in impaired]


def _event_of(given: Announcement, state: PageState) -> OpenEvent | None:
    if given.event_id:
        _one_of("status.bad_event", given.event_id, [e.id for e in state.events if e.type == given.type])
    return state.event(given.event_id)


def moment(text: str, zone: ZoneInfo) -> int:
    """In Unix seconds, from a time as people write it. Raises `Refused`."""
    try:
        at = datetime.fromisoformat(text.strip())
    except ValueError:
        raise Refused("status.not_a_time", given=one_line(text, 60)) from None
    at = at.replace(tzinfo=at.tzinfo or zone)
    if at.utcoffset() != at.replace(fold=1).utcoffset():
        raise Refused("status.clocks_change", given=text, zone=zone.key)
    return int(at.timestamp())


def _with_window(given: Announcement, event: OpenEvent | None) -> Announcement:
    """An update that moves a window has both its ends. One that changes nothing of it has neither."""
    _check_window(given)
    if event is None or not (given.start_at or given.end_at):
        return given
    start, end = given.start_at or event.start_at, given.end_at or event.end_at
    if not (start and end):
        raise Refused("status.window_needed")
    is_put_off = start != event.start_at and start > time.time()
    status = given.status or ("scheduled" if is_put_off else event.status)
    is_same = (start, end, given.follows_schedule) == (event.start_at, event.end_at, event.follows_schedule)
    window = {"start_at": None, "end_at": None} if is_same else {"start_at": start, "end_at": end}
    _check_window(moved := given.model_copy(update=window | {"status": status}))
    return moved


def _check_window(given: Announcement) -> None:
    times = [at for at in (given.start_at, given.end_at) if at is not None]
    if times and (given.type != "maintenance" or given.closes):
        raise Refused("status.window_unwanted")
    for at in times:
        if not EARLIEST_SECONDS <= at < LATEST_SECONDS:
            raise Refused("status.not_seconds", given=at)
    if len(times) == 2 and times[1] <= times[0]:
        raise Refused("status.window_backwards")


def _one_of(refusal: str, given: str, allowed: Iterable[str]) -> None:
    if given not in (allowed := list(allowed)):
        raise Refused(refusal, given=one_line(given, 60), allowed=_listed(allowed) or "—")


def _listed(names: Iterable[str]) -> str:
    return listed([one_line(name, 80) for name in names], MOST_NAMED)


def _is_address(text: str) -> bool:
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return True
