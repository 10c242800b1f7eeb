"""A bubblewrap sandbox on this machine, with a workspace for each session."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from weakref import WeakValueDictionary

from adapters.environments import attached, bubblewrap, children
from adapters.environments.base import HostedEnvironment
from adapters.environments.settings import EnvironmentSettings
from adapters.environments.tools import files, probes, search
from adapters.environments.tools.reach import SandboxReach, TeamFolders
from adapters.environments.tools.text import clip
from adapters.environments.tools.tool import BASH
from core.contracts.files import SessionFiles
from core.contracts.tools import HostFacts, Invocation, Output, Unreachable, Verdict
from core.runtime.workspaces import attachments_of, name_of
from core.text.redaction import Redactor

log = logging.getLogger(__name__)

MOST_PROCESSES = 256
_WATCH_SECONDS = 0.25
_LOOKING_SECONDS = 20
_MOST_HIDDEN = 500
_CHECK = Invocation(tool=BASH.name, arguments={}, session="", seconds=10)
_ATTACHMENTS = f"bash can read attached files in {bubblewrap.ATTACHMENTS}, where documents are plain text."


class SandboxEnvironment(HostedEnvironment):
    kind = "sandbox"

    def __init__(
        self,
        name: str,
        settings: EnvironmentSettings,
        private_paths: Sequence[Path],
        workspaces: Path,
        team_folders: TeamFolders = (),
        redactor: Redactor | None = None,
    ) -> None:
        tools = (*files.TOOLS, *search.TOOLS, *(probes.TOOLS if settings.network else ()))
        super().__init__(name, settings, tools, redactor)
        self._team_folders = team_folders
        self._private_paths = [*private_paths, workspaces]
        self._workspaces = workspaces
        self._files: SessionFiles | None = None
        self._copying: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def show_attachments(self, files: SessionFiles) -> None:
        self._files = files

    @cached_property
    def description(self) -> Mapping[str, str]:
        shown = self._files and not self.read_only
        return self._describer.hosted() | ({"attachments": _ATTACHMENTS} if shown else {})

    async def check(self) -> None:
        """Sets or clears `problem`."""
        try:
            await self._execute(["true"], _CHECK)
        except Unreachable as error:
            log.warning("%s", error)

    async def review(self, invocation: Invocation) -> Verdict:
        if not self._sources.offers(invocation.tool):
            await self._require_working()
        return await super().review(invocation)

    async def facts(self) -> HostFacts:
        await self._require_working()
        return await super().facts()

    async def _require_working(self) -> None:
        if self.problem:
            await self._execute(["true"], _CHECK)  # it may have been fixed since

    def _needs_no_approval(self, command: str) -> bool:
        return not self._settings.network or super()._needs_no_approval(command)

    async def _reach(self, invocation: Invocation) -> SandboxReach:
        home, teams = await self._home(invocation.session), (self.team, *invocation.teams)
        paths, logs = self._settings.read_paths, self._settings.log_files
        return SandboxReach(home, paths, self._private_paths, self._team_folders, teams, logs)

    async def _hidden(self, invocation: Invocation) -> list[Path]:
        """Commands run without approval here, so they must not see what the file tools refuse."""
        withheld = (await self._reach(invocation)).withheld_paths(_LOOKING_SECONDS)
        try:
            found = await asyncio.to_thread(list, islice(withheld, _MOST_HIDDEN + 1))
        except TimeoutError:
            raise self._broken(
                f"read_paths takes over {_LOOKING_SECONDS} s to check for credentials; name narrower folders"
            ) from None
        if len(found) > _MOST_HIDDEN:
            raise self._broken(f"read_paths holds over {_MOST_HIDDEN} files to hide; name narrower folders")
        return [*self._private_paths, *found]

    async def _home(self, session: str) -> Path:
        """The session's folder. Each environment has its own, since two may belong to different teams."""
        home = self._workspaces / name_of(self.name, session)
        try:
            await asyncio.to_thread(self._workspaces.mkdir, 0o700, parents=True, exist_ok=True)
            await asyncio.to_thread(home.mkdir, 0o700, exist_ok=True)
            return await asyncio.to_thread(home.resolve)
        except OSError as error:
            raise self._broken(f"no workspace can be made: {error.strerror}") from None

    async def _attachments(self, session: str, home: Path) -> Path | None:
        if not (self._files and session):
            return None
        try:
            async with self._copying.setdefault(session, asyncio.Lock()):
                folder = attachments_of(home)
                return folder if await attached.copy(self._files, session, folder) else None
        except OSError as error:
            raise Unreachable(
                f"The attachments could not be copied to {self.name}: {error.strerror}"
            ) from None

    async def _execute(self, words: Sequence[str], invocation: Invocation) -> Output:
        home = await self._home(invocation.session)
        hidden = await self._hidden(invocation)
        copies = await self._attachments(invocation.session, home)
        command = await asyncio.to_thread(bubblewrap.command, self._settings, home, hidden, words, copies)
        environ = {"PATH": bubblewrap.PATH, "HOME": str(home)}
        environ |= children.variables([*children.LOCALE, *self._settings.pass_env])
        try:
            output = await children.run(
                command,
                Path("/"),
                environ,
                invocation.seconds,
                self._watch,
                encoding=self._settings.encoding,
                preamble=bubblewrap.STARTED,
                redactor=self._redactor,
            )
        except FileNotFoundError:
            raise self._broken("bubblewrap is not installed") from None
        except OSError as error:
            raise self._broken(f"bubblewrap cannot start: {error.strerror}") from None
        if bubblewrap.STARTED not in output.text:
            raise self._broken(f"bubblewrap cannot run here: {clip(output.text.splitlines()[0], 200)}")
        self.problem = ""
        return output.model_copy(update={"text": output.text.partition(bubblewrap.STARTED)[2]})

    def _broken(self, problem: str) -> Unreachable:
        self.problem = problem
        return Unreachable(f"The sandbox {self.name} cannot be used: {problem}")

    async def _watch(self, pid: int) -> str:
        """The kernel's limit holds for each process alone, so this adds them up."""
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            count, memory = await asyncio.to_thread(_usage, pid)
            if count > MOST_PROCESSES:
                return f"more than {MOST_PROCESSES} processes"
            if memory > self._settings.memory_mb << 20:
                return f"more than {self._settings.memory_mb} MB of memory"


def _usage(pid: int) -> tuple[int, int]:
    import psutil

    processes, memory = [], 0
    with suppress(psutil.Error):
        processes = psutil.Process(pid).children(recursive=True)
    for process in processes:
        with suppress(psutil.Error):
            memory += process.memory_info().rss
    return len(processes), memory
