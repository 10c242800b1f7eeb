"""What happened in a session outside its turns, as the agent is told it. Every kind of entry is told."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from core.contracts.messages import QUOTE_OVERHEAD_CHARS, Quote, within
from core.sessions.events import HistoryFetched, ModelReplied
from core.sessions.hooks import AllSessionHooks
from core.sessions.log import HAPPENED
from core.sessions.turn import Turn
from core.store.database import Transaction
from core.store.tables import Event
from core.text.strings import strings

AUTHOR = "Sitrep: timeline"
LEAST_CHARS = 600  # for each kind, however many kinds there are


@dataclass(frozen=True)
class Entry:
    kind: str
    quote: Quote
    is_new: bool
    is_message: bool = False  # someone wrote it in a chat, whose history may hold it too


def given_until(earlier: Sequence[Turn]) -> int:
    """A turn is told what came before its start, unless it was stopped before it read anything."""
    told = (turn for turn in reversed(earlier) if turn.last(HistoryFetched) or turn.last(ModelReplied))
    return next((turn.start.seq for turn in told), 0)


def read(hooks: AllSessionHooks, tx: Transaction, session_id: str, after: int, before: int) -> list[Entry]:
    """Those before that event. Of the old ones, only the messages."""
    rows = tx.rows(Event, session_id=session_id, kind=HAPPENED)
    return [each for row in rows if row.seq < before for each in _entries(hooks, tx, row, row.seq > after)]


def _entries(hooks: AllSessionHooks, tx: Transaction, row: Event, is_new: bool) -> Iterator[Entry]:
    what, values, at = row.data["what"], row.data["values"], row.data.get("at") or row.at
    if row.data.get("is_message"):
        quote = Quote(author=f"{values['name']} (in the room)", text=values["text"], at=at)
        yield Entry(what, quote, is_new, is_message=True)
    elif is_new and (key := f"timeline.{what}") in strings.entries:  # its feature may have been removed
        details = [line for each in hooks for line in each.timeline_details(row.data)]
        for when, text in details or [(at, strings.plain("en", key, **values))]:
            yield Entry(what, Quote(author=AUTHOR, text=text, at=when), is_new)
    for merged in tx.rows(Event, session_id=id, kind=HAPPENED) if (id := row.data.get("includes")) else ():
        yield from _entries(hooks, tx, merged, is_new)


def fitted(entries: Sequence[Entry], budget: int) -> tuple[list[Quote], int]:
    """Oldest first, and how many were left out. The kinds share the budget, so none crowds out another."""
    kinds: dict[str, list[Quote]] = {}
    for each in sorted(entries, key=lambda each: each.quote.at or 0):
        kinds.setdefault(each.kind, []).append(each.quote)
    kept: list[Quote] = []
    for index, quotes in enumerate(sorted(kinds.values(), key=_size)):
        share = max((budget - _size(kept)) // (len(kinds) - index), LEAST_CHARS)
        kept += quotes if _size(quotes) <= share else within(quotes, share)
    return sorted(kept, key=lambda each: each.at or 0), len(entries) - len(kept)


def _size(quotes: Sequence[Quote]) -> int:
    return sum(len(each.text) + QUOTE_OVERHEAD_CHARS for each in quotes)
