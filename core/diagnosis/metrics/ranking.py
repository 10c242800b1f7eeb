"""From shifts to suspects: the largest moves first, but a component goes behind the one that it follows."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from math import log
from typing import NamedTuple

from core.contracts.findings import Onset
from core.diagnosis.metrics.graph import Graph
from core.diagnosis.metrics.shifts import MOVED, Shift
from core.diagnosis.settings import Diagnosis

LOAD, IMPROVEMENT = 0.5, 0.3  # beside a signal that got worse, which counts in full
GONE, PARTLY_SILENT = log(1000), 1  # a crash weighs as much as a move of 1,000 standard deviations
ALERTING = 0.9  # alerts watch what users feel, so the alerting component is the likeliest victim
UNRELATED, OFF_GRAPH = 0.3, 0.5  # not called by the alerting component; not in the graph, such as a host
JUST_CHANGED, FOLLOWER = 1.25, 0.8
GAIN = 5  # retries, queues and calls in a loop can enlarge a move this much from callee to caller


class Ranked(NamedTuple):
    name: str
    score: float
    shifts: list[Shift]  # the weightiest first
    follows: str


def find_symptom(shifts: Iterable[Shift], onset: Onset, settings: Diagnosis) -> Shift | None:
    """The move that the alert is about, as far as the alert says."""
    moved = [each for each in shifts if each.strength and onset.signal in ("", each.signal)]
    own = (each for each in moved if onset.service in ("", each.component))
    return max(own, key=lambda each: _weight(each, settings), default=None)


def _weight(shift: Shift, settings: Diagnosis) -> float:
    """A logarithm, so that moves in several signals can outweigh a huge one in a series that was flat."""
    if not shift.strength:
        return PARTLY_SILENT * shift.vanished
    kind = LOAD if settings.is_load(shift.signal) else 1 if shift.rise > 0 else IMPROVEMENT
    return kind * log(shift.strength)


class Ranking:
    def __init__(self, shifts: Iterable[Shift], graph: Graph, onset: Onset, settings: Diagnosis) -> None:
        self._graph, self._settings, self._alerting = graph, settings, onset.service
        self._shifts: dict[str, dict[str, Shift]] = defaultdict(dict)
        self._load: dict[str, float | None] = {}
        for shift in sorted(shifts, key=self._weight):
            self._shifts[shift.component][shift.signal] = shift
            if settings.is_load(shift.signal):
                self._load[shift.component] = shift.before
        self._gone = {name for name, own in self._shifts.items() if all(s.vanished for s in own.values())}
        self._called = graph.below(onset.service, lambda _: True)

    def suspects(self, just_changed: Collection[str]) -> list[Ranked]:
        moves = {
            name: sorted(filter(self._weight, own.values()), key=self._weight, reverse=True)
            for name, own in sorted(self._shifts.items())
        }
        scores = {
            name: self._size(own) * self._relevance(name) * (JUST_CHANGED if name in just_changed else 1)
            for name, own in moves.items()
            if own
        }
        leaders = {
            name: max(self._causes(moves[name][0]), key=scores.__getitem__, default="") for name in scores
        }
        roots = {name: _root(name, leaders, scores) for name in scores}
        totals = dict(scores)
        for name, root in roots.items():
            if root != name:  # a follower's move is evidence against the component that it follows
                totals[root] += scores[name] / 2
        ranked = (
            Ranked(name, totals[name], moves[name], "")
            if root == name
            else Ranked(name, FOLLOWER * min(scores[name], totals[root]), moves[name], root)
            for name, root in roots.items()
        )
        return sorted(ranked, key=lambda each: -each.score)

    def _weight(self, shift: Shift) -> float:
        return _weight(shift, self._settings)

    def _size(self, moves: list[Shift]) -> float:
        """Signals of one component tend to move together, so further ones count half."""
        first, *others = map(self._weight, moves)
        return GONE if moves[0].component in self._gone else first + sum(others) / 2

    def _relevance(self, name: str) -> float:
        if name == self._alerting:
            return ALERTING
        if name in self._called:  # one that few requests reach is noisier, and explains less of the alert
            return float(max(self._share(name, self._alerting), 0.01) ** 0.25)
        if not self._called:
            return 1
        return UNRELATED if name in self._graph.components else OFF_GRAPH

    def _share(self, callee: str, caller: str) -> float:
        """At most this part of the caller's requests reached the callee, before the fault."""
        theirs, ours = self._load.get(callee), self._load.get(caller)
        return min(max(theirs / ours, 0), 1) if ours and theirs is not None else 1

    def _causes(self, shift: Shift) -> list[str]:
        """The neighbours that crashed, or moved in the same way by enough to account for this move."""
        # Load and silence pass from callers to callees, and all else the other way.
        from_callers = self._settings.is_load(shift.signal) or not shift.strength

        def blind(name: str) -> bool:
            """It is unmeasured, or too noisy to have shown a move of this size."""
            same = self._shifts.get(name, {}).get(shift.signal)
            if same is None or same.after is None:
                return name not in self._gone
            return not same.strength and MOVED * same.spread >= abs(shift.rise) > 0

        def accounts(name: str, calls: float) -> bool:
            same = self._shifts.get(name, {}).get(shift.signal)
            if name in self._gone or not (same and same.strength and shift.strength):
                return name in self._gone
            share = 1 if from_callers else self._share(name, shift.component)
            return GAIN * calls * share * same.rise / shift.rise >= 1

        near = (self._graph.above if from_callers else self._graph.below)(shift.component, blind)
        return [name for name, calls in near.items() if accounts(name, calls)]


def _root(name: str, leaders: dict[str, str], scores: dict[str, float]) -> str:
    """The end of a chain of leaders or, if it ends in a cycle, the one in the cycle that moved most."""
    chain = [name]
    while (leader := leaders[chain[-1]]) and leader not in chain:
        chain.append(leader)
    return max(sorted(chain[chain.index(leader) :]), key=scores.__getitem__) if leader else chain[-1]
