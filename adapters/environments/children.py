"""Runs a program within a time, with bounded output and none of Sitrep's secrets."""

import asyncio
import os
import signal
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from copy import copy
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT
from typing import cast

from adapters.environments.tools.text import size, without_first_word, without_last_word
from core.contracts.tools import NotRun, Output
from core.runtime import grace, live_output
from core.text.decoding import Decoder, decode, replaced_note
from core.text.redaction import Redactor
from core.text.terminal import as_shown, without_open_code

KEPT_BYTES = 64 * 1024  # at each end of the output
_GRACE_SECONDS = 0.5
_OWN_ENDINGS = range(124)  # `timeout` exits with 124, and a shell with over 128 after a signal

# Reads a process id, and then waits for its input to close, which means that Sitrep has died.
_GUARD = """
read -r pid || exit
read -r _
while kill -0 "$pid"; do
    if [ "$(date +%s)" -gt "$1" ]; then kill -TERM "-$pid"; sleep 1; kill -KILL "-$pid"; exit; fi
    sleep 1
done
"""

LOCALE = ("LANG", "LC_ALL", "LC_CTYPE", "TZ")
USUAL = (*LOCALE, "PATH", "HOME", "USER", "LOGNAME", "TMPDIR", "KUBECONFIG", "XDG_RUNTIME_DIR")

Watchdog = Callable[[int], Awaitable[str]]
"""Takes a process id, and returns only when that process must be ended, with the reason."""


def variables(names: Iterable[str]) -> dict[str, str]:
    inherited = {name: os.environ[name] for name in names if name in os.environ}
    return {"TERM": "dumb", "PAGER": "cat"} | inherited


class _Child(asyncio.SubprocessProtocol):
    def __init__(self, kept_bytes: int, encoding: str, preamble: str) -> None:
        self._encoding, self._preamble = encoding, preamble
        self._live = live_output.current()
        self._kept_bytes = kept_bytes
        self.exited = asyncio.get_running_loop().create_future()
        self.drained = asyncio.get_running_loop().create_future()
        self._head, self._tail, self._total = bytearray(), bytearray(), 0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.SubprocessTransport, transport)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        room = self._kept_bytes - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[: -self._kept_bytes]
        self._total += len(data)
        if self._live:
            self._live.update(self._so_far)

    def _so_far(self) -> str:
        """Without an unfinished character or terminal code, behind which half a secret would pass."""
        decoder = Decoder(self._encoding)
        if self._total <= 2 * self._kept_bytes:
            text = as_shown(without_open_code(decoder.decode(bytes(self._head + self._tail))))
        else:
            head = decoder.decode(bytes(self._head))
            tail = Decoder(decoder.encoding).decode(bytes(self._tail[self._total % 2 :]))
            text = self._around_the_cut(head, without_open_code(tail))
        return text.partition(self._preamble)[2] if self._preamble else text

    def _around_the_cut(self, head: str, tail: str) -> str:
        first, last = without_last_word(as_shown(head)), without_first_word(as_shown(tail))
        return f"{first}\n[cut: the middle of {size(self._total)} of output]\n{last}"

    def process_exited(self) -> None:
        self.exited.set_result(None)

    def connection_lost(self, exc: Exception | None) -> None:
        # Not sooner: a service that the command started would die of a closed pipe.
        self.transport.close()
        self.drained.set_result(None)

    def frozen(self) -> "_Child":
        """For another thread, since more output may yet arrive."""
        same = copy(self)
        same._head, same._tail = self._head.copy(), self._tail.copy()
        return same

    def text(self, if_cut_short: Redactor | None) -> str:
        """Output that was cut short may end in half a secret, which no later redaction would know."""
        encoding = self._encoding

        def whole(end: str) -> str:
            return without_open_code(end.rstrip("\ufffd")) if if_cut_short else end

        if self._total <= 2 * self._kept_bytes:
            head = decode(bytes(self._head + self._tail), encoding)
            text, replaced = as_shown(whole(head.text)), head.replaced
        else:
            head = decode(bytes(self._head), encoding)
            # From an even offset, where a character of UTF-16 begins.
            tail = decode(bytes(self._tail[self._total % 2 :]), head.encoding)
            text = self._around_the_cut(head.text, whole(tail.text))
            # Without the characters that the cuts have split.
            replaced = min(head.replaced + tail.replaced, text.count("\ufffd"))
        if if_cut_short and (safe := if_cut_short.redact_partial(text)) != if_cut_short.redact(text):
            text = f"{safe.rstrip()}\n[cut: the unfinished end, which could be part of a secret]"
        if not replaced:
            return text.rstrip()
        how = "[For a command, `encoding` is the environment's setting; or pipe it through iconv]"
        return f"{text.rstrip()}\n{replaced_note(replaced, head.encoding)}\n{how}"

    async def end_group(self) -> None:
        try:
            self._signal(signal.SIGTERM)
            await asyncio.wait([self.drained], timeout=_GRACE_SECONDS)
        finally:
            self._signal(signal.SIGKILL)
        await asyncio.wait([self.exited], timeout=_GRACE_SECONDS)

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.transport.get_pid(), number)


async def run(
    words: Sequence[str],
    folder: Path,
    environ: Mapping[str, str],
    seconds: float,
    watchdog: Watchdog | None = None,
    *,
    encoding: str = "",
    kept_bytes: int = KEPT_BYTES,
    preamble: str = "",
    redactor: Redactor | None = None,
) -> Output:
    """Raises `OSError` if it cannot start. A time-out, a stop or a cancellation ends its process group.

    Live output begins after `preamble`.
    """
    child, stop = _Child(kept_bytes, encoding, preamble), grace.stop_request()
    async with _guard(seconds) as guard:
        if stop.done():
            raise NotRun("It was stopped before it started.")
        stopped = await _run(child, words, folder, environ, seconds, watchdog, guard)
    return await _report(child, stopped, redactor or Redactor(()), is_cut_off=bool(stopped) and stop.done())


@asynccontextmanager
async def _guard(seconds: float) -> AsyncIterator[Callable[[int], None]]:
    """A watchdog that enforces a program's time limit if Sitrep is killed. Yields a callback for its id."""
    guard = await asyncio.create_subprocess_exec(
        *("/bin/sh", "-c", _GUARD, "sitrep-guard", str(int(time.time() + seconds))),
        stdin=PIPE,
        stdout=DEVNULL,
        stderr=DEVNULL,
        cwd="/",
        env=variables(["PATH"]),
        start_new_session=True,
    )
    pipe = cast(asyncio.StreamWriter, guard.stdin)
    try:
        yield lambda pid: pipe.write(b"%d\n" % pid)
    finally:
        if guard.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(guard.pid, signal.SIGKILL)
        await guard.wait()


async def _run(
    child: _Child,
    words: Sequence[str],
    folder: Path,
    environ: Mapping[str, str],
    seconds: float,
    watchdog: Watchdog | None,
    guard: Callable[[int], None],
) -> str:
    starting = asyncio.ensure_future(
        asyncio.get_running_loop().subprocess_exec(
            lambda: child,
            *words,
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=STDOUT,
            cwd=folder,
            env=environ,
            start_new_session=True,
        )
    )
    try:
        await asyncio.shield(starting)
        guard(child.transport.get_pid())
        stopped = await _wait(child, seconds, watchdog)
    except BaseException:
        await starting  # so that a cancellation in mid-start leaves nothing behind either
        await child.end_group()
        raise
    if stopped:
        await child.end_group()
    else:
        await asyncio.wait([child.drained], timeout=_GRACE_SECONDS)
    return stopped


async def _wait(child: _Child, seconds: float, watchdog: Watchdog | None) -> str:
    """Why it must be stopped, or nothing if it has ended."""
    watching = [asyncio.ensure_future(watchdog(child.transport.get_pid()))] if watchdog else []
    reasons = [grace.stop_request(), *watching]
    try:
        await asyncio.wait([child.exited, *reasons], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        if child.exited.done():
            return ""
        late = f"not finished within the limit of {seconds:g} s"
        return next((each.result() for each in reasons if each.done()), late)
    finally:
        for each in watching:
            each.cancel()


async def _report(child: _Child, stopped: str, redactor: Redactor, *, is_cut_off: bool) -> Output:
    status = child.transport.get_returncode()
    if status is None:  # as under sudo, where Sitrep may not signal it
        ending = f"{stopped}, and it could not be ended: it may still be running"
    elif stopped:
        ending = f"stopped: {stopped}; what it had done by then is not undone"
    else:
        ending = f"exit status {status}" if status >= 0 else f"ended by signal {-status}"
    if status is not None and not child.drained.done():
        ending += "; a process that it started is still running, and its later output is not shown"
    if stopped or not child.drained.done() or status not in _OWN_ENDINGS:
        shown = await asyncio.to_thread(child.frozen().text, redactor)
    else:
        shown = child.text(None)
    text = f"{shown}\n[{ending}]".lstrip("\n")
    return Output(text=text, ok=status == 0 and not stopped, unknown=status is None or is_cut_off)
