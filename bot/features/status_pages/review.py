"""The form in which a person reviews a status page draft and publishes it. No GET changes anything."""

import asyncio
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from aiohttp import web
from cachetools import TTLCache
from pydantic import BaseModel, StrictBool

from adapters.statuspages.builtin import Builtin
from bot.features.status_pages.api import load_draft, no_draft
from bot.features.status_pages.public.html import STYLESHEET, preview
from bot.web.api import answer, endpoint, needs_of, read_body
from bot.web.auth import Auth
from bot.web.language import language_of, state_names, wording
from bot.web.pages import page, render
from core.contracts.config import Config
from core.contracts.status_pages import (
    CLOSING,
    COMPONENT_STATES,
    GOOD_FOR_DAYS,
    STATES,
    Announcement,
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
    start_at: int | None = None
    end_at: int | None = None
    follows_schedule: bool = False
    seen: float | None = None  # when the event had last been updated, as the form showed it

    def applied_to(self, row: DraftRow) -> Announcement:
        drafted = row.draft.announcement
        return drafted.model_copy(update=self.model_dump(exclude={"seen"}))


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
            timestamp=partial(local_time, zone=self._config.timezone),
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
            edited = edits.applied_to(row)
            return answer(await asyncio.to_thread(self._previewed, review, edited, language_of(request)))

    async def publish(self, request: web.Request) -> web.Response:
        person, decision = await self._auth.require(request), await read_body(request, Decision)
        row = await load_draft(self._store, request.match_info["id"])
        with _with_form_codes():
            row = await self._publisher.publish(row, person, decision.applied_to(row), decision.seen)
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
            "zone": self._pages[review.row.page_id].zone.key,
            "builtin": isinstance(self._pages[review.row.page_id], Builtin),
        }

    def _previewed(self, review: Review, edited: Announcement, language: Language) -> dict[str, object]:
        post, state = review.prepared(edited), review.page
        warnings = checks.warnings(edited, self._config.public_url, language)
        resets = checks.resets(post, state)
        if reset := [each.name for each in state.components if each.id in resets]:
            warnings.append(wording.plain(language, "review.resets", names=", ".join(reset)))
        if review.moved_on and not post.closes and (event := state.event(post.event_id)):
            names = state_names(language)
            warnings += [
                wording.plain(language, "review.overrides", name=each.name, now=names[now], then=names[then])
                for each in state.components
                if (now := event.components.get(each.id)) and (then := post.components[each.id]) != now
            ]
        warnings += [
            wording.plain(language, "review.second", title=event.title)
            for event in state.events
            if event.type == post.type == "incident" and not post.event_id
        ]
        html = preview(post, self._pages[review.row.page_id], state, language)
        return {"html": html, "warnings": warnings}


@contextmanager
def _with_form_codes() -> Iterator[None]:
    """Gives each refusal the code from which review.js knows what to do next."""
    try:
        yield
    except Refused as refusal:
        refusal.code = _CODES.get(refusal.key, "not_published")
        raise
