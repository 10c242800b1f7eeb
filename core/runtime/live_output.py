"""A command's output while it runs, from the environment that runs it to the caller that shows it."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_current: ContextVar["LiveOutput | None"] = ContextVar("live_output", default=None)


class LiveOutput:
    """For one reader. Each text is all the output so far, so a secret is never judged in pieces."""

    def __init__(self) -> None:
        self._read: Callable[[], str] = str
        self._changed = asyncio.Event()

    def update(self, read: Callable[[], str]) -> None:
        """`read` is called only when the text is wanted, since output may come much faster than that."""
        self._read = read
        self._changed.set()

    async def next(self) -> str:
        """Waits for more. The text may end inside a secret, so it needs `Redactor.redact_partial`."""
        await self._changed.wait()
        self._changed.clear()
        return self._read()


def current() -> LiveOutput | None:
    """Where the caller wants its command's output, if it does."""
    return _current.get()


@contextmanager
def following() -> Iterator[LiveOutput]:
    """The output of the command that runs inside this block."""
    token = _current.set(live := LiveOutput())
    try:
        yield live
    finally:
        _current.reset(token)
