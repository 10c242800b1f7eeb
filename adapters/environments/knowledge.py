"""Teams' runbooks, listed and read on demand, and mounting a team that the session is not bound to."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from adapters.environments.tools import files
from adapters.environments.tools.reach import Reach, TeamFolders
from adapters.environments.tools.tool import Tool, Workspace
from core.contracts.tools import Arguments, Invocation, Loaded, NotRun, Output, Scope, Toolset, ToolSpec
from core.sessions import rights
from core.text.formats import fold
from core.text.redaction import Redactor

MOUNT = "mount_team"

_LIST = ToolSpec("list_runbooks", "List the team's runbooks, or a folder of them.", files.ListFiles)
_READ = ToolSpec("read_runbook", "Read one of the team's runbooks.", files.ReadFile)
_TOOLS = {_LIST.name: Tool(_LIST, files.list_files), _READ.name: Tool(_READ, files.read_file)}


class Mount(Arguments):
    team: str


class ListOfTeam(files.ListFiles):
    team: str = ""


class ReadOfTeam(files.ReadFile):
    team: str = ""


class Knowledge(Toolset):
    def __init__(
        self,
        folders: Mapping[str, Path],
        with_skills: Collection[str],
        private_paths: Sequence[Path],
        team_folders: TeamFolders = (),
        redactor: Redactor | None = None,
    ) -> None:
        """`folders` is by team, and `with_skills` names teams."""
        self._folders = folders
        self._private_paths = private_paths
        self._team_folders = team_folders
        self._redactor = redactor
        self._with_skills = with_skills

    def offered(self, scope: Scope) -> Sequence[ToolSpec]:
        return _specs(self._available(scope), scope.team, self._mountable(scope))

    async def run(self, invocation: Invocation, scope: Scope) -> Output:
        arguments = dict(invocation.arguments)
        named = arguments.pop("team", "")
        if invocation.tool == MOUNT:
            return self._mount(_among(named, self._mountable(scope), "this person can mount"))
        teams = self._available(scope)
        team = _among(named or next(iter(teams), ""), teams, "have runbooks at hand")
        reach = Reach(self._folders[team], (), self._private_paths, self._team_folders, scope.teams)
        workspace = Workspace(reach, (), invocation.seconds, redactor=self._redactor)
        return await _TOOLS[invocation.tool].call(arguments, workspace)

    def _mount(self, team: str) -> Output:
        lines = [f"The team {team} is mounted for this session."]
        if team in self._folders:
            lines.append(f"Give list_runbooks and read_runbook team={team} for its runbooks.")
        if team in self._with_skills:
            lines.append("The skill tool now lists its skills.")
        return Output(text=" ".join(lines), loaded=(Loaded(kind="team", name=team),))

    def _available(self, scope: Scope) -> tuple[str, ...]:
        return tuple(team for team in scope.teams if team in self._folders)

    def _mountable(self, scope: Scope) -> tuple[str, ...]:
        others = {*self._folders, *self._with_skills}.difference(scope.teams)
        return tuple(sorted(team for team in others if rights.may_bind_team(scope.author, team)))


def _among(named: str, teams: Sequence[str], which: str) -> str:
    for team in teams:
        if fold(team) == fold(named):
            return team
    raise NotRun(f"{named!r} is not among the teams that {which}: {', '.join(teams) or 'none'}.")


@lru_cache(64)
def _specs(at_hand: tuple[str, ...], bound: str | None, mountable: tuple[str, ...]) -> Sequence[ToolSpec]:
    specs = [_LIST, _READ] if at_hand else []
    if at_hand and at_hand != (bound,):
        choice = f" team is one of: {', '.join(at_hand)}; by default the first."
        specs = [
            ToolSpec(_LIST.name, _LIST.description + choice, ListOfTeam),
            ToolSpec(_READ.name, _READ.description + choice, ReadOfTeam),
        ]
    if mountable:
        purpose = f"Add another team's runbooks and skills to this session. One of: {', '.join(mountable)}."
        specs.append(ToolSpec(MOUNT, purpose, Mount, effect="loads"))
    return tuple(specs)
