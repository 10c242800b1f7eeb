import asyncio
import threading
import time
from contextlib import closing, suppress

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text
from sqlalchemy.exc import IntegrityError

from core.store import schema
from core.store.database import Store, StoreError
from core.store.tables import File, KeyValue


def differences(tx):
    """Between the migrated database and the tables in the code. The engine's tables are its own."""
    ours = schema.metadata()

    def include_name(name, kind, _):
        return name in ours.tables if kind == "table" else name != "search_index"

    return compare_metadata(
        MigrationContext.configure(tx.connection(), opts={"include_name": include_name}), ours
    )


@pytest.fixture
def empty(tmp_path, either_empty_database):
    with closing(Store(either_empty_database or f"sqlite:///{tmp_path}/sitrep.db")) as store:
        yield store


@pytest.fixture
def store(tmp_path, either_database):
    with closing(Store(either_database or f"sqlite:///{tmp_path}/sitrep.db")) as store:
        store.migrate()
        yield store


@pytest.mark.parametrize("made_by", [None, "0006"])
async def test_the_models_and_the_migrations_give_the_same_tables_once_however_many_start(empty, made_by):
    if made_by:
        with empty.engine.begin() as connection:
            schema.upgrade(connection, made_by)
    await asyncio.gather(*(asyncio.to_thread(empty.migrate) for _ in range(3)))
    assert await empty.run(differences) == []


async def test_a_store_from_a_newer_release_is_refused(store):
    await store.run(lambda tx: tx.exec(text("UPDATE sitrep_version SET version_num = '9999'")))
    with pytest.raises(StoreError, match="newer release"):
        store.migrate()


@pytest.mark.parametrize("size", [1, 20 << 20])
async def test_work_that_is_slower_than_the_limit_for_a_frozen_replica_still_ends(
    database_url, monkeypatch, size
):
    def slow(tx):
        tx.add(KeyValue(name="once", value=1))
        tx.flush()
        time.sleep(0.4)
        tx.insert(File, {"id": "f", "session_id": "s", "content": bytes(size)})

    monkeypatch.setattr("core.store.database.IDLE_SECONDS", 0.2)
    with closing(Store(database_url)) as store:
        await store.run(slow)
        assert await store.run(lambda tx: [len(row.content) for row in tx.rows(File)]) == [size]


def refuse(tx):
    raise LookupError


def fail_in_a_statement(tx):
    tx.exec(text("SELECT nothing"))


def fail_in_a_flush(tx):  # which rolls back all that shares its commit
    tx.add(KeyValue(name="no value"))


def hide_a_failed_flush(tx):
    fail_in_a_flush(tx)
    with suppress(IntegrityError):
        tx.flush()


@pytest.mark.parametrize("fail", [refuse, fail_in_a_statement, fail_in_a_flush, hide_a_failed_flush])
async def test_a_failed_transaction_keeps_nothing_and_spares_those_beside_it(store, monkeypatch, fail):
    monkeypatch.setattr("core.store.group_commit.LONGEST_SECONDS", 60)
    called, all_wait = [], threading.Event()

    def write(name):
        def work(tx):
            all_wait.wait(30)
            tx.add(KeyValue(name=name, value=1))
            tx.flush()
            tx.after_commit(called.append, name)
            if name == "bad":
                fail(tx)
            return name

        return store.run(work)

    writing = asyncio.gather(write("before"), write("bad"), write("after"), return_exceptions=True)
    asyncio.get_running_loop().call_soon(all_wait.set)
    before, bad, after = await writing
    assert (before, after) == ("before", "after") and isinstance(bad, Exception)
    kept = await store.run(lambda tx: [name for name in ("before", "bad", "after") if tx.get(KeyValue, name)])
    assert kept == sorted(called, reverse=True) == ["before", "after"]


async def test_closing_leaves_no_caller_waiting(store):
    callers = [asyncio.create_task(use(lambda _: None)) for use in (store.run, store.read) * 500]
    await asyncio.sleep(0)
    store.close()
    _, waiting = await asyncio.wait(callers, timeout=30)
    assert not waiting
