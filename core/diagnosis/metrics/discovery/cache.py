"""What discovery has learned lately."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")

SECONDS, MOST_ENTRIES = 600, 1000


class _Entry(NamedTuple):
    made: float
    about: float
    task: asyncio.Task[Any]


class Cache:
    """Work goes on when its caller runs out of time, so that the next diagnosis finds it done."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._entries: dict[object, _Entry] = {}

    async def get(self, key: object, about: float, make: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """`about` is the time that the answer describes. A failure is not kept."""
        now, entry = self._clock(), self._entries.pop(key, None)
        if not entry or max(now - entry.made, abs(about - entry.about)) > SECONDS or _has_failed(entry.task):
            entry = _Entry(now, about, asyncio.create_task(make()))
            entry.task.add_done_callback(_has_failed)  # or asyncio logs a failure that no one waited for
        self._entries[key] = entry
        if len(self._entries) > MOST_ENTRIES:
            del self._entries[next(iter(self._entries))]
        answer: T = await asyncio.shield(entry.task)
        return answer


def _has_failed(task: asyncio.Task[Any]) -> bool:
    return task.done() and (task.cancelled() or task.exception() is not None)
