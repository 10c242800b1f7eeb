"""What a chart shows, and having it drawn.

A child process draws it: matplotlib would hold the interpreter's lock meanwhile, and its memory for good.
"""

import asyncio
import logging
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryDirectory

from core.contracts.evidence import Unit
from core.contracts.findings import Finding
from core.contracts.values import Value
from core.text.strings import Language

log = logging.getLogger(__name__)

DRAW_SECONDS = 60  # with the wait for a turn
_PACKAGES = Path(__file__).parents[2]


class Line(Value):
    label: str = ""
    points: tuple[tuple[float, float], ...]


class Mark(Value):
    """A change."""

    at: float
    label: str


class Panel(Value):
    title: str
    unit: Unit = ""
    lines: tuple[Line, ...]
    marks: tuple[Mark, ...] = ()  # the most telling first


class Chart(Value):
    panels: tuple[Panel, ...]
    start: float
    end: float
    onset: float | None = None
    timezone: str = "UTC"
    language: Language = "en"


def marks(changes: Iterable[Finding], start: float, end: float) -> tuple[Mark, ...]:
    return tuple(Mark(at=each.at, label=each.text) for each in changes if each.at and start <= each.at <= end)


class NotDrawn(Exception):
    """The log says why."""


class Plotter:
    """Draws one chart at a time."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()

    async def png(self, chart: Chart) -> bytes:
        try:
            async with asyncio.timeout(DRAW_SECONDS), self._turn:
                # matplotlib needs a folder that it can write to, and must not read a user's styles.
                with TemporaryDirectory() as folder:
                    return await _run_child(chart.model_dump_json().encode(), folder)
        except OSError as error:  # a time-out is one too
            log.warning("A chart could not be drawn: %r", error)
            raise NotDrawn from error


async def _run_child(request: bytes, folder: str) -> bytes:
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-E", "-m", "core.diagnosis.drawing"),
        stdin=PIPE,
        stdout=PIPE,
        stderr=PIPE,
        cwd=_PACKAGES,
        env={"MPLCONFIGDIR": folder, "MPL_IGNORE_SYSTEM_FONTS": "1", "OPENBLAS_NUM_THREADS": "1"},
        start_new_session=True,
    )
    try:
        png, errors = await child.communicate(request)
    finally:
        if child.returncode is None:
            with suppress(ProcessLookupError):
                child.kill()
            await child.communicate()
    if child.returncode:
        raise ChildProcessError(errors.decode(errors="replace")[-300:] or f"exit status {child.returncode}")
    return png
