"""A person publishes a draft. That is recorded before it is sent, so it is never sent twice."""

import asyncio
import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from core.contracts.cards import Card
from core.contracts.config import Config
from core.contracts.people import Person
from core.contracts.retry import retry
from core.contracts.status_pages import (
    GOOD_FOR_DAYS,
    STATES,
    Announcement,
    Draft,
    PageFailed,
    PageState,
    PageUnsure,
    Published,
    StatusPage,
)
from core.contracts.tools import Environments
from core.contracts.values import NeedsResponder, Refused
from core.features.status_pages import checks, records
from core.features.status_pages.records import Drafts
from core.features.status_pages.tables import DraftRow
from core.runtime.engine import Engine
from core.sessions import audit, rights
from core.sessions.hooks import AllSessionHooks
from core.sessions.log import add_to_timeline
from core.store.database import Store, Transaction
from core.store.tables import Session
from core.text.markdown import link
from core.text.markdown.edits import basic
from core.text.redaction import Redactor
from core.text.strings import Markdown, strings

log = logging.getLogger(__name__)

PUBLISH_SECONDS = 45
READ_BACK_PAUSES = (2.0, 5.0)
ABANDONED_SECONDS = 180
"""A draft that has been `publishing` for this long was left by a process that died."""


@dataclass(frozen=True)
class Review:
    """A draft beside its page as that stands now."""

    row: DraftRow
    draft: Draft
    page: PageState

    @property
    def event_closed(self) -> bool:
        return bool(self.draft.announcement.event_id) and self.event_updated_at is None

    @property
    def event_updated_at(self) -> float | None:
        event = self.page.event(self.draft.announcement.event_id)
        return event.updated_at if event else None

    @property
    def moved_on(self) -> bool:
        return self.event_updated_at != self.draft.based_on

    @property
    def proposed(self) -> Announcement:
        """What the form starts from: the draft, less whatever would undo a newer update unasked."""
        post, before = self.draft.announcement, self.draft.based_on_status
        event = self.page.event(post.event_id)
        if post.type == "maintenance":
            post = post.model_copy(update={"follows_schedule": event.follows_schedule if event else True})
        if event and post.closes:  # closing resets the event's own, and any other status must leave them be
            others = {id: status for id, status in post.components.items() if id not in event.components}
            return post.model_copy(update={"components": {} if self.moved_on else others})
        if event is None or not self.moved_on:
            return post
        if before is None:  # an earlier release did not tell named components from copied ones
            added = {id: status for id, status in post.components.items() if id not in event.components}
            post = post.model_copy(update={"components": added})
        later = STATES[post.type][STATES[post.type].index(post.status) :]
        is_behind = post.status == before or event.status in later
        is_put_off = post.status == "scheduled" and (post.start_at or 0) > time.time()
        if event.status != before and is_behind and not is_put_off:
            post = post.model_copy(update={"status": event.status})
        return post

    def prepared(self, edited: Announcement) -> Announcement:
        """Exactly what would be published. A reviewer cannot aim it at another event. Raises `Refused`."""
        if self.event_closed:
            raise Refused("status.event_closed")
        aim = self.draft.announcement.model_dump(include={"type", "event_id"})
        event, named = self.page.event(aim["event_id"]), self.proposed.components
        # The form also sends the components that neither the draft nor the reviewer has touched.
        components = {
            id: status
            for id, status in edited.components.items()
            if event is None or id in named or status != event.components.get(id)
        }
        post = checks.checked(edited.model_copy(update=aim | {"components": components}), self.page)
        if not (message := basic(post.message)).strip():
            raise Refused("status.only_markup")
        return post.model_copy(update={"message": message})


@dataclass(frozen=True, eq=False)
class Publisher:
    config: Config
    store: Store
    engine: Engine
    redactor: Redactor
    environments: Environments
    status_pages: Mapping[str, StatusPage]
    session_hooks: AllSessionHooks
    drafts: Drafts

    def may_publish(self, person: Person, row: DraftRow) -> bool:
        return rights.may_approve(person, self.environments.owner_of(row.environment))

    def require_publisher(self, person: Person, row: DraftRow) -> None:
        if not self.may_publish(person, row):
            raise self.refusal(row)

    def refusal(self, row: DraftRow) -> NeedsResponder:
        return NeedsResponder("status.responders_only", team=self.environments.owner_of(row.environment))

    async def review(self, row: DraftRow) -> Review:
        try:
            return Review(row, row.draft, await self._page(row).state())
        except PageFailed as error:
            raise Refused("status.unreadable", reason=self.redactor.redact(str(error))) from None

    async def publish(
        self, row: DraftRow, person: Person, edited: Announcement, seen: float | None
    ) -> DraftRow:
        """`seen` is the `event_updated_at` that the person had before them.

        Returns the latest row, also if someone else was first. `Refused` means that nothing was sent.
        """
        self.require_publisher(person, row)
        if records.state_of(row) == "expired":
            raise Refused("status.expired", days=GOOD_FOR_DAYS)
        if row.state == "void":
            raise Refused("status.void")
        if row.state != "pending":
            return row
        current = await self.review(row)
        if (row := await self._read(row.id)).state != "pending":  # what moved the event on may be this draft
            return row
        post = await asyncio.to_thread(self._fit_to_send, current, edited, seen)
        if await self.store.run(partial(self._claim, row, person, post)):
            await self._send(await self._read(row.id), post)
        return await self._read(row.id)

    async def read_back(self, row: DraftRow) -> DraftRow:
        """Settle a publication whose answer was lost, if the page shows it."""

        async def find() -> Published:
            try:
                found = await self._page(row).find(row.id, row.post, row.sent_at or row.created_at)
            except PageFailed as error:
                log.warning("The status page %s cannot be read back: %s", row.page_id, error)
                raise
            if found is None:
                raise PageUnsure("the page does not show it yet")
            return found

        found = None
        with suppress(PageFailed):
            found = await retry(
                find,
                when=lambda error: isinstance(error, PageFailed),
                pauses=READ_BACK_PAUSES,
                attempts=len(READ_BACK_PAUSES) + 1,
            )
        await self.store.run_persistently(partial(self._finish, row.id, found))
        return await self._read(row.id)

    def _fit_to_send(self, current: Review, edited: Announcement, seen: float | None) -> Announcement:
        post = current.prepared(edited)
        if current.event_updated_at != seen:
            raise Refused("status.moved_on")
        if post.type == "maintenance" and not post.event_id and not (post.start_at and post.end_at):
            raise Refused("status.window_needed")
        if any(self.redactor.redact(text) != text for text in (post.title, post.message, edited.message)):
            raise Refused("status.holds_secret")
        return post

    def _claim(self, row: DraftRow, person: Person, post: Announcement, tx: Transaction) -> bool:
        now = time.time()
        claim = {"sent": post, "sent_by": person.name, "sent_at": now}
        pending = {"id": row.id, "state": "pending"}
        if first := tx.change(DraftRow, pending, state="publishing", due_at=now + ABANDONED_SECONDS, **claim):
            self.engine.schedule(tx, records.FOLLOW_DRAFT, row.id, at=now + ABANDONED_SECONDS)
            audit.note_session(
                tx, tx.get_one(Session, row.session_id), person, "publishing", f"{row.page_id} {row.id}"
            )
        return bool(first)

    async def _send(self, row: DraftRow, post: Announcement) -> None:
        try:
            published = await asyncio.wait_for(self._page(row).publish(row.id, post), PUBLISH_SECONDS)
        except (PageUnsure, TimeoutError) as error:
            log.warning("The status page %s gave no clear answer: %r", row.page_id, error)
            await self.read_back(row)
        except PageFailed as error:
            unsent = {"state": "pending", "due_at": None, "sent": None, "sent_by": None, "sent_at": None}
            await self.store.run_persistently(lambda tx: tx.change(DraftRow, {"id": row.id}, **unsent))
            raise Refused("status.not_published", reason=self.redactor.redact(str(error))) from None
        else:
            await self.store.run_persistently(partial(self._finish, row.id, published))

    def _finish(self, id: str, published: Published | None, tx: Transaction) -> None:
        session = self.drafts.session_of(tx, tx.get_one(DraftRow, id))
        row, outcome = tx.locked(DraftRow, id=id), "published" if published else "unknown"
        if row.state in ("published", outcome):
            return
        post, language = row.post, session.language
        row.state, row.due_at = outcome, None
        if published:
            row.event_id, row.url = published.event_id, published.url
            if row.incident and not post.closes:
                self.drafts.set_due(tx, row, time.time())
        draft = row.draft
        facts = {
            "name": row.sent_by,
            "title": post.title,
            "status": strings.plain(language, f"status.state_{post.status}"),
            "page": draft.page_name,
        }
        linked = Markdown(link(draft.page_name, row.url or draft.review_url(self.config.public_url)))
        body = strings.markdown(language, f"status.{outcome}", **facts | {"page": linked})
        card = Card(language=language, tone="good" if published else "bad", body=body)
        self.drafts.tell(tx, row, session, outcome, card)
        add_to_timeline(tx, session, f"status_{outcome}", **facts)  # which also updates its open pages
        if self.session_hooks.subject(tx, session):
            for hooks in self.session_hooks:
                hooks.subject_changed(tx, session)

    def _page(self, row: DraftRow) -> StatusPage:
        if row.page_id not in self.status_pages:
            raise PageFailed(f"[status_pages.{row.page_id}] is no longer in the settings")
        return self.status_pages[row.page_id]

    async def _read(self, id: str) -> DraftRow:
        if row := await self.store.read_persistently(lambda tx: tx.get(DraftRow, id)):
            return row
        raise Refused("status.session_deleted")
