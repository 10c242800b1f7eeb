"""Each team's documents as they stand: its folder's files and what is stored, in memory."""

import asyncio
import logging
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from core.contracts.people import Person
from core.contracts.tools import Scope
from core.contracts.values import Refused
from core.features.knowledge import prompt
from core.features.knowledge.documents import EVERYONE, Document, Folder, is_duty, key_of
from core.features.knowledge.matching import Runbooks
from core.features.knowledge.stored import StoredDocuments
from core.sessions import rights

log = logging.getLogger(__name__)

WAIT_SECONDS = 3  # for a scan; after that the last one serves
# A folder is scanned when it is used, but rests this many times as long as its last scan took.
REST_FACTOR, MOST_REST_SECONDS = 20, 5

_NONE: Mapping[str, Document] = {}


@dataclass(frozen=True, eq=False)
class Collection:
    team: str
    files: Mapping[str, Document]
    stored: Mapping[str, Document]

    @cached_property
    def documents(self) -> list[Document]:
        """In the order of their names. A file takes the place of a stored document of its name."""
        taken = {"duty" if each.is_duty else key_of(name) for name, each in self.files.items()}
        stored = [each for name, each in self.stored.items() if key_of(name) not in taken]
        return sorted([*self.files.values(), *stored], key=lambda each: (not each.is_duty, each.name))

    @cached_property
    def text(self) -> str:
        return prompt.collection(self.team, self.documents)

    @cached_property
    def runbooks(self) -> Runbooks:
        return Runbooks(self.documents)

    def named(self, name: str) -> Document | None:
        wanted = key_of(name)
        alike = [e for e in self.documents if key_of(e.name) == wanted or (e.is_duty and is_duty(name))]
        return min(alike, key=lambda each: each.name != name, default=None)

    def require_no_file(self, name: str) -> None:
        if (document := self.named(name)) and document.path:
            raise Refused("knowledge.is_a_file", name=document.name)


class Library:
    def __init__(self, folders: Mapping[str, Folder], stored: StoredDocuments) -> None:
        self.folders, self.stored = folders, stored
        self._files: dict[str, Mapping[str, Document]] = {}
        self._collections: dict[str, Collection] = {}
        self._scans: dict[str, asyncio.Task[None]] = {}
        self._rests_until: dict[str, float] = {}

    def has(self, team: str) -> bool:
        return team in self.folders or team in self.stored.by_team

    def last(self, team: str) -> Collection:
        """As last read. It reads neither the disk nor the store."""
        files, stored = self._files.get(team, _NONE), self.stored.by_team.get(team, _NONE)
        known = self._collections.get(team)
        if not (known and known.files is files and known.stored is stored):
            known = self._collections[team] = Collection(team, files, stored)
        return known

    async def current(self, teams: Iterable[str]) -> list[Collection]:
        """Of those that have a folder or a stored document."""
        await self.stored.catch_up()
        teams = list(filter(self.has, teams))
        if scans := self.scan(teams):
            await asyncio.wait(scans, timeout=WAIT_SECONDS)
        return [self.last(team) for team in teams]

    def scan(self, teams: Iterable[str]) -> list[asyncio.Task[None]]:
        """Starts the scans that are due. A folder that hangs holds only one thread."""
        due = [e for e in teams if e in self.folders and time.monotonic() >= self._rests_until.get(e, 0)]
        for team in due:
            if team not in self._scans or self._scans[team].done():
                self._scans[team] = asyncio.create_task(asyncio.to_thread(self._scan, team))
        return [self._scans[team] for team in due]

    def _scan(self, team: str) -> None:
        began = time.thread_time()
        try:
            files = self.folders[team].scan()
        except Exception:  # the turn must still be answered
            log.exception("A knowledge folder could not be read")
            return
        if files != self._files.get(team):
            found = Collection(team, files, self.stored.by_team.get(team, _NONE))
            _ = found.text, found.runbooks  # worked out here, off the event loop
            self._collections[team], self._files[team] = found, files
        else:
            rest = min((time.thread_time() - began) * REST_FACTOR, MOST_REST_SECONDS)
            self._rests_until[team] = time.monotonic() + rest


def may_read(person: Person, team: str) -> bool:
    return rights.may_read_knowledge(person, team or None)


def teams_of(scope: Scope) -> list[str]:
    """Whose documents a turn gets, the nearest first."""
    return [team for team in (*scope.teams, EVERYONE) if may_read(scope.author, team)]
