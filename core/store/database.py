"""Transactions, run in worker threads so that the event loop never waits for the disk."""

import asyncio
import itertools
import json
import logging
import math
import sqlite3
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar, cast

import sqlalchemy
from sqlalchemy.exc import DBAPIError, InterfaceError, OperationalError
from sqlalchemy.orm import Mapped
from sqlmodel import SQLModel, delete, select

from core.contracts import metrics
from core.contracts.retry import retry, retry_at_once
from core.store import schema
from core.store.group_commit import commit_waiting
from core.store.signals import TIME_OUTS, Signals
from core.store.tables import KeyValue
from core.store.transaction import Transaction, advisory_lock
from core.store.work import Work, WorkQueue

__all__ = ["Store", "StoreError", "Transaction", "isolated"]

log = logging.getLogger(__name__)

T = TypeVar("T")

MOST_WAITING = 5000
BUSY_WAITING = 8
READERS = 2
PAGE_ROWS, PAGE_PAUSE_SECONDS = 200, 0.02
LOCK_SECONDS = 2
IDLE_SECONDS = 4  # in a transaction, after which PostgreSQL frees the locks of a replica that has frozen
SLOW_SECONDS = 30  # in its stead, on the next attempt of work that has run into it
RETRIED = ("40P01", "25P03", "23505")  # a deadlock, that time-out, or a row that another has just added
ATTEMPTS = 3

# What waiting can mend, by SQLSTATE: the connection, a password, a missing database, a conflict, a full
# disk, a restart, the server's files, a standby in a failover, an idle time-out or a lock.
OUTAGES = ("08", "28", "3D", "40", "53", "57P", "58", "25006", "25P03", "55P03")
SQLITE_OUTAGES = tuple(
    f"SQLITE_{each}"
    for each in ("BUSY", "LOCKED", "FULL", "IOERR", "CANTOPEN", "READONLY", "NOMEM", "PROTOCOL")
)
_ALLOW_IDLING = f"SET LOCAL idle_in_transaction_session_timeout = '{SLOW_SECONDS}s'"
_SNAPSHOT = f"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY; {_ALLOW_IDLING}"
TIMED_OUT = "57014"  # a stalled server and a statement that is too slow look alike


class StoreError(Exception):
    """The database could not be read or written. Nothing of the transaction was kept."""


class Store:
    def __init__(self, address: str | sqlalchemy.URL) -> None:
        url = sqlalchemy.make_url(address)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = _sqlite_engine(url) if self.is_sqlite else _postgresql_engine(url)
        self._read_engine = _sqlite_reader(url) if self.is_sqlite else self.engine
        self._writers = ThreadPoolExecutor(1 if self.is_sqlite else 4, "store")
        self._readers = ThreadPoolExecutor(READERS, "store-read")
        self._writes, self._reads = WorkQueue(), WorkQueue()
        self._waiting = 0
        self.signals = Signals()

    @property
    def is_busy(self) -> bool:
        """What can be left out should be, so that no acknowledgement waits behind it."""
        return self._waiting >= BUSY_WAITING

    async def run(self, work: Callable[[Transaction], T], *, urgent: bool = False) -> T:
        """Run `work` in one transaction. If the caller is cancelled, it may still be committed.

        It may run more than once, so it makes its new rows itself and leaves all else to `tx.after_commit`.
        What is `urgent` goes before all else that waits, so that an overloaded gateway still acknowledges.
        """
        if self._waiting >= MOST_WAITING:
            raise StoreError("too many transactions are waiting")
        self._writes.put(queued := Work(work, urgent=urgent))
        self._writers.submit(self._write_together if self.is_sqlite else self._write_next)
        self._waiting += 1
        try:
            return cast(T, await _outcome(queued))
        finally:
            self._waiting -= 1

    async def read(self, work: Callable[[Transaction], T]) -> T:
        """Run `work` on a snapshot. It cannot write, takes no lock and waits for no writer."""
        self._reads.put(queued := Work(work))
        self._readers.submit(_run_next, self._reads, self._read)
        return cast(T, await _outcome(queued))

    async def run_persistently(
        self,
        work: Callable[[Transaction], T],
        on_failure: Callable[[], None] = lambda: None,
        *,
        urgent: bool = False,
    ) -> T:
        """Like `run`, but wait for as long as the database is out. A faulty statement raises."""
        return await _through_outages(partial(self.run, work, urgent=urgent), on_failure)

    async def read_persistently(self, work: Callable[[Transaction], T]) -> T:
        return await _through_outages(partial(self.read, work), lambda: None)

    async def walk(
        self, key: Mapped[Any], wanted: sqlalchemy.ColumnElement[bool]
    ) -> AsyncIterator[list[Any]]:
        """The keys of the wanted rows. A page is so many rows read, not found, so it needs no index."""

        def read(after: object, tx: Transaction) -> Sequence[tuple[Any, bool]]:
            rows = select(key, wanted).where(*[] if after is None else [key > after])
            return tx.exec(rows.order_by(key).limit(PAGE_ROWS)).all()

        after = None
        while page := await self.read_persistently(partial(read, after)):
            if found := [each for each, is_wanted in page if is_wanted]:
                yield found
            after = page[-1][0]
            await asyncio.sleep(PAGE_PAUSE_SECONDS)

    async def delete_all(
        self, table: type[SQLModel], key: Mapped[Any], which: sqlalchemy.ColumnElement[bool]
    ) -> None:
        """A page at a time, so that no other work waits long."""
        async for keys in self.walk(key, which):
            await self.run_persistently(
                partial(Transaction.exec, statement=delete(table).where(key.in_(keys)))
            )

    async def check(self) -> None:
        """Make a real write, since a full disk still reads."""
        await self.run(lambda tx: tx.put(KeyValue, {"name": "checked"}, value=time.time()), urgent=True)

    def migrate(self) -> None:
        with _as_store_error(), self.engine.begin() as connection:
            if self.is_sqlite:  # it would otherwise begin only at the first write
                connection.connection.cursor().execute("BEGIN IMMEDIATE")
            else:
                connection.exec_driver_sql("SET LOCAL statement_timeout = 0")
                connection.exec_driver_sql(_ALLOW_IDLING)
            advisory_lock(connection, "migrations")
            schema.update(connection)

    def close(self) -> None:
        for threads, queue in ((self._writers, self._writes), (self._readers, self._reads)):
            threads.shutdown(cancel_futures=True)
            while work := queue.take():  # or its caller would wait for good
                work.result.cancel()
        self._read_engine.dispose()
        self.engine.dispose()

    def _write_together(self) -> None:
        if finished := commit_waiting(self.engine, self._writes):
            _hand_back(finished)

    def _write_next(self) -> None:
        _run_next(self._writes, self._write_to_postgresql)

    def _write_to_postgresql(self, work: Work) -> None:
        is_slow, began = False, math.inf

        def attempt() -> None:
            nonlocal began
            began = math.inf
            with Transaction(self.engine) as tx:
                connection = tx.connection()
                if is_slow:
                    connection.exec_driver_sql(_ALLOW_IDLING)
                began = time.monotonic()
                work.run(tx)
                self.signals.send(connection, tx.callbacks)
                tx.flush()
                began = math.inf  # a commit whose answer is lost may have been made
                tx.commit()

        def can_repeat(error: BaseException) -> bool:
            nonlocal is_slow
            if not isinstance(error, DBAPIError):
                return False
            # The server's reason for hanging up does not always arrive.
            was_cut = error.connection_invalidated and time.monotonic() - began > IDLE_SECONDS
            is_slow = is_slow or was_cut or _sqlstate(error) == "25P03"
            return was_cut or _sqlstate(error) in RETRIED

        retry_at_once(attempt, when=can_repeat, attempts=ATTEMPTS)

    def _read(self, work: Work) -> None:
        with Transaction(self._read_engine) as tx:
            tx.connection().exec_driver_sql("BEGIN" if self.is_sqlite else _SNAPSHOT)
            work.run(tx)
            tx.commit()


@contextmanager
def isolated(tx: Transaction, what: str) -> Iterator[None]:
    """For one item of many. If it fails, it alone is undone and logged, so that the others go on."""
    known = len(tx.callbacks)
    try:
        with tx.begin_nested():
            yield
    except Exception as error:
        if isinstance(error, DBAPIError) and _is_outage(error):
            raise
        del tx.callbacks[known:]
        log.exception("Could not deal with %s", what)


def _run_next(queue: WorkQueue, transact: Callable[[Work], None]) -> None:
    if work := queue.take():
        try:
            transact(work)
        except BaseException as error:
            work.error = error
        _hand_back([work])


def _hand_back(finished: Sequence[Work]) -> None:
    """Wake the event loop once for all, since each waking is costly."""

    def finish() -> None:
        for work in finished:
            work.finish()

    finished[0].result.get_loop().call_soon_threadsafe(finish)


async def _outcome(work: Work) -> object:
    with _as_store_error():
        return await work.result


async def _through_outages(attempt: Callable[[], Awaitable[T]], on_failure: Callable[[], None]) -> T:
    time_outs = itertools.count(1)

    def can_wait(error: BaseException) -> bool:
        if not isinstance(error, StoreError):
            return False
        cause = error.__cause__
        return next(time_outs) < ATTEMPTS if _sqlstate(cause) == TIMED_OUT else _is_outage(cause)

    def warn(error: BaseException, _pause: float) -> None:
        log.warning("Waiting for the store: %s", error)
        on_failure()

    return await retry(attempt, when=can_wait, pauses=(1,), on_failure=warn)


def _sqlstate(error: BaseException | None) -> str:
    return getattr(getattr(error, "orig", None), "sqlstate", None) or ""


def _is_outage(error: BaseException | None) -> bool:
    if name := getattr(getattr(error, "orig", error), "sqlite_errorname", ""):
        return bool(name.startswith(SQLITE_OUTAGES))
    if not isinstance(error, DBAPIError):
        return True  # too many are waiting
    if state := _sqlstate(error):
        return error.connection_invalidated or state.startswith(OUTAGES)
    return isinstance(error, OperationalError | InterfaceError)  # no answer from the server


@contextmanager
def _as_store_error() -> Iterator[None]:
    try:
        yield
    except (DBAPIError, sqlite3.Error, sqlalchemy.exc.TimeoutError, schema.UnknownVersion) as error:
        metrics.store_errors.inc()
        raise StoreError(" ".join(str(getattr(error, "orig", error)).split())) from error


def _sqlite_engine(url: sqlalchemy.URL) -> sqlalchemy.Engine:
    # One connection, shared with DBOS: waiting for it is fair, while SQLite's own lock is polled.
    engine = sqlalchemy.create_engine(
        url,
        pool_size=1,
        max_overflow=0,
        connect_args={"timeout": LOCK_SECONDS, "isolation_level": "IMMEDIATE"},
        json_serializer=_to_json,
        hide_parameters=True,
    )

    @sqlalchemy.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        # FULL, because NORMAL can lose an acknowledged message when the power fails.
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _sqlite_reader(url: sqlalchemy.URL) -> sqlalchemy.Engine:
    engine = sqlalchemy.create_engine(url, pool_size=READERS, max_overflow=0, hide_parameters=True)
    sqlalchemy.event.listen(
        engine, "connect", lambda connection, _: connection.execute("PRAGMA query_only=ON")
    )
    return engine


def _postgresql_engine(url: sqlalchemy.URL) -> sqlalchemy.Engine:
    return sqlalchemy.create_engine(
        url.set(drivername="postgresql+psycopg"),
        pool_size=10,
        pool_pre_ping=True,
        connect_args=TIME_OUTS
        | {"options": f"-c statement_timeout=30s -c idle_in_transaction_session_timeout={IDLE_SECONDS}s"},
        json_serializer=_to_json,
        hide_parameters=True,
    )


def _to_json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))
