"""Builds the schedules feature, and serves its page and routes."""

from aiohttp import web

from bot.features.schedules.api import ScheduleRoutes
from bot.features.schedules.settings import FeatureSettings
from bot.features.schedules.webhook import Webhook
from bot.parts import Parts
from bot.web.pages import page, render
from bot.web.routes import Site
from core.features.schedules import feature
from core.features.schedules.cards import PATH


def build(parts: Parts, settings: FeatureSettings) -> feature.SchedulesFeature:
    return feature.build(
        config=parts.config,
        schedules=settings.schedules,
        store=parts.store,
        engine=parts.engine,
        redactor=parts.redactor,
        directory=parts.directory,
        platforms=parts.platforms,
        outbox=parts.outbox,
        environments=parts.environments,
        session_hooks=parts.session_hooks,
        turns=parts.turns,
    )


def add_routes(site: Site, parts: Parts, built: feature.SchedulesFeature, settings: FeatureSettings) -> None:
    async def index(request: web.Request) -> web.Response:
        return render(request, "schedules.html", await site.auth.visitor(request))

    site.app.add_routes([web.get(PATH, page(index)), *Webhook(parts.store, built.control).routes()])
    site.app.add_routes(
        site.api.routes(ScheduleRoutes(parts.config, parts.platforms, parts.redactor, built.control))
    )
