"""Restarts, rollouts and new versions, as standard metrics show them."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from core.contracts.findings import Change, Series
from core.diagnosis.metrics import promql
from core.diagnosis.metrics.discovery.labels import component, is_scrape_job
from core.diagnosis.metrics.reading import Reader
from core.diagnosis.settings import Diagnosis

MOST_POINTS = 480
UNIX_TIME = 1e9  # a larger value is a start time, and a smaller one a count
JITTER_SECONDS = 2  # a start time is worked out from the boot time, which drifts


class Seen(NamedTuple):
    change: Change
    key: str
    query: str


async def read_changes(
    reader: Reader, settings: Diagnosis, labels: Sequence[str], since: float, until: float
) -> list[Seen]:
    """The samples lie on whole minutes, so that each diagnosis gives a change the same time."""
    step = 60 * max(math.ceil((until - since) / MOST_POINTS / 60), 1)
    start, end = since // step * step, math.ceil(until / step) * step

    async def read(name: str, form: str, label: str) -> list[Seen]:
        query = form.replace('"$label"', promql.string(label)).replace("$label", promql.label(label))
        found = await reader.range(name, query, start, end, step) or []
        if name == "versions":
            changes = new_versions(found, label, step)
        else:
            changes = steps_up("restart" if name == "restarts" else "rollout", found, label, since)
        return [
            Seen(change.model_copy(update={"at": min(change.at, until)}), key, query)
            for change, key in await asyncio.to_thread(list, changes)
        ]

    forms = {"versions": settings.versions, "rollouts": settings.rollouts, "restarts": settings.restarts}
    answers = await asyncio.gather(
        *(read(n, form, each) for n, form in forms.items() if form for each in labels)
    )
    every = [each for answer in answers for each in answer]
    if not settings.signals:
        every = [_renamed(each) for each in every if not is_scrape_job(each.change.component)]
    return list({(each.change.component, each.key): each for each in every}.values())


def _renamed(seen: Seen) -> Seen:
    return seen._replace(
        change=seen.change.model_copy(update={"component": component(seen.change.component)})
    )


def steps_up(
    kind: Literal["restart", "rollout"], found: list[Series], label: str, since: float
) -> Iterator[tuple[Change, str]]:
    """Every new start time, and every rise of a restart count or generation. Each with its key."""
    for series in found:
        if not (name := series.labels.get(label)):
            continue
        latest = since
        for started in sorted({value for _, value in series.points if value > UNIX_TIME}):
            if latest + JITTER_SECONDS < started <= series.points[-1][0]:
                latest = started
                yield Change(component=name, kind=kind, at=started), f"{kind}:{name}:{started:.0f}"
        for (_, old), (at, new) in pairwise(series.points):
            if old + 1 <= new < UNIX_TIME:
                yield Change(component=name, kind=kind, at=at), f"{kind}:{name}:{new:.0f}:{_day(at)}"


def new_versions(found: list[Series], label: str, step: float) -> Iterator[tuple[Change, str]]:
    """Every time that a version began to run, so a rollback too."""
    running: dict[str, dict[float, set[str]]] = defaultdict(lambda: defaultdict(set))
    for series in found:
        parts = (value for name, value in sorted(series.labels.items()) if name not in (label, "__name__"))
        if (version := " ".join(parts)) and label in series.labels:
            for at, _ in series.points:
                running[series.labels[label]][at].add(version)
    for name, by_time in running.items():
        for (_, before), (at, after) in pairwise(sorted(by_time.items())):
            for new in sorted(after - before):
                # The one that it replaced is the first to end.
                old = min(sorted(before), key=lambda each: _end(by_time, each, at, step))
                change = Change(component=name, kind="version", at=at, detail=f"{old} → {new}")
                yield change, f"version:{name}:{new}:{_day(at)}"


def _end(by_time: dict[float, set[str]], version: str, at: float, step: float) -> float:
    while version in by_time.get(at, ()):
        at += step
    return at


def _day(at: float) -> int:
    """Counts and versions recur, but a finer time would depend on the query's step."""
    return int(at // 86_400)
