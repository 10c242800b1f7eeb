"""Stored rows that each replica keeps in memory, so that a turn needs no query for them.

Every change raises a stored version, and signals it to all replicas. The periodic check compares the
versions too, in case a signal was lost.
"""

import threading
import time
from abc import ABC, abstractmethod

from core.store.database import Store, Transaction
from core.store.tables import KeyValue


class VersionedCache(ABC):
    def __init__(self, store: Store, name: str) -> None:
        self._store, self._name = store, name
        self._loaded = self._checked = -1.0
        self._wanted = 0.0
        self._lock = threading.Lock()  # transactions run in several threads
        store.signals.share(name, self._outdated)

    @abstractmethod
    def _replace(self, tx: Transaction) -> None:
        """Read the rows, and put them in the place of the old ones in one step."""

    def changing(self, tx: Transaction) -> None:
        """Before any change. Such transactions then run one at a time."""
        tx.advisory_lock(self._name)
        self.note_change(tx)

    def note_change(self, tx: Transaction) -> float:
        version = max(time.time(), self._version(tx) + 1, self._loaded + 1)
        tx.put(KeyValue, {"name": self._name}, value=version)
        tx.after_commit(self._outdated, version)
        return version

    async def catch_up(self) -> None:
        if self._may_be_stale:
            await self._store.read_persistently(self._load)

    def check(self, tx: Transaction) -> None:
        """Writes that share a commit see each other, so a version may have been loaded and then undone."""
        self._load(tx, undone_below=self._checked)
        self._checked = self._loaded

    @property
    def _may_be_stale(self) -> bool:
        return self._loaded < self._wanted

    def _outdated(self, version: float) -> None:
        self._wanted = max(self._wanted, version)

    def _load(self, tx: Transaction, undone_below: float = -1) -> None:
        version = self._version(tx)
        with self._lock:
            if not undone_below <= version <= self._loaded:
                self._replace(tx)
                self._loaded = version

    def _version(self, tx: Transaction) -> float:
        return tx.value(KeyValue, "value", name=self._name) or 0
