"""Keeps the directory's stored members current. Each change raises a version, which the store holds."""

import threading
import time
from collections.abc import Collection

from core.contracts.people import Directory, Person
from core.features.members.tables import MemberRow
from core.runtime.background import Background
from core.sessions.asks import RESTORED
from core.store.database import Store, Transaction
from core.store.tables import KeyValue

VERSION = "members"


def stored_people(tx: Transaction, teams: Collection[str]) -> list[Person]:
    """Nobody between a restore and the next start, which suspends them."""
    if tx.row(KeyValue, name=RESTORED):
        return []
    return [
        Person(key=row.key, name=row.name, role=row.role, teams=tuple(filter(teams.__contains__, row.teams)))
        for row in tx.rows(MemberRow, suspended=False)
    ]


class MemberCache:
    def __init__(
        self, store: Store, background: Background, directory: Directory, teams: Collection[str]
    ) -> None:
        self._store, self._background, self._directory, self._teams = store, background, directory, teams
        self._lock = threading.Lock()  # transactions run in several threads
        self._loaded = self._checked = -1.0
        self._written = 0.0
        store.signals.share("members", self._changed)

    def refresh(self, tx: Transaction) -> None:
        if self._may_be_stale:
            self._load(tx)

    async def catch_up(self) -> None:
        if self._may_be_stale:
            await self._store.read_persistently(self._load)

    def check(self, tx: Transaction) -> None:
        """Writes that share a commit see each other, so a version may have been loaded and then undone."""
        self._load(tx, undone_below=self._checked)
        self._checked = self._loaded

    def lock(self, tx: Transaction) -> None:
        """Before a change is decided on. Two admins must not each remove the other."""
        tx.advisory_lock(VERSION)
        self.refresh(tx)

    def note_change(self, tx: Transaction) -> None:
        version = max(time.time(), _version(tx) + 1, self._loaded + 1)
        tx.put(KeyValue, {"name": VERSION}, value=version)
        self._written = version
        tx.after_commit(self._changed)

    @property
    def _may_be_stale(self) -> bool:
        """On SQLite, this process makes every change. On PostgreSQL, a signal may have been lost."""
        return not self._store.is_sqlite or self._loaded < self._written

    def _changed(self) -> None:
        self._background.run_coalesced("members", self.catch_up)

    def _load(self, tx: Transaction, undone_below: float = -1) -> None:
        version = _version(tx)
        if undone_below <= version <= self._loaded:
            return
        people = stored_people(tx, self._teams)
        with self._lock:
            if not undone_below <= version <= self._loaded:
                self._directory.replace_stored(people)
                self._loaded = version


def _version(tx: Transaction) -> float:
    return tx.value(KeyValue, "value", name=VERSION) or 0
