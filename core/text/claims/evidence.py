"""A result, read into the figures, times and names that can vouch for a claim."""

import re
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import lru_cache

from core.text.claims import units
from core.text.claims.facts import Clock, Day, Figure, Name, facts, narrowed
from core.text.claims.marks import MARKED, Result
from core.text.claims.units import Unit

_UNIT_WORD = re.compile(
    r"(?<![a-z])(?:ms|[nµu]s|(?:nano|micro|milli)?seconds|millis|bytes|[kmg]i?b)(?![a-z])"
)
_KEY = re.compile(r"(\w+)(?:\{[^{}]*\})?[\"']? ?[:= ] ?[\"']?$")
_HOLDS_FIGURE = re.compile(r"(?:x|Xm[sx])(\d{1,9})([kmgKMG]?)")  # Kubernetes' x12, Java's -Xmx2g
_RECORDS = re.compile(r"\n|\\n|(?<=\}), ?(?=\{)")  # a line of JSON may hold many
_WORD = re.compile(r"[a-z][a-z0-9]*(?:[-.][a-z0-9]+)*|[一-鿿](?=([一-鿿]))")
_FILLER = re.compile(r"the|and|has|had|have|for|was|were|are|with|from|that|this|its|not|but|now|all|per")


@dataclass(eq=False)
class Line:
    words: frozenset[str]
    figures: list[Figure] = field(default_factory=list)
    clocks: list[Clock] = field(default_factory=list)
    names: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Evidence:
    text: str  # in lower case, with its context
    lines: list[Line]
    context: Line
    days: set[tuple[int, int]]
    units: tuple[Unit, ...]  # that it names somewhere, as in a heading or a query

    @property
    def headings(self) -> list[Line]:
        """The first and last lines, where they are unlike a row further down. They often hold totals."""

        def stems(line: Line) -> set[str]:
            return {word.rstrip("0123456789") for word in line.words}

        return [
            e
            for e in (*self.lines[:2], *self.lines[-2:])
            if e.words and not stems(e) & stems(self.lines[len(self.lines) // 2])
        ]


def words(text: str) -> frozenset[str]:
    """What may tie a sentence to a line: names, singular words, and pairs of Chinese characters."""
    found: set[str] = set()
    for each in _WORD.finditer(text.lower()):
        found |= {each[0] + each[1]} if each[1] else {each[0], *re.split(r"[-.]", each[0])}
    return frozenset(
        each.removesuffix("s")
        for each in found
        if (len(each) > 2 or not each.isascii()) and not each.isdigit() and not _FILLER.fullmatch(each)
    )


@lru_cache(maxsize=16)  # a streamed answer is checked once a second
def read(result: Result) -> Evidence:
    days: set[tuple[int, int]] = set()
    texts: list[str] = []
    lines: list[Line] = []
    for text in [narrowed(result.context), *_RECORDS.split(narrowed(result.text))]:
        line = Line(words(text))
        for fact in facts(text):
            if MARKED.match(text, fact.end):  # as in a subagent's report
                text = text[: fact.start] + " " * (fact.end - fact.start) + text[fact.end :]
            elif isinstance(fact, Name):
                line.names.append(fact.text.lower())
                if inner := _HOLDS_FIGURE.fullmatch(fact.text):
                    line.figures.append(Figure(0, 0, float(inner[1]), 1, units.meanings(inner[2].upper())))
            elif isinstance(fact, Day):
                days.add((fact.month, fact.day))
            elif isinstance(fact, Clock):
                line.clocks.append(fact)
            elif isinstance(fact, Figure):
                line.figures.append(fact if fact.units else _with_unit_of_key(fact, text))
                if at := _unix_time(fact):
                    days.add((at.month, at.day))
                    line.clocks.append(Clock(fact.start, fact.end, int(at.timestamp()) % 86400, 1, 0))
        texts.append(text.lower())
        lines += [line] if text.strip() or not lines else []
    named = _UNIT_WORD.findall(re.sub(r"\d ?[a-zµ]+", "", "\n".join(texts)))
    meanings = tuple({unit for name in named for unit in units.meanings(name)})
    return Evidence("\n".join(texts), lines[1:], lines[0], days, meanings)


def _with_unit_of_key(figure: Figure, text: str) -> Figure:
    """As in `latency_ms=240`."""
    key = _KEY.search(text[max(figure.start - 80, 0) : figure.start])
    if key and key[1].lower().endswith(("status", "code", "port", "pid", "_id", "_count", "_bucket")):
        return replace(figure, units=(units.PLAIN,))
    if key and (names := _UNIT_WORD.findall(key[1].lower())):
        return replace(figure, units=units.meanings(names[-1]))
    return figure


def _unix_time(figure: Figure) -> datetime | None:
    for seconds in (figure.value, figure.value / 1e3, figure.value / 1e9):
        if 1.5e9 < seconds < 2.5e9 and not figure.units:
            return datetime.fromtimestamp(seconds, UTC)
    return None
