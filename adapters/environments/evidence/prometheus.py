"""The tools that read Prometheus."""

import asyncio
import re
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any, Literal

from pydantic import Field

from adapters.environments.evidence.label_search import label_values
from adapters.environments.evidence.listing import NO_DATA, matching, selector, shown
from adapters.environments.evidence.series import Window, describe_ranges, describe_values, number
from adapters.environments.evidence.server import SECONDS, Server
from adapters.environments.evidence.times import past_moment, window
from adapters.environments.tools.text import clip, utc
from core.contracts.tools import Arguments, ToolSpec
from core.runtime.network import Json

_LOOK_BACK_SECONDS = 3600
_VALUES_SHOWN = 12
_STATES = ("firing", "pending")


class Query(Arguments):
    query: str = Field(min_length=1, max_length=4000)
    since: str = ""
    until: str = ""


class Listing(Arguments):
    what: Literal["metrics", "labels", "alerts", "rules", "targets"]
    match: str = Field(default="", max_length=500)


QUERY = ToolSpec("prometheus_query", "Run PromQL. With since (15m, or RFC 3339): how it changed.", Query)
LIST = ToolSpec(
    "prometheus_list",
    "List what Prometheus has. match: a word (metrics finds label values too), or for labels a metric.",
    Listing,
)


class Prometheus(Server):
    product = "Prometheus"
    tools = (QUERY, LIST)

    @property
    def address(self) -> str:
        return self._url

    async def check(self) -> str:
        await self.get("/api/v1/query", {"query": "vector(1)"})
        return "answered a query"

    async def call(self, arguments: Arguments) -> str:
        with self.reading():
            if isinstance(arguments, Query):
                return await self._query(arguments)
            assert isinstance(arguments, Listing)
            return await self._list(arguments.what, arguments.match.strip())

    async def _query(self, arguments: Query) -> str:
        now = time.time()
        asked: Json = {"query": arguments.query, "timeout": f"{SECONDS}s"}
        if arguments.since.strip().lower() in ("", "now"):
            at = past_moment(arguments.until, now)
            answer = await self.get("/api/v1/query", asked | {"time": at})
            when, text = f"at {utc(at)}", await asyncio.to_thread(_instant, answer["data"])
        else:
            span = Window(*window(arguments.since, arguments.until, now))
            # Counted back from the end, so that the last point is the newest reading.
            start = span.end - (span.end - span.start) // span.step * span.step
            asked |= {"start": f"{start:.3f}", "end": f"{span.end + 0.001:.3f}", "step": span.step}
            answer = await self.get("/api/v1/query_range", asked)
            result = answer["data"]["result"]
            when, text = str(span), await asyncio.to_thread(describe_ranges, result, span) if result else ""
        empty = f"{NO_DATA}. No series matched: check names with {LIST.name}, and drop any comparison."
        warnings = clip(" ".join(answer.get("warnings") or ()), 300)
        return f"{when}\n{text or empty}" + (f"\nThe server warns: {warnings}" if warnings else "")

    async def _list(self, what: str, match: str) -> str:
        if what == "labels":
            lines = await self._labels(match)
        else:
            path, query, read = _LISTS[what]
            data = (await self.get(f"/api/v1/{path}", query))["data"]
            lines = await asyncio.to_thread(lambda: matching(read(data), match))
        subject = f"{what} for {clip(match, 100)!r}" if match else what
        parts = [f"{subject}: {len(lines)}", shown(lines, what)] if lines else []
        if what == "metrics" and (
            values := await label_values(self, match, int(time.time()) - _LOOK_BACK_SECONDS)
        ):
            parts = [*(parts or [f"{subject}: 0"]), values]
        return "\n".join([f"at {utc(time.time())}", *(parts or [f"{NO_DATA}: it lists no {subject}."])])

    async def _labels(self, match: str) -> list[str]:
        """All names, the values of the label `match`, or the labels of the metric `match`."""
        recent: Json = {"start": int(time.time()) - _LOOK_BACK_SECONDS}
        names: list[str] = (await self.get("/api/v1/labels", recent))["data"] or []
        if not match:
            return names
        if match in names and re.fullmatch(r"\w+", match):
            return list((await self.get(f"/api/v1/label/{match}/values", recent))["data"] or [])
        series = (await self.get("/api/v1/series", recent | {"match[]": match}))["data"] or []
        return await asyncio.to_thread(_label_values, series)


def _instant(data: Json) -> str:
    result = data["result"]
    if data["resultType"] in ("scalar", "string"):
        return f"value: {clip(result[1], 500)}"
    if result and data["resultType"] == "matrix":
        return "That is a range of raw samples. Wrap it, as in rate(x[5m]), or drop the [..] and give since."
    return describe_values(result) if result else ""


def _label_values(series: list[Json]) -> list[str]:
    found = defaultdict(set)
    for labels in series:
        for name, value in labels.items():
            found[name].add(value)
    return [
        f"{name}: {', '.join(sorted(values)[:_VALUES_SHOWN])}"
        + (f" [cut: {len(values) - _VALUES_SHOWN} more]" if len(values) > _VALUES_SHOWN else "")
        for name, values in sorted(found.items())
    ]


def _alerts(data: Json) -> list[str]:
    lines = []
    for alert in sorted(data["alerts"] or (), key=lambda each: each["state"] != "firing"):
        labels, notes = dict(alert["labels"]), alert.get("annotations") or {}
        name, since = labels.pop("alertname", ""), utc(past_moment(alert["activeAt"], time.time()))
        lines.append(
            f"{alert['state']} {name}{selector(labels)}, active since {since}, "
            f"value {number(float(alert['value']))} {notes.get('summary') or notes.get('description', '')}"
        )
    return [" ".join(line.split()) for line in lines]


def _rules(data: Json) -> list[str]:
    rules = [rule for group in data["groups"] or () for rule in group["rules"]]
    rules.sort(key=lambda rule: (not rule.get("lastError"), *(rule.get("state") != each for each in _STATES)))
    return [
        f"{rule['name']} ({rule.get('state') or rule['type']}"
        + (f", for {rule['duration']:g} s" if rule.get("duration") else "")
        + (f", fails: {rule['lastError']}" if rule.get("lastError") else "")
        + f"): {' '.join(rule['query'].split())}"
        for rule in rules
    ]


def _targets(data: Json) -> list[str]:
    targets = sorted(data["activeTargets"] or (), key=lambda each: each["health"] == "up")
    return [f"{each['health']} {selector(each['labels'])} {each['lastError']}".strip() for each in targets]


def _names(data: list[str] | None) -> list[str]:
    return data or []


_LISTS: dict[str, tuple[str, Json, Callable[[Any], list[str]]]] = {
    "metrics": ("label/__name__/values", {}, _names),
    "alerts": ("alerts", {}, _alerts),
    "rules": ("rules", {}, _rules),
    "targets": ("targets", {"state": "active"}, _targets),
}
