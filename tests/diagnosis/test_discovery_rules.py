"""What discovery makes of names and labels, and when one value accounts for a move."""

import asyncio
import json
import re

import pytest

from core.contracts.findings import MetricsFailed, Series
from core.diagnosis.metrics import promql
from core.diagnosis.metrics.breakdown import accounting_part
from core.diagnosis.metrics.discovery import cache, names, outcomes, signals
from core.diagnosis.metrics.discovery.families import Family, read
from core.diagnosis.metrics.discovery.labels import Dimension, Labels, component
from core.diagnosis.metrics.measures import Measure, Term
from core.diagnosis.metrics.shifts import Window


def counts_as_failure(matcher, value):
    operator, pattern = re.fullmatch(r'\w+([=!~]+)(".*")', matcher).groups()
    return bool(re.fullmatch(json.loads(pattern), value)) != operator.startswith("!")


@pytest.mark.parametrize(
    ("label", "seen", "good", "bad"),
    [
        ("code", "200", "404 302", "500 503"),
        ("answer", "200 404", "429", "502"),
        ("status", "2xx", "4xx", "5xx"),
        ("status", "ok", "", "error timeout"),
        ("result", "success error throttled", "", "error"),
        ("outcome", "SUCCESS", "CLIENT_ERROR REDIRECTION", "SERVER_ERROR"),
        ("grpc_code", "OK", "NotFound Canceled", "Unavailable DEADLINE_EXCEEDED"),
        ("code", "OK NotFound", "InvalidArgument", "Internal"),
        ("success", "true", "", "false"),
        ("verdict", "accepted failed", "", "failed"),
        ("error", "false", "", "true"),
        ("errcode", "0", "", "-1 40001"),
        ("error_type", "TimeoutError", "", "TimeoutError"),
        ("status", "served failed", "", "failed"),
    ],
)
def test_failures_are_matched_even_before_the_first(label, seen, good, bad):
    matcher = outcomes.failures({label: set(seen.split())})[label]
    values = {"", *seen.split(), *good.split(), *bad.split()}
    assert {value for value in values if counts_as_failure(matcher, value)} == set(bad.split())


@pytest.mark.parametrize(
    ("label", "seen"),
    [
        ("level", "info error"),
        ("namespace", "default"),
        ("app", "error-mailer cherry"),
        ("scheme", "internal"),
        ("shard", "101 102"),
        ("result", "hit miss"),
        ("op", "start done read"),
        ("path", "/error /"),
    ],
)
def test_other_labels_are_no_outcome(label, seen):
    assert outcomes.failures({label: set(seen.split())}) == {}


@pytest.mark.parametrize(
    ("labels", "service"),
    [
        ({"job": "$S", "instance": "10.0.$N.$M:80", "shard": "s$M"}, "job"),
        ({"job": "apps", "instance": "10.0.$N.$M:80", "dienst": "$S", "queue": "q$R"}, "dienst"),
        ({"job": "cart", "pod": "cart-$N$M", "pool": "p$N"}, "job"),
        ({"job": "otel-collector-$M", "product": "$S", "method": "m$R"}, "product"),
        ({"job": "$S", "instance": "h$N$M", "service": "metrics"}, "job"),
        ({"job": "lb", "instance": "lb$M", "backend": "$S"}, "backend"),
        ({"job": "$S", "instance": "h$N$M", "grpc_service": "pkg.S$N$R"}, "job"),
        ({"job": "$S", "instance": "h$N$M", "service": "shop.v1.Api$R"}, "job"),
        ({"service.name": "$S", "job": "x"}, "service.name"),
    ],
)
def test_the_label_that_names_a_service(labels, service):
    def fill(value, n, m, r):
        return (
            value.replace("$S", ["cart", "pay", "web"][n])
            .replace("$N", str(n))
            .replace("$M", m)
            .replace("$R", r)
        )

    places = [(n, m, r) for n in range(3) for m in "12" for r in "ab"]
    assert Labels([{k: fill(v, *place) for k, v in labels.items()} for place in places]).service() == service


def test_names_are_sorted_by_shape_and_the_monitorings_own_are_left_out():
    known = """prometheus_http_requests_total go_gc_duration_seconds_count go_gc_duration_seconds_sum
        job:requests:rate5m body_size_bytes_count body_size_bytes_sum
        a_seconds_count a_seconds_sum a_seconds_bucket b_duration_seconds c_total c_created d_queue_depth
        e_seconds e_seconds_count node_api_requests_total"""
    assert {each.name: each.kind for each in names.candidates(known.split())} == {
        "a_seconds": "timer",
        "b_duration_seconds": "native",
        "c_total": "counter",
        "d_queue_depth": "gauge",
        "e_seconds": "quantiles",
        "e_seconds_count": "counter",
        "node_api_requests_total": "counter",
    }


def test_dotted_names_and_odd_values_are_quoted():
    sample = [{"service.name": name, "http.response.status_code": "200"} for name in "ab"]
    found = read(names.Candidate("http.server.request.duration", "native", ""), sample)
    latency = next(each for each in signals.measures(list(found)) if each.signal == "latency")
    assert latency.unit == "seconds"
    assert latency.parts('a"}\\\\')[0] == (
        'sum by ("service.name") (histogram_sum(rate('
        r'{__name__="http.server.request.duration", "service.name"="a\"}\\\\"}[1m])))'
    )


def test_a_service_is_named_without_what_proxies_and_controllers_add():
    values = [
        "pay@docker",
        "outbound|80||pay.shop.svc.cluster.local",
        "pay:8080",
        "default-pay-80@kubernetes",
    ]
    pods = ["pay-6d4cf56db6-x7k2z", "pay-0", "pay-x7k2z", "pay"]
    assert {*map(component, values), *map(promql.workload, pods)} == {"pay"}
    assert promql.workload("redis-cache") == "redis-cache"


@pytest.mark.parametrize(
    ("errors", "requests", "named"),
    [
        ({"a": (0, 4)}, {"a": 10, "b": 10, "c": 10}, "a"),
        ({"a": (0, 4), "b": (1, 1)}, {"a": 10, "b": 10}, "a"),
        pytest.param({"a": (0, 4), "b": (0, 4)}, {"a": 10, "b": 10, "c": 10}, None, id="two of three"),
        pytest.param({"a": (0, 40), "b": (0, 0.4)}, {"a": 100, "b": 1}, None, id="merely the busiest"),
        pytest.param({"a": (0, 0.003)}, {"a": 10, "b": 10}, None, id="one failure"),
        pytest.param({"a": (0, 4)}, {"a": 10, "b": 0.003}, None, id="the other had one request"),
        pytest.param({"a": (0, 4)}, {"a": 10}, None, id="the only one"),
    ],
)
def test_one_value_is_named_only_if_it_accounts_for_the_move(errors, requests, named):
    def series(levels):
        return [
            Series({"pod": k}, [(at, v[at >= 0]) for at in range(-900, 301, 60)]) for k, v in levels.items()
        ]

    measure = Measure("errors", Family("x", "counter", "job"), "ratio", Term("", ()), Term("", ()))
    parts = [series(errors), series({name: (rate, rate) for name, rate in requests.items()})]
    part = accounting_part(measure, Dimension("instance", "pod"), parts, Window(0, 300), is_rise=True)
    assert (part and part.value) == named


async def test_the_cache_expires_is_bounded_and_keeps_no_failure(monkeypatch):
    monkeypatch.setattr(cache, "MOST_ENTRIES", 2)
    now, made = [0], []
    kept = cache.Cache(lambda: now[0])

    async def make():
        made.append(1)
        if len(made) == 1:
            raise MetricsFailed("down")
        return len(made)

    with pytest.raises(MetricsFailed):
        await kept.get("a", 0, make)
    assert [await kept.get("a", about, make) for about in (0, 300, 5000)] == [2, 2, 3]
    now[0] = 601
    assert [await kept.get(key, 5000, make) for key in "abca"] == [4, 5, 6, 7]


async def test_work_that_outlasts_its_caller_is_kept():
    kept, slow = cache.Cache(), asyncio.Event()
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(kept.get("a", 0, slow.wait), 0.001)
    slow.set()
    assert await kept.get("a", 0, None) is True
