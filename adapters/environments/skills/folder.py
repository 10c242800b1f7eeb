"""The skills in one folder, as it stood when it was last scanned."""

import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from adapters.environments.skills import document
from adapters.environments.tools.reach import Reach
from adapters.environments.tools.text import cap

MOST_SKILLS = 200


@dataclass(frozen=True)
class Skill:
    name: str
    file: Path
    reach: Reach
    description: str = ""
    problem: str = ""  # why it cannot be used
    stamp: tuple[int, ...] = ()  # changes with the file


class SkillFolder:
    def __init__(self, path: Path, private_paths: Sequence[Path], redact: Callable[[str], str]) -> None:
        self.path = path
        self.skills: dict[str, Skill] = {}  # replaced whole, since other threads read it
        self.problems: list[str] = []
        self._private_paths = private_paths
        self._redact = redact
        self._known: dict[Path, Skill] = {}

    def scan(self, roots: Collection[Path]) -> None:
        """Blocks. A team's folder may be inside the shared one, and is not a skill there."""
        problems = []
        try:
            entries = sorted(each for each in self.path.iterdir() if not each.name.startswith((".", "_")))
        except OSError as error:
            entries, problems = [], [f"{self.path}: {error.strerror}"]
        problems += [f"{each}: each skill needs a folder of its own" for each in entries if _is_skill(each)]
        folders = [each for each in entries if os.path.isdir(each) and each not in roots]
        if len(folders) > MOST_SKILLS:
            problems.append(f"{self.path}: only the first {MOST_SKILLS} of {len(folders)} skills are used")
        self._known = {folder: self._read(folder) for folder in folders[:MOST_SKILLS]}
        skills: dict[str, Skill] = {}
        for skill in sorted(self._known.values(), key=lambda each: bool(each.problem)):
            first = skills.setdefault(skill.name, skill)
            if skill.problem or first is not skill:
                problems.append(skill.problem or f"{skill.file}: it has the same name as {first.file}")
        self.skills, self.problems = skills, problems

    def _read(self, folder: Path) -> Skill:
        file, reach = folder / "SKILL.md", Reach(folder, (), self._private_paths)
        try:
            if not file.exists():
                file = next(filter(_is_skill, folder.iterdir()), file)
            status = file.stat()
        except OSError as error:
            return Skill(folder.name.lower(), file, reach, problem=f"{file}: {error.strerror}")
        stamp = (status.st_ino, status.st_ctime_ns, status.st_size)
        if (known := self._known.get(folder)) and (known.file, known.stamp) == (file, stamp):
            return known
        try:
            read = document.read(file, reach)
        except document.BadSkill as error:
            return Skill(folder.name.lower(), file, reach, problem=str(error), stamp=stamp)
        return Skill(read.name, file, reach, cap(self._redact(read.description)), stamp=stamp)


def _is_skill(path: Path) -> bool:
    return path.name.lower() == "skill.md"
