"""Saturation, from the exporters and client libraries whose names are fixed."""

from dataclasses import dataclass, replace

from core.contracts.evidence import Unit
from core.diagnosis.metrics.discovery.families import Family
from core.diagnosis.metrics.measures import Measure, Term

RATE = "rate({0}[{window}])"


@dataclass(frozen=True)
class Resource:
    signal: str
    unit: Unit
    top: Term
    bottom: Term | None = None
    is_worst: bool = False  # its fullest part counts, rather than the sum

    @property
    def metrics(self) -> tuple[str, ...]:
        return (*self.top.metrics, *(self.bottom.metrics if self.bottom else ()))

    def measure(self, family: Family) -> Measure:
        extra = family.matchers
        if family.name.startswith("container_") and family.pod_label:  # a pod's own cgroup repeats its parts
            extra = (*extra, 'container!~"|POD"')
        top, bottom = (t and replace(t, matchers=(*t.matchers, *extra)) for t in (self.top, self.bottom))
        assert top
        if family.name.startswith("node_"):
            dimensions = tuple(each for each in family.dimensions if each.label == "mountpoint")
        else:
            dimensions = tuple(each for each in family.dimensions if each.role not in ("other", "route"))
        family = replace(family, dimensions=dimensions)
        return Measure(
            self.signal, family, self.unit, top, bottom, aggregate="max" if self.is_worst else "sum"
        )


def _rate(metric: str, *matchers: str) -> Term:
    return Term(RATE, (metric,), matchers)


def _level(metric: str) -> Term:
    return Term("{0}", (metric,))


# For one signal, a later entry is read only for components that the earlier ones lack.
RESOURCES = (
    Resource("cpu", "cores", _rate("container_cpu_usage_seconds_total")),
    Resource("cpu", "cores", _rate("process_cpu_seconds_total")),
    Resource("cpu", "cores", _rate("process_cpu_time_seconds_total")),
    Resource("cpu", "cores", _rate("jvm_cpu_time_seconds_total")),
    Resource("cpu_share", "ratio", _level("process_cpu_usage"), is_worst=True),
    Resource(
        "cpu_share",
        "ratio",
        _rate("node_cpu_seconds_total", 'mode!~"idle|iowait"'),
        _rate("node_cpu_seconds_total"),
    ),
    Resource(
        "throttling",
        "ratio",
        _rate("container_cpu_cfs_throttled_periods_total"),
        _rate("container_cpu_cfs_periods_total"),
    ),
    Resource("memory", "bytes", _level("container_memory_working_set_bytes")),
    Resource("memory", "bytes", _level("process_resident_memory_bytes")),
    Resource("memory", "bytes", _level("process_memory_usage_bytes")),
    Resource("memory", "bytes", _level("jvm_memory_used_bytes")),
    Resource(
        "memory_share",
        "ratio",
        Term("1 - {0} / {1}", ("node_memory_MemAvailable_bytes", "node_memory_MemTotal_bytes")),
        is_worst=True,
    ),
    Resource(
        "disk",
        "ratio",
        Term(
            "1 - {0} / {1}",
            ("node_filesystem_avail_bytes", "node_filesystem_size_bytes"),
            ('fstype!~"tmpfs|ramfs|squashfs|erofs|iso9660|overlay"',),
        ),
        is_worst=True,
    ),
    Resource("disk_busy", "ratio", _rate("node_disk_io_time_seconds_total"), is_worst=True),
    Resource("down", "ratio", Term("1 - {0}", ("up",)), Term("1 + 0 * {0}", ("up",))),
)
