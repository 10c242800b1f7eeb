"""Who calls whom."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from statistics import median

from core.contracts.findings import Series


class Graph:
    def __init__(self, edges: Iterable[Series]) -> None:
        rates: dict[tuple[str, str], float] = defaultdict(float)
        served: dict[str, float] = defaultdict(float)
        for edge in edges:
            client, server = edge.labels["client"], edge.labels["server"]
            if client != server and any(value for _, value in edge.points):
                rate = median(value for _, value in edge.points)
                rates[client, server] += rate
                served[server] += rate
        self._callees: dict[str, dict[str, float]] = defaultdict(dict)
        self._callers: dict[str, dict[str, float]] = defaultdict(dict)
        for (client, server), rate in rates.items():
            # A callee that is called ten times for each request passes on ten times its delay.
            self._callees[client][server] = max(rate / served[client], 1) if served[client] > 0 else 1
            self._callers[server][client] = 1
        self.components = {name for edge in rates for name in edge}

    def below(self, start: str, through: Callable[[str], bool]) -> dict[str, float]:
        """What `start` calls, directly or `through` others, and how often for each of its requests."""
        return _walk(self._callees, start, through)

    def above(self, start: str, through: Callable[[str], bool]) -> dict[str, float]:
        return _walk(self._callers, start, through)


def _walk(edges: dict[str, dict[str, float]], start: str, through: Callable[[str], bool]) -> dict[str, float]:
    found, waiting = {start: 1.0}, deque([start])
    while waiting:
        here = waiting.popleft()
        for name, times in edges[here].items():
            if name not in found:
                found[name] = found[here] * times
                if through(name):
                    waiting.append(name)
    del found[start]
    return found
