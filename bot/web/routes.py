"""Puts the pages and the API on Sitrep's HTTP server, with those of each feature."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from aiohttp import web

from bot import features
from bot.api import openapi
from bot.api.handlers import Attachments, ConsoleRoutes, MessageRoutes, SessionRoutes
from bot.api.server import Api
from bot.api.streams import Streams
from bot.parts import Parts
from bot.settings import Settings
from bot.web import install
from bot.web.auth import Auth
from bot.web.console import Composer, Console
from bot.web.grants import Grants
from bot.web.language import DEFAULT_LANGUAGE
from bot.web.login import Login
from bot.web.pages import AUTH, FEATURE_FILES, STATIC, STATIC_PATH, ZONE, add_headers, show_missing_page

_FILES = {file.name: file for file in FEATURE_FILES}


class Listener(NamedTuple):
    app: web.Application
    table: str  # the settings that give its host and port
    host: str
    port: int


@dataclass(frozen=True)
class Site:
    """What a feature adds its routes to."""

    app: web.Application
    auth: Auth
    api: Api
    composer: Composer
    attachments: Attachments = field(default_factory=Attachments)
    other_listeners: list[Listener] = field(default_factory=list)


def add_routes(app: web.Application, parts: Parts, settings: Settings) -> list[Listener]:
    """Returns what features serve on ports of their own. Other routes of `app` need no sign-in."""

    async def end_streams(_: web.Application) -> None:
        parts.watchers.close()

    auth = app[AUTH] = Auth(parts.config, parts.store, parts.directory, parts.signins, settings.api_tokens)
    api = Api(parts.store, parts.watchers, parts.directory, parts.signins, auth)
    site = Site(app, auth, api, Composer(parts.config, parts.model is not None, parts.command_table))
    app[DEFAULT_LANGUAGE] = parts.config.language
    app[ZONE] = parts.config.timezone.key
    app.middlewares.append(show_missing_page)
    app.on_response_prepare.append(add_headers)
    app.on_shutdown.append(end_streams)
    _add_api(site, parts)
    _add_pages(site, parts)
    for name, wiring in features.modules("wiring").items():
        if hasattr(wiring, "add_routes"):
            wiring.add_routes(site, parts, parts.features[name], settings)
    return site.other_listeners


def _add_api(site: Site, parts: Parts) -> None:
    reader = parts.session_reader
    for handlers in (
        SessionRoutes(
            parts.config, parts.redactor, reader, parts.session_list, parts.session_admin, parts.branching
        ),
        MessageRoutes(
            parts.config,
            parts.redactor,
            parts.platforms,
            parts.view_hooks,
            parts.intake,
            parts.queue_editor,
            parts.branching,
            site.attachments,
        ),
        ConsoleRoutes(parts.home_view),
    ):
        site.app.add_routes(site.api.routes(handlers))
    site.app.add_routes(Streams(site.api, parts.watchers, reader, parts.exporter).routes())
    site.app.router.add_get(openapi.PATH, openapi.serve)


def _add_pages(site: Site, parts: Parts) -> None:
    for pages in (
        Login(parts.store, parts.signins, parts.watchers, site.auth),
        Console(parts.store, site.composer, site.auth),
        Grants(parts.config, parts.store, parts.redactor, parts.toolsets, parts.grant_asks, site.auth),
    ):
        site.app.add_routes(pages.routes())
    site.app.add_routes(install.routes())
    if _FILES:
        site.app.router.add_get(f"{STATIC_PATH}/{{file:{'|'.join(map(re.escape, _FILES))}}}", _send_file)
    site.app.router.add_static(STATIC_PATH, STATIC)


async def _send_file(request: web.Request) -> web.FileResponse:
    return web.FileResponse(_FILES[request.match_info["file"]])
