"""Documents in the model's requests, on an incident's card and in retention."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from sqlmodel import col, delete

from core.agent.available_tools import AvailableTools
from core.agent.hooks import TurnHooks
from core.agent.journal import Journal
from core.contracts.alerts import Alert
from core.contracts.config import Config
from core.contracts.model import Entry, Prompt
from core.features.knowledge import prompt
from core.features.knowledge.documents import EVERYONE
from core.features.knowledge.library import Library, teams_of
from core.features.knowledge.matching import Match, matches
from core.features.knowledge.saving_turn import SavingTurn
from core.features.knowledge.tables import StoredDocument
from core.plugin import LifecycleHooks
from core.sessions.hooks import AllSessionHooks, SessionHooks
from core.store.database import Store, Transaction
from core.store.tables import Session
from core.text.markdown import code_span
from core.text.strings import Language, Markdown, strings


@dataclass(frozen=True, eq=False)
class KnowledgeTurns(TurnHooks):
    store: Store
    session_hooks: AllSessionHooks
    available_tools: AvailableTools
    library: Library
    saving_turn: SavingTurn

    async def take_step(self, journal: Journal) -> bool:
        if is_saving := journal.turn.start.message.purpose == "save":
            await self.saving_turn.take_step(journal)
        return is_saving

    async def complete_history(self, journal: Journal, history: Sequence[Entry]) -> Sequence[Entry]:
        """What most sessions share comes first, for the provider's cache."""
        await self.library.stored.catch_up()
        if not (self.library.folders or self.library.stored.by_team):
            return history
        collections = await self.library.current(teams_of(self.available_tools.scope_of(journal)))
        if not (parts := [each.text for each in reversed(collections) if each.text]):
            return history
        if journal.turn.start.incident:
            alerts = await self.store.read_persistently(partial(self._alerts, journal.session))
            own = [each.team for each in collections if each.team in (journal.turn.start.team, EVERYONE)]
            found = _matches(self.library, alerts, own)
            parts += await asyncio.to_thread(lambda: list(map(prompt.runbook, found)))
        return [Prompt(text="\n".join([prompt.LEAD, *parts])), *history]

    def _alerts(self, session: Session, tx: Transaction) -> list[Alert]:
        return [alert for each in self.session_hooks for alert in each.subject_alerts(tx, session)]


@dataclass(frozen=True, eq=False)
class KnowledgeSessions(SessionHooks):
    library: Library

    def alert_notes(
        self, tx: Transaction, session: Session, alerts: Sequence[Alert], language: Language
    ) -> Sequence[str]:
        """From the last scan, since a transaction must not wait for the disk. A later draw catches up."""
        if not (teams := list(filter(self.library.has, [session.team or EVERYONE, EVERYONE]))):
            return ()
        tx.after_commit(self.library.scan, teams)
        names = dict.fromkeys(code_span(e.document.name) for e in _matches(self.library, alerts, teams))
        line = strings.markdown(language, "knowledge.runbook", names=Markdown(" · ".join(names)))
        return [line] * bool(names)


@dataclass(frozen=True, eq=False)
class KnowledgeLifecycle(LifecycleHooks):
    config: Config
    store: Store
    library: Library

    async def start(self) -> None:
        self.library.scan(self.library.folders)

    def check(self, tx: Transaction) -> None:
        self.library.stored.check(tx)

    async def prune(self, cutoff: float) -> None:
        """Only the documents of teams that the settings no longer have, which no session reads."""
        await self.library.stored.catch_up()
        if gone := set(self.library.stored.by_team) - {EVERYONE, *self.config.teams}:
            await self.store.run_persistently(partial(self._prune, gone, cutoff))

    def _prune(self, teams: set[str], cutoff: float, tx: Transaction) -> None:
        """Not while the team has lately had a session, since a slip in the settings may have dropped it."""
        self.library.stored.changing(tx)
        for team in teams:
            if not tx.exists(Session, col(Session.team) == team, col(Session.updated_at) >= cutoff):
                old = col(StoredDocument.saved_at) < cutoff
                tx.exec(delete(StoredDocument).filter_by(team=team).where(old))


def _matches(library: Library, alerts: Sequence[Alert], teams: Sequence[str]) -> list[Match]:
    return matches(alerts, {team: library.last(team).runbooks for team in teams})
