"""Stored changes in `sitrep diagnose`, which only reads the store, and never makes one."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from bot import data
from bot.settings import Settings
from core.diagnosis.diagnose import Diagnoser
from core.features.changes.history import History


@contextmanager
def extend(diagnoser: Diagnoser, settings: Settings) -> Iterator[None]:
    if not settings.database_url and not (settings.data_dir / data.STORE_FILE).exists():
        yield
        return
    with closing(data.open_store(settings)) as store:
        History(store, settings.language, None).add_to(diagnoser)
        yield
