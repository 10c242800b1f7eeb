"""Builds the incidents feature, and serves its webhooks, pages and routes."""

from functools import partial

from adapters.alerts.silencer import silencer
from bot.features.incidents.api import IncidentRoutes
from bot.features.incidents.pages import IncidentPages
from bot.features.incidents.settings import FeatureSettings
from bot.features.incidents.webhooks import Webhooks
from bot.parts import Parts
from bot.web.routes import Site
from core.features.incidents import feature, views


def build(parts: Parts, settings: FeatureSettings) -> feature.IncidentsFeature:
    return feature.build(
        config=parts.config,
        incident_settings=settings.incidents,
        routes=settings.routes,
        silencers={
            name: silencer(name, source, parts.redactor.redact)
            for name, source in settings.alert_sources.items()
            if source.url
        },
        diagnoser=parts.diagnoser,
        plotter=parts.plotter,
        store=parts.store,
        engine=parts.engine,
        background=parts.background,
        watchers=parts.watchers,
        redactor=parts.redactor,
        directory=parts.directory,
        platforms=parts.platforms,
        outbox=parts.outbox,
        environments=parts.environments,
        model=parts.model,
        session_hooks=parts.session_hooks,
        eraser=parts.eraser,
        poster=parts.poster,
        turns=parts.turns,
    )


def add_routes(site: Site, parts: Parts, built: feature.IncidentsFeature, settings: FeatureSettings) -> None:
    site.app.add_routes(
        [
            *Webhooks(settings.alert_sources, built.alert_queue, parts.redactor).routes(),
            *IncidentPages(parts.config, parts.store, parts.session_hooks, site.auth, site.composer).routes(),
            *site.api.routes(IncidentRoutes(built.incident_list)),
        ]
    )
    site.attachments.incidents = partial(views.briefings, parts.config.timezone)
