"""The sessions that this process is working on: one task for each, started by the commit that gave it work.

The tables are the queue. A worker claims its session's row, so no two replicas work on one session, and a
periodic check starts whatever has work and no living worker. This costs a turn one transaction, where a
queue in the engine cost it six more.
"""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import Any

from sqlmodel import col, select

from core.runtime.admission import Admission
from core.runtime.background import Background
from core.runtime.replicas import Replicas
from core.sessions.records import with_work
from core.store.database import Store, Transaction
from core.store.tables import Session

log = logging.getLogger(__name__)

Advance = Callable[[str], Coroutine[Any, Any, None]]

MOST_SESSIONS = 5000  # working or waiting here; any more wait in the store for the periodic check


class Workers:
    def __init__(self, store: Store, replicas: Replicas, parallel_turns: int) -> None:
        self.admission = Admission(store, parallel_turns)
        self._replicas = replicas
        self._advance: Advance | None = None
        self._tasks = Background()
        self._urgent: dict[str, asyncio.Event] = {}  # of each session that has a task
        self._woken: set[str] = set()
        self._running: dict[str, tuple[int, asyncio.Task[Any]]] = {}
        store.signals.share("interrupt", self.interrupt)

    def open(self, advance: Advance) -> None:
        self._advance = advance

    async def close(self) -> None:
        """Open turns stay in the store, for another replica or the next start."""
        self._advance = None
        await self._tasks.close()

    def wake(self, session_id: str, urgent: bool = False) -> None:
        """Work on it now or, if a task is doing so, once more after that."""
        if session_id not in self._urgent:
            if self._advance is None or (len(self._urgent) >= MOST_SESSIONS and not urgent):
                return
            self._urgent[session_id] = asyncio.Event()
            self._tasks.start(self._work(session_id, self._advance))
        self._woken.add(session_id)
        if urgent:
            self._urgent[session_id].set()

    def claim(self, tx: Transaction, session: Session) -> bool:
        """False if another replica is working on it. That one looks for more work before it exits."""
        if session.worker not in (None, self._replicas.id) and session.worker in self._replicas.living(tx):
            return False
        session.worker = self._replicas.id
        return True

    def track(self, session_id: str, epoch: int, task: asyncio.Task[Any]) -> None:
        if not task.done():
            self._running[session_id] = epoch, task

    def interrupt(self, session_id: str, epoch: int) -> None:
        """Cancel a worker that has lost its epoch. Only once, or its command's output would be cut off."""
        if self._running.get(session_id, (epoch,))[0] < epoch:
            self._running.pop(session_id)[1].cancel()
            self.wake(session_id)

    def check(self, is_urgent: Callable[[Session], bool], tx: Transaction) -> None:
        """In case a signal was lost, or a worker has failed or died."""
        if ids := list(self._running):
            for id, epoch in tx.exec(select(Session.id, Session.epoch).where(col(Session.id).in_(ids))):
                tx.after_commit(self.interrupt, id, epoch)
        if ids := [id for id in with_work(tx) if id not in self._urgent][:MOST_SESSIONS]:
            others = self._replicas.living(tx) - {self._replicas.id}
            for session in tx.exec(
                select(Session).where(col(Session.id).in_(ids)).order_by(col(Session.updated_at))
            ):
                if session.worker not in others:
                    tx.after_commit(self.wake, session.id, is_urgent(session))

    async def _work(self, session_id: str, advance: Advance) -> None:
        try:
            while session_id in self._woken:
                async with self.admission.slot(self._urgent[session_id]):
                    self._woken.discard(session_id)
                    # A task of its own, so that `interrupt` ends only this round.
                    task = asyncio.create_task(advance(session_id))
                    try:
                        await asyncio.wait([task])
                    finally:
                        self._running.pop(session_id, None)
                        if task.cancel():
                            await asyncio.wait([task], timeout=1)
                if not task.cancelled() and (error := task.exception()):
                    log.error("Session %s could not be advanced", session_id, exc_info=error)
        finally:
            del self._urgent[session_id]
            self._woken.discard(session_id)
