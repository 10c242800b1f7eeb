"""Builds the postmortems feature, and serves its page and routes."""

from bot.features.postmortems.api import PostmortemRoutes
from bot.features.postmortems.pages import PostmortemPages
from bot.parts import Parts
from bot.web.routes import Site
from core.features.postmortems import feature
from core.features.postmortems.drafts import Drafts


def build(parts: Parts, settings: object) -> feature.PostmortemsFeature:
    drafts = Drafts(
        config=parts.config,
        service_label=parts.diagnoser.settings.label,
        store=parts.store,
        engine=parts.engine,
        redactor=parts.redactor,
        outbox=parts.outbox,
        model=parts.model,
        session_hooks=parts.session_hooks,
    )
    return feature.build(drafts, parts.directory)


def add_routes(site: Site, parts: Parts, built: feature.PostmortemsFeature, settings: object) -> None:
    site.app.add_routes(PostmortemPages(parts.store, site.auth).routes())
    site.app.add_routes(site.api.routes(PostmortemRoutes(built.drafts, built.items)))
