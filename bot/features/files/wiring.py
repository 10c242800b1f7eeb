"""Builds the files feature, and serves its routes."""

from adapters.documents.extractor import Documents
from bot.features.files.api import FileRoutes
from bot.features.files.library import LibraryRoutes
from bot.parts import Parts
from bot.settings import Settings
from bot.web.routes import Site
from core.features.files import feature, views


def build(parts: Parts, settings: Settings) -> feature.FilesFeature:
    return feature.build(
        config=parts.config,
        store=parts.store,
        engine=parts.engine,
        background=parts.background,
        redactor=parts.redactor,
        platforms=parts.platforms,
        environments=parts.environments,
        model=parts.model,
        extractor=Documents(),
        poster=parts.poster,
        diagnoser=parts.diagnoser,
        plotter=parts.plotter,
    )


def add_routes(site: Site, parts: Parts, built: feature.FilesFeature, settings: Settings) -> None:
    site.app.add_routes(FileRoutes(site.api, built.uploads).routes())
    site.app.add_routes(LibraryRoutes(site.api, built.library).routes())
    site.attachments.files = views.staged
