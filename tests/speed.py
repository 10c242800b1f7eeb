"""What makes a gateway in this process quick. A child process runs as it does in production."""

import asyncio
import os
import ssl
import time
from contextlib import redirect_stdout, suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import sqlalchemy
from dbos import DBOS
from dbos._dbos import _get_dbos_instance
from dbos._queue import queue_worker_thread
from dbos._sys_db import SystemDatabase
from dbos._sys_db_sqlite import SQLiteSystemDatabase
from hypothesis.internal.conjecture import providers
from sqlalchemy import create_engine
from sqlalchemy.util import LRUCache

from adapters.slack.platform import Slack
from core.delivery.pacing import Pacer
from core.runtime.engine import QUEUE, Engine
from tests.api.client import Client
from tests.flows import alerting, asking
from tests.gateway import API_TOKEN, Gateway, new_store
from tests.standins.model import Call, Say
from tests.world import STANDINS, word, world_of

LARGE_MODULES = ["adapters.agents.anthropic_messages", "adapters.agents.responses"]


class SharedStatements(LRUCache):
    """SQLAlchemy keeps compiled statements for each engine, so each gateway would compile them all again."""

    def get(self, key, default=None):
        return super().get((key[0].name, *key[1:]), default)

    def __setitem__(self, key, value):
        super().__setitem__((key[0].name, *key[1:]), value)


_statements = SharedStatements(5000)


def _create_engine(*arguments, **options):
    options = {"execution_options": {"compiled_cache": _statements}} | options
    engine = create_engine(*arguments, **options)
    if engine.name == "sqlite":
        sqlalchemy.event.listen(engine, "checkout", _without_fsync)
    return engine


def _without_fsync(connection, record, _proxy):
    """As on the tests' PostgreSQL. Only a power cut could tell."""
    if record.info.setdefault("synchronous", "on") == "on":
        connection.execute("PRAGMA synchronous=OFF")
        record.info["synchronous"] = "off"


def apply(monkeypatch):
    monkeypatch.setattr("sqlalchemy.create_engine", _create_engine)
    monkeypatch.setattr("sqlalchemy.orm.Mapper._compiled_cache", _statements)  # for those of a flush
    monkeypatch.setattr("core.delivery.outbox.Pacer", _pacer)
    # Sitrep sends no DBOS notification, and each stop would wait for this thread's sleep to end.
    monkeypatch.setattr(SystemDatabase, "run_notification_listener", lambda _: None)
    monkeypatch.setattr(SystemDatabase, "cancel_timed_out_workflows", lambda *_: [])  # it sets no time-out
    if "HYPOTHESIS_PROFILE" not in os.environ:  # it would parse all our source, for constants to try
        monkeypatch.setattr(providers, "_get_local_constants", providers.Constants)
    monkeypatch.setattr("dbos._queue.log_queues", lambda *_: None)  # a query for a line that is not logged
    monkeypatch.setattr("dbos._queue.queue_worker_thread", _work_only_our_queue)
    monkeypatch.setattr(SystemDatabase, "list_queues", _once_found(SystemDatabase.list_queues))
    monkeypatch.setattr(Gateway, "start", _registered_already(Gateway.start))
    monkeypatch.setattr(Engine, "schedule", _on_time(Engine.schedule))
    monkeypatch.setattr(
        "dbos._dbos.dynamic_scheduler_loop", lambda *_: None
    )  # it polls for what we never set
    monkeypatch.setattr(ssl.SSLContext, "set_default_verify_paths", _trust_only_the_tests_authority)


def _registered_already(start):
    """A copy of `new_store` has DBOS's tables, version and queue. A restart or another store does it all."""

    async def starting(gateway):
        with pytest.MonkeyPatch.context() as monkeypatch:
            if gateway.needs_store:
                await new_store()
                for name in ("run_migrations", "create_application_version", "upsert_queue"):
                    monkeypatch.setattr(SQLiteSystemDatabase, name, lambda *_, **__: None)
            await start(gateway)

    return starting


def _work_only_our_queue(stopping, dbos, queue, woken):
    """DBOS's internal queue stays empty, and each would be polled every second."""
    if queue.name == QUEUE:
        queue_worker_thread(stopping, dbos, queue, woken)
    else:
        stopping.wait()


def _once_found(list_queues):
    """DBOS looks for new queues every second, and Sitrep has one."""
    found = {}

    def listing(database, **filters):
        found[database] = found.get(database) or list_queues(database, **filters)
        return found[database]

    return listing


def _pacer(capabilities):
    """Slack's stand-in counts no calls, so waiting for its rate limits would prove nothing."""
    if capabilities == Slack.capabilities:
        capabilities = replace(capabilities, posts_per_chat=None, edits=None, receipt_rate=None)
    return Pacer(capabilities)


def _trust_only_the_tests_authority(context):
    """No test meets a public one, and reading them all would be a fifth of each gateway's start."""
    if file := os.environ.get("SSL_CERT_FILE"):
        context.load_verify_locations(file)


def warm_up(thoroughly):
    """A first start and turn import, build and compile what later ones reuse. Each fork would do it anew."""

    async def answer(folder):
        async with world_of(Path(folder), "slack") as world:
            await world.start()
            await world.ask(Say(said := word()))
            await world.seen_once(said)

    async def resolve_an_incident(folder):
        async with world_of(Path(folder), *STANDINS) as world:
            world.model.script(
                Call("list_files"), asking.TOUCH, Say("It is the pool [T1]."), key=alerting.NAME
            )
            await alerting.start(world)
            await alerting.fire(world)
            await world.im.click(await world.card_with("Allow"), "Allow")
            await world.settled()
            await alerting.fire(world, alerting.cleared())
            await world.command("/resolve INC-1")
            api = Client(world, "api")
            await api.answered(session := await api.new())
            await api.listed()
            await world.gateway.post("/safari/console/home", {})
            for page in ("/", f"/sessions/{session}"):
                await world.gateway.get(page, API_TOKEN)

    with pytest.MonkeyPatch.context() as monkeypatch, TemporaryDirectory() as folder, redirect_stdout(None):
        apply(monkeypatch)
        with suppress(Exception):  # the tests will say what is wrong
            asyncio.run((resolve_an_incident if thoroughly else answer)(folder))
    for name in LARGE_MODULES if thoroughly else ():
        import_module(name)


def _on_time(schedule):
    """Left alone, DBOS fires a timer up to 2 s late."""

    def look():
        with suppress(Exception):  # it may be stopping, or its database down; its own look still comes
            _get_dbos_instance()._sys_db.transition_delayed_workflows()
            DBOS.wake_queue(QUEUE)

    def look_at(engine, at):
        loop = asyncio.get_running_loop()
        loop.call_later(at - time.time() + 0.02, lambda: engine.running and loop.run_in_executor(None, look))

    def scheduling(engine, tx, *job, at):
        schedule(engine, tx, *job, at=at)
        if at > time.time():
            tx.after_commit(look_at, engine, at)

    return scheduling
