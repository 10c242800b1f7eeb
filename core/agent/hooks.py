"""How a feature takes part in a turn."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING

from core.contracts.messages import Quote
from core.contracts.model import Entry
from core.contracts.tools import Arguments, Explanation, Invocation, Scope, ToolSpec
from core.contracts.values import Refused
from core.sessions.events import AnyEvent, AskResolved
from core.sessions.turn import Turn
from core.store.database import Transaction
from core.store.tables import Session

if TYPE_CHECKING:  # it loads DBOS, which reading the settings must not wait for
    from core.agent.journal import Journal

NO_EXPLANATION = Explanation()


@dataclass(frozen=True)
class Call:
    """One open call of the latest reply."""

    journal: "Journal"
    index: int
    turn: Turn  # as it stood when the call was taken up
    scope: Scope
    offered: Mapping[str, ToolSpec]  # the turn's tools, by name
    holds: ExitStack  # what lasts until the call has its result
    previous: asyncio.Task[None] | None = None  # the read before it, which runs at the same time
    explanation: Explanation = NO_EXPLANATION

    @property
    def name(self) -> str:
        return self.turn.calls[self.index].name

    async def wait_for_previous(self) -> None:
        """So that asks open, and results are numbered, in the order of the calls."""
        if self.previous:
            await asyncio.wait([self.previous])

    async def write(self, *events: AnyEvent) -> None:
        await self.wait_for_previous()
        await self.journal.write(*events)


class TurnHooks:
    async def briefing(self, turn: Turn, *, is_first: bool) -> tuple[Quote, ...]:
        """What the model should know of the session's subject. It is told again only if it has changed."""
        return ()

    async def prepare(self, journal: "Journal") -> None:
        """Before the turn's first request. It may run twice."""

    def instructions(self, session: Session, turn: Turn) -> str:
        """Must not vary within a session, or the provider's prompt cache is lost."""
        return ""

    async def complete_history(self, journal: "Journal", history: Sequence[Entry]) -> Sequence[Entry]:
        """Fill in what the log only names. Nothing of it is stored, so no fork or shared link holds it."""
        return history

    async def take_step(self, journal: "Journal") -> bool:
        """Answer in the model's stead. False leaves the step to the model."""
        return False

    def other_agents(self, scope: Scope) -> Mapping[str, str | Refused]:
        """Those that `take_step` answers for: each with its description, or why this turn cannot use it."""
        return {}

    def tools(self, scope: Scope) -> Sequence[ToolSpec]:
        """Those that `run_call` runs. A tool that needs only a result belongs in a `Toolset`."""
        return ()

    async def run_call(
        self, call: Call, arguments: Arguments, invocation: Invocation, approval: AskResolved | None
    ) -> bool:
        """Give the call a result, an ask or a task. False if it is not this feature's. May raise `NotRun`."""
        return False

    def cut_off_commands(self, tx: Transaction, session: Session, turn: Turn) -> Sequence[Invocation]:
        """Those that may have run, and that this turn must not repeat without a new approval."""
        return ()
