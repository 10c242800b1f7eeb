"""A chart that the agent is asked for: of a service's signal, or of a query."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import Field

from core.contracts.config import Config
from core.contracts.evidence import Inquiry, Unit
from core.contracts.findings import Metrics, MetricsFailed, Series
from core.contracts.tools import Arguments, Environment, NotRun
from core.diagnosis.chart import Chart, Line, NotDrawn, Panel, Plotter, marks
from core.diagnosis.diagnose import Diagnoser
from core.diagnosis.figures import quantity
from core.diagnosis.metrics.lookup import signal_query
from core.text.formats import local_time, one_line
from core.text.redaction import Redactor

MOST_LINES, POINTS, CHANGES_SECONDS = 6, 240, 3


class ChartRequest(Arguments):
    title: str = ""
    service: str = Field(default="", max_length=250)
    signal: str = Field(default="", max_length=250, description="latency, errors, traffic, cpu or memory")
    query: str = Field(default="", max_length=4000)
    unit: Unit = ""
    minutes: int = Field(default=60, ge=1, le=31 * 24 * 60)


@dataclass(frozen=True)
class Drawn:
    png: bytes
    title: str
    notes: Sequence[str]  # for the model


@dataclass(frozen=True)
class Charts:
    config: Config
    redactor: Redactor
    diagnoser: Diagnoser
    plotter: Plotter

    async def draw(self, asked: ChartRequest, environment: Environment) -> Drawn:
        if environment.metrics is None:
            raise NotRun(f"{environment.name} has no Prometheus.")
        end, zone, service = int(time.time()), self.config.timezone, asked.service.strip()
        start, step = end - 60 * asked.minutes, max(60 * asked.minutes / POINTS, 1)
        query, unit, series = await self._read(asked, environment.metrics, start, end, step)
        inquiry = Inquiry(
            at=end, now=end, language=self.config.language, timezone=zone.key, seconds=CHANGES_SECONDS
        )
        changes = await self.diagnoser.changes(environment, inquiry, start)
        # A query names no service, so the labels of its series and its own text have to.
        names = {service} if service else {*query.split('"'), *(v for s in series for v in s.labels.values())}
        names = {name.casefold() for name in names}
        own = [each for each in reversed(changes.findings) if each.component.casefold() in names]
        title = asked.title.strip() or (f"{service} · {asked.signal}" if asked.signal.strip() else query)
        lines = await asyncio.to_thread(self._lines, series)
        panel = Panel(title=self.redactor.redact(title), unit=unit, lines=lines, marks=marks(own, start, end))
        chart = Chart(panels=(panel,), start=start, end=end, timezone=zone.key, language=inquiry.language)
        try:
            png = await self.plotter.png(chart)
        except NotDrawn:
            raise NotRun("The chart could not be drawn; Sitrep's log says why.") from None

        notes = [f"It has one sample every {step:g} s, so it can miss a peak between two."]
        notes += [] if asked.query.strip() else [f"Query: {query}"]
        notes += [f"{number}. {_summary(line, unit)}" for number, line in enumerate(lines, 1)]
        if len(series) > len(lines):
            notes.append(f"It shows only the {len(lines)} highest of {len(series)} series. Say so.")
        notes += [
            f"Marked: {local_time(each.at, zone)} {one_line(each.label, 200)}" for each in panel.marks[:5]
        ]
        notes += [f"Changes not seen: {each.source} ({each.reason})" for each in changes.not_seen]
        return Drawn(png, panel.title, notes)

    async def _read(
        self, asked: ChartRequest, metrics: Metrics, start: float, end: float, step: float
    ) -> tuple[str, Unit, list[Series]]:
        query, unit, service, signal = asked.query, asked.unit, asked.service.strip(), asked.signal.strip()
        if not query.strip() and not (service and signal):
            raise NotRun("A chart needs both service and signal, or else a query.")
        try:
            if not query.strip():
                settings, cache = self.diagnoser.settings, self.diagnoser.cache
                query, found = await signal_query(metrics, settings, service, signal, end, cache)
                unit = found or unit
            series = [each for each in await metrics.range(query, start, end, step) if each.points]
        except MetricsFailed as failed:
            raise NotRun(str(failed)) from None
        if not series:
            raise NotRun(f"The query has no data in the last {asked.minutes} minutes.")
        return query, unit, series

    def _lines(self, series: Sequence[Series]) -> tuple[Line, ...]:
        shown = sorted(series, key=lambda each: -max(value for _, value in each.points))[:MOST_LINES]
        return tuple(
            Line(label=self.redactor.redact(_label(each, series)), points=tuple(each.points))
            for each in shown
        )


def _label(one: Series, series: Sequence[Series]) -> str:
    """The labels that tell it from the others."""
    return ", ".join(
        value if name == "__name__" else f"{name}={value}"
        for name, value in sorted(one.labels.items())
        if any(other.labels.get(name) != value for other in series)
    )


def _summary(line: Line, unit: Unit) -> str:
    values = [value for _, value in line.points]
    low, high, last = (quantity(each, unit) for each in (min(values), max(values), values[-1]))
    return f"{one_line(line.label, 200) or 'The series'}: min {low}, max {high}, last {last}"
