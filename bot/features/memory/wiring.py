"""Builds the memory feature, and serves its page and routes."""

from bot.features.memory.api import NoteRoutes
from bot.features.memory.pages import MemoryPages
from bot.parts import Parts
from bot.settings import Settings
from bot.web.routes import Site
from core.features.memory import feature


def build(parts: Parts, settings: Settings) -> feature.MemoryFeature:
    return feature.build(
        config=parts.config, store=parts.store, directory=parts.directory, redactor=parts.redactor
    )


def add_routes(site: Site, parts: Parts, built: feature.MemoryFeature, settings: Settings) -> None:
    site.app.add_routes(MemoryPages(parts.config, parts.store, parts.directory, site.auth).routes())
    site.app.add_routes(site.api.routes(NoteRoutes(built.notes)))
