"""A status page draft as JSON, from which static/draft-card.js draws its card."""

import asyncio
from contextlib import suppress

from aiohttp import web
from pydantic import BaseModel

from bot.api.table import Route
from bot.web.api import answer, endpoint, read_query
from bot.web.auth import Auth
from bot.web.language import language_of
from core.contracts.config import Config
from core.contracts.values import (
    Json,
    NotFound,
    Refused,
)
from core.features.status_pages import checks, records
from core.features.status_pages.publishing import Publisher
from core.features.status_pages.tables import DraftRow
from core.store.database import Store
from core.text.markdown import to_html
from core.text.markdown.edits import basic
from core.text.strings import Language


class Named(BaseModel):
    draft_id: str


DRAFT = Route(
    "/status-page/draft/info", "A status page draft, and whether it is published.", Named, None, method="GET"
)
ROUTES = [DRAFT]


def no_draft() -> NotFound:
    return NotFound("review.not_found", "ResourceNotFound")


async def load_draft(store: Store, id: str) -> DraftRow:
    row = await store.read(lambda tx: tx.get(DraftRow, id)) if id.isprintable() else None
    if row is None:
        raise no_draft()
    return row


class Drafts:
    def __init__(self, config: Config, store: Store, auth: Auth, publisher: Publisher) -> None:
        self._config = config
        self._store = store
        self._auth = auth
        self._publisher = publisher

    def routes(self) -> list[web.RouteDef]:
        return [web.get(DRAFT.path, endpoint(self.info))]

    async def info(self, request: web.Request) -> web.Response:
        await self._auth.require(request)
        row = await load_draft(self._store, read_query(request, Named).draft_id)
        if records.state_of(row) == "expired":
            raise no_draft()
        names = await self._component_names(row)
        return answer(await asyncio.to_thread(self._described, row, names, language_of(request)))

    async def _component_names(self, row: DraftRow) -> dict[str, str]:
        """The page is read only for those that the reviewer added."""
        names = row.draft.names
        if row.sent and row.sent.components.keys() - names.keys():
            with suppress(Refused):
                page = (await self._publisher.review(row)).page
                return {each.id: each.name for each in page.components} | names
        return names

    def _described(self, row: DraftRow, names: dict[str, str], language: Language) -> Json:
        draft, public_url = row.draft, self._config.public_url
        post = row.sent if row.sent else draft.announcement
        return {
            "draft_id": row.id,
            "status": row.state,
            "page_id": row.page_id,
            "change_id": row.event_id or post.event_id or None,
            "created_at": int(row.created_at),
            "review_url": draft.review_url(public_url),
            "published_url": row.url or None,
            "published_by": row.sent_by,
            "warnings": [] if row.sent else checks.warnings(post, public_url, language),
            "draft": {
                "page_id": row.page_id,
                "page_name": draft.page_name,
                "type": post.type,
                "change_id": post.event_id or None,
                "title": post.title,
                "message": post.message,
                "message_html": to_html(basic(post.message), link_addresses=True),
                "status": post.status,
                "affected_components": [
                    {"component_id": id, "name": names.get(id, id), "status": status}
                    for id, status in post.components.items()
                ],
                "start_at_seconds": post.start_at,
                "end_at_seconds": post.end_at,
            },
        }
