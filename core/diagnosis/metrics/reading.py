"""Fetching what a diagnosis needs. Each query covers all components, and a failure becomes a gap."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import TypeVar

from core.contracts.findings import Gap, Metrics, MetricsFailed, Series

T = TypeVar("T")

NEAR_SECONDS = 300
FAR_POINTS, NEAR_POINTS, FINEST_STEP = 90, 80, 3
MOST_SERIES = 2000
AT_ONCE = 6  # queries, in the order asked, so that a busy server answers the first ones in time


class Reader:
    """Its deadline is on the event loop's clock."""

    def __init__(self, metrics: Metrics, onset: float, end: float, deadline: float, too_slow: str) -> None:
        self._metrics = metrics
        self.onset, self.end, self.deadline = onset, end, deadline
        self._too_slow = too_slow
        self._slots = asyncio.Semaphore(AT_ONCE)
        self.gaps: list[Gap] = []

    async def history(
        self, name: str, query: str, seconds: float, finest: float = FINEST_STEP
    ) -> list[Series] | None:
        """Hours of history in coarse steps, then the minutes around the onset in fine ones."""
        start, near = self.onset - seconds, self.onset - NEAR_SECONDS
        fine = max((self.end - near) // NEAR_POINTS, finest)
        far, close = await asyncio.gather(
            self.range(name, query, start, near - fine, (near - start) // FAR_POINTS),
            self.range(name, query, near, self.end, fine),
        )
        if far is None or close is None:  # half of it would look like series that appear or vanish
            return None
        joined: dict[frozenset[tuple[str, str]], list[tuple[float, float]]] = defaultdict(list)
        for series in far + close:
            joined[frozenset(series.labels.items())] += series.points
        return [Series(dict(labels), points) for labels, points in joined.items() if points]

    async def signal(self, name: str, query: str, seconds: float) -> list[Series]:
        """A query that someone wrote, and so ought to have data."""
        found = await self.history(name, query, seconds)
        if found == []:
            self.note(Gap(kind="no_data", subject=name))
        return self.within_limit(name, found or [])

    def within_limit(self, name: str, found: list[Series]) -> list[Series]:
        if len(found) > MOST_SERIES:
            self.note(Gap(kind="cut", subject=name, detail=str(MOST_SERIES)))
        return found[:MOST_SERIES]

    async def calls(self, query: str) -> list[Series] | None:
        """From before the onset too, since a broken component may have stopped calling."""
        return await self.range("calls", query, self.onset - 1800, self.end, 240)

    async def rule(self, alert_name: str) -> str:
        return await self._try(alert_name, lambda: self._metrics.rule_query(alert_name)) or ""

    def note(self, gap: Gap) -> None:
        if not any((gap.kind, gap.subject) == (each.kind, each.subject) for each in self.gaps):
            self.gaps.append(gap)

    async def range(
        self, name: str, query: str, start: float, end: float, step: float
    ) -> list[Series] | None:
        start += (end - start) % step  # so that the last point is the newest there is
        return await self._try(name, lambda: self._metrics.range(query, round(start, 3), end + 0.001, step))

    async def _try(self, name: str, call: Callable[[], Awaitable[T]]) -> T | None:
        try:
            async with asyncio.timeout_at(self.deadline), self._slots:
                return await call()
        except (MetricsFailed, TimeoutError) as error:
            self.note(Gap(kind="failed", subject=name, detail=str(error) or self._too_slow))
            return None
