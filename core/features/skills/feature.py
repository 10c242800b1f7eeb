"""Installed skills, as the gateway installs them."""

from dataclasses import dataclass

from core.features.skills.installed import InstalledSkills
from core.plugin import Feature


@dataclass(frozen=True, kw_only=True)
class SkillsFeature(Feature):
    installed: InstalledSkills


def build(installed: InstalledSkills) -> SkillsFeature:
    return SkillsFeature(lifecycle=installed, installed=installed)
