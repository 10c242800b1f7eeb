"""Drafts in sessions: keeping them, leading answers with their links, and voiding them."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlmodel import col, select

from core.contracts.cards import Card
from core.contracts.config import Config
from core.contracts.messages import Place
from core.contracts.status_pages import Draft, StatusPage
from core.features.status_pages import links, records
from core.features.status_pages.records import Drafts
from core.features.status_pages.tables import DraftRow
from core.plugin import LifecycleHooks
from core.sessions.events import AnyEvent, ToolFinished
from core.sessions.hooks import SessionHooks
from core.sessions.turn import Turn
from core.store.database import Transaction
from core.store.tables import Session
from core.text.markdown import link
from core.text.strings import Language, Markdown, strings

_WITH_TIMER = select(DraftRow).where(col(DraftRow.due_at) > 0)


@dataclass(frozen=True, eq=False)
class DraftSessions(SessionHooks):
    config: Config
    status_pages: Mapping[str, StatusPage]
    drafts: Drafts

    def event_appended(self, tx: Transaction, session: Session, turn: Turn, event: AnyEvent) -> None:
        if isinstance(event, ToolFinished) and event.draft:
            records.keep(tx, event.draft, session, turn.start.environment, turn.start.message.place)

    def checked_text(self, session: Session, turn: Turn, text: str) -> str:
        return links.without_own(text, _drafted_in(turn), session.language) if self.status_pages else text

    def lead(self, session: Session, turn: Turn) -> str:
        return links.leading("", _drafted_in(turn), self.config.public_url, session.language)

    def closing_cards(self, session: Session, turn: Turn) -> Mapping[str, Card]:
        return {f"sign_in:{turn.id}": links.sign_in_offer(session.language)} if _drafted_in(turn) else {}

    def subject_ended(self, tx: Transaction, session: Session) -> None:
        for row in tx.rows(DraftRow, incident=session.incident, state="published"):
            if row.due_at is not None:
                self.drafts.set_due(tx, row, time.time())

    def waiting_for(self, tx: Transaction, session: Session, language: Language) -> Sequence[str]:
        rows = tx.rows(DraftRow, incident=session.incident) if self.status_pages else ()
        newest = {row.page_id: row for row in sorted(rows, key=lambda row: row.created_at)}
        return [
            strings.markdown(
                language,
                "status.for_review",
                page=Markdown(link(row.draft.page_name, row.draft.review_url(self.config.public_url))),
            )
            for row in newest.values()
            if records.state_of(row) == "pending"
        ]

    def session_merged(self, tx: Transaction, old: Session, into: Session) -> None:
        tx.change(DraftRow, {"incident": old.incident}, incident=into.incident)

    def session_erased(self, tx: Transaction, session_ids: Sequence[str], *, pruned: bool) -> Sequence[str]:
        rows = _drafts_of(tx, session_ids)
        for row in rows:
            if pruned or row.state in ("pending", "void"):
                tx.delete(row)
        return [row.id for row in rows]

    def is_in_use(self, tx: Transaction, session_ids: Sequence[str]) -> bool:
        return any(row.due_at or records.state_of(row) == "pending" for row in _drafts_of(tx, session_ids))


@dataclass(frozen=True, eq=False)
class DraftLifecycle(LifecycleHooks):
    status_pages: Mapping[str, StatusPage]
    drafts: Drafts

    def resume(self, tx: Transaction) -> None:
        for row in tx.exec(_WITH_TIMER).all():
            self.drafts.set_due(tx, row, row.due_at or 0)

    def restored(self, tx: Transaction, at: float) -> Sequence[tuple[str, Place]]:
        """A draft may have been published since the backup."""
        for row in tx.rows(DraftRow, state="pending"):
            if records.state_of(row) == "pending":
                session, draft = self.drafts.session_of(tx, row), row.draft
                row.state = "void"
                facts = {"title": draft.announcement.title, "page": draft.page_name}
                body = strings.markdown(session.language, "status.void_draft", **facts)
                self.drafts.tell(
                    tx, row, session, "void", Card(language=session.language, tone="attention", body=body)
                )
                session.note = f"{session.note} A restore from a backup voided the draft {row.id}.".strip()
        return ()

    async def close(self) -> None:
        for page in self.status_pages.values():
            await page.close()


def _drafted_in(turn: Turn) -> list[Draft]:
    return [result.draft for result in turn.all(ToolFinished) if result.draft]


def _drafts_of(tx: Transaction, session_ids: Sequence[str]) -> Sequence[DraftRow]:
    return tx.exec(select(DraftRow).where(col(DraftRow.session_id).in_(session_ids))).all()
