"""The calls that start a task, and what a turn must know of tasks."""

from collections.abc import Sequence
from dataclasses import dataclass

from core.agent.hooks import Call, TurnHooks
from core.agent.tool_calls import Clearance, ToolCalls, reviewed
from core.contracts.tasks import Dispatch, Job, Watch
from core.contracts.tools import Arguments, Environment, Invocation, Loaded, Scope, ToolSpec
from core.features.tasks import launching, records
from core.features.tasks.launching import Launcher
from core.sessions.events import AskResolved, TaskStarted, ToolFinished
from core.sessions.turn import Turn
from core.store.database import Transaction
from core.store.tables import Session

INSTRUCTIONS = """\
You are a subagent: another agent gave you this task, and your answer is your report to it."""


@dataclass(frozen=True, eq=False)
class TaskTurns(TurnHooks):
    tool_calls: ToolCalls
    launcher: Launcher

    def instructions(self, session: Session, turn: Turn) -> str:
        return INSTRUCTIONS if session.parent else ""

    def tools(self, scope: Scope) -> Sequence[ToolSpec]:
        return self.launcher.offered(scope)

    def cut_off_commands(self, tx: Transaction, session: Session, turn: Turn) -> Sequence[Invocation]:
        lost = records.of_session(tx, session, state="lost") if turn.start.message.purpose == "news" else ()
        return [row.job.invocation for row in lost if row.job.invocation]

    async def run_call(
        self, call: Call, arguments: Arguments, invocation: Invocation, approval: AskResolved | None
    ) -> bool:
        if isinstance(arguments, Dispatch):
            job = await self.launcher.subagent(call.journal.session, call.turn, call.scope, arguments)
            await call.journal.write(TaskStarted(call=call.index, job=job))
        elif isinstance(arguments, Watch):
            await self._watch(call, arguments, invocation, approval)
        elif invocation.tool == "bash" and invocation.arguments.get("run_in_background"):
            if cleared := await self._clear(call, invocation, invocation, approval):
                await self._launch(call, self.launcher.shell(cleared.invocation, cleared.approver))
        else:
            return False
        return True

    async def _watch(
        self, call: Call, watch: Watch, invocation: Invocation, approval: AskResolved | None
    ) -> None:
        if not watch.command:
            await self._require_room(call)
            await self._launch(
                call, launching.monitor(watch), await launching.first_reading(call.scope, watch)
            )
            return
        command = invocation.model_copy(update={"tool": "bash", "arguments": {"command": watch.command}})
        # What is approved is the monitor, with how often and how long it repeats the command.
        spelt_out = watch.model_dump(include={"every_seconds", "deadline_seconds"})
        shown = invocation.model_copy(update={"arguments": invocation.arguments | spelt_out})
        if cleared := await self._clear(call, command, shown, approval):
            command = command.model_copy(update={"approved": cleared.invocation.approved})
            await self._launch(call, launching.monitor(watch, command, cleared.approver))

    async def _require_room(self, call: Call) -> Environment:
        environment = self.tool_calls.environment_of(call)
        await self.launcher.require_room(call.journal.session, call.turn)
        return environment

    async def _clear(
        self, call: Call, command: Invocation, shown: Invocation, approval: AskResolved | None
    ) -> Clearance | None:
        environment = await self._require_room(call)
        verdict = await reviewed(environment.review(command), environment.name)
        return await self.tool_calls.clear(call, shown, verdict, environment.name, None, approval)

    async def _launch(self, call: Call, job: Job, note: str = "") -> None:
        text = await self.tool_calls.fit(launching.STARTED + note)
        started = ToolFinished(
            call=call.index,
            text=text,
            ok=True,
            environment=call.turn.start.environment,
            loaded=(Loaded(kind="task", name=job.kind),),
        )
        await call.journal.write(TaskStarted(call=call.index, job=job), started)
