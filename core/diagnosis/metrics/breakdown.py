"""Whether one instance, route, version or zone accounts for a component's move."""

import asyncio
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from core.contracts.findings import Series
from core.diagnosis.metrics.discovery.labels import Dimension
from core.diagnosis.metrics.measures import Measure
from core.diagnosis.metrics.reading import Reader
from core.diagnosis.metrics.shifts import Window

ONLY, MOSTLY = 0.92, 0.75  # shares of the move
STANDS_OUT = 4  # times as far as the others moved, so that being the busiest is not enough
BEFORE_SECONDS, POINTS = 900, 40
FEWEST_REQUESTS = 5  # fewer could fall on one value by chance


class Part(NamedTuple):
    dimension: Dimension
    value: str
    share: float


class _Mean(NamedTuple):
    before: float
    after: float


async def break_down(
    reader: Reader, measure: Measure, value: str, window: Window, is_rise: bool
) -> list[Part]:
    """`value` is the component's, under the measure's label."""
    start = window.since - BEFORE_SECONDS
    step = max((window.until - start) // POINTS, 1)

    async def split(dimension: Dimension) -> Part | None:
        queries = measure.parts(value, [dimension.label])
        subject = f"{value} by {dimension.label}"
        answers = await asyncio.gather(
            *(reader.range(subject, q, start, window.until, step) for q in queries)
        )
        if None in answers:
            return None
        parts = [[s for s in each or () if s.labels.get(measure.family.label) == value] for each in answers]
        return await asyncio.to_thread(accounting_part, measure, dimension, parts, window, is_rise)

    found = [each for each in await asyncio.gather(*map(split, measure.family.dimensions)) if each]
    roles = {each.dimension.role for each in found}
    # One instance is also in one zone and on one node, which then say nothing more.
    implied = {"zone", "other"} if "instance" in roles else {"other"} if roles - {"other"} else set()
    return [each for each in found if each.dimension.role not in implied][:3]


def accounting_part(
    measure: Measure, dimension: Dimension, parts: Sequence[list[Series]], window: Window, is_rise: bool
) -> Part | None:
    """`parts` are the answers to the measure's queries, split by the dimension."""
    # A rate lags by its window, so the last minutes before the onset may already hold the fault.
    calm_until = window.since - measure.family.window
    times = {at for each in parts[-1] for at, _ in each.points}
    spans = [
        {at for at in times if at < calm_until},
        {at for at in times if window.since <= at <= window.until},
    ]
    if not all(spans):
        return None
    tops, *bottoms = (_means(each, dimension.label, spans) for each in parts)
    sign = 1 if is_rise else -1
    moves = _of_ratio(tops, bottoms[0]) if bottoms else _of_sum(tops)
    if len(moves) < 2:
        return None
    value = max(moves, key=lambda each: sign * moves[each][0])
    own, own_size = moves.pop(value)
    rest, rest_size = (sum(each) for each in zip(*moves.values(), strict=True))
    share = own / (own + rest) if sign * own > 0 and sign * (own + rest) > 0 else 0
    is_alone = all(abs(each) * 3 <= abs(own) for each, _ in moves.values())
    stands_out = rest_size > 0 and abs(own) * rest_size >= STANDS_OUT * sign * rest * own_size
    if not (value and share >= MOSTLY and is_alone and stands_out):
        return None
    if measure.signal in ("errors", "latency"):
        # The others must have had enough requests to show the same, had they been as unwell.
        seconds = window.until - window.since + measure.family.window
        affected = own if measure.counts_failures else own_size
        if min(1, rest_size / own_size) * abs(affected) * seconds < FEWEST_REQUESTS:
            return None
    return Part(dimension, value, share)


def _means(found: list[Series], label: str, spans: Sequence[set[float]]) -> dict[str, _Mean]:
    points = {each.labels.get(label, ""): dict(each.points) for each in found}
    return {
        value: _Mean(*(fmean(own.get(at, 0) for at in span) for span in spans))
        for value, own in points.items()
    }


def _of_sum(tops: dict[str, _Mean]) -> dict[str, tuple[float, float]]:
    """For each value, what it added and how large it was."""
    return {value: (each.after - each.before, each.before) for value, each in tops.items()}


def _of_ratio(tops: dict[str, _Mean], bottoms: dict[str, _Mean]) -> dict[str, tuple[float, float]]:
    """For each value, what it added beyond its earlier ratio, and its requests. A new one has the mean."""
    earlier = sum(each.before for each in bottoms.values())
    usual = sum(each.before for each in tops.values()) / earlier if earlier else 0
    moves = {}
    for value, bottom in bottoms.items():
        top = tops.get(value, _Mean(0, 0))
        if bottom.after:
            ratio = top.before / bottom.before if bottom.before else usual
            moves[value] = (top.after - ratio * bottom.after, bottom.after)
    return moves
