"""From readings to ranked suspects."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from statistics import median

from core.contracts.findings import Change, Gap, Move, Moved, Onset, Suspect
from core.diagnosis.metrics import promql
from core.diagnosis.metrics.discovery.labels import component, service_labels
from core.diagnosis.metrics.graph import Graph
from core.diagnosis.metrics.ranking import Ranked, Ranking, find_symptom
from core.diagnosis.metrics.readings import Reading, Readings
from core.diagnosis.metrics.shifts import (
    LEAD_SECONDS,
    Shift,
    Signal,
    Window,
    began,
    fault_window,
    with_joint_silences,
    with_missing_zeros,
)
from core.diagnosis.settings import Diagnosis

MOST_SUSPECTS, MOST_CHANGES = 10, 5
CHANGES_SECONDS = 1800


@dataclass(frozen=True)
class Comparison:
    moved: Moved
    ranked: list[Ranked]
    window: Window
    readings: dict[tuple[str, str], list[Reading]]  # by component and signal

    def reading(self, shift: Shift) -> Reading:
        return _reading(self.readings, shift, self.window)


def compare(
    readings: Readings,
    changes: Sequence[Change],
    settings: Diagnosis,
    onset: Onset,
    asked: Window,
    note: Callable[[Gap], None],
) -> Comparison:
    by_signal, by_both = defaultdict(list), defaultdict(list)
    for reading in readings.series:
        by_signal[reading.signal].append((reading.component, reading.points))
        by_both[reading.component, reading.signal].append(reading)
    signals = [Signal(name, series, is_load=settings.is_load(name)) for name, series in by_signal.items()]
    signals = with_missing_zeros(signals, asked)
    known, graph = {each.component for each in readings.series}, Graph(readings.calls)
    service = _alerting(onset, readings.series, known | graph.components)
    if known and not readings.alert_only:
        if onset.service and not service:
            note(Gap(kind="no_such", subject=onset.service, detail=settings.label))
        if settings.calls and graph.components and not known & graph.components:
            note(Gap(kind="off_graph", subject="calls", detail=settings.label))
    onset = onset.model_copy(
        update={"service": service, "signal": onset.signal if onset.signal in by_signal else ""}
    )

    window = _window(signals, onset, settings, asked)
    shifts = _comparable({signal.name: signal.shifts(window) for signal in signals}, note)
    shifts = with_joint_silences(shifts, window)
    changes = [each for each in changes if asked.since - CHANGES_SECONDS <= each.at <= asked.until]
    changed = {each.component for each in changes if window.since - LEAD_SECONDS <= each.at <= window.until}
    if readings.alert_only:
        shifts.sort(key=lambda each: (-each.strength, -abs(each.rise)))
        ranked = [Ranked(each.component, each.strength, [each], "") for each in shifts]
    else:
        ranked = Ranking(shifts, graph, onset, settings).suspects(changed)
    ranked = ranked[:MOST_SUSPECTS]

    suspects = tuple(_suspect(each, lambda s: _reading(by_both, s, window).query, changes) for each in ranked)
    others = [each for each in changes if each.component not in {suspect.name for suspect in suspects}]
    moved = Moved(
        at=asked.until,
        since=min([window.since, *(began(each.shifts[0], window) for each in ranked[:1])]),
        until=window.until,
        suspects=suspects,
        compared=len({each.component for each in shifts}),
        moved=len({each.component for each in shifts if each.strength or each.vanished}),
        used_calls=bool(known & graph.components) and not readings.alert_only,
        alert_only=readings.alert_only,
        changes=tuple(sorted(others, key=lambda each: abs(each.at - window.since))[:MOST_CHANGES]),
    )
    return Comparison(moved, ranked, window, by_both)


def _alerting(onset: Onset, readings: list[Reading], known: Collection[str]) -> str:
    """The alert's service: as given, or under a label that names services here, or under a usual one."""
    discovered = dict.fromkeys(each.measure.family.label for each in readings if each.measure)
    labels = [
        *(
            each
            for name in discovered
            if name not in ("job", "instance")
            for each in (f"exported_{name}", name)
        ),
        *(service_labels(onset.alert_labels) if discovered else ()),
    ]
    values = [onset.service, *(onset.alert_labels.get(name, "") for name in labels)]
    names = (name for value in values for name in (value, component(value), promql.workload(value)))
    # OpenTelemetry's `job` begins with a namespace.
    spellings = {name.rpartition("/")[2]: name for name in sorted(known)} | {name: name for name in known}
    return next((spellings[name] for name in names if name and name in spellings), "")


def _reading(readings: dict[tuple[str, str], list[Reading]], shift: Shift, window: Window) -> Reading:
    """The one that the shift was worked out from. A component may have several of one signal."""

    def distance(reading: Reading) -> tuple[bool, float]:
        later = [value for at, value in reading.points if window.since <= at <= window.until]
        return reading.points is not shift.points, abs(median(later or [0]) - (shift.after or 0))

    return min(readings[shift.component, shift.signal], key=distance)


def _window(signals: list[Signal], onset: Onset, settings: Diagnosis, asked: Window) -> Window:
    """A fault that soon ended is lost in the median of all the time since, so shorter times are tried."""
    for share in (1, 0.5, 0.25):
        tried = Window(asked.since, asked.since + share * (asked.until - asked.since))
        shifts = (shift for signal in signals for shift in signal.shifts(tried, only=onset.service))
        if symptom := find_symptom(shifts, onset, settings):
            return fault_window(symptom, tried)
    return asked


def _comparable(by_signal: dict[str, list[Shift]], note: Callable[[Gap], None]) -> list[Shift]:
    """Where nothing at all has a past, the monitoring is new rather than the series."""
    has_past = any(each.before is not None for shifts in by_signal.values() for each in shifts)
    kept = []
    for name, shifts in by_signal.items():
        if not has_past:
            note(Gap(kind="no_before", subject=name))
        elif all(each.after is None for each in shifts):
            note(Gap(kind="no_after", subject=name))
        else:
            kept += shifts
    return kept


def _suspect(ranked: Ranked, query: Callable[[Shift], str], changes: Sequence[Change]) -> Suspect:
    moves = (
        Move(
            signal=each.signal,
            before=each.before,
            after=None if each.vanished and not each.strength else each.after,
            query=query(each),
            samples=each.samples,
        )
        for each in ranked.shifts
    )
    return Suspect(
        name=ranked.name,
        score=round(ranked.score, 3),
        moves=tuple(moves),
        follows=ranked.follows,
        changes=tuple(each for each in changes if each.component == ranked.name),
    )
