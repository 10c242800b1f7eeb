"""Calls over a connection that another replica holds. Only on PostgreSQL.

A call is a row, which the replica with the connection takes once and answers. Deleting the row cancels
the call at both ends. Each replica polls the rows once a second, and when it is notified.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

from sqlalchemy import Double, cast
from sqlmodel import col, delete, func, select

from core.contracts.values import Json
from core.runtime.background import Background
from core.runtime.replicas import Replicas
from core.runtime.tables import RelayedCall, RunnerConnection
from core.store.database import Store, StoreError, Transaction
from core.text.formats import new_id

log = logging.getLogger(__name__)

POLL_SECONDS = 1
TAKE_SECONDS = 4  # shorter than the time after which a replica counts as dead

_NOW = cast(func.extract("epoch", func.clock_timestamp()), Double)
_CALLS = select(RelayedCall.id, RelayedCall.asker, RelayedCall.holder, RelayedCall.state).order_by(
    RelayedCall.id
)


class NotTaken(Exception):
    """The replica with the connection never got the call, and never will."""


class Endpoint(Protocol):
    """This replica's part in one named connection."""

    @property
    def is_held_here(self) -> bool: ...

    async def held_by(self, connection: RunnerConnection | None) -> None:
        """Called after each poll. A local connection must close unless `connection` names this replica."""

    async def serve(self, request: bytes) -> bytes: ...


@dataclass
class _Snapshot:
    connections: dict[str, RunnerConnection]
    taken: list[RelayedCall] = field(default_factory=list)
    states: dict[str, str] = field(default_factory=dict)  # by id; "late" for one that was withdrawn


class Relay:
    def __init__(self, store: Store, replicas: Replicas) -> None:
        self.id = replicas.id
        self.endpoints: dict[str, Endpoint] = {}
        self._store, self._replicas = store, replicas
        self._asking: set[str] = set()
        self._waiting: dict[str, asyncio.Future[str]] = {}  # the calls whose rows are stored
        self._serving = Background()
        self._due = asyncio.Event()
        self._polling = asyncio.Lock()
        store.signals.share("relay", self.wake)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await self._poll()
        polling = Background()
        polling.start(self._keep_polling())
        try:
            yield
        finally:
            await polling.close()
            await self._serving.close(grace_seconds=POLL_SECONDS)  # for answers that are yet to be stored

    def wake(self, replica: str = "") -> None:
        if replica in ("", self.id):
            self._due.set()

    async def hold(self, name: str, instance: str, details: Json) -> bool:
        """False if a living replica holds it for another instance. Raises `StoreError`."""

        def claim(tx: Transaction) -> bool:
            tx.advisory_lock(f"holding:{name}")
            others = self._replicas.living(tx) - {self.id}
            if any(
                row.replica in others and row.instance != instance
                for row in tx.rows(RunnerConnection, name=name)
            ):
                return False
            tx.put(RunnerConnection, {"name": name}, replica=self.id, instance=instance, details=details)
            tx.after_commit(self.wake)
            return True

        async with self._polling:  # or a poll that began earlier would close the new connection
            return await self._store.run(claim)

    async def ask(self, connection: RunnerConnection, request: bytes, seconds: float) -> bytes | None:
        """None if no answer came, whether or not the call was made. Raises `NotTaken`."""
        self._asking.add(id := new_id("relay"))
        try:
            async with asyncio.timeout(seconds):
                await self._store.run(partial(self._put, id, connection, request))
                state = self._waiting[id] = asyncio.Future[str]()
                self.wake()
                if await state == "late":
                    raise NotTaken
                rows = await self._store.read_persistently(lambda tx: tx.rows(RelayedCall, id=id))
                return next((row.body for row in rows if row.state == "answered"), None)
        except (TimeoutError, StoreError):
            return None
        finally:
            self._asking.remove(id)
            self._waiting.pop(id, None)
            self.wake()

    def _put(self, id: str, connection: RunnerConnection, request: bytes, tx: Transaction) -> None:
        parties = {"name": connection.name, "asker": self.id, "holder": connection.replica}
        take_by = tx.exec(select(_NOW)).one() + TAKE_SECONDS
        tx.insert(RelayedCall, {"id": id, "state": "asked", "take_by": take_by, "body": request} | parties)
        tx.after_commit(self.wake, connection.replica)

    async def _keep_polling(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await self._due.wait()
            self._due.clear()
            try:
                await self._poll()
            except StoreError:
                await asyncio.sleep(POLL_SECONDS)
            except Exception:  # every later call depends on this loop
                log.exception("Could not poll the relayed calls")

    async def _poll(self) -> None:
        async with self._polling:
            began, waiting, serving = time.monotonic(), dict(self._waiting), set(self._serving.named)
            held = [name for name, each in self.endpoints.items() if each.is_held_here]
            seen = await self._store.run(partial(self._compare, held, serving))
            for id in serving - seen.states.keys():
                self._serving.cancel(id)
            for call in seen.taken:
                self._serving.start(self._serve(call, began + TAKE_SECONDS), call.id)
            for id, outcome in waiting.items():
                state = seen.states.get(id, "gone")
                if state not in ("asked", "taken") and not outcome.done():
                    outcome.set_result(state)
            for name, endpoint in self.endpoints.items():
                await endpoint.held_by(seen.connections.get(name))

    def _compare(self, held: Collection[str], serving: Collection[str], tx: Transaction) -> _Snapshot:
        released = (
            delete(RunnerConnection).filter_by(replica=self.id).where(col(RunnerConnection.name).not_in(held))
        )
        if tx.exec(released).rowcount:
            tx.after_commit(self.wake)
        calls = tx.exec(_CALLS).all()
        living = self._replicas.living(tx) | {self.id}
        seen = _Snapshot({row.name: row for row in tx.rows(RunnerConnection) if row.replica in living})
        late = RelayedCall.take_by < _NOW
        for id, asker, holder, state in calls:
            row = delete(RelayedCall).filter_by(id=id)
            unwanted = id not in self._asking if asker == self.id else asker not in living
            dropped = id not in serving if holder == self.id else holder not in living
            if unwanted or (dropped and state == "taken"):
                tx.exec(row if unwanted else row.filter_by(state="taken"))
                tx.after_commit(self.wake, holder if unwanted else asker)
                continue
            if state == "asked" and asker == self.id:
                state = "late" if tx.exec(row.filter_by(state="asked").where(late)).rowcount else state
            elif state == "asked" and holder == self.id:
                in_time = select(RelayedCall.id).filter_by(id=id).where(~late).with_for_update()
                if tx.exec(in_time).first():
                    tx.change(RelayedCall, {"id": id}, state="taken")
                    seen.taken += tx.rows(RelayedCall, id=id)
            seen.states[id] = state
        return seen

    async def _serve(self, call: RelayedCall, start_by: float) -> None:
        if time.monotonic() > start_by:  # frozen since it took the call, which may have been given up
            return
        answer = await self.endpoints[call.name].serve(call.body)

        def store(tx: Transaction) -> None:
            tx.change(RelayedCall, {"id": call.id}, state="answered", body=answer)
            tx.after_commit(self.wake, call.asker)

        await self._store.run_persistently(store)
