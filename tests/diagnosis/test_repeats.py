"""A fault that comes back soon after a recovery has its own onset and its own count."""

import random

import pytest

from core.diagnosis.metrics.shifts import MOVED, Signal, began, fault_window
from tests.diagnosis.logs.test_compare import INQUIRY, ONSET, examine, lines, routine
from tests.diagnosis.test_baselines import ASKED, series

FIRST_AND_REPEAT = [
    ([(-240, -100)], -40),
    ([(-280, -185)], -125),
    ([(-500, -200)], -20),
    ([(-1500, -120)], -55),
    ([(-290, -200), (-140, -70)], -10),
    ([(-200, -60)], 0),
]


def onset_of(points):
    """As a diagnosis finds it: in the time since the alert, and then since the move."""
    signal = Signal("errors", [("db", points)])
    window = fault_window(signal.shifts(ASKED)[0], ASKED)
    (found,) = signal.shifts(window)
    return began(found, window), found


def rate(periods, window=60):
    return series(
        lambda at: (
            sum(high * max(min(end, at) - max(start, at - window), 0) for start, end, high in periods)
            / window
        ),
        since=-3600,
        step=10,
    )


@pytest.mark.parametrize(("earlier", "again"), FIRST_AND_REPEAT)
@pytest.mark.parametrize("high", [0.1, 0.4, 0.9])
def test_a_metric_moved_when_the_repeat_began(earlier, again, high):
    at, found = onset_of(rate([*((*each, high) for each in earlier), (again, 300, 0.4)]))
    assert again <= at <= again + 20
    assert (found.before, found.after) == (0, pytest.approx(0.4))


@pytest.mark.parametrize(
    "value", [lambda at: 0.1 if -160 <= at < -100 else 0.3, lambda at: 0.4 * (at % 80 < 50)]
)
def test_a_fault_that_only_eases_or_that_flaps_keeps_its_onset(value):
    assert onset_of(series(lambda at: value(at) * (at >= -400), since=-3600, step=10))[0] == -400


@pytest.mark.parametrize(("earlier", "again"), FIRST_AND_REPEAT)
@pytest.mark.parametrize(("every", "others"), [(1, routine(every=60)), (5, [])])
def test_log_lines_are_counted_from_the_repeat(earlier, again, every, others):
    first = [line for period in earlier for line in lines("ERROR pool is empty", 5, *period)]
    repeat = lines("ERROR pool is empty", every, again)
    (finding,) = examine(pay=[(ONSET - 9000, "INFO started"), *others, *repeat[::-1], *first]).findings
    assert finding.at == ONSET + again
    assert f" {len(repeat)} times since {INQUIRY.clock(ONSET + again)}" in finding.text


def counted_from(entries, **how):
    return (
        examine(pay=[(ONSET - 9000, "INFO started"), (ONSET - 700, "INFO ready"), *entries], **how)
        .findings[0]
        .at
        - ONSET
    )


def test_errors_that_come_by_chance_or_in_batches_are_one_fault():
    for seed in range(10):
        times = random.Random(seed).sample(range(-400, 300), 30)
        assert counted_from([(ONSET + at, "ERROR declined") for at in times]) == min(times)
    batches = [line for at in range(-480, 300, 120) for line in lines("ERROR declined", 2, at, at + 20)]
    assert counted_from(batches) == -480


def test_a_straggler_is_no_repeat():
    assert counted_from([*lines("ERROR declined", 2, -400, -200), (ONSET, "ERROR declined")]) == -400


def test_a_time_with_no_lines_to_read_is_no_recovery():
    errors = lines("ERROR declined", 2, -400, -200) + lines("ERROR declined", 2, 0)
    assert counted_from(errors, partial=True) == -400
    assert counted_from(errors + routine(end=-200, every=20) + routine(0, every=20)) == -400


def test_a_long_earlier_fault_is_not_the_level_before():
    _, found = onset_of([*series(lambda _: 0)[:480], *rate([(-1000, -130, 0.25), (-60, 300, 0.4)])])
    assert found.before == 0 and found.strength > MOVED
