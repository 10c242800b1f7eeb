"""Builds the knowledge feature, and serves its page and routes."""

from collections.abc import Sequence
from pathlib import Path

from bot.features.knowledge.api import DocumentRoutes
from bot.features.knowledge.folder import KnowledgeFolder
from bot.features.knowledge.pages import KnowledgePages
from bot.folders import checked, team_folders
from bot.parts import Parts
from bot.settings import Settings
from bot.web.routes import Site
from core.features.knowledge import feature
from core.features.knowledge.documents import EVERYONE
from core.text.redaction import Redactor


def build_folders(
    settings: Settings, private_paths: Sequence[Path], redactor: Redactor
) -> dict[str, KnowledgeFolder]:
    named = [(None, settings.knowledge), *((name, team.knowledge) for name, team in settings.teams.items())]
    return {
        team or EVERYONE: KnowledgeFolder(
            checked(settings, f"teams.{team}.knowledge" if team else "knowledge", folder),
            team,
            team_folders(settings),
            private_paths,
            redactor,
            _encoding(settings, team),
        )
        for team, folder in named
        if folder
    }


def _encoding(settings: Settings, team: str | None) -> str:
    """That of the gateway's files, as one of its environments names it. The team's own comes first."""
    every = settings.enabled_environments.values()
    named = (each.encoding for owner in (team, None) for each in every if each.team == owner)
    return next(filter(None, named), "")


def build(parts: Parts, settings: Settings) -> feature.KnowledgeFeature:
    return feature.build(
        config=parts.config,
        store=parts.store,
        redactor=parts.redactor,
        directory=parts.directory,
        environments=parts.environments,
        diagnoser=parts.diagnoser,
        session_hooks=parts.session_hooks,
        available_tools=parts.available_tools,
        questions=parts.questions,
        folders=build_folders(settings, parts.private_paths, parts.redactor),
    )


def add_routes(site: Site, parts: Parts, built: feature.KnowledgeFeature, settings: Settings) -> None:
    site.app.add_routes(KnowledgePages(parts.config, built.library, site.auth).routes())
    site.app.add_routes(site.api.routes(DocumentRoutes(parts.config, built.library)))
