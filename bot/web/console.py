"""The console's pages. They hold no data: their scripts read and act through the API."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import get_args

from aiohttp import web

from bot.web.auth import Auth, Caller
from bot.web.language import language_of, state_names, strings_under, wording
from bot.web.pages import page, render
from core.contracts.config import Config
from core.contracts.files import FILE_BYTES, FOLDER_CHARS, FOLDER_FILES, MESSAGE_BYTES, MESSAGE_FILES
from core.contracts.views import Reason
from core.intake.hooks import CommandSpec
from core.intake.questions import TITLE_CHARS
from core.sessions.records import COMMENT_CHARS
from core.store.database import Store
from core.store.tables import Session
from core.text.markdown import to_html
from core.text.strings import Language, strings

_HELP_LINE = re.compile(r"^(?:- )?((?:`/[^`]+`[,、]? ?)+)(.*)$", re.MULTILINE)


@dataclass(frozen=True)
class Composer:
    """Renders a page that has the box for writing a message."""

    config: Config
    has_model: bool
    commands: Mapping[str, CommandSpec]

    def render(self, request: web.Request, template: str, caller: Caller, **values: object) -> web.Response:
        language = language_of(request)
        return render(
            request,
            template,
            caller,
            status=200,
            commands=_menu(language, self.commands.values()),
            most_chars=self.config.limits.message_chars,
            file_limits={
                "count": MESSAGE_FILES,
                "each": FILE_BYTES,
                "total": MESSAGE_BYTES,
                "folder": FOLDER_FILES,
                "path": FOLDER_CHARS,
            },
            title_chars=TITLE_CHARS,
            comment_chars=COMMENT_CHARS,
            reasons={each: strings.plain(language, f"feedback.{each}") for each in get_args(Reason)},
            no_model="" if self.has_model else to_html(strings.markdown(language, "intake.no_model")),
            **values,
        )


class Console:
    def __init__(self, store: Store, composer: Composer, auth: Auth) -> None:
        self._store = store
        self._composer = composer
        self._auth = auth

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/", page(self.home)),
            web.get("/sessions/new", page(self.new)),
            # Chat apps often take a closing bracket or full stop into a link.
            web.get("/sessions/{id:[A-Za-z0-9_-]{1,64}}{rest:[^/]*}", page(self.session)),
            web.get("/status-page/draft/wording.js", _draft_wording),
        ]

    async def home(self, request: web.Request) -> web.Response:
        return self._composer.render(request, "home.html", await self._auth.visitor(request))

    async def new(self, request: web.Request) -> web.Response:
        return self._composer.render(request, "new.html", await self._auth.visitor(request))

    async def session(self, request: web.Request) -> web.Response:
        """The page is the same for everyone, since only its script sees a share token."""
        caller, id = await self._auth.visitor(request), request.match_info["id"]
        session = await self._store.read(lambda tx: tx.get(Session, id))
        if session and session.incident:
            raise web.HTTPSeeOther(f"/incidents/{session.incident}")
        return self._composer.render(request, "session.html", caller, session_id=id)


async def _draft_wording(request: web.Request) -> web.Response:
    """For static/draft-card.js, which any conversation may need."""
    language = language_of(request)
    words = strings_under("draft.", wording, language) | state_names(language)
    return web.Response(text=f"export default {json.dumps(words)};", content_type="text/javascript")


def _menu(language: Language, commands: Iterable[CommandSpec]) -> list[tuple[str, str]]:
    """Each command's usage and purpose, in the words of `/help`."""
    lines = "\n".join(strings.plain(language, f"help.{each.name}") for each in commands if each.listed)
    return [
        (usage, purpose.replace("`", ""))
        for usages, purpose in _HELP_LINE.findall(lines)
        for usage in re.findall(r"`(.+?)`", usages)
    ]
