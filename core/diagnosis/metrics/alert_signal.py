"""What an alert's own query reads at one moment, and whether that is past the alert's threshold."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from core.contracts.evidence import Unit
from core.contracts.findings import Metrics, Series
from core.diagnosis.metrics.alert_query import condition, without_threshold
from core.diagnosis.metrics.units import unit_of

STEP_SECONDS, STEPS = 15, 4
STEADY_SECONDS = STEP_SECONDS * STEPS


@dataclass(frozen=True)
class Level:
    value: float | None  # of the worst series. None if an alert has no data, and no other is past
    unit: Unit = ""
    is_past: bool = False
    is_steady: bool = False  # each series had data, within the threshold, for all of `STEADY_SECONDS`


async def read_level(
    metrics: Metrics, query: str, alerts: Sequence[Mapping[str, str]], at: float
) -> Level | None:
    """For the series of alerts with those labels. None if the query has no threshold."""
    if (found := condition(query)) is None:
        return None
    (comparison, is_low_bad), measured, end = found, without_threshold(query), round(at, 3)
    values, past = await asyncio.gather(
        *(
            metrics.range(each, end - STEADY_SECONDS, end + 0.001, STEP_SECONDS)
            for each in (measured, comparison)
        )
    )
    return await asyncio.to_thread(_level, values, past, alerts, end, measured, is_low_bad=is_low_bad)


def _level(
    values: list[Series],
    past: list[Series],
    alerts: Sequence[Mapping[str, str]],
    end: float,
    measured: str,
    *,
    is_low_bad: bool,
) -> Level:
    def is_current(series: Series) -> bool:
        return bool(series.points) and series.points[-1][0] > end - 1

    past = [each for each in past if each.points and any(_is_of(each, labels) for labels in alerts)]
    by_alert = [[each for each in values if _is_of(each, labels) and is_current(each)] for labels in alerts]
    own, now_past = [each for some in by_alert for each in some], [*filter(is_current, past)]
    unit, divisor = unit_of(measured)
    if not now_past and not all(by_alert):
        return Level(None)
    worst = (min if is_low_bad else max)(each.points[-1][1] for each in now_past or own)
    is_steady = not past and all(len(each.points) > STEPS for each in own)
    return Level(worst / divisor, unit, bool(now_past), is_steady)


def _is_of(series: Series, labels: Mapping[str, str]) -> bool:
    """An alert has all of its series' labels, and more."""
    return all(labels.get(name, value) == value for name, value in series.labels.items())
