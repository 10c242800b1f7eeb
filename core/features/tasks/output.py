"""A background command's output so far: storing it, and the agent's tool that reads it."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from core.contracts.tools import (
    Arguments,
    Environments,
    Invocation,
    NotRun,
    Output,
    Scope,
    Toolset,
    ToolSpec,
    cut,
)
from core.features.tasks import records
from core.features.tasks.tables import TaskRow
from core.runtime import live_output
from core.runtime.background import Background
from core.runtime.live_output import LiveOutput
from core.runtime.watchers import Watchers
from core.sessions import rights
from core.store.database import Store, Transaction
from core.text.formats import new_id, timestamp
from core.text.redaction import Redactor

KEPT_CHARS = 10_000
FIRST_PAUSE, LONGEST_PAUSE = 1.0, 5.0  # between two writes, so that a talkative command costs little
MOST_LISTED = 20


@dataclass(frozen=True, eq=False)
class OutputRecorder:
    store: Store
    background: Background
    watchers: Watchers
    redactor: Redactor

    @contextmanager
    def recording(self, id: str) -> Iterator[None]:
        """Of the command that runs inside this block."""
        with live_output.following() as live:
            self.background.start(self._record(id, live), name := new_id("output"))
            try:
                yield
            finally:
                self.background.cancel(name)

    async def _record(self, id: str, live: LiveOutput) -> None:
        stored, pause = "", FIRST_PAUSE
        while True:
            text = await asyncio.to_thread(self.redactor.redact_partial, await live.next())
            if (text := text.rstrip()) and (text := cut(text, KEPT_CHARS)) != stored:
                await self.store.run_persistently(partial(self._store, id, stored := text))
            await asyncio.sleep(pause)
            pause = min(pause * 1.02, LONGEST_PAUSE)

    def _store(self, id: str, text: str, tx: Transaction) -> None:
        if locked := records.lock_running(tx, id):
            tx.change(TaskRow, {"id": id}, output=text, output_at=time.time())
            tx.after_commit(self.watchers.wake, locked[0].id)


def of(row: TaskRow) -> str:
    """A command's: what it reported at its end, or else what was seen of it."""
    result = row.result.partition("\n")[2] if row.state == "stopped" else row.result  # after who stopped it
    return "\n".join(filter(None, [row.output, result]))


class TaskOutput(Arguments):
    task_id: str = ""


READ = ToolSpec(
    "task_output", "Read a background task's output so far. With no id, all in brief.", TaskOutput
)


@dataclass(frozen=True, eq=False)
class OutputTools(Toolset):
    store: Store
    environments: Environments

    def offered(self, scope: Scope) -> Sequence[ToolSpec]:
        return [READ] if scope.names("task") else []

    async def run(self, invocation: Invocation, scope: Scope) -> Output:
        wanted = TaskOutput.model_validate(invocation.arguments).task_id.strip()
        found = await self.store.read_persistently(
            lambda tx: tx.readable_rows(TaskRow, session_id=scope.session, rewound=False)
        )
        rows = [
            row
            for row in sorted(found, key=lambda row: (row.state == "running", row.started_at))
            if row.job.kind != "agent" and wanted in ("", row.id)
            if rights.may_use_tools(scope.author, self.environments.owner_of(row.origin.environment))
        ][-MOST_LISTED:]
        if not rows:
            raise NotRun("There is no such task that this person may read.")
        return Output(text="\n\n".join(_described(row, KEPT_CHARS // len(rows)) for row in rows))


def _described(row: TaskRow, most_chars: int) -> str:
    head = f"{row.id}, {row.state}, in {row.origin.environment}: {row.job.title}"
    if row.job.kind == "monitor":
        hits = [f"{timestamp(each.at)} hit: {each.text}" for each in (row.hits.latest if row.hits else ())]
        last = [f"{timestamp(each.at)} {each.outcome}: {each.text}" for each in row.timeline[-1:]]
        return f"{head}\n" + cut("\n".join(hits + last), most_chars)
    if row.state == "running" and row.output_at:
        head += f"\nOutput up to {timestamp(row.output_at)}:"
    return f"{head}\n{cut(of(row), most_chars + 200)}"  # with room for the note of an earlier cut
