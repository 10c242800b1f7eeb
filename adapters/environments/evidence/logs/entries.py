"""Joins a log's lines into entries, so that a stack trace stays with the line that reports it."""

import re
from collections.abc import Iterable, Iterator

from adapters.environments.evidence.logs.messages import EXCEPTION, severity

Entry = tuple[float, str]
"""Unix seconds, and a text of one or more lines."""

MOST_LINES = 400  # of one entry; a longer one loses its middle
_SAME_WRITE = 2  # seconds between two lines of one entry

_CRASH = r"panic: |fatal error: |Exception in thread |Unhandled exception"
_KEY = "PRIVATE KEY-----"  # its lines stay together, so that it is redacted whole
_TRACEBACK = "Traceback (most recent call last)"
_ALWAYS_FOLLOWS = (
    r"\t| {4}|\s*at \S+ ?\(|\s+at |\s+File \"|\s*\.\.\. \d+ |\s*--->? |\s*Caused by: |[]})]+[,;]?$"
    r"|goroutine \d+ .*\[|\[signal |During handling of the above|The above exception was"
)
_SPECIAL = re.compile(
    rf"(?P<follows>{_ALWAYS_FOLLOWS})|(?P<crash>{_CRASH})|(?P<traceback>{re.escape(_TRACEBACK)})"
    rf"|(?P<exception>{EXCEPTION})"
)
_GO_FRAME = re.compile(r"created by |[\w./*()\[\]-]+(?:\(.*\))?$|exit status \d")


def join_lines(lines: Iterable[tuple[float | None, str]]) -> Iterator[Entry]:
    """The lines of one stream, oldest first. Those before the first time are left out."""
    joiner = Joiner()
    yield from joiner.feed(lines)
    yield from joiner.finish()


class Joiner:
    """For lines that come in batches, which may end inside an entry."""

    def __init__(self) -> None:
        self.at: float | None = None  # of the latest entry
        self._lines: list[str] = []
        self._in_key = False

    def feed(self, lines: Iterable[tuple[float | None, str]]) -> Iterator[Entry]:
        for at, line in lines:
            if not line:
                continue
            entry = self._lines
            special = _SPECIAL.match(line)
            if self.at is not None and (special or at is None or len(entry) > 1 or self._in_key):
                kind = special.lastgroup if special else None
                if (at is None or abs(at - self.at) <= _SAME_WRITE) and self._follows(line, kind, at):
                    entry.append(line)
                    if len(entry) > MOST_LINES:
                        entry[MOST_LINES // 2 : MOST_LINES // 2 + 2] = ["…"]
                    self._in_key = (self._in_key or _KEY in line) and "-----END " not in line
                    continue
            if self.at is not None:
                yield self.at, "\n".join(entry)
            self.at, self._lines = at or self.at, [line]
            self._in_key = _KEY in line and "-----END " not in line

    def finish(self) -> list[Entry]:
        return [] if self.at is None else [(self.at, "\n".join(self._lines))]

    def _follows(self, line: str, kind: str | None, at: float | None) -> bool:
        entry, last = self._lines, self._lines[-1]
        if kind == "follows" or self._in_key:
            return True
        if kind == "crash":
            return False
        if kind == "traceback":
            is_chained = last.startswith(("During handling", "The above exception"))
            return is_chained or (len(entry) == 1 and severity(last) > 0)
        if last.startswith("  ") and any(each.startswith(_TRACEBACK) for each in entry):
            return True  # Python names the exception last
        if kind == "exception":
            return len(entry) == 1 and severity(last) > 0
        if at is None or line.startswith("  "):
            return True
        return bool(_GO_FRAME.match(line)) and any(each.startswith("goroutine ") for each in entry[:5])
