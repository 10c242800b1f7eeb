"""Serves the built-in pages. They are cached, since visitors come just when Sitrep is busiest."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC
from functools import partial
from pathlib import Path

from aiohttp import web
from cachetools import TTLCache

from adapters.statuspages.builtin import Builtin
from bot.features.status_pages.public import views
from bot.features.status_pages.public.html import STYLESHEET, render
from bot.features.status_pages.public.views import Viewer
from bot.web.language import DEFAULT_LANGUAGE, language_of
from core.contracts.status_pages import PageFailed, StatusPage
from core.text.strings import Language

log = logging.getLogger(__name__)

View = Callable[[Viewer], Awaitable[str]]

FRESH_SECONDS = 5
CACHED_CHARS = 16_000_000
WAIT_SECONDS = 10

_CSS = Path(__file__).with_name("public.css").read_text(encoding="utf-8")
_NUMBER = "{number:[1-9][0-9]{0,6}}"
_VIEWS: dict[str, tuple[View, str]] = {
    "": (views.front, "text/html"),
    "/": (views.front, "text/html"),
    f"/history/{_NUMBER}": (views.history, "text/html"),
    f"/events/{_NUMBER}": (views.event, "text/html"),
    "/feed.atom": (views.feed, "application/atom+xml"),
    "/summary.json": (views.summary, "application/json"),
}
_LANGUAGES: dict[str, Language] = {"en": "en", "zh": "zh"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
    "Vary": "Accept-Language",
}


class PublicPages:
    def __init__(self, pages: Mapping[str, StatusPage], language: Language) -> None:
        self._pages = {id: page for id, page in pages.items() if isinstance(page, Builtin)}
        self._language = language
        self._cache: TTLCache[tuple[View, Viewer, int], str] = TTLCache(
            CACHED_CHARS, FRESH_SECONDS, getsizeof=lambda text: len(text)
        )
        self._rendering = asyncio.Lock()

    def add_to(self, app: web.Application) -> None:
        """After the console's routes, so that these stricter headers win."""
        app.router.add_get(STYLESHEET, _stylesheet)
        for path in ("/status", "/status/"):
            app.router.add_get(path, self._first_page)
        for path, (view, content_type) in _VIEWS.items():
            app.router.add_get("/status/{name}" + path, partial(self._answer, view, content_type))
        app.on_response_prepare.append(_add_headers)

    def alone(self) -> web.Application:
        """For a port on which nothing else is served."""
        app = web.Application()
        app[DEFAULT_LANGUAGE] = self._language
        app.router.add_get("/", self._first_page)
        self.add_to(app)
        return app

    async def _first_page(self, request: web.Request) -> web.Response:
        """Not a list, since another page may be meant only for those who were given its address."""
        chosen = _LANGUAGES.get(request.query.get("lang", ""))
        if not self._pages:
            return _problem(404, "missing", chosen or language_of(request))
        raise web.HTTPFound(f"/status/{next(iter(self._pages))}" + (f"?lang={chosen}" if chosen else ""))

    async def _answer(self, view: View, content_type: str, request: web.Request) -> web.Response:
        chosen = _LANGUAGES.get(request.query.get("lang", ""))
        language = chosen or language_of(request)
        if (page := self._pages.get(request.match_info["name"])) is None:
            return _problem(404, "missing", language)
        visit = Viewer(page, language, bool(chosen), int(request.match_info.get("number", 0)))
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                text = await self._text(view, visit)
        except web.HTTPNotFound:
            return _problem(404, "missing", language)
        except (PageFailed, TimeoutError) as error:
            log.warning("The status page %s cannot be shown: %r", page.id, error)
            return _problem(503, "unavailable", language)
        headers = {} if content_type == "text/html" else {"Access-Control-Allow-Origin": "*"}
        return web.Response(text=text, content_type=content_type, headers=headers)

    async def _text(self, view: View, visit: Viewer) -> str:
        key = (view, visit, visit.page.revision)
        if text := self._cache.get(key):
            return text
        async with self._rendering:  # so visitors never have more than one read in the store's queue
            if not (text := self._cache.get(key)):
                text = await view(visit)
                if len(text) <= CACHED_CHARS:
                    self._cache[key] = text
            return text


def _problem(status: int, problem: str, language: Language) -> web.Response:
    html = render("problem.html", language, UTC, problem=problem)
    return web.Response(text=html, status=status, content_type="text/html")


async def _stylesheet(_: web.Request) -> web.Response:
    return web.Response(text=_CSS, content_type="text/css")


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    if f"{request.path}/".startswith("/status/"):
        response.headers.update(_HEADERS)
