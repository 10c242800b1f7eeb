"""Diagnoses that are given nothing but the address of a real Prometheus."""

import asyncio
import time
from contextlib import AsyncExitStack
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import pytest

from adapters.environments.evidence.metrics import PrometheusMetrics
from adapters.environments.evidence.prometheus import Prometheus
from adapters.environments.evidence.settings import SourceSettings
from core.contracts.evidence import Inquiry
from core.contracts.findings import MetricsFailed
from core.diagnosis.metrics import lookup
from core.diagnosis.metrics.discovery import search
from core.diagnosis.metrics.discovery.cache import Cache
from core.diagnosis.metrics.source import what_moved
from core.diagnosis.settings import Diagnosis
from tests.adapters.test_runner import Rig, online
from tests.diagnosis.conventions import CONVENTIONS, FAULTY, PLAIN, POINTS, STEP, Convention, history
from tests.prometheus import open_metrics, prometheus

ONE_INSTANCE, ONE_ROUTE = ("payments", "payments-2"), ("payments", "/save")
CALLED = Convention(
    timers=(
        'http_client_request_duration_seconds{service_name="web",server_address="$S.shop.svc:80",'
        'http_response_status_code="$C"}',
    )
)


def grows(usual, faulty):
    return lambda point, is_hit: usual * point + is_hit * faulty * (point - POINTS + FAULTY + 1)


def others(series):
    return Convention(others=series)


_CONTAINER = 'job="kubelet",service="kubelet",pod="$S-6d4cf56db6-x7kz$N",container'
CASES = {
    **{(name, "errors"): ([each], "errors", ONE_INSTANCE) for name, each in CONVENTIONS.items()},
    **{(name, "slow"): ([each], "slow", ONE_ROUTE) for name, each in CONVENTIONS.items()},
    "whole": ([PLAIN], "errors", ["payments"]),
    "calm": (
        [PLAIN, others({'orders_stuck{service="$S"}': lambda _, is_hit: 900 if is_hit else 3})],
        "",
        ["cart"],
    ),
    "two teams": (
        [
            replace(PLAIN, services=("cart", "search")),
            Convention(
                ('http_requests_total{job="otel",app="$S",pod="$I",version="v$N",status="$C"}',),
                services=("payments",),
            ),
            Convention(('prometheus_http_requests_total{job="prometheus",handler="$R",code="$C"}',)),
        ],
        "errors",
        ONE_INSTANCE,
    ),
    "callers": ([CALLED], "errors", ["payments"]),
    "graph": (
        [
            Convention(('traces_service_graph_request_total{client="web",server="$S"}',)),
            Convention(('traces_service_graph_request_total{client="user",server="web"}',)),
            Convention(failures=('traces_service_graph_request_failed_total{client="web",server="$S"}',)),
            Convention(failures=('traces_service_graph_request_failed_total{client="user",server="web"}',)),
        ],
        "errors",
        ["payments"],
    ),
    "containers": (
        [
            others(
                {
                    f'container_cpu_usage_seconds_total{{{_CONTAINER}="{c}"}}': grows(3, 27)
                    for c in ("", "app")
                }
            )
        ],
        "",
        ONE_INSTANCE,
    ),
    "hosts": (
        [
            others(
                {
                    'node_memory_MemTotal_bytes{job="node",instance="$S:9100"}': lambda *_: 100,
                    'node_memory_MemAvailable_bytes{job="node",instance="$S:9100"}': (
                        lambda _, is_hit: 3 if is_hit else 60
                    ),
                }
            )
        ],
        "",
        ["search"],
    ),
}
# Each case has its own stretch of one server's history.
FIRST = 1_750_000_000 // 3600 * 3600
STARTS = {name: FIRST + 3600 * place for place, name in enumerate(CASES)}


def onset(case):
    return STARTS[case] + (POINTS - FAULTY) * STEP


RESTARTS = [onset("whole") - 607, onset("whole") - 187, onset("whole") + 125]


def changes():
    times = range(STARTS["whole"], STARTS["whole"] + POINTS * STEP, STEP)
    return {
        'process_start_time_seconds{job="payments",instance="payments-1"}': [
            (at, max(each for each in [FIRST - 86_400, *RESTARTS] if each <= at)) for at in times
        ],
        'app_build_info{job="payments",version="1.2"}': [(at, 1) for at in times if at < RESTARTS[1]],
        'app_build_info{job="payments",version="1.3"}': [(at, 1) for at in times if at > RESTARTS[1]],
    }


@pytest.fixture(scope="module")
def metrics(tmp_path_factory):
    series = changes()
    for name, (conventions, kind, where) in CASES.items():
        for selector, points in history(conventions, STARTS[name], kind, where).items():
            series.setdefault(selector, []).extend(points)
    with prometheus(tmp_path_factory.mktemp("prometheus"), open_metrics(series)) as url:
        yield PrometheusMetrics(Prometheus(SourceSettings(url=url)))


async def examine(metrics, case, cache=None, settings=(), **asked):
    inquiry = Inquiry(at=onset(case), now=onset(case) + (FAULTY - 1) * STEP, **{"seconds": 60} | asked)
    return await what_moved(metrics, Diagnosis(before_seconds=1800, **dict(settings)), inquiry, cache)


def said(evidence):
    """What counts against a component, without the time."""
    moves = (each for each in evidence.findings if each.kind != "change" and each.weight)
    return [(each.component, each.text.partition(" since ")[0]) for each in moves]


class Watched:
    def __init__(self, metrics, hangs="never"):
        self._metrics, self._hangs, self.asked = metrics, hangs, []

    def __getattr__(self, name):
        return getattr(self._metrics, name)

    async def range(self, query, *times):
        self.asked.append(query)
        if self._hangs in query:
            await asyncio.Event().wait()
        return await self._metrics.range(query, *times)


@pytest.mark.parametrize("name", CONVENTIONS)
async def test_errors_are_traced_to_their_instance(metrics, name):
    found = await examine(metrics, (name, "errors"))
    assert said(found) == [("payments", "Errors 0% → 13%"), ("payments", "Instance payments-2 only")]
    assert (found.examined, found.not_seen) == (3, ())


@pytest.mark.parametrize("name", CONVENTIONS)
async def test_slowness_is_traced_to_its_route(metrics, name):
    found = await examine(metrics, (name, "slow"))
    assert said(found) == [("payments", "Mean latency 30 ms → 1 s"), ("payments", "Route /save only")]


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("whole", ["Errors 0% → 40%"]),
        ("two teams", ["Errors 0% → 13%", "Instance payments-2 only", "Version v2 only"]),
        ("callers", ["Errors seen by callers 0% → 40%"]),
        ("containers", ["CPU 0.3 cores → 1.2 cores", "Instance payments-6d4cf56db6-x7kz2 only"]),
        ("hosts", ["Memory 40% → 97%"]),
    ],
)
async def test_other_layouts(metrics, case, expected):
    assert said(await examine(metrics, case)) == [(CASES[case][2][0], text) for text in expected]


async def test_a_caller_follows_its_callee_and_the_alert_is_placed_by_its_labels(metrics):
    found = await examine(metrics, "graph", service="tempo-metrics", alert_labels={"server": "web"})
    assert (said(found)[0], found.follows) == (("payments", "Errors 0% → 40%"), {"web": "payments"})
    assert found.moved.used_calls and not found.not_seen


async def test_a_finding_says_when_and_can_be_checked(metrics):
    found = await examine(metrics, "whole", language="zh", timezone="Asia/Shanghai")
    first = found.findings[0]
    assert 0 <= first.at - onset("whole") <= 60 and first.weight == 0.7
    assert first.text.startswith("错误率 0% → 40%，始于 ")
    assert first.text.endswith(time.strftime("%H:%M", time.gmtime(first.at + 8 * 3600)))
    assert parse_qs(urlsplit(first.link).query)["g0.expr"] == [first.check]
    [series] = await metrics.range(first.check, onset("whole") - 240, onset("whole") + 240, 480)
    assert [round(value, 1) for _, value in series.points] == [0, 0.4]
    assert (found.plots[0].title, found.plots[0].unit) == ("错误率", "ratio")


async def test_every_restart_keeps_its_time_and_key(metrics):
    found = [
        [each for each in (await examine(metrics, "whole", **asked)).findings if each.kind == "change"]
        for asked in ({}, {"changes_since": onset("whole") - 3 * 3600 - 17})
    ]
    assert sorted(each.at for each in found[0] if each.text == "a process started") == RESTARTS
    assert [each.text for each in found[0] if "version" in each.text] == ["version 1.2 → 1.3"]
    assert {(e.key, e.at) for e in found[1]} == {(e.key, e.at) for e in found[0] if e.at < onset("whole")}


async def test_the_alerts_own_query_is_shown_when_nothing_else_moved(metrics):
    calm = await examine(metrics, "calm", alert_name="Lag", alert_query='orders_stuck{service="search"} > 1')
    assert [(each.text, each.weight) for each in calm.findings if each.kind == "metric"] == [
        ("Lag 3 → 3, within its usual range", 0)
    ]


async def test_written_signals_replace_discovery_and_gain_units_and_instances(metrics):
    rate = "sum by (job) (rate(http_requests_total{}[1m]))".format
    query = "100 * " + rate('{code=~"5.."}') + " / " + rate("")
    settings = {"label": "job", "signals": {"failing": query, "traffic": rate("")}}
    found = await examine(watched := Watched(metrics), ("prometheus client", "errors"), settings=settings)
    assert said(found) == [("payments", "failing 0% → 13%"), ("payments", "Instance payments-2 only")]
    assert found.findings[0].check == query
    assert not any("duration" in each for each in watched.asked)


async def test_a_runner_discovers_the_same(metrics, tmp_path):
    async with AsyncExitStack() as stack:
        rig = Rig(tmp_path, stack)
        far = await rig.listen()
        await rig.start("--prometheus", metrics.address)
        await online(far)
        found = await examine(far.metrics, ("micrometer", "errors"))
    assert said(found) == [("payments", "Errors 0% → 13%"), ("payments", "Instance payments-2 only")]


async def test_a_written_label_is_used_where_a_metric_has_it(metrics):
    found = await examine(metrics, ("prometheus client", "errors"), settings={"label": "instance"})
    assert said(found) == [("payments-2", "Errors 0% → 40%")]


async def test_a_second_diagnosis_does_not_search_again(metrics):
    watched, cache = Watched(metrics), Cache()
    first = await examine(watched, "whole", cache)
    watched.asked.clear()
    assert await examine(watched, "whole", cache) == first
    assert not any("topk" in each for each in watched.asked)


async def test_a_query_that_hangs_is_named_and_the_rest_is_kept(metrics):
    watched, cache = Watched(metrics, hangs="_sum"), Cache()
    await lookup.signal_query(watched, Diagnosis(), "cart", "errors", onset("whole") + 270, cache)
    found = await examine(watched, "whole", cache, seconds=2)
    assert said(found) == [("payments", "Errors 0% → 40%")]
    assert [each.reason for each in found.not_seen] == ["latency: no answer in time"]


async def test_a_metric_over_the_limit_is_named_and_not_read(metrics, monkeypatch):
    monkeypatch.setattr(search, "MOST_SERIES", 30)
    found = await examine(metrics, "whole")
    assert said(found) == [("payments", "Errors 0% → 40%")]
    assert [each.reason for each in found.not_seen] == [
        "http_request_duration_seconds: over the limit of what is read"
    ]


async def test_doctor_says_what_was_found(metrics):
    checks = await lookup.inspect(metrics, Diagnosis(), onset("whole"))
    details = {each.subject: each.detail for each in checks}
    assert list(details) == ["signal errors", "signal traffic", "signal latency", "call graph"]
    assert details["signal errors"] == (
        "http_requests_total by job (cart, payments, search); "
        'counting code=~"5.."; split by instance, handler'
    )


@pytest.mark.parametrize("written", [False, True])
async def test_one_services_signal_is_looked_up(metrics, written):
    timer = "sum by (job) (rate(http_request_duration_seconds_{}[1m]))".format
    settings = Diagnosis(
        label="job", signals={"latency": f"{timer('sum')} / {timer('count')}"} if written else {}
    )
    at = onset("whole")
    query, unit = await lookup.signal_query(metrics, settings, "Cart", "Latency", at)
    [series] = await metrics.range(query, at, at, 1)
    assert (series.labels, round(series.points[0][1], 2), unit) == ({"job": "cart"}, 0.03, "seconds")
    with pytest.raises(MetricsFailed, match="nearest that do: payments"):
        await lookup.signal_query(metrics, settings, "paymnts", "latency", at)
    with pytest.raises(MetricsFailed, match=r"Signals: .*latency"):
        await lookup.signal_query(metrics, settings, "cart", "mood", at)
