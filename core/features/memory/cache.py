"""Each scope's newest notes, kept in memory so that a turn needs no query for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo

from sqlmodel import col, func, select
from sqlmodel.sql.expression import SelectOfScalar

from core.features.memory.tables import Note
from core.features.memory.text import for_model
from core.store.cache import VersionedCache
from core.store.database import Store, Transaction

BUDGET_CHARS = 2000  # of text, for each of the person, the team and everyone
BUDGET_NOTES = 15
MOST_CACHED = 10_000

_TOTALS = select(Note.scope, func.count()).group_by(col(Note.scope))


@dataclass(frozen=True)
class Line:
    id: int
    chars: int  # of the note's text
    json: str


@dataclass(frozen=True)
class Newest:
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


class NoteCache(VersionedCache):
    def __init__(self, store: Store, zone: tzinfo) -> None:
        super().__init__(store, "notes-version")
        self.newest = Newest()
        self._zone = zone

    async def current(self) -> Newest:
        await self.catch_up()
        return self.newest

    def _replace(self, tx: Transaction) -> None:
        totals = dict(tx.exec(_TOTALS).all())
        lines: dict[str, list[Line]] = {}
        for note in tx.exec(_newest_notes()) if totals else ():
            line = Line(note.id, len(note.text), for_model(note, self._zone))
            lines.setdefault(note.scope, []).append(line)
        self.newest = Newest(lines, totals)


def _newest_notes() -> SelectOfScalar[Note]:
    place = func.row_number().over(partition_by=col(Note.scope), order_by=col(Note.id).desc())
    ranked = select(Note.id, place.label("place")).subquery()
    newest = select(Note).join(ranked, ranked.c.id == Note.id).where(ranked.c.place <= BUDGET_NOTES)
    return newest.order_by(ranked.c.place).limit(MOST_CACHED)
