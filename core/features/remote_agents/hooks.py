"""Where a remote agent takes the model's place."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlmodel import col, delete, select

from core.agent.hooks import TurnHooks
from core.agent.journal import Journal
from core.contracts.remote_agents import RemoteAgent
from core.contracts.tools import Scope
from core.contracts.values import Json, Refused
from core.contracts.views import Service
from core.features.remote_agents.access import RemoteAccess
from core.features.remote_agents.cancellation import RemoteTasks
from core.features.remote_agents.remote_turn import RemoteTurn
from core.features.remote_agents.tables import RemoteTask
from core.intake.arrival import Arrival
from core.intake.hooks import IntakeHooks
from core.plugin import LifecycleHooks, ViewHooks
from core.sessions.access import Viewer
from core.sessions.events import AnyEvent
from core.sessions.hooks import SessionHooks
from core.sessions.turn import Turn
from core.store.database import Transaction
from core.store.tables import Session
from core.text.redaction import Redactor
from core.text.strings import Language

_TO_CANCEL = select(RemoteTask).where(col(RemoteTask.cancel_at) > 0)


@dataclass(frozen=True, eq=False)
class RemoteSessions(SessionHooks):
    remote_tasks: RemoteTasks

    def event_appended(self, tx: Transaction, session: Session, turn: Turn, event: AnyEvent) -> None:
        if turn.start.agent:
            self.remote_tasks.note_event(tx, session, turn, event)

    def session_erased(self, tx: Transaction, session_ids: Sequence[str], *, pruned: bool) -> Sequence[str]:
        if pruned:
            tx.exec(delete(RemoteTask).where(col(RemoteTask.session_id).in_(session_ids)))
        return ()

    def is_in_use(self, tx: Transaction, session_ids: Sequence[str]) -> bool:
        return tx.exists(
            RemoteTask, col(RemoteTask.session_id).in_(session_ids), col(RemoteTask.cancel_at) > 0
        )


@dataclass(frozen=True, eq=False)
class RemoteTurns(TurnHooks):
    agents: Mapping[str, RemoteAgent]
    access: RemoteAccess
    remote_turn: RemoteTurn

    async def take_step(self, journal: Journal) -> bool:
        if journal.turn.start.agent:
            await self.remote_turn.consult(journal)
        return bool(journal.turn.start.agent)

    def other_agents(self, scope: Scope) -> Mapping[str, str | Refused]:
        environment = scope.environment.name if scope.environment else ""
        return {
            name: self.access.refusal(name, scope.author, environment) or agent.description
            for name, agent in self.agents.items()
        }


@dataclass(frozen=True, eq=False)
class RemoteIntake(IntakeHooks):
    access: RemoteAccess

    def steering(self, arrival: Arrival, turn: Turn) -> None:
        if turn.start.agent and (refused := self.access.refusal_in(turn, arrival.person)):
            raise refused


@dataclass(frozen=True, eq=False)
class RemoteViews(ViewHooks):
    redactor: Redactor
    agents: Mapping[str, RemoteAgent]

    def home_fields(self, viewer: Viewer, language: Language) -> Json:
        agents, redact = self.agents.values(), self.redactor.redact
        return {
            "agents": [
                Service(name=a.name, state=a.state, detail=redact(a.problem), team=a.team) for a in agents
            ]
        }


@dataclass(frozen=True, eq=False)
class RemoteLifecycle(LifecycleHooks):
    agents: Mapping[str, RemoteAgent]
    remote_tasks: RemoteTasks

    def resume(self, tx: Transaction) -> None:
        for row in tx.exec(_TO_CANCEL).all():
            self.remote_tasks.set_due(tx, {"turn_id": row.turn_id}, row.cancel_at or 0, row.tries)

    async def start(self) -> None:
        for agent in self.agents.values():
            await agent.start()

    async def close(self) -> None:
        for agent in self.agents.values():
            await agent.close()
