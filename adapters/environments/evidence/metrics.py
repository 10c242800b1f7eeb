"""Prometheus as a diagnosis reads it: whole, or not at all."""

import asyncio
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from adapters.environments.tools.tool import ToolFailed
from core.contracts.findings import MetricsFailed, Series
from core.runtime.network import Json

if TYPE_CHECKING:
    from adapters.environments.evidence.prometheus import Prometheus

MOST_SERIES = 10_000
MOST_POINTS = 1_000_000


class PrometheusMetrics:
    def __init__(self, server: "Prometheus") -> None:
        self._server = server
        self.address = server.address

    async def names(self, start: float, end: float) -> list[str]:
        with self._as_metrics_failure():
            answer = await self._server.get("/api/v1/label/__name__/values", {"start": start, "end": end})
            return list(map(str, answer["data"] or ()))

    async def range(self, query: str, start: float, end: float, step: float) -> list[Series]:
        with self._as_metrics_failure():
            asked: Json = {"query": query, "start": start, "end": end, "step": step}
            answer = await self._server.get("/api/v1/query_range", asked)
            return await asyncio.to_thread(self._series, answer["data"]["result"])

    async def rule_names(self) -> list[str]:
        with self._as_metrics_failure():
            return [str(rule["name"]) for rule in await self._rules() if rule.get("type") != "recording"]

    async def rule_query(self, alert_name: str) -> str:
        with self._as_metrics_failure():
            return next(
                (str(rule["query"]) for rule in await self._rules() if rule["name"] == alert_name), ""
            )

    async def _rules(self) -> list[Json]:
        answer = await self._server.get("/api/v1/rules", {"type": "alert"})
        return [rule for group in answer["data"]["groups"] or () for rule in group["rules"]]

    def _series(self, result: list[Json]) -> list[Series]:
        points = sum(len(each.get("values", ())) for each in result)
        if len(result) > MOST_SERIES or points > MOST_POINTS:
            raise ToolFailed(
                f"{len(result):,} series with {points:,} points are over the limit of {MOST_SERIES:,} "
                f"series or {MOST_POINTS:,} points; aggregate the query"
            )
        return [Series(each["metric"], finite_points(each)) for each in result]

    @contextmanager
    def _as_metrics_failure(self) -> Iterator[None]:
        try:
            with self._server.reading():
                yield
        except ToolFailed as failed:
            raise MetricsFailed(f"{self._server.name}: {failed}") from None


def finite_points(series: Json) -> list[tuple[float, float]]:
    points = ((float(at), float(value)) for at, value in series.get("values", ()))
    return [point for point in points if math.isfinite(point[1])]
