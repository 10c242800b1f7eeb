"""From a tool call as the model wrote it to its result, by way of any ask."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from typing import Literal

from core.agent import available_tools, checking, prompts, side_turns
from core.agent.arguments import parsed
from core.agent.available_tools import AvailableTools
from core.agent.hooks import Call, TurnHooks
from core.agent.journal import Journal, Superseded
from core.agent.unknown_outcomes import UnknownOutcomes
from core.contracts import metrics
from core.contracts.config import Config
from core.contracts.people import Directory, Person
from core.contracts.questions import Change, Question
from core.contracts.tools import (
    Arguments,
    Environment,
    Environments,
    Explanation,
    Grant,
    Invocation,
    NotRun,
    Output,
    Toolset,
    Unreachable,
    Verdict,
    cut,
)
from core.runtime import grace
from core.runtime.grace import Grace
from core.sessions import rights
from core.sessions.asks import AskContext, Asks
from core.sessions.events import (
    AskResolved,
    ModelReplied,
    PlanUpdated,
    ToolFinished,
    ToolStarted,
)
from core.sessions.turn import PARALLEL_READS, UNKNOWN, unknown_outcome
from core.store.database import Store
from core.text.redaction import Redactor

log = logging.getLogger(__name__)

GRACE_SECONDS = 10  # for a tool to report its own time-out
REVIEW_SECONDS = 30


@dataclass(frozen=True)
class Clearance:
    invocation: Invocation
    approver: Person | None
    is_recorded: bool  # by `ToolStarted`


@dataclass(frozen=True, eq=False)
class ToolCalls:
    config: Config
    store: Store
    grace: Grace
    redactor: Redactor
    directory: Directory
    environments: Environments
    toolsets: Sequence[Toolset]
    turn_hooks: Sequence[TurnHooks]
    available_tools: AvailableTools
    unknown_outcomes: UnknownOutcomes
    asks: Asks

    def environment_of(self, call: Call) -> Environment:
        """Raises `NotRun` if the turn's author may not use it."""
        environment = self.environments[call.turn.start.environment]
        if not rights.may_use_tools(call.scope.author, environment.team):
            raise NotRun(prompts.BARRED.format(environment=environment.name))
        return environment

    async def advance(self, journal: Journal) -> None:
        """Take up the next ready call or, if it is a read, it and the reads that follow it."""
        await self.directory.catch_up()
        turn, scope = journal.turn, self.available_tools.scope_of(journal)
        offered = {spec.name: spec for spec in self.available_tools.offered(journal)}
        reading = {name for name, spec in offered.items() if spec.effect == "reads"}
        reads = list(takewhile(lambda index: turn.calls[index].name in reading, turn.ready_calls))
        if len(reads) < 2:
            await self._advance(Call(journal, turn.ready_calls[0], turn, scope, offered, ExitStack()))
            return
        tasks: list[asyncio.Task[None]] = []
        for index in reads[:PARALLEL_READS]:
            call = Call(journal, index, turn, scope, offered, ExitStack(), tasks[-1] if tasks else None)
            tasks.append(asyncio.create_task(self._advance(call)))
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()

    async def _advance(self, call: Call) -> None:
        """Give one open call of the latest reply a result, an open ask or a task."""
        turn, index = call.turn, call.index
        resolved = turn.resolution_of(asked) if (asked := turn.ask_of(index)) else None
        try:
            if index in turn.running_calls:  # started by a worker that has died
                await call.write(unknown_outcome(turn, index))
            elif resolved and resolved.outcome == "authorised":
                await self._dispatch(call, None)
            elif asked and resolved and not (isinstance(asked.subject, Change) and resolved.allows):
                await call.write(
                    ToolFinished(call=index, text=prompts.resolution_of(asked, resolved), ok=True)
                )
            else:
                await self._dispatch(call, resolved)
        except (NotRun, Unreachable) as refusal:
            await call.write(ToolFinished(call=index, text=await self.fit(f"Not run. {refusal}"), ok=False))
        finally:
            call.holds.close()

    async def _dispatch(self, call: Call, approval: AskResolved | None) -> None:
        turn = call.turn
        if approval is None and turn.moved_on:
            raise NotRun("A new message ended this turn.")
        if approval is None and turn.worked_seconds(time.time()) >= self.config.limits.turn_seconds:
            raise NotRun("The turn's time is up.")
        arguments, explanation = self._validated(call)
        reason, _ = await checking.marked(self.store, self.config.timezone, call.journal, explanation.reason)
        call = replace(call, explanation=explanation.model_copy(update={"reason": reason}))
        if isinstance(arguments, available_tools.Plan):
            await call.write(
                PlanUpdated(todos=arguments.todos),
                ToolFinished(call=call.index, text="Plan saved.", ok=True),
            )
        elif isinstance(arguments, Question):
            await self._ask(call, arguments)
        else:
            invocation = Invocation(
                tool=call.name,
                arguments=arguments.model_dump(mode="json", exclude_unset=True),
                session=call.scope.session,
                seconds=self.config.limits.tool_seconds,
                teams=tuple(
                    each for each in call.scope.teams if rights.may_read_knowledge(call.scope.author, each)
                ),
            )
            for hooks in self.turn_hooks:
                if await hooks.run_call(call, arguments, invocation, approval):
                    return
            for toolset in self.toolsets:
                if any(spec.name == invocation.tool for spec in toolset.offered(call.scope)):
                    await self._in_toolset(call, toolset, invocation, approval)
                    return
            await self._in_environment(call, self.environment_of(call), invocation, approval)

    async def _in_toolset(
        self, call: Call, toolset: Toolset, invocation: Invocation, approval: AskResolved | None
    ) -> None:
        if call.scope.author.outsider and not toolset.for_guests:
            raise NotRun("This tool is not for guests.")
        verdict = await reviewed(toolset.review(invocation, call.scope), invocation.tool)
        if verdict.needs:
            await self._ask(call, verdict.needs)
        elif cleared := await self.clear(call, invocation, verdict, verdict.where, verdict.team, approval):
            await self._finish(call, toolset.run(cleared.invocation, call.scope), cleared, verdict.where)

    async def _in_environment(
        self, call: Call, environment: Environment, invocation: Invocation, approval: AskResolved | None
    ) -> None:
        verdict = await reviewed(environment.review(invocation), environment.name)
        if not (cleared := await self.clear(call, invocation, verdict, environment.name, None, approval)):
            return
        if invocation.tool == "bash":
            await grace.stop_on_cancel(
                self._finish(call, environment.run(cleared.invocation), cleared, environment.name)
            )
        else:
            await self._finish(call, environment.run(cleared.invocation), cleared, environment.name)

    async def clear(
        self,
        call: Call,
        invocation: Invocation,
        verdict: Verdict,
        where: str,
        team: str | None,
        approval: AskResolved | None,
    ) -> Clearance | None:
        """Records the start of a change that may run. None if it has asked a person instead."""
        if verdict.changes or verdict.action == "ask":
            side_turns.refuse_in(call.turn)
        change = Change(
            tool=invocation.tool,
            arguments=invocation.arguments,
            environment=where,
            team=team,
            lasting=verdict.lasting,
        )
        basis: Literal["approval", "always", "settings"] = "settings"
        approver = None
        if approval:
            basis, approver = "approval", self._still_valid(call, approval, change)
        elif (verdict.changes or verdict.action == "ask") and await self._may_have_run(call, change):
            await self._ask(call, change)
            return None
        elif verdict.action == "ask":
            basis, approver = "always", self.asks.always_allowed(await self._ask_context(call), change)
            if approver is None:
                await self._ask(call, change)
                return None
        seconds = self.config.limits.command_seconds if verdict.changes else invocation.seconds
        invocation = invocation.model_copy(update={"approved": approver is not None, "seconds": seconds})
        if is_recorded := verdict.changes or invocation.approved:
            if self.grace.closing:
                await asyncio.Future()  # the shutdown leaves it to the next start, or to another replica
            call.holds.enter_context(self.grace.hold())
            await call.write(
                ToolStarted(
                    call=call.index, basis=basis, by=approver, where=where, explanation=call.explanation
                )
            )
        return Clearance(invocation, approver, is_recorded)

    async def _ask(self, call: Call, subject: Change | Question | Grant) -> None:
        side_turns.refuse_in(call.turn)
        await call.wait_for_previous()
        asked = self.asks.open_ask(await self._ask_context(call), call.index, subject)
        await call.write(asked.model_copy(update={"explanation": call.explanation}))

    async def _ask_context(self, call: Call) -> AskContext:
        await self.directory.catch_up()
        if context := await self.store.read_persistently(lambda tx: AskContext.of(tx, call.scope.session)):
            return context
        raise NotRun("The turn is over.")

    async def _may_have_run(self, call: Call, change: Change) -> bool:
        return await self.store.read_persistently(
            lambda tx: self.unknown_outcomes.may_have_run(tx, call.scope.session, change)
        )

    def _still_valid(self, call: Call, approval: AskResolved, change: Change) -> Person:
        """A restart, with new settings or new code, may lie between an approval and its use."""
        approver = approval.by and self.directory.current(approval.by)
        if time.time() - approval.at > self.config.asks.approval_seconds:
            raise NotRun("Its approval lapsed before it could run.")
        if call.turn.ask(approval.ask).subject != change or not (
            approver and rights.may_approve(approver, self.asks.deciding_team(call.turn, change))
        ):
            raise NotRun("Its approval no longer holds.")
        return approver

    async def _finish(self, call: Call, run: Awaitable[Output], cleared: Clearance, where: str) -> None:
        invocation = cleared.invocation
        try:
            async with asyncio.timeout(invocation.seconds + GRACE_SECONDS):
                output = await run
        except (NotRun, Unreachable):
            raise
        except TimeoutError:
            output = Output(text=f"No result within {invocation.seconds:g} s.", ok=False, unknown=True)
        except Exception as error:
            log.exception("The tool %s failed", invocation.tool)
            output = Output(text=f"The tool failed: {error!r}", ok=False, unknown=True)
        unknown = cleared.is_recorded and output.unknown
        metrics.tool_calls.labels(
            invocation.tool, "unknown" if unknown else "ok" if output.ok else "error"
        ).inc()
        text = await self.fit(output.text)
        result = ToolFinished(
            call=call.index,
            text=f"{UNKNOWN}\n{text}" if unknown else text,
            ok=output.ok,
            environment=where,
            unknown=unknown,
            draft=output.draft,
            artifact=output.artifact,
            loaded=output.loaded,
        )
        try:
            await call.write(result)
        except Superseded:
            if cleared.is_recorded:
                await self.store.run_persistently(
                    partial(
                        self.unknown_outcomes.keep_late_output,
                        call.journal.session_id,
                        call.turn,
                        call.index,
                        text,
                    )
                )
            raise

    def _validated(self, call: Call) -> tuple[Arguments, Explanation]:
        replied, specs = call.turn.last(ModelReplied), call.offered
        if call.name not in specs:
            side_turns.refuse_in(call.turn)
            raise NotRun(f"There is no tool {call.name!r} here. The tools are: {', '.join(specs)}.")
        if replied and call.index in replied.redacted_calls and not specs[call.name].takes_redacted:
            raise NotRun("Its arguments held a secret or a character that cannot be stored. Call it without.")
        return parsed(specs[call.name], call.turn.calls[call.index].arguments)

    async def fit(self, text: str) -> str:
        text = await asyncio.to_thread(self.redactor.redact, text)
        return cut(text, self.config.limits.tool_output_chars)


async def reviewed(review: Awaitable[Verdict], name: str) -> Verdict:
    try:
        verdict = await asyncio.wait_for(review, REVIEW_SECONDS)
    except TimeoutError:
        raise Unreachable(f"{name} does not answer.") from None
    if verdict.action == "refuse":
        raise NotRun(verdict.reason)
    return verdict
