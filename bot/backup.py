"""`sitrep backup` and `sitrep restore`. A backup is a folder with the store and the secret key."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy

from bot import data
from bot.settings import Settings
from core.maintenance import restore as restoring
from core.runtime.replicas import DEAD_SECONDS
from core.runtime.tables import Replica
from core.store.database import Store, Transaction

DUMP_FILE = "sitrep.dump"
LONGEST_SECONDS = 6 * 3600
ENGINE_SCHEMA = "dbos"  # a start makes it anew, and queues whatever has work


class Failed(SystemExit):
    def __init__(self, why: str) -> None:
        super().__init__(f"sitrep: {why}")


def back_up(settings: Settings, target: Path) -> None:
    if os.path.lexists(target):
        raise Failed(f"{target} exists already; name a new folder for each backup")
    with _explained():
        if not _has_store(settings):
            raise Failed("there is no store yet; run this with the settings and folder of `sitrep serve`")
        if not (key := data.existing_secret_key(settings)):
            raise Failed(f"no secret key in {settings.data_dir}; run this where `sitrep serve` runs")
        if not target.parent.is_dir():
            raise Failed(f"there is no folder {target.parent}")
        with _all_or_nothing(target) as folder:
            copy = folder / (DUMP_FILE if settings.database_url else data.STORE_FILE)
            copy.touch(0o600)
            if settings.database_url:
                options = ("--format=custom", f"--exclude-schema={ENGINE_SCHEMA}", "--lock-wait-timeout=60s")
                _run_client(settings, "pg_dump", *options, f"--file={copy}")
            else:
                copy_sqlite(settings.data_dir / data.STORE_FILE, copy)
            data.write_secret_key(folder, key)
    print(f"Backed up to {target}. It holds the secret key and every session, so keep it private.")


def restore(settings: Settings, source: Path) -> None:
    kinds = {"PostgreSQL": source / DUMP_FILE, "SQLite": source / data.STORE_FILE}
    copy = kinds[kind := "PostgreSQL" if settings.database_url else "SQLite"]
    with _explained(), data.locked(settings):
        if not (copy.is_file() and (source / data.KEY_FILE).is_file()):
            raise Failed(f"{source} is not a folder that `sitrep backup` made from {kind}")
        if _has_store(settings):
            where = "an empty database" if settings.database_url else "a new data_dir"
            raise Failed(f"there is a store already, which this would destroy; restore into {where}")
        key = (source / data.KEY_FILE).read_text().strip()
        if data.existing_secret_key(settings) not in ("", key):
            raise Failed(
                f"server.secret_key: not the backup's; set it to the one in {source / data.KEY_FILE}"
            )
        if not settings.server.secret_key:
            data.write_secret_key(settings.data_dir, key)
        if settings.database_url:
            options = ("--single-transaction", "--no-owner", "--no-privileges")
            _run_client(settings, "pg_restore", *options, str(copy.absolute()))
            _hold_work(data.open_store(settings))
            return
        # Under another name at first, so that no gateway can start on work that is not held yet.
        with tempfile.TemporaryDirectory(dir=settings.data_dir) as scratch:
            (fresh := Path(scratch, data.STORE_FILE)).touch(0o600)
            copy_sqlite(copy, fresh)
            _hold_work(Store(sqlalchemy.URL.create("sqlite", database=str(fresh))))
            fresh.replace(settings.data_dir / data.STORE_FILE)


def restore_in_place(settings: Settings) -> None:
    """For a store that something else has put back, such as a snapshot."""
    with _explained(), data.locked(settings):
        if not _has_store(settings):
            raise Failed("there is no store; put the snapshot back first")
        _hold_work(data.open_store(settings), may_be_in_use=True)


def _hold_work(store: Store, *, may_be_in_use: bool = False) -> None:
    with closing(store):
        store.migrate()
        with Transaction(store.engine) as tx:
            if may_be_in_use and any(row.seen_at > time.time() - DEAD_SECONDS for row in tx.rows(Replica)):
                raise Failed("a gateway is running on this store; stop every replica first")
            sessions, messages = restoring.hold_work(tx)
            tx.commit()
    print(
        f"Restored. Sessions whose work the next start will stop: {sessions}. "
        f"Unsent messages held back (see `sitrep deliveries`): {messages}."
    )


def _has_store(settings: Settings) -> bool:
    if not settings.database_url:  # a write-ahead log that is left over would corrupt a restored file
        return any(settings.data_dir.glob(f"{data.STORE_FILE}*"))
    with closing(data.open_store(settings)) as store:
        return sqlalchemy.inspect(store.engine).has_table("sitrep_version")


def copy_sqlite(source: Path, copy: Path) -> None:
    """One snapshot, for which no writer waits."""
    with closing(sqlite3.connect(f"{source.absolute().as_uri()}?mode=ro", uri=True)) as connection:
        connection.execute("VACUUM INTO ?", [str(copy)])


def _run_client(settings: Settings, program: str, *arguments: str) -> None:
    from psycopg.conninfo import make_conninfo

    assert settings.database_url
    url = sqlalchemy.make_url(settings.database_url.get_secret_value())
    options: dict[str, Any] = url.translate_connect_args(username="user", database="dbname") | dict(url.query)
    # Anyone on the machine can read a command line.
    passwords = {key: options.pop(key, "") for key in ("password", "sslpassword")}
    environ = os.environ | ({"PGPASSWORD": passwords["password"]} if passwords["password"] else {})
    if not shutil.which(program):
        raise Failed(f"{program} is missing; install PostgreSQL's client, no older than the server")
    address = make_conninfo("connect_timeout=10", **options)
    done = subprocess.run(
        [program, "--no-password", f"--dbname={address}", *arguments],
        env=environ,
        capture_output=True,
        errors="replace",
        timeout=LONGEST_SECONDS,
    )
    if done.returncode:
        raise Failed(" ".join(done.stderr.split()) or f"{program} was killed")


@contextmanager
def _all_or_nothing(target: Path) -> Iterator[Path]:
    """A private folder that gets the target's name once all of it is on the disk."""
    with tempfile.TemporaryDirectory(".partial", f".{target.name}.", target.parent) as scratch:
        (folder := Path(scratch, "backup")).mkdir(0o700)
        yield folder
        for path in (*folder.iterdir(), folder):
            _sync(path)
        folder.rename(target)
    _sync(target.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error, sqlalchemy.exc.DBAPIError, subprocess.TimeoutExpired) as error:
        raise Failed(" ".join(str(getattr(error, "orig", error)).split())) from None
