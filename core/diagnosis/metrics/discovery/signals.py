"""From families to the measures that are worth reading."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from core.contracts.evidence import Unit
from core.diagnosis.metrics.discovery import names
from core.diagnosis.metrics.discovery.families import Family
from core.diagnosis.metrics.discovery.resources import RATE
from core.diagnosis.metrics.measures import Measure, Term

MOST_EXTRA = 3  # measures of one signal that add no service


def measures(families: Sequence[Family]) -> list[Measure]:
    """For each signal, the likeliest measure of every service, and then a few others."""
    ordered = sorted(families, key=_order)
    covered: dict[str, set[str]] = defaultdict(set)
    subjects: dict[str, list[Family]] = defaultdict(list)
    extra: Counter[str] = Counter()
    chosen = []
    for measure in (each for family in ordered for each in _offered(family, ordered)):
        signal, family = measure.signal, measure.family
        if measure.is_main and family.services <= covered[signal]:
            is_twin = any(_are_twins(family, other) for other in subjects[signal])
            is_backup = family.from_callers and signal == "errors"  # for a service that stops reporting
            if not is_backup and (is_twin or family.from_callers or signal == "traffic"):
                continue
            extra[signal] += 1
            if extra[signal] > MOST_EXTRA:
                continue
            measure = replace(measure, is_main=is_backup)
        covered[signal] |= family.services
        subjects[signal].append(family)
        chosen.append(measure)
    return chosen


def calls(families: Iterable[Family]) -> list[Measure]:
    """Rates of requests whose series name both ends. One for each pair of labels, since more would add up."""
    found: dict[tuple[str, str], Measure] = {}
    for family in sorted(families, key=_order):
        if family.caller not in ("", family.label) and (count := _count(family)) and not _is_failures(family):
            found.setdefault((family.caller, family.label), Measure("calls", family, "per_second", count))
    return list(found.values())


def _order(family: Family) -> tuple[object, ...]:
    has_route = any(each.role == "route" for each in family.dimensions)
    return (
        family.from_callers,
        not names.is_of_requests(family.name),
        not has_route,
        not family.failures,
        -len(family.services),
        family.kind != "counter",
        "request" not in family.name,
        len(family.name),
        family.name,
    )


def _are_twins(one: Family, other: Family) -> bool:
    """Such as a counter and the histogram of the same requests."""
    return names.own_words(one.name) == names.own_words(other.name) and one.label == other.label


def _is_failures(family: Family) -> bool:
    return family.kind == "counter" and names.is_of_failures(family.name)


def _count(family: Family) -> Term | None:
    if family.kind == "native":
        return Term(f"histogram_count({RATE})", (family.name,), family.matchers)
    metric = {"counter": family.name, "timer": f"{family.name}_count"}.get(family.kind)
    return Term(RATE, (metric,), family.matchers) if metric else None


def _offered(family: Family, every: Sequence[Family]) -> Iterator[Measure]:
    count, per_second = _count(family), names.per_second(family.name)
    if count is None:
        level = Term("{0}", (family.name,), family.matchers)
        signal = "tail_latency" if family.quantile and per_second else family.name
        unit: Unit = "seconds" if per_second else "bytes" if family.name.endswith("_bytes") else ""
        yield Measure(signal, family, unit, level, None, per_second or 1, "max", signal != family.name)
    elif _is_failures(family):
        yield _failures(family, count, every)
    else:
        if family.failures:
            yield Measure("errors", family, "ratio", replace(count, any_of=family.failures), count)
        if family.kind != "counter" and (family.is_of_requests or names.is_time(family.name)):
            yield _latency(family, count, per_second)
        if family.is_of_requests:
            yield Measure("traffic", family, "per_second", count)


def _latency(family: Family, count: Term, per_second: int) -> Measure:
    """The mean, which is exact, needs no buckets, and adds up across instances."""
    if family.kind == "native":
        total = replace(count, form=f"histogram_sum({RATE})")
    else:
        total = replace(count, metrics=(f"{family.name}_sum",))
    if per_second:
        return Measure("latency", family, "seconds", total, count, per_second)
    return Measure("duration" if names.is_time(family.name) else "mean", family, "", total, count)


def _failures(family: Family, count: Term, every: Sequence[Family]) -> Measure:
    """A counter of failures alone: a share of the requests that it is named after, or else a rate."""
    subject, own = names.subject(family.name), names.own_words(family.name)
    totals = [
        (len(subject ^ names.subject(other.name)), place, other, total)
        for place, other in enumerate(every)
        if (total := _count(other))
        and not _is_failures(other)
        and (other.label, other.from_callers) == (family.label, family.from_callers)
        and other.services & family.services
        and own == names.own_words(other.name)
    ]
    if not totals:
        return Measure("failures", family, "per_second", count, is_main=False)
    *_, other, total = min(totals, key=lambda each: each[:2])
    # Failures so far may all be of one instance or route, so the requests say what there is to divide by.
    shared = tuple(each for each in other.dimensions if each.label in family.labels)
    return Measure("errors", replace(other, name=family.name, dimensions=shared), "ratio", count, total)
