"""Skills that are in no folder, as the `skill` tool reads them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class SkillDocument:
    """What a SKILL.md says."""

    name: str
    description: str
    body: str


@dataclass(frozen=True)
class SkillFiles:
    document: SkillDocument
    texts: Mapping[str, str | None]  # by path, SKILL.md first; None if it is not text


class SkillStore(Protocol):
    def descriptions(self, team: str | None) -> Mapping[str, str]:
        """Of that team's own skills, or of everyone's, by name. From memory."""

    async def files(self, team: str | None, name: str) -> SkillFiles | None:
        """None if it has been removed."""
