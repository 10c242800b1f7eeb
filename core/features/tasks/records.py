"""A task's row, from its start to its end, and lists of them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from sqlmodel import col, select

from core.contracts.messages import Place
from core.contracts.tasks import Group, Job, TaskState
from core.features.tasks.tables import Origin, TaskRow
from core.runtime.engine import Engine
from core.runtime.replicas import Replicas
from core.runtime.watchers import Watchers
from core.sessions import records as sessions
from core.sessions.log import open_turn
from core.sessions.turn import Turn
from core.store.database import Transaction
from core.store.tables import Ask, Session

CHECK_MONITOR = "check_monitor"  # a job


@dataclass(frozen=True, eq=False)
class TaskRecords:
    engine: Engine
    replicas: Replicas
    watchers: Watchers

    def begin(self, tx: Transaction, session: Session, turn: Turn, job: Job) -> None:
        start, now = turn.start, time.time()
        origin = Origin(
            place=start.message.place,
            sender=start.message.sender,
            author=start.author,
            environment=start.environment,
            language=session.language,
            replica=self.replicas.id,
        )
        root = sessions.lock(tx, session.root or session.id)
        row = {"id": job.id, "session_id": root.id, "turn_id": root.turn_id, "started_at": now}
        due_at = None if job.kind == "agent" else now
        values = {"job": job, "origin": origin, "due_at": due_at}
        tx.insert(TaskRow, row | values)
        if job.watch:
            self.engine.schedule(tx, CHECK_MONITOR, job.id, at=now)
        tx.after_commit(self.watchers.wake, root.id)

    def close(self, tx: Transaction, row: TaskRow, state: TaskState, result: str = "") -> bool:
        """False if it had ended already."""
        ending = {"state": state, "result": result, "due_at": None, "ended_at": time.time()}
        tx.after_commit(self.watchers.wake, row.session_id)
        return bool(tx.change(TaskRow, {"id": row.id, "state": "running"}, **ending))


def lock_running(tx: Transaction, id: str) -> tuple[Session, TaskRow] | None:
    """Its session, locked, and its row as it is under that lock. None if it has ended."""
    while rows := tx.rows(TaskRow, id=id, state="running"):
        session = sessions.lock(tx, rows[0].session_id)
        if rows := tx.rows(TaskRow, id=id, state="running", session_id=session.id):
            return session, rows[0]
    return None


def due_by(tx: Transaction, at: float) -> list[TaskRow]:
    """The running commands and the monitors whose `due_at` is no later."""
    ids = tx.exec(select(TaskRow.id).where(col(TaskRow.due_at) <= at)).all()
    return [row for id in ids for row in tx.readable_rows(TaskRow, id=id)]


def of_session(tx: Transaction, session: Session, **equal: object) -> Sequence[TaskRow]:
    """The oldest first."""
    rows = tx.readable_rows(TaskRow, session_id=session.id, rewound=False, **equal)
    return sorted(rows, key=lambda row: row.started_at)


def grouped(tx: Transaction, session: Session) -> list[tuple[Group, TaskRow]]:
    """The oldest first, so that a task keeps its number."""
    rows = of_session(tx, session)
    is_asking = rows and tx.value(Ask, "id", session_id=session.id, state="open")
    turn = open_turn(tx, session) if is_asking else None
    asking = {asked.via.id for asked in turn.open_asks if asked.via} if turn else set()
    return [
        ("ended" if row.state != "running" else "needs_you" if row.id in asking else "running", row)
        for row in rows
    ]


def left_behind(tx: Transaction, place: Place, session: Session | None) -> list[tuple[Group, TaskRow]]:
    """Those that other sessions began in this place, such as the one before a `/new`."""
    same = {"platform": place.platform, "chat": place.chat} | (
        {} if place.direct else {"thread": place.thread}
    )
    others = select(TaskRow).where(
        TaskRow.session_id != (session.id if session else ""),
        ~col(TaskRow.rewound),
        *(col(TaskRow.origin)[("place", name)].as_string() == value for name, value in same.items()),
    )
    return [("running" if row.state == "running" else "ended", row) for row in tx.exec(others)]
