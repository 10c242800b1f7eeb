"""The status page that Sitrep keeps in its own store."""

import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from sqlmodel import select

from adapters.statuspages import events
from adapters.statuspages.settings import StatusPageSettings
from adapters.statuspages.tables import StatusEvent, StatusUpdate
from core.contracts.status_pages import (
    Announcement,
    Component,
    OpenEvent,
    PageFailed,
    PageState,
    Published,
    StatusPage,
)
from core.store.database import Store, StoreError, Transaction

T = TypeVar("T")


class Builtin(StatusPage):
    def __init__(self, id: str, settings: StatusPageSettings, store: Store, public_url: str) -> None:
        self.id, self.name = id, settings.name or id
        self.components = settings.components
        self.zone = settings.zone
        self.url = f"{public_url}/status/{id}"
        self.revision = 0  # rises with each post, on any replica
        self._store = store
        store.signals.share(f"status:{id}", self._revise)

    async def address(self) -> str:
        return f"/status/{self.id}"

    async def state(self) -> PageState:
        found = await self.read(lambda tx: events.open_events(tx, self.id, time.time(), posts=1))
        states = events.component_states(self.components, found)
        return PageState(
            name=self.name,
            components=tuple(Component(id=id, name=self.components[id], status=states[id]) for id in states),
            events=tuple(map(self._described, found)),
        )

    async def publish(self, draft_id: str, announcement: Announcement) -> Published:
        return await self._run(self._store.run(partial(self._write, draft_id, announcement)))

    async def find(self, draft_id: str, announcement: Announcement, since: float) -> Published | None:
        """It queues as a write, so that it comes after a publishing whose caller gave up."""
        return await self._run(self._store.run(partial(self._written, draft_id)))

    async def read(self, work: Callable[[Transaction], T]) -> T:
        return await self._run(self._store.read(work))

    async def _run(self, transaction: Awaitable[T]) -> T:
        try:
            return await transaction
        except StoreError as error:
            raise PageFailed(f"the store is out: {error}") from None

    def event_url(self, id: int) -> str:
        return f"{self.url}/events/{id}"

    def _described(self, event: events.Event) -> OpenEvent:
        return OpenEvent(
            id=str(event.id),
            type=event.type,
            title=event.title,
            updated_at=event.latest.at,
            url=self.event_url(event.id),
            **event.model_dump(include={"start_at", "end_at", "follows_schedule"}),
            **event.latest.model_dump(include={"status", "message", "components"}),
        )

    def _written(self, draft_id: str, tx: Transaction) -> Published | None:
        for update in tx.rows(StatusUpdate, draft_id=draft_id):
            return Published(event_id=str(update.event_id), url=self.event_url(update.event_id))
        return None

    def _write(self, draft_id: str, post: Announcement, tx: Transaction) -> Published:
        if earlier := self._written(draft_id, tx):
            return earlier
        event = self._locked(tx, post) if post.event_id else self._opened(tx, post)
        now = time.time()
        # Read under the lock, since another update may have landed after the review.
        read = events.one_event(tx, self.id, event.id, now, posts=1) if post.event_id else None
        if read and read.latest.id is None:  # it started by itself, which a new window must not undo
            started = read.latest.model_dump(exclude={"id"})
            tx.add(StatusUpdate(event_id=event.id, draft_id=f"{draft_id}:started", notify=False, **started))
            tx.flush()
        _set_times(event, post, now)
        said = post.model_dump(include={"status", "message", "components", "notify"})
        if read and not post.closes:
            current = {id: state for id, state in read.latest.components.items() if id in self.components}
            changed = {id: state for id, state in post.components.items() if id not in post.kept}
            said["components"] = current | changed
        tx.add(StatusUpdate(event_id=event.id, draft_id=draft_id, at=now, **said))
        tx.after_commit(self._revise)
        return Published(event_id=str(event.id), url=self.event_url(event.id))

    def _opened(self, tx: Transaction, post: Announcement) -> StatusEvent:
        if not post.closes and len(events.open_events(tx, self.id, time.time(), posts=1)) >= events.MOST_OPEN:
            raise PageFailed(f"the page has {events.MOST_OPEN} open events; close one first")
        event = StatusEvent(page_id=self.id, type=post.type, title=post.title)
        tx.add(event)
        tx.flush()
        return event

    def _locked(self, tx: Transaction, post: Announcement) -> StatusEvent:
        id = int(post.event_id) if post.event_id.isdecimal() and len(post.event_id) < 10 else 0
        query = select(StatusEvent).filter_by(page_id=self.id, id=id, type=post.type)
        event = tx.exec(query.with_for_update()).first()
        if event is None or (event.closed_at and event.closed_at <= time.time()):
            raise PageFailed(f"the page has no open {post.type} {post.event_id}")
        return event

    def _revise(self) -> None:
        self.revision += 1


def _set_times(event: StatusEvent, post: Announcement, now: float) -> None:
    if post.closes:
        event.closed_at = now
    elif post.start_at and post.end_at:
        event.start_at, event.end_at = post.start_at, post.end_at
        event.follows_schedule = post.follows_schedule
        event.closed_at = max(post.end_at, now) if post.follows_schedule else None
    elif post.status == "scheduled" and event.start_at and event.start_at <= now:  # put off, with no new date
        event.follows_schedule, event.closed_at = False, None
