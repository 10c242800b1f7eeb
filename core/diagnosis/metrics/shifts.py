"""How far each series of one signal moved, measured against its own ordinary variation."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile, groupby, pairwise
from math import sqrt
from statistics import fmean, median
from typing import NamedTuple

from core.diagnosis.recoveries import Pause, recoveries

Points = Sequence[tuple[float, float]]

MOVED = 3  # spreads
LEAST_MOVE = 0.15  # of its level: a smaller move is no trouble, however steady the series
LOOKBACK_SECONDS = 300  # for this long, Prometheus repeats a series' last sample
LEAD_SECONDS = 900  # how long before its alert a fault may have begun
RECENT_SECONDS = 600
MOST_INCIDENTS = 3  # a series that leaves its level more often does so by habit
_ERRORS = re.compile(r"error|(?<![a-z])errs?(?![a-z])|fail|5xx|exception|错误|失败", re.IGNORECASE)
_USUALLY_ZERO = re.compile(_ERRORS.pattern + r"|(?<![a-z])down(?![a-z])|throttl|restart", re.IGNORECASE)


class Window(NamedTuple):
    since: float
    until: float


@dataclass(frozen=True)
class Shift:
    component: str
    signal: str
    points: Points
    before: float | None
    after: float | None
    samples: int = 0
    rise: float = 0  # a fall of a success ratio counts as a rise, of failures
    strength: float = 0  # the move in standard deviations, or 0 within its ordinary variation
    vanished: bool = False
    spread: float = 0


class Signal:
    """All series of one signal. What they have in common sets the scale for those that have none."""

    def __init__(self, name: str, series: list[tuple[str, Points]], *, is_load: bool = False) -> None:
        self.name, self.series, self.is_load = name, series, is_load
        self._times = sorted({at for _, points in series for at, _ in points})
        self._last = median(points[-1][0] for _, points in series)
        top = max(value for _, points in series for _, value in points)
        levels = [median(value for _, value in points[:30]) for _, points in series]
        full = 1 if top <= 1 else 100
        # A success ratio going from 99.9% to 99% has not moved by 1%: its failures are tenfold.
        highs = median(-_lower_quartile([-value for _, value in points[:30]]) for _, points in series)
        is_success = top <= full and highs >= 0.98 * full and not (is_load or _USUALLY_ZERO.search(name))
        self._best = full if is_success else 0
        # Zero is the usual level of failures. Any other signal is zero where a component is idle.
        busy = [] if is_success or _USUALLY_ZERO.search(name) else [abs(level) for level in levels if level]
        self._typical = median(busy or [0])
        self._least_spread = 0.01 * self._typical or 0.001 * (self._best or 1)

    def shifts(self, window: Window, only: str = "") -> list[Shift]:
        usual = _usual_times(self._times[: bisect_left(self._times, window.since)])
        return [
            self._shift(name, points, window, usual) for name, points in self.series if only in ("", name)
        ]

    def _shift(self, name: str, points: Points, window: Window, usual_times: set[float]) -> Shift:
        split = bisect_left(points, window.since, key=_time)
        earlier, later = points[:split], points[split : bisect_right(points, window.until, key=_time)]
        fresh = _fresh(earlier, later)
        after, samples = median(value for _, value in fresh) if fresh else None, _independent(fresh)
        if not earlier:  # it appeared, which counts as the least of moves
            rise = self._badness(after) if after is not None else 0
            return Shift(name, self.name, points, None, after, samples, rise, MOVED * bool(rise))

        history = [(at, self._badness(value)) for at, value in earlier] if self._best else earlier
        now = None if after is None or self.is_load else self._badness(after)
        level, recent, spread = _baseline(history, self._least_spread, now)
        if not level:  # waking up is no great move
            spread = max(spread, self._typical / 2)
        vanished = self._fell_silent(points, later, window, usual_times)
        if after is None:
            return Shift(name, self.name, points, self._badness(recent), None, vanished=vanished)

        from_level, from_recent = self._badness(after) - level, self._badness(after) - recent
        is_new = from_level * from_recent > 0 and abs(from_recent) >= MOVED * spread
        before, rise = (recent, from_recent) if is_new else (level, from_level)
        strength = abs(rise) / spread
        if min(strength, abs(from_level) / spread) < MOVED or abs(rise) < LEAST_MOVE * abs(before):
            strength = 0
        elif not is_new:  # it was already there well before the fault
            strength = MOVED
        before = self._badness(before)
        return Shift(name, self.name, points, before, after, samples, rise, strength, vanished, spread)

    def _badness(self, value: float) -> float:
        """A success ratio as its failures, and back."""
        return self._best - value if self._best else value

    def _fell_silent(self, points: Points, later: Points, window: Window, usual_times: set[float]) -> bool:
        """A series that often has gaps says nothing with one more."""
        due = bisect_right(self._times, min(window.until, self._last)) - bisect_left(
            self._times, window.since
        )
        if len(later) >= due / 2 and points[-1][0] >= min(window.until, self._last):
            return False
        return _was_steady(points, window, usual_times)


def _baseline(history: Points, least_spread: float, now: float | None) -> tuple[float, float, float]:
    """The usual level, the level of late and the standard deviation, all without earlier incidents."""
    usual = _evenly(history)
    start = history[-1][0] - RECENT_SECONDS
    level = median(value for _, value in usual)
    sample, late = [value for _, value in usual], [value for at, value in usual if at >= start]
    # High for most of its history, low of late and high again `now`: the low level is the healthy one.
    if now is not None and _lower_quartile(late) < level / 2 < now:
        sample, level = late, _lower_quartile(late)
    noise = _lower_quartile([abs(value - level) for value in sample]) / 0.32  # as a standard deviation
    limit = max(3 * noise, 3 * least_spread, abs(level) / 2)
    runs = [list(run) for away, run in groupby(usual, lambda point: abs(point[1] - level) > limit) if away]
    runs.sort(key=lambda run: -sum(abs(value - level) for _, value in run))
    incidents = {at for run in runs[:MOST_INCIDENTS] for at, _ in run}
    calm = [value for at, value in usual if at not in incidents]

    level, mean = median(calm), fmean(calm)
    deviation = sqrt(fmean((value - mean) ** 2 for value in calm))
    # An incident that has gone on for long is where the series now stands, and a young one is the fault.
    nearest = min(abs(value - level) for at, value in history if at >= start)  # `usual` may skip a recovery
    is_unbroken = nearest > abs(median(late) - level) / 4
    if is_unbroken and any(run[-1] == usual[-1] and run[0][0] < start for run in runs):
        incidents = set()
    recent = [value for at, value in usual if at >= start and at not in incidents]
    return level, median(recent or [level]), max(deviation, 0.02 * abs(level), least_spread)


def _evenly(points: Points) -> Points:
    """So that the finely sampled minutes weigh no more than the others."""
    first = points[0][0]
    width = (points[-1][0] - first) / 90 or 1
    return list({(point[0] - first) // width: point for point in points}.values())


def _lower_quartile(values: list[float]) -> float:
    return sorted(values)[len(values) // 4]


def with_missing_zeros(signals: list[Signal], asked: Window) -> list[Signal]:
    """A counter of errors exists only from the first error, and is lost in a restart. Meanwhile it is 0."""
    reporting: dict[str, set[float]] = defaultdict(set)
    for signal in signals:
        if not _ERRORS.search(signal.name):
            for name, points in signal.series:
                reporting[name].update(at for at, _ in points)

    def filled(name: str, points: Points) -> Points:
        times, (start, first) = reporting[name], points[0]
        if not times and first and start >= asked.since - LEAD_SECONDS:  # no other signal says when it ran
            times = {start - 60 * minutes for minutes in range(1, 61)}
        whole = dict.fromkeys(times, 0.0) | dict(points)
        return sorted(whole.items()) if len(whole) > len(points) else points

    return [
        Signal(signal.name, [(name, filled(name, points)) for name, points in signal.series])
        if _ERRORS.search(signal.name)
        else signal
        for signal in signals
    ]


def with_joint_silences(shifts: list[Shift], window: Window) -> list[Shift]:
    """Series that each have gaps still show a crash, if they end together and never paused together."""
    by_component = defaultdict(list)
    for shift in shifts:
        by_component[shift.component].append(shift)
    middle = (window.since + window.until) / 2
    ended = {
        name: [point for shift in own for point in shift.points]
        for name, own in by_component.items()
        if len(own) > 1 and all(shift.before is not None and shift.points[-1][0] < middle for shift in own)
    }
    if not ended or len(ended) == len(by_component):  # if all ended, it was the monitoring
        return shifts
    usual = _usual_times(sorted({at for shift in shifts for at, _ in shift.points if at < window.since}))
    gone = {name for name, points in ended.items() if _was_steady(points, window, usual)}
    return [replace(shift, vanished=True) if shift.component in gone else shift for shift in shifts]


def _was_steady(points: Points, window: Window, usual_times: set[float]) -> bool:
    """It had next to no gaps, until about the time of the fault."""
    present = {at for at, _ in points if at < window.since}
    last = max(present)
    missed = sum(at < last and at not in present for at in usual_times)
    return last >= window.since - LEAD_SECONDS and missed <= 0.02 * len(usual_times)


def fault_window(shift: Shift, asked: Window) -> Window:
    """When this series was away from its level. An alert fires minutes into a fault, which may then end."""
    if shift.before is None or shift.after is None:
        return asked
    sign = 1 if shift.after > shift.before else -1
    near = (point for point in shift.points if asked.since - LEAD_SECONDS <= point[0] <= asked.until)
    away: Points = [(at, sign * (value - shift.before)) for at, value in near]
    heights = sorted(height for at, height in away if at >= asked.since)
    half = heights[int(0.75 * len(heights))] / 2
    away = _since_recovery(away, half, asked.since)
    best, best_total, total, start = asked, 0.0, 0.0, asked.since
    for at, height in away:  # the run with the largest sum above half height
        if total <= 0:
            total, start = 0, at
        total += min(height - half, half)
        if total > best_total and at >= asked.since:
            best, best_total = Window(start, at), total
    if shift.strength and best.since == away[0][0]:  # it was under way before the time that was searched
        for at, value in reversed(shift.points[: bisect_left(shift.points, best.since, key=_time)]):
            if sign * (value - shift.before) <= half:
                break
            best = Window(at, best.until)
    return best if best.since > shift.points[0][0] else asked


def _since_recovery(away: Points, half: float, onset: float) -> Points:
    """Without an earlier fault, after which the series came most of the way back to its level."""
    high = [index for index, (_, height) in enumerate(away) if height > half]
    lows = {Pause(away[a + 1][0], away[b][0]): away[a + 1 : b] for a, b in pairwise(high)}
    for pause in reversed(recoveries([*lows], onset)):
        if any(height <= half / 2 for _, height in lows[pause]):
            return away[bisect_left(away, pause.until, key=_time) :]
    return away


def began(shift: Shift, asked: Window) -> float:
    """When the move began. A rate climbs for the length of its window, so this is the foot of that climb."""
    since = fault_window(shift, asked).since
    if not shift.strength or shift.before is None or shift.after is None:
        return since
    move, start = shift.after - shift.before, since
    least, lowest, foot = max(0.05, shift.spread / abs(move)), 1.0, since
    for at, value in reversed(shift.points[: bisect_left(shift.points, since, key=_time)]):
        if at < since - LOOKBACK_SECONDS:  # it was no short climb
            break
        if (share := (value - shift.before) / move) < least:
            return start
        if share < lowest:
            lowest, foot = share, start
        elif share > lowest + 2 * least:  # the end of an earlier fault
            return foot
        start = at
    return since


def _time(point: tuple[float, float]) -> float:
    return point[0]


def _usual_times(times: list[float]) -> set[float]:
    return {at for at, _ in _evenly([(at, 0) for at in times])} if times else set()


def _independent(points: Points) -> int:
    kept = list(points[:1])
    for at, value in points:
        if value != kept[-1][1] or at - kept[-1][0] >= LOOKBACK_SECONDS:
            kept.append((at, value))
    return len(kept)


def _fresh(earlier: Points, later: Points) -> Points:
    """The later samples, without the last earlier one's repeats unless there is nothing else."""
    if not earlier:
        return later
    last_at, last = earlier[-1]
    return list(dropwhile(lambda p: p[1] == last and p[0] <= last_at + LOOKBACK_SECONDS, later)) or later
