"""The form in which a person reviews a status page draft and publishes it. No GET changes anything."""

import asyncio
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

from aiohttp import web
from cachetools import TTLCache
from pydantic import BaseModel, StrictBool

from adapters.statuspages.builtin import Builtin
from bot.features.status_pages import warnings
from bot.features.status_pages.api import load_draft, no_draft
from bot.features.status_pages.public.html import STYLESHEET, preview
from bot.web.api import answer, endpoint, needs_of, read_body
from bot.web.auth import Auth
from bot.web.language import language_of, state_names
from bot.web.pages import page, render
from core.contracts.config import Config
from core.contracts.status_pages import (
    CLOSING,
    COMPONENT_STATES,
    GOOD_FOR_DAYS,
    STATES,
    Announcement,
    PageFailed,
    StatusPage,
)
from core.contracts.values import (
    Refused,
)
from core.features.status_pages import checks, records
from core.features.status_pages.publishing import Publisher, Review
from core.features.status_pages.tables import DraftRow
from core.store.database import Store
from core.text.formats import duration, local_time
from core.text.strings import Language, strings

FORMS_KEPT, KEPT_SECONDS = 32, 30
_ID = re.compile(r"[\w-]*", re.ASCII)  # chat apps often take a closing bracket or full stop into a link
_CODES = {
    "status.moved_on": "event_changed",
    "status.event_closed": "event_changed",
    "status.unreadable": "page_unreadable",
}


class Edits(BaseModel):
    title: str = ""
    status: str
    message: str
    components: dict[str, str]
    start_at: int | str | None = None  # Unix seconds, or as it was typed
    end_at: int | str | None = None
    follows_schedule: bool = True
    seen: float | None = None  # when the event had last been updated, as the form showed it

    def applied_to(self, row: DraftRow, zone: ZoneInfo) -> Announcement:
        window = {
            name: checks.moment(at, zone) if isinstance(at, str) else at
            for name, at in (("start_at", self.start_at), ("end_at", self.end_at))
        }
        return row.draft.announcement.model_copy(update=self.model_dump(exclude={"seen"}) | window)


class Decision(Edits):
    notify: StrictBool  # it has no default: a person chooses


class Reviews:
    def __init__(
        self, config: Config, store: Store, auth: Auth, publisher: Publisher, pages: Mapping[str, StatusPage]
    ) -> None:
        self._config = config
        self._store = store
        self._auth = auth
        self._publisher = publisher
        self._pages = pages
        # A preview follows each pause in typing, which must not use up a provider's rate limit.
        self._recent: TTLCache[str, Review] = TTLCache(FORMS_KEPT, KEPT_SECONDS)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/status-page/{page_id}", page(self.show)),
            web.post("/status-page/draft/{id}/preview", endpoint(self.preview)),
            web.post("/status-page/draft/{id}/publish", endpoint(self.publish)),
            web.post("/status-page/draft/{id}/check", endpoint(self.check)),
        ]

    async def show(self, request: web.Request) -> web.Response:
        caller, language = await self._auth.visitor(request), language_of(request)
        if not request.query and request.match_info["page_id"] in self._pages:
            return await self._open_page(request.match_info["page_id"])
        row = await load_draft(self._store, _ID.findall(request.query.get("draft", ""))[0])
        if row.page_id != request.match_info["page_id"]:
            raise no_draft()
        draft, may_publish = row.draft, self._publisher.may_publish(caller.person, row)
        state, reason, review = await self._state(row, may_publish, language)
        drafted = review.proposed if review else draft.announcement
        post = row.sent if row.sent else drafted
        return render(
            request,
            "review.html",
            caller,
            status=200,
            state=state,
            reason=reason,
            row=row,
            post=post,
            page_name=draft.page_name,
            may_publish=may_publish,
            needs=needs_of(self._publisher.refusal(row)) if state == "forbidden" else None,
            age=duration(time.time() - row.created_at, language),
            timestamp=partial(local_time, zone=self._zone(row)),
            zone=self._zone(row).key,
            stylesheet=STYLESHEET,
            **(self._form(review, language) if review else {}),
        )

    async def preview(self, request: web.Request) -> web.Response:
        person, edits = await self._auth.require(request), await read_body(request, Edits)
        row = await load_draft(self._store, request.match_info["id"])
        with _with_form_codes():
            self._publisher.require_publisher(person, row)
            review = self._recent.get(row.id)
            if review is None or review.event_updated_at != edits.seen:
                review = await self._read(row)
            if review.event_updated_at != edits.seen:
                raise Refused("status.moved_on")
            edited = edits.applied_to(row, self._zone(row))
            return answer(await asyncio.to_thread(self._previewed, review, edited, language_of(request)))

    async def publish(self, request: web.Request) -> web.Response:
        person, decision = await self._auth.require(request), await read_body(request, Decision)
        row = await load_draft(self._store, request.match_info["id"])
        with _with_form_codes():
            edited = decision.applied_to(row, self._zone(row))
            row = await self._publisher.publish(row, person, edited, decision.seen)
        return answer({"status": row.state, "published_by": row.sent_by})

    async def check(self, request: web.Request) -> web.Response:
        person, row = (
            await self._auth.require(request),
            await load_draft(self._store, request.match_info["id"]),
        )
        if row.state == "unknown" and self._publisher.may_publish(person, row):
            row = await self._publisher.read_back(row)
        return answer({"status": row.state})

    async def _read(self, row: DraftRow) -> Review:
        self._recent[row.id] = review = await self._publisher.review(row)
        return review

    async def _state(
        self, row: DraftRow, may_publish: bool, language: Language
    ) -> tuple[str, str, Review | None]:
        """The page's state, and either why there is no form or what the form is to hold."""
        state = records.state_of(row)
        if state == "expired":
            return state, strings.plain(language, "status.expired", days=GOOD_FOR_DAYS), None
        if state == "void":
            return state, strings.plain(language, "status.void"), None
        if state != "pending":
            return state, "", None
        if not may_publish:
            return "forbidden", strings.plain(language, "status.responders_only"), None
        try:
            review = await self._read(row)
        except Refused as why:
            return "unreadable", strings.plain(language, why.key, **why.values), None
        if review.event_closed:
            return "closed", strings.plain(language, "status.event_closed"), None
        return state, "", review

    def _form(self, review: Review, language: Language) -> dict[str, object]:
        post = review.proposed
        event = review.page.event(post.event_id)
        carried = event.components if event else {}
        return {
            "event": event,
            "moved_on": strings.plain(language, "status.moved_on") if review.moved_on else "",
            "components": review.page.components,
            "carried": carried,
            "affected": carried | post.components,
            "states": STATES[post.type],
            "component_states": COMPONENT_STATES[post.type],
            "closing": CLOSING[post.type],
            "names": state_names(language),
            "typed": lambda at: f"{datetime.fromtimestamp(at, self._zone(review.row)):%Y-%m-%dT%H:%M}",
            "builtin": isinstance(self._pages[review.row.page_id], Builtin),
        }

    def _previewed(self, review: Review, edited: Announcement, language: Language) -> dict[str, object]:
        post, state = review.prepared(edited), review.page
        status_page = self._pages[review.row.page_id]
        as_typed = post.model_copy(update={"message": edited.message})
        found = [
            *checks.warnings(as_typed, self._config.public_url, language),
            *warnings.of_effects(review, post, language),
            *warnings.of_window(review, post, status_page, language),
        ]
        return {"html": preview(post, status_page, state, language), "warnings": found}

    def _zone(self, row: DraftRow) -> ZoneInfo:
        """Of every time on the form: the one that customers read."""
        return self._pages[row.page_id].zone if row.page_id in self._pages else self._config.timezone

    async def _open_page(self, id: str) -> web.Response:
        try:
            raise web.HTTPSeeOther(await self._pages[id].address())
        except PageFailed as error:
            raise Refused("status.unreadable", reason=str(error)) from None


@contextmanager
def _with_form_codes() -> Iterator[None]:
    """Gives each refusal the code from which review.js knows what to do next."""
    try:
        yield
    except Refused as refusal:
        refusal.code = _CODES.get(refusal.key, "not_published")
        raise
