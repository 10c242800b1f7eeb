"""Removing the sandbox workspaces of sessions that are gone."""

import asyncio
import hashlib
import logging
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from core.contracts.config import Config
from core.contracts.tools import Environments
from core.runtime import grace
from core.runtime.background import Background

log = logging.getLogger(__name__)


def name_of(environment: str, session: str) -> str:
    return hashlib.sha256(f"{environment}\0{session}".encode()).hexdigest()[:16]


def attachments_of(home: Path) -> Path:
    """Beside the workspace, where no command can put a link in the way."""
    return home.with_name(f"{home.name}-attachments")


@dataclass(frozen=True, eq=False)
class Workspaces:
    config: Config
    background: Background
    environments: Environments

    async def exist(self) -> bool:
        return await asyncio.to_thread(self.config.workspaces.is_dir)

    async def remove(self, session_ids: Sequence[str]) -> None:
        names = [name_of(environment, id) for environment in self.environments for id in session_ids]
        homes = [self.config.workspaces / name for name in names]
        await asyncio.to_thread(_remove, [*homes, *map(attachments_of, homes)])

    def remove_soon(self, session_id: str) -> None:
        """Now, and again once a command that was stopped along with the session has ended."""

        async def twice() -> None:
            for pause in (0, grace.STOP_SECONDS):
                await asyncio.sleep(pause)
                await self.remove([session_id])

        self.background.start(twice())


def _remove(homes: list[Path]) -> None:
    for home in filter(os.path.isdir, homes):
        try:
            # A command may have left folders that even their owner cannot write to.
            home.chmod(0o700)
            for parent, folders, _ in os.walk(home):
                for folder in (Path(parent, name) for name in folders):
                    if not folder.is_symlink():
                        folder.chmod(0o700)
            shutil.rmtree(home)
        except (OSError, RecursionError) as error:
            log.warning("Could not remove the workspace %s: %s", home, error)
