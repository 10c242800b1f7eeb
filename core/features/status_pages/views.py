"""Status pages on Home: the drafts that wait for review, and the way to each page."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from sqlmodel import col, select

from core.contracts.status_pages import GOOD_FOR_DAYS, StatusPage
from core.contracts.values import Json
from core.contracts.views import DraftLine, PageLine
from core.features.status_pages.tables import DraftRow
from core.plugin import ViewHooks
from core.sessions.access import Viewer
from core.store.tables import Session
from core.text.strings import Language, strings

MOST_READ, MOST_DRAFTS = 200, 10


@dataclass(frozen=True, eq=False)
class StatusViews(ViewHooks):
    status_pages: Mapping[str, StatusPage]

    def home_fields(self, viewer: Viewer, language: Language) -> Json:
        if not self.status_pages:
            return {}
        drafts = [
            DraftLine(
                title=row.draft.announcement.title,
                status=strings.plain(language, f"status.state_{row.draft.announcement.status}"),
                page=row.draft.page_name,
                path=row.draft.review_url(""),
                created_at=row.created_at,
            )
            for row in islice(self._pending(viewer), MOST_DRAFTS + 1)
        ]
        pages = [
            PageLine(name=each.name, path=f"/status-page/{id}") for id, each in self.status_pages.items()
        ]
        return {
            "status_pages": pages,
            "drafts": drafts[:MOST_DRAFTS],
            "more_drafts": len(drafts) > MOST_DRAFTS,
        }

    def _pending(self, viewer: Viewer) -> Iterator[DraftRow]:
        """The newest first, from sessions that the viewer may read, unless a later one replaced it."""
        recent = select(DraftRow).where(
            DraftRow.created_at > time.time() - GOOD_FOR_DAYS * 86400,
            col(DraftRow.page_id).in_(self.status_pages),
        )
        seen = set()
        for row in viewer.tx.exec(recent.order_by(col(DraftRow.created_at).desc()).limit(MOST_READ)).all():
            post = row.draft.announcement
            subject = (row.page_id, post.event_id or (row.session_id, post.title))
            if subject in seen:
                continue
            if row.state == "pending":
                session = viewer.tx.get(Session, row.session_id)
                if not (session and viewer.access(session)):
                    continue
                yield row
            seen.add(subject)
