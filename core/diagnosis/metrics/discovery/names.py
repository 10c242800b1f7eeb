"""What the name of a metric suggests. Its labels decide."""

import re
from collections.abc import Collection
from typing import Literal, NamedTuple

Kind = Literal["counter", "timer", "native", "quantiles", "gauge"]

# The monitoring itself, the Kubernetes control plane, language runtimes and recording rules.
_NOISE = re.compile(
    r"(prometheus|promhttp|net_conntrack|scrape|alertmanager|thanos|cortex|loki|promtail|tempo|grafana"
    r"|vm|vmagent|vmalert|otelcol|otel_sdk|alloy|kube|kubelet|kubeproxy|apiserver|apiextensions|etcd"
    r"|rest_client|workqueue|controller_runtime|storage_operation|aggregator_unavailable|pilot|citadel|galley"
    r"|istio_agent|jvm|python_gc|dotnet|logback|log4j2|go_(gc|memstats|memory|sched|cpu|sync|cgo|godebug))_"
    r"|(node|nodejs|container|machine|process)_(?!(http|api|app|grpc|rpc|requests?)_)"
    r"|envoy_(?!(cluster_upstream|http_downstream)_rq(_xx|_time_\w+)?(_total)?$)"
    r"|.*:"
)
_REQUESTS = {
    *("request", "requests", "req", "reqs", "rq", "response", "responses", "call", "calls", "rpc", "rpcs"),
    *("http", "grpc", "api", "handled", "handling", "served", "hits", "queries", "transactions"),
    *("operations", "ops", "invocations", "spanmetrics", "span"),
}
_FAILURES = {
    *("error", "errors", "err", "errs", "errored", "fail", "fails", "failed", "failure", "failures"),
    *("exception", "exceptions", "fault", "faults", "timeouts", "panics", "5xx"),
}
_TIMES = {"duration", "durations", "latency", "latencies", "time", "elapsed", "took", "timer", "rt", "rtt"}
_SIZES = {"bytes", "size", "length", "bits", "tokens", "items", "rows", "ratio", "percent"}
_BACKLOG = re.compile(
    r"(^|_)(in_?flight|in_?progress|backlog|lag|pending|waiting|queued|queue_(depth|length|size)"
    r"|active_requests|requests_active|busy_threads|threads_busy)(_|$)"
)
_CLIENT = {"client", "outbound", "outgoing", "egress"}
_PER_SECOND = {
    **dict.fromkeys(("seconds", "second", "secs", "sec"), 1),
    **dict.fromkeys(("milliseconds", "millisecond", "millis", "msec", "ms"), 10**3),
    **dict.fromkeys(("microseconds", "micros", "usec", "us"), 10**6),
    **dict.fromkeys(("nanoseconds", "nanos", "ns"), 10**9),
}
# Their makers document a unit that the name leaves out.
_DOCUMENTED = {
    r"envoy_\w+_rq_time": 10**3,
    r"http_(server|client)_request_duration": 1,
}
_ENDINGS = {"total", "count", "sum", "bucket", "histogram", "hist", "summary"}
_FILLER = {*_ENDINGS, "num", "of", *_TIMES, *_PER_SECOND}


class Candidate(NamedTuple):
    name: str  # of a timer: without `_count` or `_sum`
    kind: Kind
    series: str  # the metric whose labels show its shape


def candidates(names: Collection[str]) -> list[Candidate]:
    """The metrics that may measure a service's work, the likeliest first."""
    known = set(names)
    found = (_candidate(name, known) for name in known if not _NOISE.match(name.replace(".", "_")))
    return sorted(filter(None, found), key=lambda each: (not is_of_requests(each.name), each.name))


def _candidate(name: str, known: Collection[str]) -> Candidate | None:
    base, _, suffix = name.rpartition("_")
    said = set(words(name))
    if said & _SIZES and not is_backlog(name):
        return None
    if suffix == "count" and f"{base}_sum" in known:
        # Micrometer's timer of requests in progress is a pair of gauges.
        return None if "active" in said else Candidate(base, "timer", name)
    if suffix in ("sum", "bucket", "created", "max", "info", "gcount", "gsum") or f"{name}_sum" in known:
        return None
    if f"{name}_count" in known:
        return Candidate(name, "quantiles", name)
    if is_backlog(name) and suffix != "total":
        return Candidate(name, "gauge", name)
    if suffix != "count" and is_time(name):
        is_timed = said & _REQUESTS or said & {"duration", "latency"}
        return Candidate(name, "native", name) if is_timed and suffix != "total" else None
    is_counted = said & {"total", "count", "counter"} or {*words(name)[-2:]} & (_REQUESTS | _FAILURES)
    return Candidate(name, "counter", name) if is_counted else None


def words(name: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())


def is_of_requests(name: str) -> bool:
    return not _REQUESTS.isdisjoint(words(name))


def is_of_failures(name: str) -> bool:
    return not _FAILURES.isdisjoint(words(name))


def is_of_client(name: str) -> bool:
    return not _CLIENT.isdisjoint(words(name))


def is_time(name: str) -> bool:
    return bool(per_second(name)) or not _TIMES.isdisjoint(words(name))


def is_backlog(name: str) -> bool:
    return bool(_BACKLOG.search("_".join(words(name))))


def per_second(name: str) -> int:
    """How many of its unit make a second, or 0 if the name does not say."""
    said = [word for word in words(name) if word not in _ENDINGS]
    if "per" in said[-2:]:
        return 0
    if said and said[-1] in _PER_SECOND:
        return _PER_SECOND[said[-1]]
    return next((size for form, size in _DOCUMENTED.items() if re.fullmatch(form, "_".join(said))), 0)


def subject(name: str) -> frozenset[str]:
    """What it is about: the same for `api_requests_total` and `api_request_errors_total`."""
    return frozenset(word.removesuffix("s") for word in words(name) if word not in _FILLER | _FAILURES)


def own_words(name: str) -> frozenset[str]:
    """Its subject, without the words that any counter of requests has."""
    return subject(name) - {word.removesuffix("s") for word in _REQUESTS}
