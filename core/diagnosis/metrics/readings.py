"""The series that are compared, whether their queries were discovered or written by hand."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from core.contracts.evidence import Unit
from core.contracts.findings import Gap, Onset, Series
from core.diagnosis.metrics.discovery.labels import component, is_scrape_job
from core.diagnosis.metrics.discovery.search import Discovered
from core.diagnosis.metrics.measures import Measure
from core.diagnosis.metrics.reading import Reader
from core.diagnosis.settings import Diagnosis

FULL_HISTORY_SERIES = 20_000  # with more, the history is shorter in proportion
LEAST_HISTORY_SECONDS = 1800
RATE_STEP = 15  # seconds; a rate over a minute or more has no finer detail


@dataclass(frozen=True)
class Reading:
    component: str
    signal: str
    points: Sequence[tuple[float, float]]
    query: str
    unit: Unit = ""
    divisor: float = 1  # that brings its values to `unit`
    measure: Measure | None = None  # if it was discovered
    value: str = ""  # of the measure's label
    is_main: bool = True  # else its title names the metric


@dataclass
class Readings:
    series: list[Reading] = field(default_factory=list)
    calls: list[Series] = field(default_factory=list)
    alert_only: bool = False


async def read_written(reader: Reader, settings: Diagnosis) -> Readings:
    async def read(name: str, query: str) -> list[Reading]:
        found, label = await reader.signal(name, query, settings.before_seconds), settings.label
        named = [(each.labels[label], each) for each in found if label in each.labels]
        if len(named) < len(found):
            reader.note(Gap(kind="no_label", subject=name, detail=label))
        if len(dict(named)) < len(named):
            reader.note(Gap(kind="several", subject=name, detail=label))
        return await asyncio.to_thread(_with_unit, name, query, named)

    calls, signals = await asyncio.gather(
        _written_calls(reader, settings), asyncio.gather(*(read(*each) for each in settings.signals.items()))
    )
    return Readings([each for signal in signals for each in signal], calls)


async def read_alert(reader: Reader, settings: Diagnosis, onset: Onset) -> Readings:
    """The alert's own query, with no threshold."""
    query = onset.alert_query or (await reader.rule(onset.alert_name) if onset.alert_name else "")
    if not query:
        return Readings()
    from core.diagnosis.metrics.alert_query import alerting, without_threshold

    name, query = onset.alert_name or "alert", without_threshold(query)
    own = alerting(await reader.signal(name, query, settings.before_seconds), onset.alert_labels)
    named = [(each.labels.get(settings.label) or _labels(each) or name, each) for each in own]
    return Readings(await asyncio.to_thread(_with_unit, name, query, named), alert_only=True)


async def read_discovered(reader: Reader, settings: Diagnosis, found: Discovered) -> Readings:
    share = min(FULL_HISTORY_SERIES / max(found.series, 1), 1)
    seconds = max(settings.before_seconds * share // 60 * 60, LEAST_HISTORY_SECONDS)
    names = {query: each.signal for each in reversed(found.measures) for query in each.parts()}
    queries = list(dict.fromkeys(query for each in found.measures for query in each.parts()))
    answers, calls = await asyncio.gather(
        asyncio.gather(*(reader.history(names[query], query, seconds, RATE_STEP) for query in queries)),
        _written_calls(reader, settings) if settings.calls else _discovered_calls(reader, found.calls),
    )
    by_query = {query: each for query, each in zip(queries, answers, strict=True) if each is not None}
    return Readings(await asyncio.to_thread(_combined, reader, found.measures, by_query), calls)


def _combined(reader: Reader, measures: list[Measure], answers: dict[str, list[Series]]) -> list[Reading]:
    readings: list[Reading] = []
    firsts: dict[tuple[str, str], Reading] = {}
    serving: set[str] = set()
    for measure in measures:
        if not answers.keys() >= set(measure.parts()):
            continue
        family = measure.family
        combined = measure.combine([answers[query] for query in measure.parts()])
        for series in reader.within_limit(measure.signal, combined):
            value = series.labels.get(family.label, "")
            name = component(value)
            is_resource = family.kind == "gauge"
            if name in ("", "unknown") or (is_resource and is_scrape_job(name) and name not in serving):
                continue
            first = firsts.get((name, measure.signal))
            is_second = first is not None and first.measure is not measure
            # What callers measure includes their own trouble, so it only stands in for a silent service.
            is_reporting = first is not None and first.points[-1][0] >= reader.end - family.window
            if is_second and (is_resource or (family.from_callers and is_reporting)):
                continue
            is_main = measure.is_main and (not is_second or family.from_callers)
            query = measure.query(value)
            reading = Reading(
                name, measure.signal, series.points, query, measure.unit, 1, measure, value, is_main
            )
            readings.append(reading)
            firsts.setdefault((name, measure.signal), reading)
            serving.add(name)
    return readings


async def _written_calls(reader: Reader, settings: Diagnosis) -> list[Series]:
    if not settings.calls:
        return []
    found = await reader.calls(settings.calls)
    edges = [each for each in found or [] if each.points and {"client", "server"} <= each.labels.keys()]
    if found is not None and not edges:
        reader.note(Gap(kind="no_label" if found else "no_data", subject="calls", detail="client, server"))
    return edges


async def _discovered_calls(reader: Reader, measures: list[Measure]) -> list[Series]:
    answers = await asyncio.gather(*(reader.calls(each.query(by=[each.family.caller])) for each in measures))
    edges: dict[tuple[str, str], Series] = {}
    for measure, found in zip(measures, answers, strict=True):
        for each in found or []:
            client, server = (
                component(each.labels.get(end, "")) for end in (measure.family.caller, measure.family.label)
            )
            if each.points and not {client, server} & {"", "unknown"}:
                edges.setdefault((client, server), Series({"client": client, "server": server}, each.points))
    return list(edges.values())


def _with_unit(signal: str, query: str, named: list[tuple[str, Series]]) -> list[Reading]:
    from core.diagnosis.metrics.units import unit_of

    unit, divisor = unit_of(query)
    return [Reading(name, signal, series.points, query, unit, divisor) for name, series in named]


def _labels(series: Series) -> str:
    return ", ".join(f"{name}={value}" for name, value in sorted(series.labels.items()) if name != "__name__")
