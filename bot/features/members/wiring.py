"""Builds the members feature, and serves its page and routes."""

from bot.features.members.api import MemberRoutes
from bot.features.members.pages import MemberPages
from bot.parts import Parts
from bot.settings import Settings
from bot.web.routes import Site
from core.features.members import feature


def build(parts: Parts, settings: Settings) -> feature.MembersFeature:
    return feature.build(
        config=parts.config,
        store=parts.store,
        background=parts.background,
        engine=parts.engine,
        directory=parts.directory,
        platforms=parts.platforms,
        outbox=parts.outbox,
        environments=parts.environments,
    )


def add_routes(site: Site, parts: Parts, built: feature.MembersFeature, settings: Settings) -> None:
    site.app.add_routes(MemberPages(built.members, built.requests, site.auth).routes())
    routes = MemberRoutes(site.api, built.members, built.requests)
    site.app.add_routes([*site.api.routes(routes), routes.adding()])
