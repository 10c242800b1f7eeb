"""One step of a turn that a remote agent answers: a message to it, and its work until it asks or ends."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass
from functools import partial

from core.agent.journal import Journal, Superseded
from core.contracts.config import Config
from core.contracts.model import Reply
from core.contracts.remote_agents import AgentFailed, Remote, RemoteAgent, Report
from core.contracts.retry import retry
from core.features.remote_agents import cancellation, controls
from core.features.remote_agents.access import RemoteAccess
from core.features.remote_agents.cancellation import RemoteTasks
from core.features.remote_agents.outcomes import MOST_CHARS, Outcomes, plan_update
from core.runtime.background import Background
from core.sessions.events import (
    AnyEvent,
    ModelReplied,
    RemoteProgress,
    SteeringSent,
    Todo,
    TurnEnded,
)
from core.sessions.turn import Turn
from core.store.database import Store
from core.text.formats import one_line
from core.text.redaction import Redactor

RECONNECT_SECONDS = 2
LONGEST_PROGRESS_PAUSE = 20


class Step:
    def __init__(
        self,
        config: Config,
        store: Store,
        background: Background,
        redactor: Redactor,
        access: RemoteAccess,
        remote_tasks: RemoteTasks,
        journal: Journal,
        agent: RemoteAgent,
        outcomes: Outcomes,
    ) -> None:
        self._config = config
        self._store = store
        self._background = background
        self._redactor = redactor
        self._access = access
        self._remote_tasks = remote_tasks
        self._journal = journal
        self._agent = agent
        self._outcomes = outcomes
        self._number = len(journal.turn.all(ModelReplied))
        self._deadline = time.time() + _seconds_left(self._config, journal.turn)
        self._remote = relayed.remote if (relayed := journal.turn.last(RemoteProgress)) else Remote()
        self._activity = ""
        self._todos: tuple[Todo, ...] = ()
        self._moved = asyncio.Event()

    async def run(self) -> None:
        journal, outcomes = self._journal, self._outcomes
        try:
            async with asyncio.timeout(self._deadline - time.time()):
                report = None if journal.turn.in_step(RemoteProgress) else await self._send()
                if report is None or not self._ends_step(report):
                    report = await self._follow_with_progress()
        except TimeoutError:
            await journal.write(*_time_is_up())
        except AgentFailed as error:
            await journal.write(outcomes.of_error(error))
        else:
            events = await asyncio.to_thread(
                outcomes.of_report, journal.turn, self._remote, report, self._todos
            )
            self._journal.stream("")
            await journal.decide(partial(self._unless_steered, events))

    async def _send(self) -> Report:
        journal, turn = (self._journal, self._journal.turn)
        context = await self._store.read_persistently(
            partial(cancellation.context_of, journal.session_id, self._agent.name)
        )
        self._remote = (
            Remote(task=self._remote.task, context=context, question=self._remote.question)
            if turn.calls
            else Remote(context=context)
        )
        steering = [SteeringSent(steers=turn.unsent_steers)] if turn.unsent_steers else []
        await journal.write(*steering, RemoteProgress(remote=self._remote))
        # Stop must not cut the call short, since only its answer names the task to cancel.
        name = f"send:{turn.id}:{self._number}"
        self._background.start(self._deliver(self._access.message_for(turn)), name)
        answer: Report | AgentFailed = await asyncio.shield(self._background.named[name])
        if isinstance(answer, AgentFailed):
            raise answer
        await journal.write(RemoteProgress(remote=self._remote))
        return answer

    async def _deliver(self, text: str) -> Report | AgentFailed:
        journal, sent = (self._journal, self._remote)
        answer: Report | AgentFailed
        try:
            seconds = self._deadline - time.time() + RECONNECT_SECONDS
            answer = await self._agent.send(text, task=sent.task, context=sent.context, seconds=seconds)
            ids = {"task": answer.task or sent.task, "context": answer.context or sent.context}
            self._remote = sent.model_copy(update=ids | {"heard": True, "over": answer.over})
        except AgentFailed as error:
            if sent.task or error.kind == "lost":
                return error
            answer, self._remote = error, sent.model_copy(update={"over": True})
        await self._store.run_persistently(
            partial(self._remote_tasks.note_receipt, journal.session_id, journal.turn.id, self._remote)
        )
        return answer

    async def _follow_with_progress(self) -> Report:
        if not self._remote.task:
            raise AgentFailed("lost", self._outcomes.text("remote.restarted"))
        progress = asyncio.create_task(self._log_progress())
        try:
            report = await retry(
                self._follow,
                when=lambda error: isinstance(error, AgentFailed) and error.retryable,
                pauses=(RECONNECT_SECONDS,),
                on_failure=lambda *_: self._show(self._outcomes.text("remote.reconnecting")),
            )
        finally:
            progress.cancel()
        if report is None:
            raise AgentFailed("lost", self._outcomes.text("remote.restarted"))
        return report

    async def _follow(self) -> Report | None:
        """None if nothing shows that the answer to its question has arrived."""
        async with aclosing(self._agent.follow(self._remote.task)) as reports:
            async for report in reports:
                if self._ends_step(report):
                    return report
                if report.stage == "working":
                    self._remote = self._remote.model_copy(update={"heard": True, "question": None})
                    self._journal.stream(report.result[:MOST_CHARS])
                    await self._note_progress(report)
                elif not self._remote.heard:
                    break
        return None

    def _ends_step(self, report: Report) -> bool:
        return report.stage != "working" and not report.still_asks(self._remote.question)

    async def _note_progress(self, report: Report) -> None:
        report, given = await asyncio.to_thread(controls.read, report, self._redactor)
        if given.todos and given.todos != self._todos:
            self._todos = given.todos
            self._moved.set()
        share = "" if given.percent is None else f"{int(given.percent)}%"
        self._show(" · ".join(filter(None, [share, report.remark])))

    def _show(self, activity: str) -> None:
        if activity != self._activity:
            self._activity = activity
            self._moved.set()

    async def _log_progress(self) -> None:
        """Ever more rarely, so that a talkative agent cannot fill the log."""
        pause = 0
        with suppress(Superseded):
            while await self._moved.wait():
                self._moved.clear()
                line = one_line(await asyncio.to_thread(self._redactor.redact, self._activity), 200)
                relayed = RemoteProgress(remote=self._remote.model_copy(update={"activity": line}))
                await self._journal.decide(partial(self._within_step, relayed))
                await asyncio.sleep(pause := min(pause + 1, LONGEST_PROGRESS_PAUSE))

    def _within_step(self, relayed: RemoteProgress, turn: Turn) -> list[AnyEvent]:
        return (
            [*plan_update(turn, self._todos), relayed] if len(turn.all(ModelReplied)) == self._number else []
        )

    def _unless_steered(self, events: list[AnyEvent], turn: Turn) -> list[AnyEvent]:
        """Steering keeps the turn open, and is the next step's message."""
        answered = events[-1] == TurnEnded(outcome="answered")
        return events[:-1] if answered and self._access.steers_to_pass(turn) else events


@dataclass(frozen=True, eq=False)
class RemoteTurn:
    config: Config
    store: Store
    background: Background
    redactor: Redactor
    agents: Mapping[str, RemoteAgent]
    access: RemoteAccess
    remote_tasks: RemoteTasks

    async def consult(self, journal: Journal) -> None:
        turn, outcomes = journal.turn, Outcomes(self.redactor, journal.language)
        await self.access.directory.catch_up()
        if refused := self.access.refusal_in(turn, turn.start.author):
            await journal.write(outcomes.failure(refused.key, **refused.values))
        elif not turn.in_step(RemoteProgress) and (events := self._instead_of_sending(turn, outcomes)):
            await journal.write(*events)
        else:
            await Step(
                self.config,
                self.store,
                self.background,
                self.redactor,
                self.access,
                self.remote_tasks,
                journal,
                self.agents[turn.start.agent or ""],
                outcomes,
            ).run()

    def _instead_of_sending(self, turn: Turn, outcomes: Outcomes) -> list[AnyEvent]:
        if _seconds_left(self.config, turn) <= 0:
            return _time_is_up()
        if not turn.calls:
            return [] if self.access.message_for(turn) else [outcomes.failure("remote.no_text")]
        resolved = turn.resolution_of(asked) if (asked := turn.ask_of(0)) else None
        if resolved is None or resolved.by is None:
            return [outcomes.failure("remote.unanswered")]
        if resolved.outcome not in ("answered", "allowed", "denied"):
            return [TurnEnded(outcome="stopped", by=resolved.by)]
        return (
            [ModelReplied(reply=Reply(calls=turn.calls))] if self.access.refusal_in(turn, resolved.by) else []
        )


def _seconds_left(config: Config, turn: Turn) -> float:
    return config.limits.turn_seconds - turn.worked_seconds(time.time())


def _time_is_up() -> list[AnyEvent]:
    return [SteeringSent(cap="time"), TurnEnded(outcome="capped")]
