"""A diagnosis: ask every source, join the findings, and choose what to chart."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice

from core.contracts.changes import dated
from core.contracts.evidence import Evidence, EvidenceSource, Inquiry, SourceFailed
from core.contracts.findings import Finding, Moved, NotSeen
from core.contracts.tools import Environment
from core.diagnosis.chart import Chart, Line, Panel, marks
from core.diagnosis.join import common_names, join
from core.diagnosis.metrics.discovery.cache import Cache
from core.diagnosis.metrics.source import MetricsSource
from core.diagnosis.settings import Diagnosis
from core.text.redaction import Redactor
from core.text.strings import strings

log = logging.getLogger(__name__)

OBSERVER_SECONDS = 1
MOST_PANELS = 3
CHART_SECONDS = 1800  # on each side of the onset

SourceFactory = Callable[[Environment], EvidenceSource | None]
Observer = Callable[[Environment, Inquiry, Sequence[Finding]], Awaitable[Sequence[Finding]]]
"""It returns the findings in the same order, and may have revised some."""


@dataclass(frozen=True)
class Diagnoser:
    """The gateway has one. A feature may append to `added_sources` and `observers`."""

    settings: Diagnosis
    redactor: Redactor
    added_sources: list[SourceFactory] = field(default_factory=list)
    observers: list[Observer] = field(default_factory=list)
    cache: Cache = field(default_factory=Cache)  # of discovery

    def sources(self, environment: Environment) -> list[EvidenceSource]:
        added = [source for make in self.added_sources if (source := make(environment))]
        metrics = (
            [MetricsSource(environment.metrics, self.settings, self.cache)] if environment.metrics else []
        )
        return [*added, *metrics, *environment.evidence]

    async def run(self, environment: Environment, inquiry: Inquiry) -> tuple[Moved, Chart | None] | None:
        """The findings and what to chart, or None if there is no source to ask."""
        sources = self.sources(environment)
        answers = await self._ask(sources, environment, inquiry)
        if not (environment.metrics or environment.evidence or any(each.findings for each in answers)):
            return None
        seen = [
            source.name
            for source, each in zip(sources, answers, strict=True)
            if each.examined or each.findings
        ]
        return await asyncio.to_thread(_conclude, answers, seen, inquiry)

    async def changes(self, environment: Environment, inquiry: Inquiry, since: float) -> Evidence:
        """The changes from `since` until `inquiry.at`, oldest first, and what was not seen."""
        inquiry = inquiry.model_copy(update={"changes_since": since})
        answers = await self._ask(self.sources(environment), environment, inquiry)
        found = [
            each
            for answer in answers
            for each in answer.findings
            if each.kind == "change" and each.at is not None and since <= each.at <= inquiry.at
        ]
        return Evidence(
            findings=tuple(sorted(found, key=lambda each: each.at or 0)),
            not_seen=tuple(part for answer in answers for part in answer.not_seen),
        )

    async def _ask(
        self, sources: Sequence[EvidenceSource], environment: Environment, inquiry: Inquiry
    ) -> list[Evidence]:
        answers = await gather(sources, inquiry)
        answers = await asyncio.to_thread(lambda: [each.redacted(self.redactor) for each in answers])
        findings: Sequence[Finding] = [each for answer in answers for each in answer.findings]
        for observe in self.observers:
            try:
                findings = await asyncio.wait_for(observe(environment, inquiry, findings), OBSERVER_SECONDS)
            except Exception:  # the findings must still be shown
                log.exception("An observer of findings failed")
        revised = iter(findings)
        return _without_repeats(
            [
                each.model_copy(update={"findings": tuple(islice(revised, len(each.findings)))})
                for each in answers
            ]
        )


async def gather(sources: Sequence[EvidenceSource], inquiry: Inquiry) -> list[Evidence]:
    """One answer for each source. That of one which fails or is slow says so."""
    return list(await asyncio.gather(*(_examine(source, inquiry) for source in sources)))


async def _examine(source: EvidenceSource, inquiry: Inquiry) -> Evidence:
    try:
        async with asyncio.timeout(inquiry.seconds):
            return await source.examine(inquiry)
    except SourceFailed as failed:
        reason = str(failed)
    except TimeoutError:
        reason = strings.plain(inquiry.language, "diagnosis.too_slow", seconds=f"{inquiry.seconds:g}")
    except Exception:  # the other sources' findings must still be shown
        log.exception("%s could not be examined", source.name)
        reason = strings.plain(inquiry.language, "diagnosis.source_error")
    return Evidence(not_seen=(NotSeen(source=source.name, reason=reason),))


def _conclude(
    answers: Sequence[Evidence], seen: Sequence[str], inquiry: Inquiry
) -> tuple[Moved, Chart | None]:
    moved = join(dated(answers, inquiry), inquiry).model_copy(
        update={"onset": inquiry.at, "seen": tuple(seen)}
    )
    return moved, _chart(answers, moved, inquiry)


def _chart(answers: Sequence[Evidence], moved: Moved, inquiry: Inquiry) -> Chart | None:
    """One panel for each of the first suspects that has a plot."""
    common = common_names(answers, inquiry)
    onset = moved.since or inquiry.at
    start, end = onset - CHART_SECONDS, min(inquiry.now, inquiry.at + CHART_SECONDS)
    changes = sorted(
        (f for answer in answers for f in answer.findings if f.kind == "change"),
        key=lambda each: abs((each.at or 0) - onset),
    )
    plots = [plot for answer in answers for plot in answer.plots]
    panels = []
    for suspect in moved.suspects[:MOST_PANELS]:
        plot = next((each for each in plots if common(each.component) == suspect.name), None)
        if plot and (points := tuple(each for each in plot.points if start <= each[0] <= end)):
            own = [each for each in changes if common(each.component) in (suspect.name, "")]
            title = " · ".join(dict.fromkeys([suspect.name, plot.title]))
            lines = (Line(points=points),)
            panels.append(Panel(title=title, unit=plot.unit, lines=lines, marks=marks(own, start, end)))
    if not panels:
        return None
    first = min(
        *(panel.lines[0].points[0][0] for panel in panels),
        *(m.at for p in panels for m in p.marks),
        onset - 60,
    )
    return Chart(
        panels=tuple(panels),
        start=first - (end - first) / 100,
        end=end,
        onset=onset,
        timezone=inquiry.timezone,
        language=inquiry.language,
    )


def _without_repeats(answers: Sequence[Evidence]) -> list[Evidence]:
    """Of a change that several sources saw, the last account stands: the fresh one, not the stored."""
    seen: set[tuple[str, str]] = set()
    kept = []
    for answer in reversed(answers):
        fresh = tuple(each for each in answer.findings if (each.component, each.key) not in seen)
        seen |= {(each.component, each.key) for each in fresh if each.key}
        kept.append(answer.model_copy(update={"findings": fresh}))
    return kept[::-1]
