"""What moved around an onset: find the signals, read them, rank the components, break the first few down."""

import asyncio
from dataclasses import dataclass, field, replace

from core.contracts.changes import period
from core.contracts.evidence import Evidence, Inquiry
from core.contracts.findings import Finding, Gap, Metrics, MetricsFailed, NotSeen
from core.diagnosis.metrics.breakdown import Part, break_down
from core.diagnosis.metrics.changes import Seen, read_changes
from core.diagnosis.metrics.comparison import Comparison, compare
from core.diagnosis.metrics.discovery.cache import Cache
from core.diagnosis.metrics.discovery.search import Discovered, discover, discover_in
from core.diagnosis.metrics.findings import Writer
from core.diagnosis.metrics.measures import Measure
from core.diagnosis.metrics.reading import Reader
from core.diagnosis.metrics.readings import (
    Reading,
    Readings,
    read_alert,
    read_discovered,
    read_written,
)
from core.diagnosis.metrics.shifts import Window
from core.diagnosis.settings import Diagnosis

NAME = "Prometheus"
BROKEN_DOWN, MOST_CHANGES, MOST_CHANGE_LABELS = 3, 300, 2
# The shares of the inquiry's time by which each step ends.
DISCOVERED_BY, READ_BY, BROKEN_DOWN_BY = 0.4, 0.7, 0.9


@dataclass(frozen=True)
class MetricsSource:
    metrics: Metrics
    settings: Diagnosis
    cache: Cache = field(default_factory=Cache)
    name = NAME

    async def examine(self, inquiry: Inquiry) -> Evidence:
        return await what_moved(self.metrics, self.settings, inquiry, self.cache)


async def what_moved(
    metrics: Metrics, settings: Diagnosis, inquiry: Inquiry, cache: Cache | None = None
) -> Evidence:
    examination = _Examination(metrics, settings, inquiry, cache or Cache())
    return await (examination.moves() if inquiry.changes_since is None else examination.changes())


class _Examination:
    def __init__(self, metrics: Metrics, settings: Diagnosis, inquiry: Inquiry, cache: Cache) -> None:
        if not settings.signals:
            settings = settings.model_copy(update={"load_signals": (*settings.load_signals, "traffic")})
        self._metrics, self._settings, self._inquiry, self._cache = metrics, settings, inquiry, cache
        self._started = asyncio.get_running_loop().time()
        self._writer = Writer(inquiry, metrics.address)
        self._reader = self._new_reader()
        self._unread: list[str] = []

    async def changes(self) -> Evidence:
        found = await self._discover()
        findings = self._change_findings(await self._read_changes(found))
        return Evidence(findings=tuple(findings), not_seen=self._not_seen(bool(findings)))

    async def moves(self) -> Evidence:
        if self._settings.signals:
            readings, changes = await asyncio.gather(
                read_written(self._reader, self._settings), self._read_changes(None)
            )
            found = await self._compare(readings, changes)
        else:
            found, changes = await self._discovered_or_alert()
        self._reader.deadline = self._by(BROKEN_DOWN_BY)
        parts = await asyncio.gather(
            *(self._parts(found, place) for place in range(len(found.ranked[:BROKEN_DOWN])))
        )
        by_name = {suspect.name: own for suspect, own in zip(found.ranked, parts, strict=False)}
        findings = (*self._writer.moves(found, by_name), *self._change_findings(changes))
        return Evidence(
            findings=findings,
            follows={each.name: each.follows for each in found.ranked if each.follows},
            examined=found.moved.compared,
            not_seen=self._not_seen(bool(found.moved.compared)),
            plots=tuple(self._writer.plots(found)),
            moved=found.moved.model_copy(update={"at": self._inquiry.now, "gaps": tuple(self._reader.gaps)}),
        )

    async def _discovered_or_alert(self) -> tuple[Comparison, list[Seen]]:
        """The alert's own query is read meanwhile, and is shown if nothing else has moved."""

        async def discovered() -> tuple[Discovered, Readings, list[Seen]]:
            found = await self._discover() or Discovered()
            reading = read_discovered(self._reader, self._settings, found)
            return found, *await asyncio.gather(reading, self._read_changes(found))

        spare = self._new_reader()
        (known, readings, changes), alert = await asyncio.gather(
            discovered(), read_alert(spare, self._settings, self._inquiry)
        )
        if known.over_limit:
            self._unread.append(self._writer.say("over_limit", subject=self._writer.listed(known.over_limit)))
        found = await self._compare(readings, changes)
        if not found.ranked:
            for gap in spare.gaps:
                self._reader.note(gap)
            if alert.series:
                found = await self._compare(alert, changes)
        if not readings.series and not any(gap.kind == "failed" for gap in self._reader.gaps):
            self._unread.append(self._writer.say("nothing_found"))
        return found, changes

    async def _discover(self) -> Discovered | None:
        if self._settings.signals:
            return None
        try:
            found = await discover(
                self._metrics,
                self._cache,
                self._reader.end,
                self._by(DISCOVERED_BY),
                self._settings.chosen_label,
            )
        except (MetricsFailed, TimeoutError) as error:
            found = Discovered(failed={"discovery": str(error)})
        self._note_failures(found)
        return found

    def _note_failures(self, found: Discovered) -> None:
        for metric, cause in found.failed.items():
            self._reader.note(
                Gap(kind="failed", subject=metric, detail=cause or self._writer.say("too_slow"))
            )

    async def _read_changes(self, found: Discovered | None) -> list[Seen]:
        labels = (found and found.labels[:MOST_CHANGE_LABELS]) or [self._settings.label]
        reader = self._new_reader()  # so that signals do not wait behind these
        changes = await read_changes(reader, self._settings, labels, *period(self._inquiry))
        for gap in reader.gaps:
            self._reader.note(gap)
        return changes

    async def _compare(self, readings: Readings, changes: list[Seen]) -> Comparison:
        asked = Window(self._reader.onset, self._reader.end + 0.01)
        plain = [each.change for each in changes]
        return await asyncio.to_thread(
            compare, readings, plain, self._settings, self._inquiry, asked, self._reader.note
        )

    async def _parts(self, found: Comparison, place: int) -> list[tuple[Reading, Part]]:
        shift = found.ranked[place].shifts[0]
        reading = found.reading(shift)
        if not shift.strength or shift.before is None or found.moved.alert_only:
            return []
        if not reading.measure and reading.unit:
            reading = replace(reading, measure=await self._alike(reading), value=reading.component)
        if not reading.measure:
            return []
        parts = await break_down(self._reader, reading.measure, reading.value, found.window, shift.rise > 0)
        return [(reading, each) for each in parts]

    async def _alike(self, written: Reading) -> Measure | None:
        """A written query cannot be split, but the same signal of the same metric can."""
        label, reader = self._settings.label, self._reader
        found = await discover_in(
            written.query, self._metrics, self._cache, reader.end, reader.deadline, label
        )
        self._note_failures(found)
        return next((e for e in found.measures if (e.unit, e.family.label) == (written.unit, label)), None)

    def _change_findings(self, changes: list[Seen]) -> list[Finding]:
        if len(changes) > MOST_CHANGES:
            self._unread.append(self._writer.say("more_changes", count=MOST_CHANGES))
        nearest = sorted(changes, key=lambda each: abs(each.change.at - self._inquiry.at))
        return list(map(self._writer.change, nearest[:MOST_CHANGES]))

    def _not_seen(self, saw_any: bool) -> tuple[NotSeen, ...]:
        reasons = (*self._writer.unread(self._reader.gaps, saw_any), *self._unread)
        return tuple(NotSeen(source=NAME, reason=reason) for reason in reasons)

    def _by(self, share: float) -> float:
        return self._started + share * self._inquiry.seconds

    def _new_reader(self) -> Reader:
        at, now = self._inquiry.at, self._inquiry.now
        onset = min(at, now)  # the alert's clock may be ahead of ours
        end = min(now, at + self._settings.after_seconds)
        return Reader(self._metrics, onset, end, self._by(READ_BY), self._writer.say("too_slow"))
