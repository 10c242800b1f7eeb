"""A built-in page's events, as they stand at a given moment."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sqlalchemy
from sqlmodel import col, or_, select

from adapters.statuspages.tables import StatusEvent, StatusUpdate
from core.contracts.status_pages import CLOSING, Kind
from core.contracts.values import Value
from core.store.database import Transaction

MOST_OPEN = 50
BEST_TO_WORST = ("operational", "under_maintenance", "degraded", "partial_outage", "full_outage")


class Post(Value):
    id: int | None = None  # None for an automatic post of a scheduled maintenance
    status: str
    message: str = ""
    components: dict[str, str]
    at: float


class Event(Value):
    id: int
    type: Kind
    title: str
    start_at: float | None
    end_at: float | None
    follows_schedule: bool = False
    posts: tuple[Post, ...]  # the newest first
    has_earlier: bool = False

    @property
    def latest(self) -> Post:
        return self.posts[0]

    @property
    def is_closed(self) -> bool:
        return self.latest.status == CLOSING[self.type]


def worst(states: Iterable[str]) -> str:
    return max(states, key=BEST_TO_WORST.index, default="operational")


def component_states(ids: Iterable[str], events: Iterable[Event]) -> Mapping[str, str]:
    """Each component's state, given the open events."""
    in_force = [event.latest.components for event in events if event.latest.status != "scheduled"]
    return {id: worst(states[id] for states in in_force if id in states) for id in ids}


def open_events(tx: Transaction, page_id: str, now: float, *, posts: int) -> list[Event]:
    is_open = or_(col(StatusEvent.closed_at).is_(None), col(StatusEvent.closed_at) > now)
    query = select(StatusEvent).where(StatusEvent.page_id == page_id, is_open)
    return _read(tx, tx.exec(query.order_by(col(StatusEvent.id).desc()).limit(MOST_OPEN)).all(), now, posts)


def closed_events(tx: Transaction, page_id: str, now: float, *, skip: int, most: int) -> list[Event]:
    query = select(StatusEvent).where(StatusEvent.page_id == page_id, col(StatusEvent.closed_at) <= now)
    query = query.order_by(col(StatusEvent.closed_at).desc(), col(StatusEvent.id).desc())
    return _read(tx, tx.exec(query.offset(skip).limit(most)).all(), now, 1)


def one_event(tx: Transaction, page_id: str, id: int, now: float, *, posts: int) -> Event | None:
    return next(iter(_read(tx, tx.rows(StatusEvent, page_id=page_id, id=id), now, posts)), None)


def notified(tx: Transaction, page_id: str, most: int) -> list[Event]:
    """The latest posts that subscribers are to get, each alone in its event."""
    query = (
        select(StatusEvent, StatusUpdate)
        .join(StatusUpdate, col(StatusUpdate.event_id) == StatusEvent.id)
        .where(StatusEvent.page_id == page_id, col(StatusUpdate.notify))
        .order_by(col(StatusUpdate.id).desc())
    )
    return [_event(row, [_post(update)]) for row, update in tx.exec(query.limit(most))]


def _read(tx: Transaction, rows: Sequence[StatusEvent], now: float, most: int) -> list[Event]:
    place = sqlalchemy.func.row_number().over(
        partition_by=col(StatusUpdate.event_id), order_by=col(StatusUpdate.id).desc()
    )
    ranked = (
        select(StatusUpdate.id, place.label("place"))
        .where(col(StatusUpdate.event_id).in_([row.id for row in rows]))
        .subquery()
    )
    latest = col(StatusUpdate.id).in_(select(ranked.c.id).where(ranked.c.place <= most + 1))
    written = defaultdict(list)
    for update in tx.exec(select(StatusUpdate).where(latest).order_by(col(StatusUpdate.id))):
        written[update.event_id].append(_post(update))
    every = [(row, _with_schedule(row, written[row.id], now)[::-1]) for row in rows]
    return [_event(row, posts[:most], has_earlier=len(posts) > most) for row, posts in every]


def _with_schedule(row: StatusEvent, written: list[Post], now: float) -> list[Post]:
    """A maintenance's automatic posts are computed on reading, so they need no timer."""
    if not (row.follows_schedule and row.start_at and row.end_at):
        return written
    posts = []
    for post, later in zip(written, [*written[1:], None], strict=True):
        posts.append(post)
        # A later post may be the stored start itself, or the one that brought the window forward.
        if later and (later.status == "scheduled" or not later.message):
            continue
        if post.status == "scheduled" and row.start_at <= (later.at if later else now):
            posts.append(Post(status="ongoing", components=post.components, at=max(row.start_at, post.at)))
    if (last := posts[-1]).status != "completed" and row.end_at <= now:
        restored = dict.fromkeys(last.components, "operational")
        posts.append(Post(status="completed", components=restored, at=max(row.end_at, last.at)))
    return posts


def _post(update: StatusUpdate) -> Post:
    return Post.model_validate(update, from_attributes=True)


def _event(row: StatusEvent, posts: Sequence[Post], **more: Any) -> Event:
    names = ("id", "type", "title", "start_at", "end_at", "follows_schedule")
    return Event(**{name: getattr(row, name) for name in names}, posts=tuple(posts), **more)
