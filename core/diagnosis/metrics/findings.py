"""What the metrics showed, in words."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from math import sqrt
from urllib.parse import quote, urlencode

from core.contracts import changes
from core.contracts.evidence import Inquiry, Plot
from core.contracts.findings import Finding, Gap
from core.diagnosis.figures import quantity
from core.diagnosis.metrics.breakdown import ONLY, Part
from core.diagnosis.metrics.changes import Seen
from core.diagnosis.metrics.comparison import Comparison
from core.diagnosis.metrics.readings import Reading
from core.diagnosis.metrics.shifts import Shift, Window, began
from core.text.formats import listed
from core.text.strings import strings

TOP_WEIGHT, LEAST_WEIGHT = 0.7, 0.01
MOST_MOVES, PLOTTED, NAMED = 4, 5, 3
# A process also starts, and a generation also rises, when a service is only scaled.
_CHANGE_WEIGHTS = {"version": changes.WEIGHT, "restart": changes.WEIGHT / 2, "rollout": changes.WEIGHT / 2}
_TRANSLATED = ("latency", "traffic", "cpu", "memory")  # names of hand-written signals
_UNREAD = ("failed", "no_data", "no_label", "no_before", "no_after", "cut", "no_such")


class Writer:
    def __init__(self, inquiry: Inquiry, address: str) -> None:
        self._inquiry, self._address = inquiry, address

    def say(self, key: str, **values: object) -> str:
        return strings.plain(self._inquiry.language, f"metrics.{key}", **values)

    def moves(
        self, found: Comparison, parts: Mapping[str, Sequence[tuple[Reading, Part]]]
    ) -> Iterator[Finding]:
        for place, suspect in enumerate(found.ranked, 1):
            share = suspect.score / found.ranked[0].score if suspect.score else 0
            weight = max(TOP_WEIGHT * min(share, 1) / sqrt(place), LEAST_WEIGHT)
            first, *others = (
                self._move(shift, found.reading(shift), found.window, weight * 0.9**order)
                for order, shift in enumerate(suspect.shifts[:MOST_MOVES])
            )
            yield first
            yield from (self._part(reading, part, first) for reading, part in parts.get(suspect.name, ()))
            yield from others

    def plots(self, found: Comparison) -> Iterator[Plot]:
        for suspect in found.ranked[:PLOTTED]:
            shift = suspect.shifts[0]
            reading = found.reading(shift)
            points = tuple((at, value / reading.divisor) for at, value in shift.points)
            yield Plot(component=suspect.name, title=self._title(reading), unit=reading.unit, points=points)

    def change(self, seen: Seen) -> Finding:
        change = seen.change
        return Finding(
            component=change.component,
            kind="change",
            text=self.say("new_version" if change.kind == "version" else change.kind, detail=change.detail),
            at=change.at,
            check=seen.query,
            weight=_CHANGE_WEIGHTS[change.kind],
            key=seen.key,
        )

    def unread(self, gaps: Iterable[Gap], saw_any: bool) -> Iterator[str]:
        """One reason for each cause, so that a server which is down is named once."""
        subjects = defaultdict(list)
        for gap in gaps:
            if gap.kind in _UNREAD:
                subjects[gap.kind, gap.detail].append(gap.subject)
        for (kind, detail), names in subjects.items():
            cause = re.sub(r"Prometheus https?://\S+: ", "", detail)  # the card names the source
            is_down = kind == "failed" and not saw_any and len(subjects) == 1 and len(names) > 1
            yield cause if is_down else self.say(kind, subject=self.listed(names), detail=cause)

    def listed(self, names: Sequence[str]) -> str:
        return listed(names, NAMED, self._inquiry.language)

    def _move(self, shift: Shift, reading: Reading, window: Window, weight: float) -> Finding:
        before, after = (None if v is None else v / reading.divisor for v in (shift.before, shift.after))
        if after is None or (shift.vanished and not shift.strength):
            sentence, at = "ended", _last_before_silence(shift, window)
        elif before is None:
            sentence, at = "appeared", shift.points[0][0]
        elif shift.strength:
            sentence, at = "moved", began(shift, window)
        else:
            sentence, at = "steady", window.since
        text = self.say(
            sentence,
            signal=self._title(reading),
            before=quantity(before or 0, reading.unit, after),
            after=quantity(after or 0, reading.unit, before),
            at=self._inquiry.clock(at),
        )
        has_moved = bool(shift.strength or shift.vanished)
        return Finding(
            component=shift.component,
            kind="metric",
            text=text,
            at=at if has_moved else None,
            link=self._link(reading.query),
            check=reading.query,
            weight=round(weight, 4) if has_moved else 0,
        )

    def _part(self, reading: Reading, part: Part, move: Finding) -> Finding:
        assert reading.measure
        role, label = part.dimension
        named = f"{label}={part.value}" if role == "other" else f"{self.say(role)} {part.value}"
        query = reading.measure.query(reading.value, [label])
        text = self.say("only" if part.share >= ONLY else "mostly", part=named)
        return move.model_copy(
            update={"kind": "instance", "text": text, "check": query, "link": self._link(query)}
        )

    def _title(self, reading: Reading) -> str:
        signal, measure = reading.signal, reading.measure
        if measure is None:
            is_known = signal in _TRANSLATED or (signal == "errors" and reading.unit == "ratio")
            return self.say(signal) if is_known else "Errors" if signal == "errors" else signal
        family = measure.family
        if signal == family.name:
            return signal
        title = self.say(
            "mean_latency" if signal == "latency" else signal, rank=f"{100 * float(family.quantile or 0):g}"
        )
        if family.from_callers and family.caller:
            return self.say("by_callers", signal=title)
        is_usual = family.kind == "gauge" or family.is_of_requests
        is_plain = reading.is_main and is_usual and not family.from_callers and signal != "mean"
        return title if is_plain else self.say("of_metric", signal=title, metric=family.name)

    def _link(self, query: str) -> str:
        if not self._address:
            return ""
        end = datetime.fromtimestamp(self._inquiry.at + 900, UTC)
        page = {
            "g0.expr": query,
            "g0.tab": 0,
            "g0.range_input": "1h",
            "g0.end_input": f"{end:%Y-%m-%d %H:%M:%S}",
        }
        return f"{self._address}/graph?{urlencode(page, quote_via=quote)}"


def _last_before_silence(shift: Shift, window: Window) -> float:
    return max((at for at, _ in shift.points if at <= window.until), default=window.since)
