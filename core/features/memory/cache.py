"""Each scope's newest notes, kept in memory so that a turn needs no query for them.

Every change raises a stored version, and signals it to all replicas. The periodic check compares the
versions too, in case a signal was lost.
"""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo

from sqlmodel import col, func, select

from core.features.memory.tables import Note
from core.features.memory.text import for_model
from core.store.database import Store, Transaction
from core.store.tables import KeyValue

BUDGET_CHARS = 2000  # of text, for each of the person, the team and everyone
BUDGET_NOTES = 15
MOST_CACHED = 10_000
VERSION = "notes-version"


@dataclass(frozen=True)
class Line:
    id: int
    chars: int  # of the note's text
    json: str


@dataclass(frozen=True)
class Newest:
    version: float = -1
    lines: Mapping[str, Sequence[Line]] = field(default_factory=dict)
    totals: Mapping[str, int] = field(default_factory=dict)

    def within_budget(self, scopes: Sequence[str]) -> tuple[list[str], int]:
        """The newest notes of these scopes together, oldest first, and how many others there are."""
        kept, room = list[str](), BUDGET_CHARS
        lines = (line for scope in scopes for line in self.lines.get(scope, ()))
        for line in sorted(lines, key=lambda line: -line.id)[:BUDGET_NOTES]:
            if (room := room - line.chars) < 0:
                break
            kept.append(line.json)
        return kept[::-1], sum(self.totals.get(scope, 0) for scope in scopes) - len(kept)


class NoteCache:
    def __init__(self, store: Store, zone: tzinfo) -> None:
        self.newest = Newest()
        self._store = store
        self._zone = zone
        self._wanted = 0.0
        self._lock = threading.Lock()  # transactions run in several threads
        store.signals.share("notes", self._outdated)

    def changing(self, tx: Transaction) -> None:
        """Before any change to the notes. Such transactions then run one at a time."""
        tx.advisory_lock(VERSION)
        version = _version(tx) + 1
        tx.put(KeyValue, {"name": VERSION}, value=version)
        tx.after_commit(self._outdated, version)

    async def current(self) -> Newest:
        if self.newest.version < self._wanted:
            await self._store.read_persistently(self.refresh)
        return self.newest

    def refresh(self, tx: Transaction) -> None:
        version = _version(tx)
        with self._lock:
            if version > self.newest.version:
                self.newest = self._read(tx, version)

    def _outdated(self, version: float) -> None:
        self._wanted = max(self._wanted, version)

    def _read(self, tx: Transaction, version: float) -> Newest:
        place = func.row_number().over(partition_by=col(Note.scope), order_by=col(Note.id).desc())
        ranked = select(Note.id, place.label("place")).subquery()
        newest = select(Note).join(ranked, ranked.c.id == Note.id).where(ranked.c.place <= BUDGET_NOTES)
        lines: dict[str, list[Line]] = {}
        for note in tx.exec(newest.order_by(ranked.c.place).limit(MOST_CACHED)):
            line = Line(note.id, len(note.text), for_model(note, self._zone))
            lines.setdefault(note.scope, []).append(line)
        totals = tx.exec(select(Note.scope, func.count()).group_by(col(Note.scope)))
        return Newest(version, lines, dict(totals.all()))


def _version(tx: Transaction) -> float:
    return tx.value(KeyValue, "value", name=VERSION) or 0
