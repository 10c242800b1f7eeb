"""Keeps the directory's stored members current."""

from collections.abc import Collection

from core.contracts.people import Directory, Person
from core.features.members.tables import MemberRow
from core.runtime.background import Background
from core.sessions.asks import RESTORED
from core.store.cache import VersionedCache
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


class MemberCache(VersionedCache):
    """Rights must hold at once, so this one never waits for a signal."""

    def __init__(
        self, store: Store, background: Background, directory: Directory, teams: Collection[str]
    ) -> None:
        super().__init__(store, VERSION)
        self._background, self._directory, self._teams = background, directory, teams

    def refresh(self, tx: Transaction) -> None:
        if self._may_be_stale:
            self._load(tx)

    def lock(self, tx: Transaction) -> None:
        """Before a change is decided on. Two admins must not each remove the other."""
        tx.advisory_lock(VERSION)
        self.refresh(tx)

    def note_change(self, tx: Transaction) -> float:
        self._wanted = super().note_change(tx)  # also for the writes that share its commit
        return self._wanted

    @property
    def _may_be_stale(self) -> bool:
        """On SQLite, this process makes every change. On PostgreSQL, a signal may have been lost."""
        return not self._store.is_sqlite or super()._may_be_stale

    def _outdated(self, version: float) -> None:
        self._background.run_coalesced("members", self.catch_up)

    def _replace(self, tx: Transaction) -> None:
        self._directory.replace_stored(stored_people(tx, self._teams))
