"""What the metrics source reports for queries that people wrote, and how it writes numbers."""

import asyncio

import pytest

from core.contracts.evidence import Inquiry
from core.contracts.findings import MetricsFailed, Series
from core.diagnosis.figures import figure, quantity
from core.diagnosis.metrics.alert_query import without_threshold
from core.diagnosis.metrics.source import what_moved
from core.diagnosis.metrics.units import unit_of
from core.diagnosis.settings import Diagnosis
from tests.diagnosis.faults import ONSET, Recorded


class Server(Recorded):
    async def names(self, start, end):
        return []


def line(name, before, after, since=0):
    values = ((ONSET + at, before if at < since else after) for at in range(-10_800, 301, 60))
    return Series({"service": name}, [point for point in values if point[1] is not None])


async def run(metrics, signals=(), **asked):
    settings = Diagnosis(signals={name: name for name in signals})
    return await what_moved(metrics, settings, Inquiry(at=ONSET, now=ONSET + 300, **{"seconds": 60} | asked))


def reasons(evidence):
    return sorted(each.reason for each in evidence.not_seen)


@pytest.mark.parametrize(
    ("query", "measured"),
    [
        ("errors > 0.05", "errors"),
        ("(5 * 60) < lag", "lag"),
        ("up == bool 0", "up"),
        ("(a / b > 0.1) and on (job) b > 1", "a / b"),
        ('rate(x{path=">1"}[5m]) >= -1 unless quiet', 'rate(x{path=">1"}[5m])'),
        ("a > 1 or a < -1 or b > 2", "a or b"),
        ("used > 0.9 * limit", "used"),
        (r'x{path=~"a\\.b"} > 1', r'x{path=~"a\\.b"}'),
        ("not promql > (", "not promql > ("),
        pytest.param("a+" * 1900 + "a > 1", "a+" * 1900 + "a > 1", id="too deep to parse"),
    ],
)
def test_the_threshold_is_dropped(query, measured):
    assert without_threshold(query) == measured


@pytest.mark.parametrize("onset", [{"alert_query": "lag > 5"}, {"alert_name": "Lag"}])
async def test_where_nothing_is_discovered_the_alerts_own_series_is_shown(onset):
    metrics = Server({"lag": [line("db", 1, 9), line("other", 1, 50)]}, rules={"Lag": "lag > 5"})
    found = await run(metrics, alert_labels={"service": "db", "cluster": "eu"}, **onset)
    moves = [(s.name, m.before, m.after, m.query) for s in found.moved.suspects for m in s.moves]
    assert moves == [("db", 1, 9, "lag")]
    assert [each.component for each in found.plots] == ["db"]


async def test_an_empty_server_is_not_called_healthy():
    found = await run(Server({}), alert_name="Unknown")
    assert (found.examined, reasons(found)) == (0, ["no metrics of requests or resources were found"])


async def test_what_could_not_be_seen_is_named_and_the_rest_still_ranked():
    metrics = {
        "latency": [line("web", 1, 5), Series({"service": "web", "pod": "b"}, line("", 1, 1).points)],
        "cpu": MetricsFailed("HTTP 503"),
        "disk": [Series({"host": "a"}, line("", 1, 2).points)],
        "old": [line("web", 1, None, since=-900)],
    }
    found = await run(Server(metrics), [*metrics, "typo"])
    assert found.findings[0].text == "Latency 1 → 5 since 15:06"
    kinds = {"cpu": "failed", "typo": "no_data", "disk": "no_label", "old": "no_after", "latency": "several"}
    assert {gap.subject: gap.kind for gap in found.moved.gaps} == kinds
    assert reasons(found) == [
        "cpu: HTTP 503",
        "disk: series without the label service",
        "old: no data since the onset",
        "typo: no data",
    ]


@pytest.mark.parametrize("signals", [["latency"], []])
async def test_a_server_that_hangs_is_given_up_and_named_once(signals):
    class Hanging:
        address = ""

        async def range(self, *_):
            await asyncio.Event().wait()

        names = range

    found = await run(Hanging(), signals, seconds=0.02)
    assert (reasons(found), found.examined) == (["no answer in time"], 0)


async def test_new_monitoring_is_no_move():
    found = await run(Server({"latency": [line("web", None, 1, since=30)]}), ["latency"])
    assert (found.findings, reasons(found)) == ((), ["latency: no data from before the onset"])


async def test_weights_keep_the_order_of_the_ranking():
    found = await run(Server({"latency": [line("a", 1, 3), line("b", 1, 9), line("c", 1, 1)]}), ["latency"])
    first, second = found.findings
    assert (first.component, second.component, first.weight) == ("b", "a", 0.7)
    assert 0 < second.weight < 0.7


@pytest.mark.parametrize(
    ("query", "unit", "divisor"),
    [
        ("histogram_quantile(0.95, sum by (le) (rate(x_seconds_bucket[1m])))", "seconds", 1),
        ("histogram_quantile(0.5, rate(x_milliseconds_bucket[1m]))", "seconds", 1000),
        ("1000 * sum(rate(x_seconds_sum[1m])) / sum(rate(x_seconds_count[1m]))", "seconds", 1000),
        ('sum(rate(x_total{code=~"5.."}[1m])) / sum(rate(x_total[1m]))', "ratio", 1),
        ("100 * (rate(x_errors_total[1m]) or 0 * rate(x_total[1m])) / rate(x_total[1m])", "ratio", 100),
        ("1 - free_bytes / size_bytes", "ratio", 1),
        ("sum(rate(x_total[1m]))", "per_second", 1),
        ("sum(rate(process_cpu_seconds_total[1m]))", "cores", 1),
        ("max(heap_bytes)", "bytes", 1),
        ("rate(queries_total[1m]) / rate(requests_total[1m])", "", 1),
        ("histogram_quantile(0.95, rate(latency_bucket[1m]))", "", 1),
        ("rate(sent_bytes_total[1m])", "", 1),
        ("heap_bytes / 1024", "", 1),
        ("count(x_seconds)", "", 1),
        ("increase(x_total[5m])", "", 1),
        ("job:x_seconds:rate5m", "", 1),
        ("last_run_timestamp_seconds", "", 1),
        ("not promql (", "", 1),
    ],
)
def test_a_unit_is_given_only_where_the_query_tells_it(query, unit, divisor):
    assert unit_of(query) == (unit, divisor)


@pytest.mark.parametrize(
    ("arguments", "written"),
    [
        ((0.018, "seconds"), "18 ms"),
        ((0.1234, "seconds"), "123 ms"),
        ((0.9999, "seconds"), "1 s"),
        ((0.41, "ratio"), "41%"),
        ((0.9991, "ratio"), "99.9%"),
        ((0.411, "ratio", 0.409), "41.1%"),
        ((1.2 * 2**30, "bytes"), "1.2 GiB"),
        ((12, "per_second"), "12/s"),
        ((0, "seconds"), "0 s"),
    ],
)
def test_quantities(arguments, written):
    assert quantity(*arguments) == written


def test_figures_keep_the_digits_that_differ():
    assert [figure(0.99991, 1), figure(1_234_567), figure(999.9), figure(0)] == ["0.9999", "1.23M", "1k", "0"]
