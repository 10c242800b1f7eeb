"""SQLite has one writer, and a commit costs more than most work. So the writes that wait share a commit."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress

import sqlalchemy

from core.store.transaction import Transaction
from core.store.work import Work, WorkQueue

LONGEST_SECONDS = 0.02  # for which finished work waits for more to join it


def commit_waiting(engine: sqlalchemy.Engine, queue: WorkQueue) -> list[Work]:
    """Returns the work that has its outcome. Work that was undone by another's failure is queued again."""
    if not (first := queue.take()):
        return []
    group = [first]
    try:
        with engine.begin() as connection:
            execute = connection.connection.cursor().execute
            execute("BEGIN IMMEDIATE")
            until = time.monotonic() + LONGEST_SECONDS
            _run_in_savepoint(connection, execute, first)
            while time.monotonic() < until and (work := queue.take()):
                group.append(work)
                _run_in_savepoint(connection, execute, work)
    except BaseException as error:
        *undone, last = group
        for work in undone:
            queue.put(work)
        last.error = error
        return [last]
    return group


def _run_in_savepoint(
    connection: sqlalchemy.Connection, execute: Callable[[str], object], work: Work
) -> None:
    """Raises only if the whole transaction is gone, and the savepoint with it."""
    execute("SAVEPOINT work")
    try:
        with Transaction(connection) as tx:
            work.run(tx)
            tx.flush()
    except Exception as error:
        work.error = error
        with suppress(sqlite3.Error):
            execute("ROLLBACK TO work")
            return
        raise
    execute("RELEASE work")
