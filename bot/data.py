"""The data folder: the store, the secret key, and the lock that keeps a second gateway out."""

import fcntl
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL

from bot.settings import BadSettings, Settings
from core.store.database import Store

STORE_FILE = "sitrep.db"
KEY_FILE = "secret_key"


@contextmanager
def locked(settings: Settings) -> Iterator[None]:
    folder = settings.data_dir
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (folder / "lock").open("a")
    except OSError as error:
        raise BadSettings(f"data_dir: {folder}: {error.strerror}") from None
    with lock:
        try:
            fcntl.flock(lock, (fcntl.LOCK_SH if settings.database_url else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            why = "SQLite takes one process, and replicas need database_url"
            raise BadSettings(f"data_dir: another Sitrep is running on {folder}; {why}") from None
        yield


def open_store(settings: Settings) -> Store:
    if settings.database_url:
        return Store(settings.database_url.get_secret_value())
    return Store(URL.create("sqlite", database=str(settings.data_dir / STORE_FILE)))


def existing_store(settings: Settings) -> Store:
    """For a command that works beside a gateway, and must not make a second, empty store."""
    if not settings.database_url and not (settings.data_dir / STORE_FILE).exists():
        raise BadSettings(f"data_dir: no store in {settings.data_dir}; run this where `sitrep serve` runs")
    return open_store(settings)


def secret_key(settings: Settings) -> str:
    if not (key := existing_secret_key(settings)):
        write_secret_key(settings.data_dir, key := secrets.token_hex(32))
    return key


def existing_secret_key(settings: Settings) -> str:
    if settings.server.secret_key:
        return settings.server.secret_key.get_secret_value()
    file = settings.data_dir / KEY_FILE
    return file.read_text().strip() if file.exists() else ""


def write_secret_key(folder: Path, key: str) -> None:
    fresh = folder / f"{KEY_FILE}.new"
    fresh.touch(0o600)
    fresh.write_text(key)
    fresh.replace(folder / KEY_FILE)
