"""One metric as its series show it: whose it is, how its failures are marked, and what divides it."""

import asyncio
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from core.contracts.findings import Metrics, Series
from core.diagnosis.metrics import promql
from core.diagnosis.metrics.discovery import names, outcomes
from core.diagnosis.metrics.discovery.labels import Dimension, Labels, Sample, component
from core.diagnosis.metrics.discovery.names import Candidate, Kind

SAMPLED = 300  # series of one metric
SPAN_SECONDS = 1200  # a metric is looked at twice, this far apart, so that series which ended are seen too
MOST_CONVENTIONS = 3  # for naming services, in one metric


@dataclass(frozen=True)
class Family:
    name: str
    kind: Kind
    label: str  # names the component
    matchers: tuple[str, ...] = ()
    pod_label: str = ""  # if `label` is worked out from it
    failures: tuple[str, ...] = ()  # a series that any of them matches counts failures
    caller: str = ""  # the label that names who made the request
    from_callers: bool = False  # measured by whoever made the request
    dimensions: tuple[Dimension, ...] = ()
    services: frozenset[str] = frozenset()  # in the sample
    labels: frozenset[str] = frozenset()
    quantile: str = ""
    window: int = 60  # seconds, for a rate

    @property
    def is_of_requests(self) -> bool:
        has_route = any(each.role == "route" for each in self.dimensions)
        return has_route or bool(self.failures) or names.is_of_requests(self.name)


async def twice(metrics: Metrics, query: str, at: float) -> list[Series]:
    return await metrics.range(query, at - SPAN_SECONDS, at + 0.001, SPAN_SECONDS)


async def probe(metrics: Metrics, candidate: Candidate, at: float, label: str) -> list[Family]:
    """`label` names the component wherever the metric has it."""
    plain = promql.selector(candidate.series)
    counted = f"histogram_count({plain})" if candidate.kind == "native" else plain
    # The fraction of a multiple scatters the sample. The largest series might all be one service's.
    sample = f"topk({SAMPLED}, {counted} * 0.6180339887 % 1) or topk by (job) (1, {counted})"
    if not (found := await twice(metrics, sample, at)):
        return []
    scrapes = await twice(metrics, f"max by (job) (count_over_time({plain}[10m]))", at)
    families = await asyncio.to_thread(lambda: list(read(candidate, [s.labels for s in found], label)))
    return [replace(each, window=_window(scrapes)) for each in families]


def _window(scrapes: list[Series]) -> int:
    """Long enough for two scrapes of nearly every job, and no longer, since it blurs the onset."""
    counts = sorted(max(value for _, value in each.points) for each in scrapes if each.points)
    interval = 600 / counts[len(counts) // 10] if counts else 60
    return max(60, 30 * math.ceil(2.4 * interval / 30))


def read(candidate: Candidate, sample: Sample, label: str = "") -> Iterator[Family]:
    family = Family(candidate.name, candidate.kind, label)
    if candidate.kind == "quantiles":
        ranks = {series.get("quantile", "") for series in sample} & {"0.9", "0.95", "0.99"}
        if not ranks:
            return
        rank = "0.95" if "0.95" in ranks else max(ranks)
        family = replace(family, quantile=rank, matchers=(promql.matcher("quantile", "=", rank),))
    if not (sides := Labels(sample).sides()):
        yield from _by_convention(replace(family, from_callers=names.is_of_client(family.name)), sample)
        return
    for values, from_callers in ((sides.serving, False), (sides.calling, True)):
        if values:
            side = promql.matcher(sides.label, "=~", promql.any_of(values))
            own = replace(family, matchers=(*family.matchers, side), from_callers=from_callers)
            yield from _by_convention(own, [each for each in sample if each.get(sides.label) in values])


def _by_convention(family: Family, sample: Sample) -> Iterator[Family]:
    """Teams that share a metric's name may still name their services under different labels."""
    for _ in range(MOST_CONVENTIONS):
        if not sample or not (found := _with_roles(family, sample)):
            return
        yield found
        naming = found.pod_label or found.label
        sample = [each for each in sample if naming not in each]
        family = replace(family, matchers=(*family.matchers, promql.matcher(naming, "=", "")))


def _with_roles(family: Family, sample: Sample) -> Family | None:
    every = Labels(sample)
    failures = outcomes.failures(every.values) if family.kind != "gauge" else {}
    labels = Labels(sample, ignored=failures)
    callee = labels.callee() if family.from_callers else ""
    own = family.label if family.label in labels.values else Labels(sample, [*failures, callee]).service()
    label, pod_label = callee or own, ""
    if family.name.startswith("container_") and family.label not in labels.values:
        # cAdvisor's other labels are those of the kubelet or the host.
        docker = [name for name in labels.values if name.endswith(("_service", "_service_name"))]
        label = "" if labels.pod() else next(iter(docker), "name" if "name" in labels.values else own)
    elif family.name.startswith("node_"):
        label = next((name for name in ("node", "nodename", "instance") if name in labels.values), own)
    if not label and (pod_label := labels.pod()):
        label = "workload"
        sample = [{**s, label: promql.workload(s[pod_label])} for s in sample if pod_label in s]
    label = label or "job"
    if not (sample := [each for each in sample if label in each]):
        return None
    dimensions = Labels(sample, ignored=failures).dimensions(label)
    if callee:  # its instance, version and zone are the caller's
        dimensions = tuple(each for each in dimensions if each.role == "route")
    # OpenTelemetry adds this label only to requests that fail.
    unseen = ['error_type!=""'] if "duration" in family.name and "otel_scope_name" in labels.values else []
    return replace(
        family,
        label=label,
        pod_label=pod_label,
        failures=tuple(failures.values() or unseen),
        caller=labels.caller() or (own if callee else ""),
        dimensions=dimensions,
        labels=frozenset(every.values),
        services=frozenset(component(each[label]) for each in sample),
    )
