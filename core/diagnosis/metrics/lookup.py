"""Discovery for people: what `doctor` prints, and the query behind "graph checkout's latency"."""

import asyncio
from difflib import get_close_matches

from core.contracts.evidence import Unit
from core.contracts.findings import Metrics, MetricsFailed
from core.contracts.platform import Check
from core.diagnosis.metrics import promql
from core.diagnosis.metrics.discovery.cache import Cache
from core.diagnosis.metrics.discovery.families import twice
from core.diagnosis.metrics.discovery.labels import component
from core.diagnosis.metrics.discovery.search import Discovered, discover
from core.diagnosis.metrics.measures import Measure
from core.diagnosis.settings import Diagnosis
from core.text.formats import listed

SECONDS = 20
NAMED = 5
_SHOWN_AS = {
    **dict.fromkeys(("tail_latency", "duration"), "latency"),
    "failures": "errors",
    "cpu_share": "cpu",
    "memory_share": "memory",
}


async def inspect(metrics: Metrics, settings: Diagnosis, now: float) -> list[Check]:
    if settings.signals:
        return [Check("ok", "signals", f"{', '.join(settings.signals)}, as set under [diagnosis]")]
    try:
        found = await _discover(metrics, settings, now, Cache())
    except MetricsFailed as failed:
        return [Check("untested", "signals", str(failed))]
    checks = [Check("ok", f"signal {_shown(each)}", _described(each)) for each in found.measures]
    if not checks:
        advice = "none was found, so a diagnosis reads only the alert's own query; set some under [diagnosis]"
        checks.append(Check("untested", "signals", advice))
    elif settings.calls or found.calls:
        ends = (f"{e.family.name}, from {e.family.caller} to {e.family.label}" for e in found.calls)
        checks.append(
            Check("ok", "call graph", "as set under [diagnosis]" if settings.calls else "; ".join(ends))
        )
    else:
        checks.append(Check("untested", "call graph", "no metric names both a caller and a callee"))
    if found.over_limit:
        checks.append(
            Check("untested", "signals", f"over the limit, so not read: {listed(found.over_limit, NAMED)}")
        )
    for cause in dict.fromkeys(found.failed.values()):
        names = [name for name, own in found.failed.items() if own == cause]
        checks.append(Check("untested", "signals", f"{listed(names, NAMED)}: {cause or 'no answer in time'}"))
    return checks


async def signal_query(
    metrics: Metrics, settings: Diagnosis, service: str, signal: str, now: float, cache: Cache | None = None
) -> tuple[str, Unit]:
    """One service's signal. `MetricsFailed` lists the signals, or the services with similar names."""
    signal = signal.strip().casefold()
    if settings.signals:
        return await _written_query(metrics, settings, service, signal, now)
    measures = (await _discover(metrics, settings, now, cache or Cache())).measures
    if not (fitting := [each for each in measures if signal in (each.signal.casefold(), _shown(each))]):
        raise _no_signal(signal, list(dict.fromkeys(map(_shown, measures))))
    services: list[str] = []
    for measure in fitting:
        for series in await twice(metrics, measure.parts()[-1], now):
            value = series.labels.get(measure.family.label, "")
            if service.strip().casefold() in _spellings(value):
                return measure.query(value), measure.unit
            services.append(component(value))
    raise _no_service(service, signal, services)


async def _written_query(
    metrics: Metrics, settings: Diagnosis, service: str, signal: str, now: float
) -> tuple[str, Unit]:
    from core.diagnosis.metrics.units import unit_of

    if not (query := next((q for name, q in settings.signals.items() if name.casefold() == signal), "")):
        raise _no_signal(signal, list(settings.signals))
    values = [each.labels.get(settings.label, "") for each in await twice(metrics, query, now)]
    if not (value := next((each for each in values if service.strip().casefold() in _spellings(each)), "")):
        raise _no_service(service, signal, values)
    unit, divisor = unit_of(query)
    one = f'label_replace(vector(1), "{settings.label}", {promql.string(value.replace("$", "$$"))}, "", "")'
    scaled = f"({query}\n)" if "#" in query else f"({query})"
    return f"{scaled}{f' / {divisor:g}' if divisor != 1 else ''} and on ({settings.label}) {one}", unit


async def _discover(metrics: Metrics, settings: Diagnosis, now: float, cache: Cache) -> Discovered:
    deadline = asyncio.get_running_loop().time() + SECONDS
    try:
        return await discover(metrics, cache, now, deadline, settings.chosen_label)
    except TimeoutError:
        raise MetricsFailed(f"Prometheus did not list its metrics in {SECONDS} s") from None


def _spellings(value: str) -> set[str]:
    return {each.casefold() for each in (value, component(value), value.rpartition("/")[2])}


def _no_signal(signal: str, known: list[str]) -> MetricsFailed:
    return MetricsFailed(f"There is no signal {signal!r}. Signals: {', '.join(known) or 'none was found'}")


def _no_service(service: str, signal: str, known: list[str]) -> MetricsFailed:
    near = get_close_matches(service, set(filter(None, known)), NAMED, cutoff=0)
    return MetricsFailed(f"{service!r} has no {signal}. The nearest that do: {', '.join(near) or 'none'}")


def _shown(measure: Measure) -> str:
    return _SHOWN_AS.get(measure.signal, measure.signal)


def _described(measure: Measure) -> str:
    family = measure.family
    parts = [
        f"{family.name} by {family.pod_label or family.label} ({listed(sorted(family.services), NAMED)})"
    ]
    if measure.top.any_of:
        parts.append(f"counting {' or '.join(measure.top.any_of)}")
    if family.from_callers:
        parts.append("as callers see it")
    if family.dimensions:
        parts.append(f"split by {', '.join(each.label for each in family.dimensions)}")
    return "; ".join(parts)
