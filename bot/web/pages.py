"""HTML pages, and the headers that keep a browser strict about them."""

import hashlib
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from aiohttp import web
from aiohttp.typedefs import Handler

from bot import features
from bot.web.api import needs_of, store_failure_as_refusal
from bot.web.auth import Auth, Caller
from bot.web.language import explain, language_of, strings_under, wording
from core.contracts.values import Refused
from core.store.database import StoreError
from core.text.formats import sentences

if TYPE_CHECKING:
    import jinja2

STATIC = Path(__file__).with_name("static")
FEATURE_FILES = [file for folder in features.folders("static") for file in sorted(folder.glob("*.*"))]
_DIGEST = hashlib.sha256(
    b"".join(each.read_bytes() for each in [*sorted(STATIC.rglob("*.*")), *FEATURE_FILES])
)
STATIC_PATH = f"/static/{_DIGEST.hexdigest()[:12]}"
"""It changes with the files, so a browser keeps them, and an upgrade never mixes old ones with new pages."""
AUTH = web.AppKey("auth", Auth)
ZONE = web.AppKey("zone", str)
THEME_COOKIE = "sitrep_theme"

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "frame-src 'self'; manifest-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
}

_TEMPLATES = (Path(__file__).with_name("templates"), *features.folders("templates"))


@cache
def templates_in(*folders: Path) -> "jinja2.Environment":
    import jinja2  # it takes 2 MB, which a gateway that shows no page is spared

    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(folders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render(
    request: web.Request, template: str, caller: Caller | None, *, status: int = 200, **values: object
) -> web.Response:
    language = language_of(request)
    found = templates_in(*_TEMPLATES).get_template(template)
    html = found.render(
        caller=caller,
        language=language,
        theme=request.cookies.get(THEME_COOKIE, ""),
        path=request.path,
        static=STATIC_PATH,
        features=features.FEATURES,
        say=partial(wording.plain, language),
        sentences=sentences,
        script_wording=strings_under("script.", wording, language),
        **{"zone": request.app[ZONE]} | values,
    )
    return web.Response(text=html, status=status, content_type="text/html")


def page(handler: Callable[[web.Request], Awaitable[web.StreamResponse]]) -> Handler:
    """Shows the handler's refusals and failures as a page."""

    async def handle(request: web.Request) -> web.StreamResponse:
        try:
            with store_failure_as_refusal(request):
                return await handler(request)
        except Refused as refusal:
            caller, problem = None, explain(request, refusal)
            if refusal.status != 503:  # or the store would be waited for twice
                with suppress(StoreError):
                    caller = await request.app[AUTH].caller(request)
            return render(
                request, "error.html", caller, status=refusal.status, problem=problem, needs=needs_of(refusal)
            )

    return handle


@web.middleware
async def show_missing_page(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Gives a browser a way back from a mistyped address."""
    is_unknown = isinstance(request.match_info.http_exception, web.HTTPNotFound)
    if not (is_unknown and "text/html" in request.headers.get("Accept", "")):
        return await handler(request)
    problem = wording.plain(language_of(request), "page.missing")
    return render(request, "error.html", None, status=404, problem=problem)


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)  # a session's file has a policy of its own
    is_cached = request.path.startswith(STATIC_PATH) and response.status < 400
    response.headers["Cache-Control"] = "max-age=31536000, immutable" if is_cached else "no-store"
