"""Which tools a turn has."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import Field

from core.agent.hooks import TurnHooks
from core.agent.journal import Journal
from core.contracts.people import Directory
from core.contracts.questions import ASK_USER
from core.contracts.tools import Arguments, Environments, Scope, Toolset, ToolSpec
from core.sessions.events import Todo


class Plan(Arguments):
    todos: tuple[Todo, ...] = Field(max_length=30)


WRITE_TODOS = ToolSpec("write_todos", "Replace the plan that people see.", Plan, effect="writes")


@dataclass(frozen=True, eq=False)
class AvailableTools:
    directory: Directory
    environments: Environments
    toolsets: Sequence[Toolset]
    turn_hooks: Sequence[TurnHooks]

    def scope_of(self, journal: Journal) -> Scope:
        session, start = journal.session, journal.turn.start
        return Scope(
            session=session.root or session.id,
            turn=journal.turn.id,
            author=self.directory.current(start.author),
            team=start.team,
            environment=self.environments.get(start.environment),
            is_subagent=session.parent is not None,
            loaded=journal.window.loaded,
        )

    def offered(self, journal: Journal) -> list[ToolSpec]:
        scope = self.scope_of(journal)
        watched = journal.session.entry_kind in ("im", "web") and not scope.is_subagent
        specs = [
            *[WRITE_TODOS] * watched,
            ASK_USER,
            *(scope.environment.tools if scope.environment else ()),
            *(spec for hooks in self.turn_hooks for spec in hooks.tools(scope)),
            *(spec for toolset in self.toolsets for spec in toolset.offered(scope)),
        ]
        if journal.turn.start.beside:
            return [
                spec for spec in specs if spec.effect in ("reads", "loads") or spec in (WRITE_TODOS, ASK_USER)
            ]
        return specs
