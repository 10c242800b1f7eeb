"""What a series is compared with."""

import random

import pytest

from core.diagnosis.metrics.shifts import Signal, Window, began, fault_window, with_missing_zeros

ASKED = Window(0, 300)


def series(value, since=-10_800, step=15):
    return [(at, found) for at in range(since, 300, step) if (found := value(at)) is not None]


def during(*periods):
    return lambda at: any(start <= at < end for start, end in periods)


def shift(signal):
    """As a diagnosis does it: first since the alert, and then since the move began."""
    (first,) = signal.shifts(ASKED)
    return signal.shifts(fault_window(first, ASKED))[0] if first.strength else first


@pytest.mark.parametrize("name", ["errors", "http_5xx", "HighErrorRate", "失败率"])
@pytest.mark.parametrize("others", [[], [Signal("latency", [("db", series(lambda _: 0.1))])]])
def test_errors_that_first_appear_with_the_fault_rose_from_zero(name, others):
    errors = Signal(name, [("db", series(lambda at: min((at + 135) / 400, 0.374), since=-120))])
    found = shift(with_missing_zeros([errors, *others], ASKED)[0])
    assert (found.before, found.after) == (0, 0.374)


def test_errors_are_zero_between_a_restart_and_the_next_fault():
    broken = during((-1500, -900), (-60, 300))
    errors = Signal("errors", [("db", series(lambda at: 0.3 if broken(at) else None))])
    traffic = Signal("traffic", [("db", series(lambda _: 20))])
    found = shift(with_missing_zeros([errors, traffic], ASKED)[0])
    assert (found.before, found.after) == (0, 0.3)


def test_steady_errors_did_not_begin_when_the_monitoring_did():
    signals = [Signal(name, [("db", series(lambda _: 0.02, since=-200))]) for name in ("errors", "latency")]
    assert not shift(with_missing_zeros(signals, ASKED)[0]).strength


@pytest.mark.parametrize(
    ("since", "earlier"),
    [
        (-10_800, [(-5000, -3000)]),
        (-10_800, [(-9000, -8000), (-5000, -4000), (-2000, -900)]),
        (-10_800, [(-n * 1500 - 300, -n * 1500) for n in range(1, 6)]),
        (-10_800, [(-9000, -600)]),
        (-10_800, [(-900, -240)]),
        (-1200, [(-1100, -800), (-700, -240)]),
    ],
)
@pytest.mark.parametrize(
    ("name", "calm", "bad"), [("errors", 0, 0.31), ("latency", 0.02, 0.6), ("ok", 1, 0.7)]
)
def test_earlier_incidents_are_not_part_of_the_baseline(since, earlier, name, calm, bad):
    broken, dice = during(*earlier, (-30, 300)), random.Random(1)
    points = series(lambda at: bad * dice.uniform(0.9, 1.1) if broken(at) else calm, since)
    found = shift(Signal(name, [("db", points)]))
    assert found.strength
    assert (found.before, found.after) == (calm, pytest.approx(bad, rel=0.1))


def test_traffic_that_came_back_after_an_outage_has_not_moved():
    down = during((-700, -200))
    assert not shift(
        Signal("traffic", [("db", series(lambda at: 0 if down(at) else 20))], is_load=True)
    ).strength


def test_a_job_that_runs_every_ten_minutes_has_not_moved():
    assert not shift(Signal("cpu", [("cron", series(lambda at: 0.9 if at % 600 < 280 else 0.1))])).strength


def test_a_level_that_has_held_for_hours_is_the_usual_one():
    assert not shift(Signal("memory", [("db", series(lambda at: 1e9 if at < -7200 else 3e9))])).strength


def test_noise_is_no_move():
    dice = random.Random(1)
    noisy = [(str(n), series(lambda _: dice.lognormvariate(0, 0.3), step=60)) for n in range(200)]
    assert not any(each.strength for each in Signal("latency", noisy).shifts(ASKED))


def test_an_instance_that_goes_down_shows_beside_a_job_that_is_always_down():
    down = [("db", series(lambda at: 0.33 * (at >= 0))), ("retired", series(lambda _: 1))]
    assert [bool(each.strength) for each in Signal("down", down).shifts(ASKED)] == [True, False]


def test_a_disk_that_is_sometimes_fully_busy_is_no_success_ratio():
    busy = series(lambda at: 1 if at >= 0 or at == -10_785 else 0.1)
    assert shift(Signal("disk_busy", [("host", busy)])).rise > 0


@pytest.mark.parametrize(("before", "after"), [(0, 0.4), (0.4, 0)])
def test_a_move_began_at_the_foot_of_its_rates_climb(before, after):
    points = series(lambda at: before + (after - before) * min(max((at + 200) / 300, 0), 1))
    assert -200 <= began(shift(Signal("errors", [("db", points)])), ASKED) <= -140


def test_a_fall_that_began_before_the_alert_is_no_new_baseline():
    found = shift(Signal("orders", [("db", series(lambda at: 50 if at < -400 else 5))]))
    assert (found.before, found.after, bool(found.strength)) == (50, 5, True)


def test_a_fault_that_began_long_before_the_question_keeps_its_start():
    errors = Signal("errors", [("db", series(lambda at: 0.4 * (at >= -2400)))])
    assert fault_window(errors.shifts(ASKED)[0], ASKED).since == -2400
