"""A transaction's work, on its way from the event loop to a thread of the store and back."""

import asyncio
import itertools
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import Empty, PriorityQueue
from typing import Any

from core.store.transaction import Transaction

_order = itertools.count()


class Work:
    def __init__(self, function: Callable[[Transaction], object], *, urgent: bool = False) -> None:
        self.result: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        self.rank = (not urgent, next(_order))
        self.error: BaseException | None = None
        self._function = function
        self._value: object = None
        self._callbacks: Sequence[Callable[[], object]] = ()

    def run(self, tx: Transaction) -> None:
        """Again, if its transaction was undone."""
        self.error = None
        self._value, self._callbacks = self._function(tx), tx.callbacks

    def finish(self) -> None:
        """On the event loop, once the transaction has ended."""
        for callback in () if self.error else self._callbacks:
            self.result.get_loop().call_soon(callback)
        if self.result.cancelled():
            return
        if isinstance(self.error, StopIteration):  # which a future refuses, so its caller would wait for good
            self.error = RuntimeError(repr(self.error))
        if self.error:
            self.result.set_exception(self.error)
        else:
            self.result.set_result(self._value)


class WorkQueue:
    def __init__(self) -> None:
        self._queue: PriorityQueue[tuple[tuple[bool, int], Work]] = PriorityQueue()

    def put(self, work: Work) -> None:
        self._queue.put((work.rank, work))

    def take(self) -> Work | None:
        """The most urgent for which somebody still waits."""
        with suppress(Empty):
            while (work := self._queue.get_nowait()[1]).result.cancelled():
                pass
            return work
        return None
