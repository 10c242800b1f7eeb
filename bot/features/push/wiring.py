"""Builds the push feature, and serves its routes."""

from adapters.webpush.service import WebPush
from bot.features.push.routes import PushRoutes
from bot.features.push.settings import FeatureSettings
from bot.parts import Parts
from bot.web.routes import Site
from core.features.push import feature


def build(parts: Parts, settings: FeatureSettings) -> feature.PushFeature:
    return feature.build(
        store=parts.store,
        engine=parts.engine,
        watchers=parts.watchers,
        redactor=parts.redactor,
        directory=parts.directory,
        signins=parts.signins,
        asks=parts.asks,
        service=WebPush(settings.push, parts.signins.derived_key("push"), parts.config.public_url),
    )


def add_routes(site: Site, parts: Parts, built: feature.PushFeature, settings: FeatureSettings) -> None:
    routes = PushRoutes(parts.store, parts.signins, site.auth, built.service, built.subscriptions)
    site.app.add_routes(routes.routes())
