"""Three services that export raw counters under some convention, and a fault in one of them."""

import random
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from string import Template

STEP, POINTS, FAULTY = 30, 50, 10
SERVICES, ROUTES = ("cart", "payments", "search"), ("/list", "/save")


@dataclass
class Convention:
    """In a series, $S is the service, $I its instance, $N that one's number, $R a route, $C the outcome."""

    counters: tuple[str, ...] = ()
    timers: tuple[str, ...] = ()  # each stands for a _sum and a _count
    failures: tuple[str, ...] = ()  # counters of failures alone
    outcomes: tuple[str, str] = ("200", "503")
    per_second: int = 1
    services: tuple[str, ...] = SERVICES
    others: dict = field(default_factory=dict)  # from a series to its value, given the point and `is_hit`


def history(conventions, start, kind, where):
    """`kind` is errors or slow, and `where` holds the service and perhaps an instance or a route."""
    series, noise = defaultdict(list), random.Random(start)
    for point in range(POINTS):
        added, levels = defaultdict(float), {}
        for convention in conventions:
            for service, number, route in (
                (s, n, r) for s in convention.services for n in "123" for r in ROUTES
            ):
                place = {"S": service, "I": f"{service}-{number}", "N": number, "R": route}
                is_hit = point >= POINTS - FAULTY and set(where) <= {service, place["I"], route}
                _add_requests(added, convention, place, kind if is_hit else "", noise)
                for name, value in convention.others.items():
                    levels[_filled(name, **place)] = value(point, is_hit)
        for name, amount in added.items():
            levels[name] = amount + (series[name][-1][1] if series[name] else 0)
        for name, value in levels.items():
            series[name].append((start + point * STEP, value))
    return series


@cache
def _filled(template, **values):
    return Template(template).substitute(values)


def _add_requests(added, convention, place, kind, noise):
    requests = 100
    failed = round(0.4 * requests) if kind == "errors" else 0
    seconds = 2 if kind == "slow" else 0.03 * noise.uniform(0.98, 1.02)
    for outcome, count in zip(convention.outcomes, (requests - failed, failed), strict=True):
        amounts = dict.fromkeys(convention.counters, count)
        for timer in convention.timers:
            amounts[timer.replace("{", "_count{")] = count
            amounts[timer.replace("{", "_sum{")] = count * seconds * convention.per_second
        if outcome == convention.outcomes[1]:
            amounts |= dict.fromkeys(convention.failures, count)
        for name, amount in amounts.items():
            if count:  # as in a client library, a series begins with its first event
                added[_filled(name, **place, C=outcome)] += amount


def pair(counter, timer, labels, outcome, **more):
    return Convention((f"{counter}{{{labels},{outcome}}}",), (f"{timer}{{{labels}}}",), **more)


PLAIN = pair(
    "http_requests_total", "http_request_duration_seconds", 'job="$S",instance="$I",handler="$R"', 'code="$C"'
)
_MESH = 'job="mesh",destination_workload="$S",source_workload="gateway",request_operation="$R"'
_LINKERD = 'job="linkerd-proxy",deployment="$S",pod="$I",rt_route="$R",direction="inbound"'

CONVENTIONS = {
    "prometheus client": PLAIN,
    "behind a collector": Convention(
        timers=(
            'http_server_duration_milliseconds{job="otel-collector",instance="otel:8889",exported_job="$S",'
            'exported_instance="$I",http_route="$R",http_status_code="$C"}',
        ),
        per_second=1000,
    ),
    "micrometer": Convention(
        timers=(
            'http_server_requests_seconds{job="jvm",application="$S",instance="$I",uri="$R",outcome="$C"}',
        ),
        outcomes=("SUCCESS", "SERVER_ERROR"),
    ),
    "grpc by number": Convention(
        timers=(
            'rpc_server_duration_milliseconds{service_name="$S",service_instance_id="$I",rpc_method="$R",'
            'rpc_grpc_status_code="$C"}',
        ),
        outcomes=("0", "14"),
        per_second=1000,
    ),
    "span metrics": pair(
        "traces_span_metrics_calls_total",
        "traces_span_metrics_duration_milliseconds",
        'service_name="$S",k8s_pod_name="$I",span_name="$R",span_kind="SPAN_KIND_SERVER"',
        'status_code="$C"',
        outcomes=("STATUS_CODE_UNSET", "STATUS_CODE_ERROR"),
        per_second=1000,
    ),
    "istio, from both ends": Convention(
        tuple(
            f'istio_requests_total{{{_MESH},{end},response_code="$C"}}'
            for end in ('reporter="destination",pod="$I"', 'reporter="source",pod="gateway-$N"')
        ),
        (f'istio_request_duration_milliseconds{{{_MESH},reporter="destination",pod="$I"}}',),
        per_second=1000,
    ),
    "linkerd": pair(
        "response_total",
        "response_latency_ms",
        _LINKERD,
        'status_code="200",classification="$C"',
        outcomes=("success", "failure"),
        per_second=1000,
    ),
    "ingress-nginx": pair(
        "nginx_ingress_controller_requests",
        "nginx_ingress_controller_request_duration_seconds",
        'job="ingress",service="ingress-metrics",exported_service="$S",pod="$I",path="$R"',
        'status="$C"',
    ),
    "traefik": pair(
        "traefik_service_requests_total",
        "traefik_service_request_duration_seconds",
        'job="traefik",service="$S@docker",instance="$I",path="$R"',
        'code="$C"',
    ),
    "envoy": pair(
        "envoy_cluster_upstream_rq_xx",
        "envoy_cluster_upstream_rq_time",
        'job="proxy",envoy_cluster_name="$S",instance="$I",route="$R"',
        'envoy_response_code_class="$C"',
        outcomes=("2", "5"),
        per_second=1000,
    ),
    "a team's own names": pair(
        "acme_work_total",
        "acme_work_ms",
        'job="fleet",instance="relay:9091",unit="$S",box="$I",what="$R"',
        'how="$C"',
        outcomes=("ok", "broke"),
        per_second=1000,
    ),
    "a counter of errors alone": Convention(
        ('shop_api_calls_total{job="$S",instance="$I",op="$R"}',),
        ('shop_api_latency_seconds{job="$S",instance="$I",op="$R"}',),
        ('shop_api_errors_total{job="$S",instance="$I",op="$R"}',),
    ),
    "only the pod's name": pair(
        "api_requests_total",
        "api_seconds",
        'job="kubernetes-pods",pod="$I",route="$R"',
        'status="$C"',
        outcomes=("2xx", "5xx"),
    ),
}
