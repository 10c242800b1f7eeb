"""Which patterns of a log changed at the onset by more than chance and traffic explain."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median
from typing import Literal

from adapters.environments.evidence.logs.counts import LEAD_SECONDS, PERIOD, Log
from adapters.environments.evidence.logs.messages import ERROR, FATAL, INFO, WARNING
from adapters.environments.evidence.logs.patterns import Pattern
from core.diagnosis.recoveries import LEAST_SECONDS, Pause, recoveries

_SHORTEST_PAST = 30  # seconds
_ENOUGH_LINES = 20  # to tell how traffic changed, or to miss a pattern
_SEVERAL = 5
_SLICES = 6
_MOST_MISSED = 20
_TOGETHER = 0.7  # of two patterns' lines, for the two to be steps of one piece of work
_FAR_MORE = {FATAL: 4, ERROR: 4, WARNING: 5, INFO: 10}
_WEIGHT = {FATAL: 0.7, ERROR: 0.7, WARNING: 0.4, INFO: 0.2}
# Surprise is minus the logarithm of a chance: 3 is one in twenty.
_SURPRISE = {FATAL: 3, ERROR: 3, WARNING: 6, INFO: 12}


@dataclass(frozen=True)
class Shift:
    kind: Literal["new", "more", "stopped", "silent"]
    pattern: Pattern | None
    since: float
    count: int
    expected: float
    weight: float  # 0 if chance could explain it


class Comparison:
    def __init__(self, log: Log) -> None:
        self.log, self.patterns = log, log.drain.patterns
        start, _, self._onset, self._end = log.windows
        self._periods = sorted({at for each in self.patterns for at in each.counts})
        first = start if log.is_older else min((each.first for each in self.patterns), default=self._onset)
        # A short log keeps most of its past as the baseline.
        last = self._onset - min(LEAD_SECONDS, max(self._onset - first, 0) / 3)
        first, last = log.baseline or (first, last)
        self._past = range(self._period(first), self._period(last))
        seen = [at for at in self._periods if at in self._past]
        if log.partial and not log.baseline:  # reading stopped somewhere inside it
            self._past = range(self._past.start, seen[-1] + 1 if seen else self._past.start)
        self.has_past = len(self._past) * PERIOD >= _SHORTEST_PAST

        self._before = {each: self._usual(each) for each in self.patterns}
        self._after = {p: sum(n for at, n in p.counts.items() if at >= 0) for p in self.patterns}
        seconds = self._end - self._onset
        if log.partial and sum(self._after.values()) >= 10 * _ENOUGH_LINES:
            seconds = min(seconds, PERIOD * (self._periods[-1] + 1))
        self._time_ratio = seconds / (PERIOD * max(len(self._past), 1))
        routine = [each for each in self.patterns if each.severity == INFO]
        self._routine = (
            sum(map(self._before.__getitem__, routine)),
            sum(map(self._after.__getitem__, routine)),
        )

    @property
    def growth(self) -> float | None:
        """Of its routine lines in a second, from the baseline to the fault."""
        traffic = self._traffic()
        return None if traffic is None or self.log.partial else traffic / self._time_ratio

    def shifts(self, growth: float | None, candidates: int) -> list[Shift]:
        """`growth` is that of the other logs. Among more `candidates`, chance makes larger rises."""
        everywhere = None if growth is None else growth * self._time_ratio
        luck = math.log(max(candidates, 1))
        found = [shift for each in self.patterns if (shift := self._rise(each, everywhere, luck))]
        if not any(shift.weight for shift in found):
            found = self._scattered_errors(found, everywhere, luck)
        if not self.log.partial:
            found += [silence] if (silence := self._silence(everywhere)) else self._stops(everywhere)
        return sorted(found, key=lambda shift: (-shift.weight, -shift.count))

    def _period(self, at: float) -> int:
        return int((at - self._onset) // PERIOD)

    def _in_past(self, pattern: Pattern) -> dict[int, int]:
        return {at: count for at, count in pattern.counts.items() if at in self._past}

    def _usual(self, pattern: Pattern) -> float:
        """Its count in the baseline, without what an earlier incident added."""
        if self._began_in_past(pattern):
            return 0
        slices = [0] * _SLICES
        for at, count in self._in_past(pattern).items():
            slices[(at - self._past.start) * _SLICES // len(self._past)] += count
        if pattern.severity == INFO or len(self._past) * PERIOD < LEAD_SECONDS:
            return sum(slices)
        return sum(min(count, 4 * median(slices) + 3) for count in slices)

    def _began_in_past(self, pattern: Pattern) -> bool:
        """An error that has not let up since a long calm is the fault, though the alert came late."""
        periods = sorted(at for at in pattern.counts if at < 0)
        if pattern.severity < ERROR or len(periods) < _ENOUGH_LINES:
            return False
        calm, pause = periods[0] - self._past.start, max(b - a for a, b in pairwise([*periods, 0]))
        return calm * PERIOD >= LEAD_SECONDS and calm >= 10 * pause

    def _traffic(self, apart_from: Pattern | None = None) -> float | None:
        """Its routine lines in the fault, for each one in the baseline."""
        before, after = self._routine
        if apart_from and apart_from.severity == INFO:
            before, after = before - self._before[apart_from], after - self._after[apart_from]
        return after / before if before >= _ENOUGH_LINES else None

    def _rise(self, pattern: Pattern, everywhere: float | None, luck: float) -> Shift | None:
        before, after, level = self._before[pattern], self._after[pattern], pattern.severity
        traffic = self._traffic(pattern)
        ratio = max(self._time_ratio, traffic or 0, everywhere or 0)
        if after < _FAR_MORE[level] * before * ratio or not (after or (level >= ERROR and not before)):
            return None
        if level == INFO:
            # A routine line is also new when someone uses a rare feature, so it must go on and on.
            periods = sum(at >= 0 for at in pattern.counts)
            is_traffic = traffic is None or 4 * before > self._routine[0]
            if is_traffic or 2 * periods * PERIOD < self._end - self._onset:
                return None
            surprise = _surprise(before, after if before else periods, ratio)
        else:
            surprise = _surprise(before, after, ratio)
            if not before and pattern.first < self._onset:  # it began before the alert, and may have ended
                lead = (self._onset - pattern.first) / (PERIOD * len(self._past))
                surprise = max(surprise, _surprise(0, pattern.count, ratio + max(lead, 1 / _SLICES)))
        # Several errors of a new kind are worth showing, however many patterns there are.
        least = _SURPRISE[level] + (0 if level >= ERROR and not before and after >= _SEVERAL else luck)
        if level == FATAL and not before:
            surprise += 2 * least
        weight = _weight(_WEIGHT[level], surprise) if surprise >= least else 0
        if not after and level != FATAL:
            weight /= 2
        if not before and self._in_past(pattern):  # one that began nearer the alert is likelier its cause
            weight *= 0.75
        if before:
            expected = before * self._time_ratio
            return Shift("more", pattern, self._onset, after, expected, weight) if weight else None
        return (
            Shift("new", pattern, *self._this_time(pattern), 0, weight) if weight or level >= ERROR else None
        )

    def _this_time(self, pattern: Pattern) -> tuple[float, int]:
        """When it began and how often it came, without an earlier fault that had ended."""
        pauses = [Pause((a + 1) * PERIOD, b * PERIOD) for a, b in pairwise(sorted(pattern.counts))]
        for pause in reversed(recoveries(pauses, 0)):
            silent = range(int(pause.since) // PERIOD, int(pause.until) // PERIOD)
            count = sum(n for at, n in pattern.counts.items() if at >= silent.stop)
            is_straggler = count < _SEVERAL and self._end - pattern.last > LEAST_SECONDS
            if self._would_show(silent) and not is_straggler:
                return pattern.starts[silent.stop], count
        return pattern.first, pattern.count

    def _would_show(self, periods: range) -> bool:
        """Whether the fault's lines would be seen then. Not if the process was down, or none was read."""
        if any(at in periods for at in self._periods):
            return True
        is_cut = self.log.partial and periods.stop >= 0  # reading begins anew at the onset
        return not is_cut and self._routine[0] * len(periods) < _SEVERAL * len(self._past)

    def _scattered_errors(self, found: list[Shift], everywhere: float | None, luck: float) -> list[Shift]:
        """Errors that are each too rare to tell, but not together."""
        errors = [each for each in self.patterns if each.severity >= ERROR]
        before, after = (sum(counts[each] for each in errors) for counts in (self._before, self._after))
        ratio = max(self._time_ratio, self._traffic() or 0, everywhere or 0)
        surprise = _surprise(before, after, ratio)
        if after < _FAR_MORE[ERROR] * before * ratio or surprise < 2 * (_SURPRISE[ERROR] + luck):
            return found
        return [replace(shift, weight=_weight(_WEIGHT[WARNING], surprise)) for shift in found]

    def _silence(self, everywhere: float | None) -> Shift | None:
        if not self.patterns:
            return None
        last = max(each.last for each in self.patterns)
        missed = self._missed(self._periods, sum(self._before.values()), last, everywhere)
        return Shift("silent", None, last, 0, missed, _weight(0.55, missed)) if missed else None

    def _stops(self, everywhere: float | None) -> list[Shift]:
        gone = [
            p
            for p in self.patterns
            if p.severity == INFO and 2 * self._after[p] < self._before[p] * self._time_ratio
        ]
        gone.sort(key=lambda each: -self._before[each])
        return [shift for each in gone[:_MOST_MISSED] if (shift := self._stop(each, everywhere))]

    def _stop(self, pattern: Pattern, everywhere: float | None) -> Shift | None:
        if missed := self._missed_step(pattern):
            return Shift("stopped", pattern, pattern.last, 0, missed, _weight(0.55, missed))
        # With no step of the same work left, whoever asked for that work may be the one that stopped.
        traffic = min(
            (each for each in (self._traffic(pattern), everywhere) if each is not None), default=None
        )
        missed = self._missed(pattern.counts, self._before[pattern], pattern.last, traffic)
        if not missed and len(self._past) * PERIOD < LEAD_SECONDS:  # too short to show the longest pause
            missed = self._missed_while_busy(pattern)
        return Shift("stopped", pattern, pattern.last, 0, missed, _weight(0.3, missed)) if missed else None

    def _missed(self, periods: Iterable[int], before: float, last: float, traffic: float | None) -> float:
        """How many lines were due since `last`, if they came so steadily that the pause is no chance."""
        slowing = 1 if traffic is None else min(traffic / self._time_ratio, 1)
        past = sorted(at for at in periods if at in self._past)
        edges = [self._past.start - 1, *past, self._past.stop]
        longest_gap = PERIOD * max(later - earlier for earlier, later in pairwise(edges))
        due = before * (self._end - last) / (PERIOD * len(self._past))
        return (
            due if (self._end - last) * slowing >= 4 * longest_gap and due * slowing >= _ENOUGH_LINES else 0
        )

    def _missed_while_busy(self, pattern: Pattern) -> float:
        """How many lines were due, if they came whenever the log was busy, and it still is."""
        own, last = len(self._in_past(pattern)), self._period(pattern.last)
        earlier = sum(at in self._past for at in self._periods)
        later = sum(at > last and at >= 0 for at in self._periods)
        due = self._before[pattern] * (self._traffic(pattern) or 0)
        is_missed = own >= _TOGETHER * earlier and _chance_of_none(own, earlier, later) < 0.01
        return due if last < 0 and is_missed and due >= _ENOUGH_LINES else 0

    def _missed_step(self, pattern: Pattern) -> float:
        """How many lines were due, going by a pattern that always came with it and still comes."""
        own, before, last = self._in_past(pattern), self._before[pattern], self._period(pattern.last)
        missed = 0.0
        for other in self.patterns:
            if other is pattern or not _TOGETHER * before <= self._before[other] <= before / _TOGETHER:
                continue
            if not (alone := [count for at, count in other.counts.items() if at > last and at >= 0]):
                continue
            shared = sum(min(count, other.counts.get(at, 0)) for at, count in own.items())
            is_together = shared >= _TOGETHER * (before + self._before[other] - shared)
            if is_together and _chance_of_none(len(own), len(own), len(alone)) < 0.01:
                missed = max(missed, sum(alone) * before / self._before[other])
        # Two patterns that never pause come together by chance.
        return (
            missed if missed >= (_ENOUGH_LINES if len(own) > _TOGETHER * len(self._past) else _SEVERAL) else 0
        )


def _surprise(before: float, after: float, ratio: float) -> float:
    """The log-likelihood ratio of two rates against one. `ratio` is after to before, had nothing changed."""
    share, total = ratio / (1 + ratio), before + after
    return sum(n * math.log(n / (total * part)) for n, part in ((after, share), (before, 1 - share)) if n)


def _chance_of_none(hits: int, earlier: int, later: int) -> float:
    """Fisher's exact test. Periods are the trials, since the lines of one may all be from one request."""
    return math.comb(earlier, hits) / math.comb(earlier + later, hits)


def _weight(most: float, surprise: float) -> float:
    return most * surprise / (surprise + 4)
