"""How past incidents take part in an incident's cards and turns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from sqlmodel import col, select

from core.agent.hooks import TurnHooks
from core.agent.journal import Journal
from core.contracts.cards import Card
from core.contracts.config import Config
from core.contracts.messages import Place, Quote
from core.contracts.platform import Capabilities
from core.features.history import recorder, words
from core.features.history.cause_command import CauseCommand
from core.features.history.fix_turn import FixTurn
from core.features.history.recorder import Recorder
from core.features.history.repeats import FIX, Repeats
from core.features.history.tables import PastIncident
from core.features.incidents.tables import Incident
from core.plugin import LifecycleHooks
from core.runtime.background import Background
from core.sessions.events import Steered
from core.sessions.hooks import SessionHooks
from core.sessions.turn import Turn
from core.store.database import Store, Transaction
from core.store.tables import Session
from core.text.markdown import plain_text
from core.text.strings import Language, strings

LEAD = "This is a lead. Check that it holds now before you propose that fix, which needs a new approval."


@dataclass(frozen=True, eq=False)
class HistorySessions(SessionHooks):
    recorder: Recorder
    cause_command: CauseCommand
    repeats: Repeats

    def subject_showing(self, tx: Transaction, session: Session) -> None:
        if session.incident:
            self.recorder.follow(tx, incident := tx.get_one(Incident, session.incident), session)
            self.repeats.propose_unasked(tx, incident, session)

    def subject_addition(
        self, tx: Transaction, session: Session, place: Place, language: Language
    ) -> Card | None:
        if not session.incident:
            return None
        incident = tx.get_one(Incident, session.incident)
        past = tx.row(PastIncident, incident_id=incident.id) if incident.state != "open" else None
        if past and past.confirmed_by:
            head = strings.markdown(language, "history.confirmed", name=past.confirmed_by.name)
            return Card(body=f"{head}\n{words.outcome_lines(incident, past.outcome, language)}")
        return self.repeats.addition(tx, incident, session, place, language) if incident.moved else None

    def closing_question(self, tx: Transaction, session: Session, can: Capabilities) -> Card | None:
        if not session.incident:
            return None
        incident = tx.get_one(Incident, session.incident)
        past = self.recorder.update(tx, incident, session)
        return None if past.confirmed_at else self.cause_command.card(incident, session, past, can)

    def session_erased(self, tx: Transaction, session_ids: Sequence[str], *, pruned: bool) -> Sequence[str]:
        numbers = tx.exec(select(Session.incident).where(col(Session.id).in_(session_ids)))
        if theirs := [number for number in numbers if number]:
            recorder.forget(tx, theirs)
        return ()


@dataclass(frozen=True, eq=False)
class HistoryTurns(TurnHooks):
    config: Config
    store: Store
    repeats: Repeats
    fix_turn: FixTurn

    async def briefing(self, turn: Turn, *, is_first: bool) -> tuple[Quote, ...]:
        if not turn.start.incident:
            return ()
        return await self.store.read_persistently(partial(self._briefing, turn))

    async def take_step(self, journal: Journal) -> bool:
        """Once a person has steered it, the model takes over: only it can read what they said."""
        turn = journal.turn
        if is_ours := turn.id.startswith(FIX) and all(each.author.automatic for each in turn.all(Steered)):
            await self.fix_turn.take_step(journal)
        return is_ours

    def _briefing(self, turn: Turn, tx: Transaction) -> tuple[Quote, ...]:
        session = tx.get_one(Session, tx.get_one(Incident, turn.start.incident).session_id)
        if (repeat := self.repeats.everywhere(tx, session, turn.start.message.place)) is None:
            return ()
        outcome = repeat.old.outcome
        lines = [plain_text(words.like(repeat, self.config, "en"))]
        lines += [f"Its cause: {outcome.cause}"] * bool(outcome.cause)
        lines += [f"It ran in {each.environment}: {each.command}" for each in repeat.commands]
        return (Quote(author="Sitrep: a similar incident", text="\n".join([*lines, LEAD])),)


@dataclass(frozen=True, eq=False)
class HistoryLifecycle(LifecycleHooks):
    background: Background
    recorder: Recorder

    def resume(self, tx: Transaction) -> None:
        tx.after_commit(lambda: self.background.start(self.recorder.catch_up(), "past incidents"))
