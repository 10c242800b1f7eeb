"""Discovery: list the names, glance at the likely metrics, then sample the best of them."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Callable, Coroutine, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeVar

from core.contracts.findings import Metrics, MetricsFailed
from core.diagnosis.metrics import promql
from core.diagnosis.metrics.discovery import names, outcomes, signals
from core.diagnosis.metrics.discovery.cache import Cache
from core.diagnosis.metrics.discovery.families import SPAN_SECONDS, Family, probe, twice
from core.diagnosis.metrics.discovery.labels import Labels, is_scrape_job
from core.diagnosis.metrics.discovery.names import Candidate
from core.diagnosis.metrics.discovery.resources import RESOURCES
from core.diagnosis.metrics.measures import Measure

T = TypeVar("T")

MOST_GLANCED, MOST_SAMPLED, BATCH = 400, 64, 40  # metrics
MOST_SERIES = 150_000  # in all the metrics that are read
AT_ONCE = 6  # queries
STARTED = Candidate("process_start_time_seconds", "gauge", "process_start_time_seconds")


@dataclass
class Discovered:
    measures: list[Measure] = field(default_factory=list)
    calls: list[Measure] = field(default_factory=list)
    series: int = 0  # that the measures read
    process_labels: list[str] = field(default_factory=list)  # that name services in `STARTED`
    over_limit: list[str] = field(default_factory=list)  # metrics
    failed: dict[str, str] = field(default_factory=dict)  # from a metric to the cause; none if it was slow

    @property
    def labels(self) -> list[str]:
        """Those under which to look for restarts and versions."""
        families = (each.family for each in self.measures)
        own = (each for each in families if not each.name.startswith("node_") and not each.pod_label)
        return list(dict.fromkeys([*self.process_labels, *(e.label for e in own if not e.from_callers)]))


class _Glance(NamedTuple):
    series: int
    has_outcome: bool
    has_route: bool


async def discover(metrics: Metrics, cache: Cache, at: float, deadline: float, label: str = "") -> Discovered:
    """What is known by `deadline`, on the event loop's clock. Raises if even the names cannot be read."""
    async with asyncio.timeout_at(deadline):
        # Never cached: a counter of errors may have appeared a minute ago.
        known = set(await metrics.names(at - SPAN_SECONDS - 300, at))
    return await _Search(metrics, cache, at, deadline, label).run(known)


async def discover_in(
    query: str, metrics: Metrics, cache: Cache, at: float, deadline: float, label: str
) -> Discovered:
    """The same for only the metrics that a query reads."""
    known = set(re.findall(r"[\w:]+", query))
    timers = {name.rpartition("_")[0] for name in known if name.endswith(("_bucket", "_count", "_sum"))}
    known |= {f"{timer}_{part}" for timer in timers for part in ("count", "sum")}
    return await _Search(metrics, cache, at, deadline, label).run(known)


class _Search:
    def __init__(self, metrics: Metrics, cache: Cache, at: float, deadline: float, label: str) -> None:
        self._metrics, self._cache, self._at, self._deadline, self._label = (
            metrics,
            cache,
            at,
            deadline,
            label,
        )
        self._slots = asyncio.Semaphore(AT_ONCE)
        self._found = Discovered()
        self._sizes: dict[str, int] = {}  # of the metrics that are sampled

    async def run(self, known: set[str]) -> Discovered:
        likely = await asyncio.to_thread(names.candidates, known)
        self._found.over_limit += [each.name for each in likely[MOST_GLANCED:] if _is_promising(each)]
        resources = {_fixed(each.metrics[0]): each for each in RESOURCES if known.issuperset(each.metrics)}
        fixed = [*resources, *([STARTED] if STARTED.name in known else [])]
        # In two rounds, so that a slow server still gives what matters most.
        first = [each for each in likely[:MOST_GLANCED] if names.is_of_requests(each.name)]
        probed = await self._round(first, fixed)
        probed |= await self._round(likely[len(first) : MOST_GLANCED], [])

        families = [family for each in likely for family in probed.get(each, ())]
        self._found.measures, self._found.calls = signals.measures(families), signals.calls(families)
        covered: dict[str, set[str]] = defaultdict(set)
        for candidate, resource in resources.items():
            for family in probed.get(candidate, ()):
                services = {name for name in family.services if not is_scrape_job(name)}
                if services - covered[resource.signal]:
                    covered[resource.signal] |= services
                    self._found.measures.append(resource.measure(family))
        self._found.process_labels = [each.label for each in probed.get(STARTED, ()) if not each.pod_label]
        read = {each.family.name for each in self._found.measures}
        self._found.series = sum(self._sizes.get(name, 0) for name in read)
        return self._found

    async def _round(self, likely: list[Candidate], fixed: list[Candidate]) -> dict[Candidate, list[Family]]:
        glances = await self._glance([each.series for each in [*likely, *fixed]])
        seen = ((each, glances[each.series]) for each in likely if each.series in glances)
        shaped = [
            (c, glance) for c, glance in seen if glance.has_outcome or glance.has_route or _is_promising(c)
        ]
        ordered = [each for each, _ in sorted(shaped, key=lambda pair: _order(*pair))]
        chosen = []
        # The best few of requests, then saturation, then the rest, for as long as the limits allow.
        for each in [*ordered[:6], *(each for each in fixed if each.series in glances), *ordered[6:]]:
            size = glances[each.series].series
            if len(self._sizes) < MOST_SAMPLED and sum(self._sizes.values()) + size <= MOST_SERIES:
                self._sizes[each.name] = size
                chosen.append(each)
            else:
                self._found.over_limit.append(each.name)
        return dict(zip(chosen, await asyncio.gather(*map(self._probe, chosen)), strict=True))

    async def _glance(self, metrics: Sequence[str]) -> dict[str, _Glance]:
        batches = [tuple(metrics[start : start + BATCH]) for start in range(0, len(metrics), BATCH)]
        asked = (self._ask(each, each, partial(_glance, self._metrics, each, self._at)) for each in batches)
        return {name: each for found in await asyncio.gather(*asked) for name, each in (found or {}).items()}

    async def _probe(self, candidate: Candidate) -> list[Family]:
        make = partial(probe, self._metrics, candidate, self._at, self._label)
        # A server without native histograms refuses the question, which is an answer.
        subjects = [] if candidate.kind == "native" else [candidate.name]
        return await self._ask(candidate, subjects, make) or []

    async def _ask(
        self, key: object, subjects: Iterable[str], make: Callable[[], Coroutine[Any, Any, T]]
    ) -> T | None:
        async def in_turn() -> T:
            async with self._slots:
                return await make()

        try:
            async with asyncio.timeout_at(self._deadline):
                return await self._cache.get((self._metrics, self._label, key), self._at, in_turn)
        except (MetricsFailed, TimeoutError) as error:
            self._found.failed |= dict.fromkeys(subjects, str(error))
            return None


async def _glance(metrics: Metrics, batch: Sequence[str], at: float) -> dict[str, _Glance]:
    """Each metric's size, and the shape of its largest and smallest series."""
    every = f"{{{promql.matcher('__name__', '=~', promql.any_of(batch))}}}"
    sizes = await twice(metrics, f"count by (__name__) ({every})", at)
    examples = defaultdict(list)
    ends = " or ".join(f"{end} by (__name__) (2, {every})" for end in ("topk", "bottomk"))
    for each in await twice(metrics, ends, at):
        examples[each.labels.get("__name__")].append(each.labels)
    found = {}
    for each in sizes:
        if (name := each.labels.get("__name__")) and each.points:
            labels = Labels(examples[name])
            size = int(max(value for _, value in each.points))
            found[name] = _Glance(size, bool(outcomes.failures(labels.values)), labels.has_route())
    return found


def _fixed(metric: str) -> Candidate:
    return Candidate(metric, "gauge", metric)


def _is_promising(candidate: Candidate) -> bool:
    tests = (names.is_of_requests, names.is_of_failures, names.is_time, names.is_backlog)
    return any(test(candidate.name) for test in tests)


def _order(candidate: Candidate, glance: _Glance) -> tuple[bool, int, int]:
    is_timer = candidate.kind == "timer" and names.is_time(candidate.name)
    is_telling = glance.has_outcome or is_timer or names.is_of_failures(candidate.name)
    signs = 2 * is_telling + 2 * names.is_of_requests(candidate.name) + glance.has_route
    return names.is_of_client(candidate.name), -signs, -glance.series
