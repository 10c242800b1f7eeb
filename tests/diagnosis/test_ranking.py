import pytest

from core.contracts.evidence import Inquiry
from core.contracts.findings import Series
from core.diagnosis.metrics.source import MetricsSource
from core.diagnosis.settings import Diagnosis
from tests.diagnosis.faults import CONDITIONS, ONSET, Recorded, generate, places


def line(name, before, after, since=0, scrape=60, until=600):
    """One level before `since` and another from then on. None is no data."""
    values = ((at, before if at < since else after) for at in range(-10_790, until, scrape))
    return Series({"service": name}, [(ONSET + at, value) for at, value in values if value is not None])


def calls(*edges):
    ends = (edge.split() for edge in edges)
    return [Series({"client": c, "server": s}, line("", int(rate), int(rate)).points) for c, s, rate in ends]


async def diagnose(graph=(), alerting="web", changes=None, now=600, **signals):
    queries = {name: name for name in signals}
    settings = Diagnosis(signals=queries, calls="calls" if graph else "", restarts="restarts")
    metrics = Recorded(signals | {"calls": graph, "restarts": changes or []})
    inquiry = Inquiry(at=ONSET, now=ONSET + now, service=alerting)
    return (await MetricsSource(metrics, settings).examine(inquiry)).moved


def names(moved):
    return [suspect.name for suspect in moved.suspects]


@pytest.mark.parametrize("condition", CONDITIONS)
async def test_generated_faults_are_found(condition):
    # One of each kind, and an hour of history. The benchmark has more of both.
    found = await places(condition, range(4), before=3600)
    if condition == "no call graph":  # nothing then tells the culprit from the unrelated component
        assert 1 in found and max(found) <= 5, found
    else:
        assert found.count(1) >= 3, found


async def test_the_number_of_queries_does_not_grow():
    counts = set()
    for size in (5, 100):
        fault = generate(0, size=size, before=1800)
        await fault.diagnose(metrics := Recorded(fault.metrics))
        counts.add(len(metrics.asked))
    assert len(counts) == 1


async def test_a_nearly_constant_series_does_not_move():
    moved = await diagnose(
        latency=[line("web", 0.1, 0.5), line("db", 0.01, 0.01)],
        memory=[line("web", 1e9, 1e9), line("db", 1e9, 1.001e9)],
        errors=[line("web", 0, 0), line("db", 0, 1e-5)],
    )
    assert names(moved) == ["web"]


async def test_a_success_ratio_is_judged_by_its_failures():
    moved = await diagnose(ok=[line("web", 99.99, 99), line("db", 100, 100), line("api", 100, 100)])
    assert names(moved) == ["web"]


async def test_victims_lie_upstream_even_across_a_component_without_metrics():
    graph = calls("web proxy 1", "proxy db 1")
    moved = await diagnose(graph, latency=[line("web", 0.1, 1.1), line("db", 0.05, 1.05)])
    assert [(each.name, each.follows) for each in moved.suspects] == [("db", ""), ("web", "db")]


async def test_the_cause_need_not_be_the_deepest():
    latency = [line("web", 0.1, 2.1), line("api", 0.05, 2.05), line("db", 0.003, 0.03)]
    assert names(await diagnose(calls("web api 1", "api db 1"), latency=latency))[0] == "api"


async def test_retries_enlarge_a_fault_at_each_call():
    errors = [line("web", 0, 0.45), line("api", 0, 0.15), line("cart", 0, 0.05), line("db", 0, 0.017)]
    assert names(await diagnose(calls("web api 1", "api cart 1", "cart db 1"), errors=errors))[0] == "db"


async def test_a_component_too_noisy_to_show_the_fault_does_not_end_the_trail():
    noisy = Series({"service": "api"}, [(at, at // 60 % 7) for at, _ in line("", 0, 0).points])
    latency = [line("web", 0.1, 1.1), noisy, line("db", 0.05, 1.05)]
    assert names(await diagnose(calls("web api 1", "api db 1"), latency=latency)) == ["db", "web"]


async def test_a_small_delay_counts_once_for_each_call():
    latency = [line("web", 0.2, 2.2), line("api", 0.15, 2.15), line("db", 0.002, 0.042)]
    assert names(await diagnose(calls("web api 1", "api db 50"), latency=latency))[0] == "db"


async def test_a_larger_move_that_the_alert_cannot_reach_goes_behind():
    latency = [line("web", 0.1, 0.6), line("db", 0.05, 0.55), line("batch", 1, 90)]
    assert names(await diagnose(calls("web db 1", "cron batch 1"), latency=latency))[0] == "db"


async def test_a_cycle_of_calls_ends():
    latency = [line("web", 0.1, 0.6), line("api", 0.1, 0.6)]
    assert set(names(await diagnose(calls("web api 1", "api web 1"), latency=latency))) == {"web", "api"}


async def test_with_no_graph_a_move_in_two_signals_beats_a_larger_one_in_one():
    moved = await diagnose(
        latency=[line("web", 0.1, 1), line("api", 0.05, 0.95), line("db", 0.2, 1.1)],
        memory=[line("web", 5e8, 5e8), line("api", 5e8, 5e8), line("db", 1e9, 4e9)],
    )
    assert names(moved)[0] == "db"


async def test_a_component_that_vanished_before_the_alert():
    errors = [line("web", 0, 0.5, since=-500), line("api", 0, 0), line("db", 0, None, since=-500)]
    first = (await diagnose(calls("web db 1", "web api 1"), errors=errors)).suspects[0]
    assert (first.name, first.moves[0].before, first.moves[0].after) == ("db", 0, None)


async def test_a_component_that_is_often_idle_has_not_vanished():
    points = [(at, value) for at, value in line("", 1, None).points if at // 600 % 2]
    idle = Series({"service": "cron"}, points)
    moved = await diagnose(latency=[line("web", 1, 5), idle], errors=[line("web", 0, 0), idle])
    assert names(moved) == ["web"]


async def test_a_series_that_appears():
    queue = [line("web", None, 40), line("db", None, 40)]
    moved = await diagnose(calls("web db 1"), queue=queue, latency=[line("web", 1, 1), line("db", 1, 1)])
    assert (names(moved)[0], moved.suspects[0].moves[0].before) == ("db", None)


async def test_repeats_of_a_sample_from_before_the_onset_do_not_dilute_the_one_after():
    series = line("db", 0.1, 0.9, scrape=300)
    late = Series(series.labels, [(at + 240, value) for at, value in series.points])
    (move,) = (await diagnose(latency=[late], now=280)).suspects[0].moves
    assert (move.before, move.after, move.samples) == (0.1, 0.9, 1)


async def test_an_older_move_goes_behind_a_new_one():
    cpu = [line("web", 0.2, 0.2), line("old", 0.1, 0.9, since=-3000), line("new", 0.2, 0.7)]
    assert names(await diagnose(cpu=cpu))[0] == "new"


async def test_a_fault_that_has_ended_keeps_its_figures():
    points = [(at, 2 if ONSET <= at < ONSET + 180 else 0.1) for at, _ in line("", 0, 0, until=900).points]
    moved = await diagnose(latency=[Series({"service": "web"}, points)], now=86_400)
    assert moved.suspects[0].moves[0].after == 2


async def test_a_restart_breaks_a_tie():
    latency = [line(name, 0.1, 1) for name in ("web", "a", "b")]
    moved = await diagnose(latency=latency, changes=[line("b", 1000, 5000, since=-120)])
    assert (names(moved)[0], moved.suspects[0].changes[0].kind) == ("b", "restart")


async def test_a_rarely_called_component_does_not_account_for_the_alert():
    errors = [line("web", 0, 0.3), line("api", 0, 0.3), line("spare", 0, 1)]
    traffic = [line("web", 100, 100), line("api", 100, 100), line("spare", 0.1, 0.1)]
    moved = await diagnose(calls("web api 1", "api spare 1"), errors=errors, traffic=traffic)
    assert names(moved)[0] == "api"


async def test_an_idle_component_that_wakes_up_goes_behind_one_that_slowed_down():
    latency = [line("web", 50, 50), line("db", 5, 25), *(line(f"idle{n}", 0, 40 * (not n)) for n in range(5))]
    assert names(await diagnose(latency=latency))[0] == "db"
