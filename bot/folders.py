"""The folders of skills and knowledge that the settings name."""

import os
from collections.abc import Sequence
from pathlib import Path

from adapters.environments.skills.folder import SkillFolder
from adapters.environments.skills.toolset import Skills
from adapters.environments.tools.reach import TeamFolders
from bot.settings import BadSettings, Settings
from core.contracts.tools import Toolset
from core.text.redaction import Redactor


def skill_toolsets(settings: Settings, private_paths: Sequence[Path]) -> list[Toolset]:
    return [_skills(settings, private_paths)]


def team_folders(settings: Settings) -> TeamFolders:
    teams = settings.teams.items()
    named = [(name, folder) for name, team in teams for folder in (team.knowledge, team.skills)]
    return [
        (team, folder)
        for team, folder in [(None, settings.skills), (None, settings.knowledge), *named]
        if folder
    ]


def skill_problems(settings: Settings, private_paths: Sequence[Path]) -> list[str]:
    """These do not stop the start, since skills are edited while Sitrep runs."""
    return _skills(settings, private_paths).problems


def _skills(settings: Settings, private_paths: Sequence[Path]) -> Skills:
    named = [(None, settings.skills), *((name, team.skills) for name, team in settings.teams.items())]
    folders = {
        team: checked(settings, f"teams.{team}.skills" if team else "skills", folder)
        for team, folder in named
        if folder
    }
    redact = Redactor(settings.secrets if folders else ()).redact
    by_team = {team: SkillFolder(folder, private_paths, redact) for team, folder in folders.items()}
    return Skills(by_team, settings.limits.tool_output_chars)


def checked(settings: Settings, setting: str, folder: Path) -> Path:
    if not os.path.isdir(folder):
        raise BadSettings(f"{setting}: {folder} is not a folder")
    if folder.resolve().is_relative_to(settings.data_dir.resolve()):
        raise BadSettings(f"{setting}: must be outside data_dir, which no tool may read")
    return folder
