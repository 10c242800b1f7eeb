"""Notes in the model's requests, in deleted sessions and in retention."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from sqlmodel import col, select, update

from core.agent.hooks import TurnHooks
from core.agent.journal import Journal
from core.contracts.config import Config
from core.contracts.model import Entry, Prompt, ToolResult
from core.contracts.people import Directory
from core.features.memory import notes, scopes
from core.features.memory.cache import NoteCache
from core.features.memory.tables import Note
from core.features.memory.text import for_model
from core.features.memory.tools import FOUND_PERSONAL, REMEMBER, SAVED_PERSONAL, SEARCH_NOTES, WARNING
from core.plugin import LifecycleHooks
from core.sessions.events import ModelReplied, ToolFinished
from core.sessions.hooks import SessionHooks
from core.sessions.turn import Turn
from core.store.database import Store, Transaction
from core.store.tables import Session
from core.text.strings import strings


@dataclass(frozen=True, eq=False)
class NoteTurns(TurnHooks):
    config: Config
    store: Store
    directory: Directory
    cache: NoteCache

    async def complete_history(self, journal: Journal, history: Sequence[Entry]) -> Sequence[Entry]:
        """The notes open the history. The tools and instructions before it stay in the provider's cache."""
        start = journal.turn.start
        if start.author.outsider:
            return history
        newest, author = await self.cache.current(), self.directory.current(start.author)
        groups = [[each] for each in reversed(scopes.shared(author, start.team))]
        if scopes.is_private(self.directory, author, journal.session):
            groups.append(own := scopes.personal(self.directory, author))
            history = await self._with_found(history, own)
        fitted = [newest.within_budget(each) for each in groups]
        lines, more = [line for kept, _ in fitted for line in kept], sum(rest for _, rest in fitted)
        if not (lines or more):
            return history
        parts = [f"[Sitrep] Notes that people saved earlier. {WARNING}", "<notes>", *lines, "</notes>"]
        if more:
            parts.append(f"[Sitrep] {more} older notes are not shown. {SEARCH_NOTES.name} finds them.")
        return [Prompt(text="\n".join(parts)), *history]

    async def _with_found(self, history: Sequence[Entry], own: list[str]) -> Sequence[Entry]:
        """Fills in the personal notes that a search has named."""
        results = {
            place: entry
            for place, entry in enumerate(history)
            if isinstance(entry, ToolResult) and entry.call.name == SEARCH_NOTES.name
        }
        if not (ids := {int(id) for each in results.values() for id in FOUND_PERSONAL.findall(each.text)}):
            return history
        wanted = select(Note).where(col(Note.id).in_(ids), col(Note.scope).in_(own))
        lines = {
            # A cited sentence is checked against the stored result.
            note.id: f"{for_model(note, self.config.timezone)} (use it with no citation)"
            for note in await self.store.read_persistently(lambda tx: tx.exec(wanted).all())
        }
        filled = list(history)
        for place, result in results.items():
            text = FOUND_PERSONAL.sub(lambda found: lines.get(int(found[1]), "[forgotten]"), result.text)
            filled[place] = ToolResult(call=result.call, text=text)
        return filled


class NoteSessions(SessionHooks):
    def lead(self, session: Session, turn: Turn) -> str:
        """Nobody approves a personal note, so Sitrep itself says that one was saved."""
        results = (each.text for each in turn.all(ToolFinished) if each.environment == "")
        if numbers := [f"#{found[1]}" for found in map(SAVED_PERSONAL.fullmatch, results) if found]:
            return strings.markdown(session.language, "memory.saved", numbers=" ".join(numbers))
        return ""

    def is_personal(self, turn: Turn) -> bool:
        """It saved a personal note, or looked one up."""
        calls = (call for each in turn.all(ModelReplied) for call in each.reply.calls)
        return any(call.name == REMEMBER.name for call in calls) or any(
            FOUND_PERSONAL.search(each.text) for each in turn.all(ToolFinished)
        )

    def session_erased(self, tx: Transaction, session_ids: Sequence[str], *, pruned: bool) -> Sequence[str]:
        """A note is meant to outlive its session."""
        tx.exec(update(Note).where(col(Note.session_id).in_(session_ids)).values(session_id=None))
        return ()


@dataclass(frozen=True, eq=False)
class NoteLifecycle(LifecycleHooks):
    store: Store
    directory: Directory
    cache: NoteCache

    def check(self, tx: Transaction) -> None:
        self.cache.check(tx)

    async def prune(self, cutoff: float) -> None:
        """Only the personal notes of those who have left, which nobody can read or forget."""
        for scope in (await self.cache.current()).totals:
            if scopes.is_personal(scope) and not self.directory.person(scope.removeprefix(scopes.PERSON)):
                await self.store.run_persistently(partial(self._prune, scope, cutoff))

    def _prune(self, scope: str, cutoff: float, tx: Transaction) -> None:
        """Not while they have been here lately, since a slip in the settings may have unlisted them."""
        theirs = col(Session.creator) == scope.removeprefix(scopes.PERSON)
        if not tx.exists(Session, theirs, col(Session.updated_at) >= cutoff):
            self.cache.changing(tx)
            old = select(Note.id).filter_by(scope=scope).where(Note.created_at < cutoff)
            notes.remove(tx, tx.exec(old).all())
