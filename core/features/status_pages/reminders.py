"""Following an incident's open event: reminders while it lasts, and a closing draft when it is resolved."""

import hashlib
import logging
import time
from dataclasses import dataclass
from functools import partial

from core.contracts.cards import Card
from core.contracts.config import Config
from core.contracts.status_pages import CLOSING, Announcement, Draft, OpenEvent, PageState
from core.contracts.values import Refused
from core.delivery.outbox import Outbox
from core.delivery.platforms import Platforms
from core.features.status_pages import checks, links, records
from core.features.status_pages.publishing import Publisher
from core.features.status_pages.records import Drafts
from core.features.status_pages.settings import Status
from core.features.status_pages.tables import DraftRow
from core.sessions.hooks import AllSessionHooks, Subject
from core.store.database import Store, Transaction
from core.store.tables import Session
from core.text.formats import duration
from core.text.markdown import link
from core.text.strings import Markdown, strings

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Reminders:
    config: Config
    status_settings: Status
    store: Store
    platforms: Platforms
    outbox: Outbox
    session_hooks: AllSessionHooks
    publisher: Publisher
    drafts: Drafts

    async def follow(self, id: str) -> None:
        row = await self.store.read_persistently(lambda tx: tx.get(DraftRow, id))
        if row is None or row.due_at is None or row.due_at > time.time():
            return
        if row.state == "publishing":
            await self.publisher.read_back(row)
            return
        page = None
        try:
            page = (await self.publisher.review(row)).page
        except Refused as refusal:
            log.warning("The status page %s cannot be read: %s", row.page_id, refusal.values)
        await self.store.run_persistently(partial(self._act, row, page))

    def _act(self, seen: DraftRow, page: PageState | None, tx: Transaction) -> None:
        """Without `page`, what Sitrep last published stands in for it."""
        subject = self.session_hooks.subject(tx, tx.get_one(Session, seen.session_id))
        row = tx.get_one(DraftRow, seen.id)
        if subject is None or row.due_at != seen.due_at:
            return
        posts = tx.rows(DraftRow, page_id=row.page_id, event_id=row.event_id, state="published")
        posts = sorted(posts, key=lambda post: post.sent_at or 0, reverse=True)
        event = page.event(row.event_id) if page else _as_published(posts[0])
        # An incident follows an event through its own latest post, whoever else posts to it.
        if event is None or row.id != next(post.id for post in posts if post.incident == row.incident):
            row.due_at = None
            return
        now, every = time.time(), self.status_settings.remind_seconds
        due_at = now + every  # also when it is over, since it may come back
        if event.status == "scheduled":  # no update is owed yet, and it may outlast the incident
            pass
        elif subject.is_over:
            self._offer_closing(tx, row, subject, event, page)
        elif now < event.updated_at + every:
            due_at = event.updated_at + every
        else:
            self._remind(tx, row, subject, event)
        self.drafts.set_due(tx, row, due_at)

    def _remind(self, tx: Transaction, row: DraftRow, subject: Subject, event: OpenEvent) -> None:
        session = subject.session
        age = duration(time.time() - event.updated_at, session.language)
        body = strings.markdown(session.language, "status.reminder", event=_linked(row, event), age=age)
        card = Card(language=session.language, tone="attention", title=subject.heading, body=body)
        for place in self.session_hooks.chats(tx, session):
            self.outbox.put(tx, place, f"stale:{row.id}:{row.due_at}", card, thread_for=session.id, once=True)

    def _offer_closing(
        self, tx: Transaction, row: DraftRow, subject: Subject, event: OpenEvent, page: PageState | None
    ) -> None:
        """Once for each time that the incident is resolved."""
        session, language = subject.session, subject.session.language
        id = "d_" + hashlib.sha256(f"{row.id}:{subject.episode}".encode()).hexdigest()[:20]
        if tx.rows(DraftRow, id=id):
            return
        if page is None:
            body = strings.markdown(language, "status.closing_failed", event=_linked(row, event))
            card = Card(language=language, tone="bad", body=body)
            self.drafts.tell(tx, row, session, f"unread:{subject.episode}", card)
            return
        message = strings.plain(language, f"status.closing_{event.type}")
        post = Announcement(type=event.type, event_id=event.id, status=CLOSING[event.type], message=message)
        draft = Draft.of(row.page_id, page, checks.checked(post, page)).model_copy(update={"id": id})
        records.keep(tx, draft, session, row.environment, row.place)
        names = [draft.names[each] for each in checks.resets(draft.announcement, page)]
        resets = ", ".join(names) or strings.plain(language, "commands.none")
        body = strings.markdown(language, "status.closing_offer", event=_linked(row, event), resets=resets)
        for place in self.drafts.places(tx, row, session):
            draft_cards = self.platforms[place.platform].capabilities.session_pages
            offer = Card(language=language) if draft_cards else links.sign_in_offer(language)
            card = offer.model_copy(update={"body": body, "tone": "attention"})
            card = links.prepend_review_link(card, [draft], self.config.public_url, draft_cards=draft_cards)
            self.outbox.put(tx, place, f"closing:{draft.id}", card, thread_for=session.id)
        for hooks in self.session_hooks:
            hooks.subject_changed(tx, session)


def _as_published(row: DraftRow) -> OpenEvent | None:
    post = row.post
    said = post.model_dump(include={"type", "title", "status", "components"})
    event = OpenEvent(id=row.event_id, updated_at=row.sent_at or row.created_at, url=row.url, **said)
    return None if post.closes else event


def _linked(row: DraftRow, event: OpenEvent) -> Markdown:
    return Markdown(link(event.title, event.url or row.url))
