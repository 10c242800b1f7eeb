"""The `skill` tool, and `/name`."""

import asyncio
import logging
import os
from collections.abc import Mapping, Sequence
from functools import lru_cache

from adapters.environments.skills import document, installed
from adapters.environments.skills.folder import Skill, SkillFolder
from adapters.environments.skills.installed import Installed
from adapters.environments.tools import files
from adapters.environments.tools.text import cap, clip, fit
from adapters.environments.tools.tool import Tool, ToolFailed, Workspace, threaded
from core.contracts.skills import SkillFiles, SkillStore
from core.contracts.tools import Arguments, Invocation, Loaded, NotRun, Output, Scope, Toolset, ToolSpec
from core.runtime.background import Background
from core.text import syntax
from core.text.decoding import EncodingName
from core.text.formats import fold, one_line

log = logging.getLogger(__name__)

SCAN_SECONDS = 5
LOAD_SECONDS = 10
LISTING_CHARS = 8000
NOTES_CHARS = 800  # of a result, around the instructions


class LoadSkill(Arguments):
    name: str
    path: str = ""
    start_line: int = 1
    skip_chars: int = 0
    encoding: EncodingName = ""


class Skills(Toolset):
    def __init__(self, folders: Mapping[str | None, SkillFolder], output_chars: int) -> None:
        """`folders` is by team, with everyone's under None. Blocks."""
        self.store: SkillStore | None = None  # a feature may add one
        self._folders = folders
        self._page_chars = output_chars - NOTES_CHARS
        self._background = Background()
        self._scan()

    @property
    def problems(self) -> list[str]:
        return list(dict.fromkeys(each for folder in self._folders.values() for each in folder.problems))

    async def start(self) -> None:
        if self._folders:
            self._background.start(self._watch_for_changes())

    async def close(self) -> None:
        await self._background.close()

    def commands(self, team: str | None) -> Mapping[str, str]:
        return _described(self._available([team]))

    def serves(self, team: str) -> bool:
        return team in self._folders or bool(self.store and self.store.descriptions(team))

    def is_in_folder(self, team: str | None, name: str) -> bool:
        return team in self._folders and name in self._folders[team].skills

    def problem_of(self, name: str, team: str | None) -> str:
        skill = self._available([team]).get(name)
        return cap(skill.problem) if skill else ""

    def offered(self, scope: Scope) -> Sequence[ToolSpec]:
        described = _described(self._available(scope.teams))
        return [_spec(tuple(described.items()))] if described and not scope.author.outsider else []

    async def run(self, invocation: Invocation, scope: Scope) -> Output:
        wanted, skills = LoadSkill.model_validate(invocation.arguments), self._available(scope.teams)
        if (skill := skills.get(fold(wanted.name).lstrip("/"))) is None:
            raise NotRun(f"No skill of that name is at hand. There are: {', '.join(_described(skills))}.")
        if skill.problem or wanted.path.lower().removeprefix("./") in ("", "skill.md"):
            return await self._load(skill, invocation.seconds, wanted.start_line, self._page_chars)
        if isinstance(skill, Installed):
            texts, where = (
                (await self._files(skill)).texts,
                (wanted.path, wanted.start_line, wanted.skip_chars),
            )
            return Output(text=await asyncio.to_thread(installed.page, texts, *where, self._page_chars))
        arguments = wanted.model_dump(exclude={"name"})
        return await _OTHER_FILE.call(arguments, Workspace(skill.reach, (), invocation.seconds))

    async def context_for(self, text: str, scope: Scope) -> Output | None:
        if (call := syntax.skill_call(text)) is None:
            return None
        if skill := self._available(scope.teams).get(call.name):
            output = await self._load(skill, LOAD_SECONDS, 1, 2 * document.MOST_BYTES)
        elif any(call.name in folder.skills for folder in self._folders.values()):
            output = Output(text="It is another team's, and not at hand in this session.", ok=False)
        else:
            return None
        order = "Follow it, for what the message asks." if output.ok else "It was not loaded. Say so and why."
        told = f"[Sitrep] The message calls the skill {call.name}. {order}\n{output.text}"
        return output.model_copy(update={"text": told})

    def _available(self, teams: Sequence[str | None]) -> dict[str, Skill | Installed]:
        """Where names are the same, a team's wins over everyone's, and a folder's over an installed one."""
        found: dict[str, Skill | Installed] = {}
        for owner in (*teams, None):
            if owner in self._folders:
                found |= {name: s for name, s in self._folders[owner].skills.items() if name not in found}
            for name, description in self.store.descriptions(owner).items() if self.store else ():
                found.setdefault(name, Installed(name, owner, description))
        return found

    async def _files(self, skill: Installed) -> SkillFiles:
        if not (found := self.store and await self.store.files(skill.team, skill.name)):
            raise NotRun("The skill has just been removed.")
        return found

    async def _load(self, skill: Skill | Installed, seconds: float, start_line: int, chars: int) -> Output:
        try:
            if isinstance(skill, Installed):
                stored = await self._files(skill)
                body, others = stored.document.body, list(stored.texts)[1:]
            else:
                async with Workspace(skill.reach, (), seconds).in_use():
                    body, others = await asyncio.to_thread(_read, skill)
        except (document.BadSkill, ToolFailed, NotRun) as error:
            return Output(text=cap(f"The skill cannot be used: {error}"), ok=False)
        text = _instructions(skill.name, body, others, max(start_line, 1), chars)
        return Output(text=cap(text), loaded=(Loaded(kind="skill", name=skill.name),))

    def _scan(self) -> None:
        paths = {folder.path for folder in self._folders.values()}
        for folder in self._folders.values():
            folder.scan(paths)

    async def _watch_for_changes(self) -> None:
        logged: list[str] = []
        while True:
            for problem in self.problems:
                if problem not in logged:
                    log.warning("A skill is left out: %s", problem)
            logged = self.problems
            await asyncio.sleep(SCAN_SECONDS)
            await asyncio.to_thread(self._scan)


def _described(skills: Mapping[str, Skill | Installed]) -> dict[str, str]:
    return {name: skill.description for name, skill in skills.items() if not skill.problem}


@lru_cache(64)
def _spec(described: tuple[tuple[str, str], ...]) -> ToolSpec:
    share = min(max(LISTING_CHARS // len(described), 120), 1024)
    lines = fit((one_line(f"{name}: {line}", share - 1) for name, line in described), LISTING_CHARS)
    if left_out := len(described) - len(lines):
        lines.append(f"And {left_out} more: an empty name lists them all.")
    lead = "Load a skill's instructions before a task that it fits. With path, read another file of it."
    return ToolSpec("skill", "\n".join([lead, *lines]), LoadSkill, effect="loads")


def _read(skill: Skill) -> tuple[str, list[str]]:
    """Its instructions, and what else is in its folder."""
    body, names = document.read(skill.file, skill.reach).body, sorted(os.listdir(skill.file.parent))
    return body, [each for each in names if not each.startswith(".") and each != skill.file.name]


def _instructions(name: str, body: str, others: Sequence[str], first: int, chars: int) -> str:
    lines = body.split("\n")[first - 1 :]
    shown = fit((clip(line, chars - 100) for line in lines), chars)
    parts = [f"The skill {name}, from Sitrep's settings. It gives no rights of its own.", *shown]
    if len(shown) < len(lines):
        parts.append(f"[cut: go on with start_line={first + len(shown)}]")
    if others:
        parts.append(f"[Also in its folder, for skill with path: {one_line(', '.join(others), 400)}]")
    return "\n".join(parts)


@threaded
def _is_folder(arguments: files.ReadFile, workspace: Workspace) -> bool:
    return workspace.reach.resolve(arguments.path).is_dir()


async def _other_file(arguments: files.ReadFile, workspace: Workspace) -> str:
    if await _is_folder(arguments, workspace):
        return await files.list_files(files.ListFiles(path=arguments.path), workspace)
    return await files.read_file(arguments, workspace)


_OTHER_FILE = Tool(ToolSpec("skill", "", files.ReadFile), _other_file)
