"""Whether results bear out a figure: as it stands, in another unit, or by simple arithmetic.

Among enough numbers any figure finds a match. So a match counts only if the figures next to the claimed
one would not have matched as well. Where they would, only the lines that the sentence is about can vouch.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise

from core.text.claims.evidence import Evidence, Line, words
from core.text.claims.facts import Clock, Fact, Figure, Name
from core.text.claims.units import PERCENT, PLAIN, Kind, Unit

MANY_FIGURES = 40  # in a result that is too large to vouch by itself
MOST_OPERANDS = 16
MOST_LINES = 6  # that a sentence can be about
NEIGHBOURS = 25  # on each side
MOST_CHANCE = 0.1  # the share of them that may match too

ABOUT = re.compile(
    r"(?:about|around|roughly|approx\w*\.?|nearly|almost|near|close to|some|[~≈约近]|大概)[ *]*$",
    re.IGNORECASE,
)
ABOUT_AFTER = re.compile(r"[ *]*(?:左右|上下|前后|or so)")
_OVER = re.compile(
    r"(?:\bover|above|more than|at least|exceed\w*|past|[>≥]|超过?|高于|大于|至少)[ *]*$", re.I
)
_OVER_AFTER = re.compile(r"[\d.,]+(?:\+|.{0,4}(?:多|余|以上))")
_UNDER = re.compile(r"(?:under|below|less than|within|at most|[<≤]|不到|不足|低于|小于|不超过)[ *]*$", re.I)
_GREW_BY = re.compile(r"[增加长涨升高多]了?约? ?$")  # to grow by 6 倍 is to become 7 times as large
_COMPARES = re.compile(r"\b(?:others?|rest|peers?|than|unlike|except|vs)\b|其[他它余]|另|比|除", re.I)
_STEM = re.compile(r"/[a-z]*|[a-z]+(?=[a-z-]*\d)")
_CODE = re.compile(
    r"(?:\b(?:http|status|code|port|pid|exit|errno|error|signal|revision|version|line|build|id|pr)"
    r"|[#码]|端口|版本|进程)(?: is|为|是)?[ :=`*]*$",
    re.IGNORECASE,
)
_PER = (
    (re.compile(r"(?:/|per |\ba )min|每分钟|/分|\brpm"), 60),
    (re.compile(r"(?:/|per |\ban )h(?:our|r|\b)|每小时|/小时"), 3600),
)
_USUAL: dict[Kind, tuple[float, ...]] = {"time": (1, 1e-3), "size": (1, 2**10, 2**20), "share": (1, 0.01)}


@dataclass(frozen=True)
class ValueRange:
    """The values, in seconds, bytes or as a fraction, that the claim would be a fair statement of."""

    kind: Kind
    unit: float
    low: float
    high: float

    def is_among(self, values: Iterable[float]) -> bool:
        return any(self.low <= value <= self.high for value in values)

    def stands_out_among(self, values: Sequence[float]) -> bool:
        if not self.is_among(values):
            return False
        width = self.high - self.low or 1
        reach = min(NEIGHBOURS, max(self.low // width, 3))
        places = {(value - self.low) // width for value in values if not self.low <= value <= self.high}
        return sum(abs(place) <= reach for place in places) <= max(2 * reach * MOST_CHANCE, 1)


class Figures:
    """For one sentence and the results that it cites."""

    def __init__(self, sentence: str, stated: Sequence[Fact], evidence: Sequence[Evidence]) -> None:
        self._sentence, self._stated, self._evidence = sentence, stated, evidence
        self._words = words(sentence)

    def bear_out(self, figure: Figure) -> bool:
        if figure in self._read:
            return True
        if _CODE.search(self._before(figure)) and not figure.units:
            return False
        return self._is_count(figure) or any(map(self._is_derived, self._wanted(figure)))

    @cached_property
    def _read(self) -> dict[Figure, Figure]:
        """Each stated figure that a result holds, with the result's own."""
        figures = [each for each in self._stated if isinstance(each, Figure)]
        others = self._rows_of_others()
        if others and not any(self._source(each, others) for each in figures):
            return {}
        return {each: source for each in figures if (source := self._source(each, set()))}

    def _rows_of_others(self) -> set[Line]:
        """Those of db-2 and db-3, in a sentence on db-1 alone. It cannot take all its figures from them."""
        if _COMPARES.search(self._sentence):
            return set()
        lines = [line for each in self._evidence for line in each.lines]
        own: set[Line] = set()
        others: set[Line] = set()
        for name in (each.text.lower() for each in self._stated if isinstance(each, Name)):
            its = {line for line in lines if name in line.words or name in line.names}
            own |= its
            if (stem := _stem(name)) and any(line.figures for line in its):
                others |= {line for line in lines if stem in map(_stem, line.names)}
        return others - own

    def _source(self, figure: Figure, left_out: set[Line]) -> Figure | None:
        is_code = bool(_CODE.search(self._before(figure))) and not figure.units
        for evidence, about in zip(self._evidence, self._about, strict=True):
            every = _figures(line for line in evidence.lines if line not in left_out)
            near = _figures(line for line in about + self._beside(figure, evidence) if line not in left_out)
            for wanted in self._wanted(figure):
                for pool in (near, every, evidence.context.figures):
                    pairs = [
                        (value, each) for each in pool for value in _values(each, wanted, evidence.units)
                    ]
                    values = [value for value, _ in pairs]
                    if wanted.is_among(values) and (
                        len(pool) <= MANY_FIGURES
                        or wanted.stands_out_among(values)
                        or wanted.is_among([max(values)])
                        or 2 * sum(wanted.is_among([each]) for each in values)
                        > len(evidence.lines)
                        > MANY_FIGURES
                    ):
                        return next(each for value, each in pairs if wanted.is_among([value]))
            if is_code and re.search(rf"[:=/#]{figure.value:.0f}(?![\w.])", evidence.text):  # as in db:5432
                return figure
        return None

    def _beside(self, figure: Figure, evidence: Evidence) -> list[Line]:
        """The lines that hold another of the sentence's long numbers, such as a process's id."""
        values = {e.value for e in self._stated if isinstance(e, Figure) and e.value >= 1000} - {figure.value}
        lines = [line for line in evidence.lines if values and any(e.value in values for e in line.figures)]
        return lines if len(lines) <= MOST_LINES else []

    @cached_property
    def _about(self) -> list[list[Line]]:
        """In each result, the lines that share a rare word with the sentence."""
        found = []
        for evidence in self._evidence:
            counts = Counter(word for line in evidence.lines for word in line.words & self._words)
            rare = {word for word, count in counts.items() if count <= MOST_LINES}
            lines = [line for line in evidence.lines if line.words & rare]
            found.append(lines + [line for line in evidence.headings if line not in lines])
        return found

    def _before(self, figure: Figure) -> str:
        return self._sentence[max(figure.start - 20, 0) : figure.start]

    def _wanted(self, figure: Figure) -> Iterator[ValueRange]:
        before, value = self._before(figure), figure.value
        is_rough = ABOUT.search(before) or ABOUT_AFTER.match(self._sentence, figure.end)
        is_measure = any(unit != PLAIN for unit in figure.units)
        margin = figure.step / 2 if value else 0
        if is_rough or ((is_measure or value >= 1000) and not _CODE.search(before)):
            digits = f"{value:.0f}" if figure.step == 1 else ""
            place = 10 ** (len(digits) - len(digits.rstrip("0")))
            if place > 1 and (is_rough or (value, figure.units) != (100, (PERCENT,))):
                margin = max(margin, min(place / 2, value * (0.1 if is_rough else 0.03)))
            margin = max(margin, value * 0.02) if is_rough else margin
        ranges = [(max(value - margin, value * 0.75), value + margin)]
        if _GREW_BY.search(before) and figure.units == (("multiple", 1),):
            ranges.append((value + 1 - margin, value + 1 + margin))
        elif _UNDER.search(before):
            ranges.append((value / 2, value))
        elif _OVER.search(before) or _OVER_AFTER.match(self._sentence, figure.start):
            ranges.append((value, value * 1.25))
        around = self._sentence[max(figure.start - 6, 0) : figure.end + 24]
        periods = [1, *(seconds for pattern, seconds in _PER if pattern.search(around))]
        for kind, unit in figure.units or (PLAIN,):
            # An age is rounded down: 27 minutes and 50 seconds ago is 27 minutes ago.
            is_age = kind == "time" and unit >= 60 and figure.step == 1
            for low, high in ranges + [(value, value + 0.999)] * is_age:
                for period in periods:
                    yield ValueRange(
                        kind, unit, low * unit / period * (1 - 1e-12), high * unit / period * (1 + 1e-12)
                    )

    def _is_count(self, figure: Figure) -> bool:
        """Of the names in the sentence, of a result's lines, or of those that have one of its words."""
        if figure.step != 1 or figure.units not in ((), (PLAIN,)):
            return False
        counts = {sum(isinstance(each, Name) for each in self._stated)} - {0, 1}
        for evidence in self._evidence:
            rows = sum(bool(line.figures) for line in evidence.lines)
            counts |= {len(evidence.lines), rows} - {0, 1}
            counts |= set(Counter(w for line in evidence.lines for w in line.words & self._words).values())
        return figure.value in counts

    def _is_derived(self, wanted: ValueRange) -> bool:
        units = tuple(unit for each in self._evidence for unit in each.units)

        def derived(pairs: Iterable[tuple[Figure, Figure]]) -> list[float]:
            return [value for first, second in pairs for value in _derived(first, second, wanted, units)]

        # Operands that the sentence states leave little to chance.
        if any(wanted.is_among(derived(_pairs(list(e)))) for e in (self._read.keys(), self._read.values())):
            return True
        names = {each.text.lower() for each in self._stated if isinstance(each, Name)}
        about = [line for lines in self._about for line in lines]
        every = [line for each in self._evidence for line in each.lines]
        named = [line for line in about if names.intersection(line.names)]
        if wanted.kind == "multiple" and wanted.is_among(derived(pairwise(_figures(named)))):
            return True  # as in "0.18 before, 2.4 after"
        single = about[:MOST_LINES] or (every if len(every) <= MOST_LINES else [])
        for lines in (*([line] for line in single), named, about, every):
            if len(figures := _figures(lines)) > MANY_FIGURES:
                continue
            pools = [derived(pairwise(figures)), derived(_pairs(figures))]
            if wanted.kind == "share":  # the rest of a whole
                pools.append(
                    [1 - v for e in figures for v in _values(e, wanted, ()) if e.units or v == e.value]
                )
            if any(map(wanted.stands_out_among, pools)):
                return True
        return wanted.kind == "time" and self._is_elapsed(wanted, named or about, every)

    def _is_elapsed(self, wanted: ValueRange, about: list[Line], every: list[Line]) -> bool:
        """From a time that the sentence states, or up to that of the result."""
        ends = [each for each in self._stated if isinstance(each, Clock)]
        ends += [clock for each in self._evidence for clock in each.context.clocks]
        pools = [ends, *([clock for line in lines for clock in line.clocks] for lines in (about, every))]
        for starts in pools:
            apart = [abs(end.seconds - start.seconds) for end in ends for start in starts]
            spans = [min(each, 86400 - each) for each in apart]
            if len(starts) <= MOST_OPERANDS and wanted.is_among(spans):
                return True
        return False


def _stem(name: str) -> str:
    return found[0] if (found := _STEM.match(name)) else ""


def _figures(lines: Iterable[Line]) -> list[Figure]:
    return [each for line in lines for each in line.figures]


def _pairs(figures: Sequence[Figure]) -> Iterable[tuple[Figure, Figure]]:
    distinct = {(each.value, each.units): each for each in figures}.values()
    return combinations(distinct if len(distinct) <= MOST_OPERANDS else (), 2)


def _values(figure: Figure, wanted: ValueRange, named: Sequence[Unit]) -> list[float]:
    """What a result's figure may be worth as the wanted kind. `named` are the units that the result names."""
    sizes = [size for kind, size in figure.units if kind == wanted.kind]
    if wanted.kind == "plain":
        return [figure.value * size for size in {1, *sizes}]
    if not figure.units or PLAIN in figure.units[1:]:
        sizes += [size for kind, size in named if kind == wanted.kind] or {
            wanted.unit,
            *_USUAL.get(wanted.kind, ()),
        }
    return [figure.value * size for size in sizes]


def _derived(first: Figure, second: Figure, wanted: ValueRange, named: Sequence[Unit]) -> Iterator[float]:
    """Ratios for a share or a multiple; differences for the rest, and sums of counts."""
    for kind, a, b in _alike(first, second) if first.value and second.value else ():
        low, high = sorted((a, b))
        if wanted.kind == "multiple":
            yield high / low
        elif wanted.kind == "share":
            yield from (low / high, 1 - low / high, high / low - 1)
            yield from [a / (a + b)] if kind == "plain" else ()  # hits among hits and misses
        if kind == wanted.kind:
            yield from (high - low, high + low) if kind in ("plain", "share") else (high - low,)
        elif not (first.units or second.units) and wanted.kind != "multiple":
            yield from _values(Figure(0, 0, high - low, 1, ()), wanted, named)


def _alike(first: Figure, second: Figure) -> Iterator[tuple[Kind, float, float]]:
    for kind, size in first.units or (PLAIN,):
        for other, other_size in second.units or (PLAIN,):
            if kind == other and (first.units != second.units or size == other_size):
                yield kind, first.value * size, second.value * other_size
