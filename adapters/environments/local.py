"""The machine on which this process runs."""

import asyncio
import os
import secrets
import stat
import tempfile
from collections.abc import Sequence
from pathlib import Path

from adapters.environments import children
from adapters.environments.base import HostedEnvironment
from adapters.environments.settings import EnvironmentSettings
from adapters.environments.tools import files, host, probes, search
from adapters.environments.tools.reach import OwnFolderReach, Reach, TeamFolders
from core.contracts.tools import Invocation, Output, Unreachable
from core.text.redaction import Redactor

READING_TOOLS = (*host.TOOLS, *files.TOOLS, *search.TOOLS, *probes.TOOLS)


class LocalEnvironment(HostedEnvironment):
    kind = "local"

    def __init__(
        self,
        name: str,
        settings: EnvironmentSettings,
        private_paths: Sequence[Path],
        own_folder: Path | None = None,
        team_folders: TeamFolders = (),
        redactor: Redactor | None = None,
    ) -> None:
        """With no `workdir` it works in `own_folder`, by default a temporary one, made when first needed."""
        super().__init__(name, settings, READING_TOOLS, redactor)
        self.own_folder = own_folder or Path(tempfile.gettempdir(), f"sitrep-{secrets.token_hex(8)}")
        self._private_paths = private_paths
        self._team_folders = team_folders

    async def _workdir(self) -> Path:
        if self._settings.workdir:
            return self._settings.workdir
        try:
            return await asyncio.to_thread(_made, self.own_folder)
        except OSError as error:
            raise Unreachable(f"{self.name} has no folder to work in: {error}") from None

    async def _reach(self, invocation: Invocation) -> Reach:
        kind = Reach if self._settings.workdir else OwnFolderReach
        teams = (self.team, *invocation.teams)
        paths, logs = self._settings.read_paths, self._settings.log_files
        return kind(await self._workdir(), paths, self._private_paths, self._team_folders, teams, logs)

    async def _execute(self, words: Sequence[str], invocation: Invocation) -> Output:
        environ = children.variables([*children.USUAL, *self._settings.pass_env])
        try:
            folder, encoding = await self._workdir(), self._settings.encoding
            return await children.run(
                words, folder, environ, invocation.seconds, encoding=encoding, redactor=self._redactor
            )
        except OSError as error:
            return Output(text=f"Not started. {error.filename or words[0]}: {error.strerror}", ok=False)


def _made(folder: Path) -> Path:
    folder.mkdir(0o700, parents=True, exist_ok=True)
    # Once a cleaner of temporary files has removed it, anyone could put a link in its place.
    if folder.parent.stat().st_mode & stat.S_ISVTX and folder.lstat().st_uid != os.getuid():
        raise PermissionError(f"{folder} is not Sitrep's own")
    return folder.absolute()
