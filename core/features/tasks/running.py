"""Running commands and monitors. A waiting monitor is only a row and a timer."""

import asyncio
import logging
import time
from dataclasses import dataclass
from functools import partial

from sqlmodel import col

from core.contracts.config import Config
from core.contracts.findings import MetricsFailed
from core.contracts.people import Directory
from core.contracts.tasks import TaskState, Watch
from core.contracts.tools import Environment, Environments, Invocation, NotRun, Output, Unreachable, cut
from core.features.tasks import conditions, hits, records
from core.features.tasks.conditions import Reading
from core.features.tasks.ending import TaskEnding
from core.features.tasks.output import OutputRecorder
from core.features.tasks.tables import Check, Hits, TaskRow
from core.runtime import grace
from core.runtime.background import Background
from core.runtime.engine import Engine
from core.runtime.grace import Grace
from core.runtime.replicas import Replicas
from core.runtime.watchers import Watchers
from core.sessions import records as sessions
from core.sessions import rights
from core.store.database import Store, Transaction
from core.text.formats import one_line
from core.text.redaction import Redactor
from core.text.strings import strings

log = logging.getLogger(__name__)

START_SECONDS = 2
KEPT_CHECKS = 20
MOST_ERRORS_IN_A_ROW = 10
GRACE_SECONDS = 10


@dataclass(frozen=True, eq=False)
class TaskRunner:
    config: Config
    store: Store
    engine: Engine
    replicas: Replicas
    background: Background
    processes: Background
    grace: Grace
    watchers: Watchers
    redactor: Redactor
    directory: Directory
    environments: Environments
    ending: TaskEnding
    recorder: OutputRecorder

    def start_command(self, id: str) -> None:
        """Only the commit that records it starts it, so it runs at most once."""
        self.processes.start(self._run_command(id), id)

    def check_commands(self, tx: Transaction) -> None:
        """Find what was stopped by way of another replica, and commands whose process is gone."""
        for id in list(self.processes.named):
            if not _is_running(id, tx):
                tx.after_commit(
                    self.background.run_coalesced, f"ended:{id}", partial(self._stop_if_ended, id)
                )
        for row in records.due_by(tx, time.time() - START_SECONDS):
            is_elsewhere = row.origin.replica in self.replicas.living(tx) - {self.replicas.id}
            if row.job.kind == "shell" and not is_elsewhere:
                tx.after_commit(
                    self.background.run_coalesced, f"lost:{row.id}", partial(self._end_if_gone, row)
                )

    async def _stop_if_ended(self, id: str) -> None:
        """It looks again, since the check's snapshot may be older than the task."""

        def is_wanted(tx: Transaction) -> bool:
            _reclaim(id, tx)
            return _is_running(id, tx)

        if id in self.processes.named and not await self.store.run_persistently(is_wanted):
            self.processes.cancel(id)

    async def _end_if_gone(self, row: TaskRow) -> None:
        if row.id not in self.processes.named:
            await self._end(row, "lost")

    async def check_monitor(self, id: str) -> None:
        row = await self.store.run_persistently(partial(self._set_next_check, id))
        if row is None or (watch := row.job.watch) is None:
            return
        if watch.command or watch.query:
            self.processes.start((self._check_command if watch.command else self._check)(row, watch), id)
            await self.processes.wait(id)
        elif time.time() >= row.started_at + watch.deadline_seconds:
            await self._end(row, "done")

    def _set_next_check(self, id: str, tx: Transaction) -> TaskRow | None:
        """The monitor, if it is due. Set first, so that a check which is cut off is not repeated."""
        now, row = time.time(), tx.row(TaskRow, id=id, state="running")
        if row is None or row.due_at is None or row.due_at > now or (watch := row.job.watch) is None:
            return None
        deadline = row.started_at + watch.deadline_seconds
        at = min(now + watch.every_seconds, deadline) if watch.query or watch.command else deadline
        at = at if at > now else now + START_SECONDS  # should the last check be cut off
        if not tx.change(TaskRow, {"id": id, "due_at": row.due_at}, due_at=at):
            return None
        self.engine.schedule(tx, records.CHECK_MONITOR, id, at=at)
        return row

    async def _end(self, row: TaskRow, state: TaskState, result: str = "") -> None:
        await self.store.run_persistently(lambda tx: self.ending.end(tx, row.id, state, result))

    async def _run_command(self, id: str) -> None:
        with self.grace.hold():
            await grace.stop_on_cancel(self._run_and_record(id))

    async def _run_and_record(self, id: str) -> None:
        if not (
            rows := await self.store.read_persistently(lambda tx: tx.rows(TaskRow, id=id, state="running"))
        ):
            return
        try:
            with self.recorder.recording(id):
                output = await self._execute(rows[0], await self._environment(rows[0]))
        except (NotRun, Unreachable) as refusal:
            output = Output(text=self.redactor.redact(f"Not run. {refusal}"), ok=False)
        await self.store.run_persistently(partial(self._record, id, output))

    def _record(self, id: str, output: Output, tx: Transaction) -> None:
        for row in tx.rows(TaskRow, id=id):
            sessions.lock(tx, row.session_id)
        _reclaim(id, tx)
        seen = tx.value(TaskRow, "output", id=id) or ""
        # The result holds it all, unless the environment was lost on the way.
        if not output.unknown or seen.rpartition("\n")[2] in output.text:
            tx.change(TaskRow, {"id": id}, output="")
        self.ending.end(tx, id, "lost" if output.unknown else "done" if output.ok else "failed", output.text)
        self.ending.keep_output(tx, id, output.text)

    async def _execute(self, row: TaskRow, environment: Environment) -> Output:
        invocation = Invocation.model_validate(row.job.invocation)
        try:
            async with asyncio.timeout(invocation.seconds + GRACE_SECONDS):
                output = await environment.run(invocation)
        except (NotRun, Unreachable):
            raise
        except Exception as error:
            log.exception("The task %s failed", row.id)
            output = Output(text=f"No result: {error!r}", ok=False, unknown=True)
        text = await asyncio.to_thread(self.redactor.redact, output.text)
        return output.model_copy(update={"text": cut(text, self.config.limits.tool_output_chars)})

    async def _environment(self, row: TaskRow) -> Environment:
        """With today's rights, since a monitor outlives restarts and the settings that it began under."""
        await self.directory.catch_up()
        origin, approver = row.origin, row.job.approver
        environment = self.environments.get(origin.environment)
        if environment is None or not rights.may_use_tools(
            self.directory.current(origin.author), environment.team
        ):
            raise NotRun(
                strings.plain(
                    origin.language,
                    "tasks.no_rights",
                    name=origin.author.name,
                    environment=origin.environment,
                )
            )
        if approver and not rights.may_approve(self.directory.current(approver), environment.team):
            raise NotRun(strings.plain(origin.language, "tasks.no_approval", name=approver.name))
        return environment

    async def _check_command(self, row: TaskRow, watch: Watch) -> None:
        if not self.grace.closing:
            with self.grace.hold():
                await self._check(row, watch)

    async def _check(self, row: TaskRow, watch: Watch) -> None:
        try:
            readings, error = await self._read(row, watch), ""
        except NotRun as refusal:
            if not self.grace.closing:  # the shutdown itself may be the reason; the next check will tell
                await self._end(row, "failed", self.redactor.redact(str(refusal)))
            return
        except (MetricsFailed, Unreachable) as failure:
            readings, error = [], self.redactor.redact(str(failure))
        except Exception as fault:  # counted as a failed check, or the monitor would never end
            log.exception("The monitor %s could not check", row.id)
            readings, error = [], type(fault).__name__
        await self.store.run_persistently(partial(self._note, row.id, watch, readings, error))

    async def _read(self, row: TaskRow, watch: Watch) -> list[Reading]:
        now, deadline = time.time(), row.started_at + watch.deadline_seconds
        environment = await self._environment(row)
        read = [each.at for each in row.timeline if each.outcome != "error"]
        last_at = read[-1] if read else row.started_at
        if watch.query:
            return await conditions.measure(
                environment, watch, last_at, min(now, deadline), row.origin.language
            )
        if now > deadline + GRACE_SECONDS:  # its approval was for that long
            return []
        output = await self._execute(row, environment)
        if output.unknown:
            raise Unreachable(output.text)
        # Nobody looked during a gap, so it cannot be said to have held then.
        gap = [Reading(now, False, "")] if now - last_at > watch.every_seconds + GRACE_SECONDS else []
        return [*gap, Reading(time.time(), output.ok, output.text)]

    def _note(self, id: str, watch: Watch, readings: list[Reading], error: str, tx: Transaction) -> None:
        if not (locked := records.lock_running(tx, id)):
            return
        (session, row), now = locked, time.time()
        # The next check of a query makes up for a failed one, while that of a command cannot.
        since, hit, judged = None if error and watch.command else row.held_since, None, []
        for reading in readings:
            since = (since or reading.at) if reading.holds else None
            judged.append((reading, has_held := bool(since and reading.at - since >= watch.for_seconds)))
            if has_held and not watch.repeat:
                hit = reading
                break
        checks = list(row.timeline)
        if last := hit or (readings[-1] if readings else None):
            checks.append(
                Check(at=last.at, outcome="holds" if last.holds else "not_yet", text=one_line(last.text, 300))
            )
        elif error:
            checks.append(Check(at=now, outcome="error", text=one_line(error, 300)))
        timeline = checks[-KEPT_CHECKS:]
        tx.change(TaskRow, {"id": id}, timeline=timeline, checks=row.checks + 1, held_since=since)
        tx.after_commit(self.watchers.wake, row.session_id)
        is_over = now >= row.started_at + watch.deadline_seconds
        seen = hits.counted(row.hits or Hits(), watch, judged) if watch.repeat else Hits()
        if seen.count:
            tx.change(TaskRow, {"id": id}, hits=seen)
        if hit:
            self.ending.end(tx, id, "hit", hit.text)
        elif [each.outcome for each in checks[-MOST_ERRORS_IN_A_ROW:]] == ["error"] * MOST_ERRORS_IN_A_ROW:
            self.ending.end(tx, id, "failed", error)
        elif is_over:
            state: TaskState = "failed" if error else "done" if seen.count else "expired"
            self.ending.end(tx, id, state, error or (last.text if last else ""))
        elif hits.is_due(seen, now) and seen.reports + 1 >= hits.MOST_REPORTS:
            self.ending.end(tx, id, "hit")
        elif hits.is_due(seen, now):
            self.ending.report_hits(tx, session, row, seen)
            tx.change(TaskRow, {"id": id}, hits=hits.reported(seen, now))


def _is_running(id: str, tx: Transaction) -> bool:
    return tx.exists(TaskRow, col(TaskRow.id) == id, col(TaskRow.state) == "running")


def _reclaim(id: str, tx: Transaction) -> None:
    """A command that runs here, which the others gave up while this replica was cut off."""
    given_up = {"id": id, "state": "lost", "result": ""}
    tx.change(TaskRow, given_up, state="running", ended_at=None, due_at=time.time())
