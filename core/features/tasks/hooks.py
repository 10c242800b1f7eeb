"""Tasks in sessions: starting them from the log, and what becomes of them with their session."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import bindparam
from sqlmodel import col, delete, select

from core.contracts.messages import Place
from core.contracts.people import SITREP, Person
from core.contracts.values import Json
from core.features.tasks import records, views
from core.features.tasks.ending import TaskEnding
from core.features.tasks.records import TaskRecords
from core.features.tasks.running import TaskRunner
from core.features.tasks.subagents import Subagents
from core.features.tasks.tables import TaskRow
from core.intake.arrival import Arrival
from core.intake.hooks import IntakeHooks
from core.plugin import LifecycleHooks, ViewHooks
from core.runtime.background import Background
from core.runtime.engine import Engine
from core.sessions.access import Viewer
from core.sessions.events import AnyEvent, TaskStarted
from core.sessions.hooks import Fork, SessionHooks
from core.sessions.turn import Turn
from core.store.database import Transaction
from core.store.tables import Session

_STANDING = select(TaskRow.session_id).where(
    col(TaskRow.session_id).in_(bindparam("ids")), col(TaskRow.due_at) > 0
)


@dataclass(frozen=True, eq=False)
class TaskSessions(SessionHooks):
    ending: TaskEnding
    runner: TaskRunner
    subagents: Subagents

    def events_recorded(
        self, tx: Transaction, session: Session, turn: Turn, events: Sequence[AnyEvent]
    ) -> None:
        for event in events if session.parent or turn.last(TaskStarted) else ():
            self.subagents.pass_down(tx, session, turn, event)
            self.subagents.pass_up(tx, session, turn, event)
            if isinstance(event, TaskStarted) and event.job.kind == "shell":
                tx.after_commit(self.runner.start_command, event.job.id)

    def task_outcome(self, tx: Transaction, task_id: str) -> tuple[float, str, str] | None:
        row = tx.row(TaskRow, id=task_id)
        return (row.ended_at, row.state, row.result) if row and row.ended_at else None

    def session_forked(self, tx: Transaction, fork: Fork) -> None:
        for row in tx.rows(TaskRow, session_id=fork.source.id):
            if row.turn_id in fork.turn_ids:
                fork.new_id(row.id)
                # Nothing runs it for the fork.
                ended = {"state": "stopped", "due_at": None, "ended_at": fork.session.created_at}
                tx.insert(TaskRow, fork.renamed(row.model_dump()) | (ended if row.state == "running" else {}))

    def session_merged(self, tx: Transaction, old: Session, into: Session) -> None:
        tx.change(TaskRow, {"session_id": old.id, "state": "running"}, session_id=into.id)

    def turns_rewound(self, tx: Transaction, session: Session, turn_ids: set[str], by: Person) -> None:
        for row in (each for each in records.of_session(tx, session) if each.turn_id in turn_ids):
            if row.state == "running":
                self.ending.stop(tx, session, row.id, by)
            row.rewound = True

    def session_deleting(self, tx: Transaction, session: Session, by: Person) -> None:
        for row in records.of_session(tx, session, state="running"):
            self.ending.stop(tx, session, row.id, by)

    def session_erased(self, tx: Transaction, session_ids: Sequence[str], *, pruned: bool) -> Sequence[str]:
        theirs = delete(TaskRow).where(col(TaskRow.session_id).in_(session_ids))
        return tx.exec(theirs.returning(col(TaskRow.id))).scalars().all()

    def is_in_use(self, tx: Transaction, session_ids: Sequence[str]) -> bool:
        return tx.exists(TaskRow, col(TaskRow.session_id).in_(session_ids), col(TaskRow.state) == "running")


class TaskIntake(IntakeHooks):
    def status_line(self, arrival: Arrival) -> str:
        running = records.of_session(arrival.tx, arrival.session, state="running") if arrival.session else ()
        return arrival.text("tasks.status", count=len(running))


class TaskViews(ViewHooks):
    def summary_fields(self, viewer: Viewer, session_ids: Sequence[str]) -> Mapping[str, Json]:
        standing = viewer.tx.exec(_STANDING, params={"ids": session_ids})
        return {id: {"standing_tasks": count} for id, count in Counter(standing).items()}

    def detail_fields(self, viewer: Viewer, session: Session) -> Json:
        return {"tasks": views.lines(viewer, session)}


@dataclass(frozen=True, eq=False)
class TaskLifecycle(LifecycleHooks):
    engine: Engine
    processes: Background
    task_records: TaskRecords
    runner: TaskRunner

    def resume(self, tx: Transaction) -> None:
        for row in records.due_by(tx, math.inf):
            if row.job.watch and row.due_at:
                self.engine.schedule(tx, records.CHECK_MONITOR, row.id, at=row.due_at)

    def check(self, tx: Transaction) -> None:
        self.runner.check_commands(tx)

    def restored(self, tx: Transaction, at: float) -> Sequence[tuple[str, Place]]:
        rows = [row for row in tx.readable_rows(TaskRow, state="running") if row.job.kind != "agent"]
        for row in rows:
            self.task_records.close(tx, row, "stopped", SITREP.name)
        return [(row.session_id, row.origin.place) for row in rows]

    async def close(self) -> None:
        await self.processes.close()
