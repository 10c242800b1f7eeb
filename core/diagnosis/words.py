"""Plain sentences about a diagnosis, in one language and time zone."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo

from core.contracts.findings import Change, Finding, Gap, Move, Moved, NotSeen
from core.diagnosis.figures import figure
from core.text.formats import local_time
from core.text.strings import Language, strings

_ADVICE = ("several", "off_graph")  # gaps that concern the settings; a source reports the rest as not seen
_SOURCES = {"Log files": "diagnosis.log_files", "Pod logs": "diagnosis.pod_logs"}  # the rest are products


@dataclass(frozen=True)
class Words:
    language: Language
    zone: tzinfo

    def say(self, key: str, **values: object) -> str:
        return strings.plain(self.language, key, **values)

    def source(self, name: str) -> str:
        return self.say(_SOURCES[name]) if name in _SOURCES else name

    def listed(self, names: Sequence[str]) -> str:
        first = self.say("units.comma").join(names[:-1])
        return self.say("diagnosis.and", first=first, last=names[-1]) if first else names[-1]

    def as_of(self, moved: Moved) -> str:
        """It names the zone of every time in the findings."""
        at = local_time(moved.at, self.zone, "%m-%d %H:%M")
        if not moved.seen:
            return self.say("diagnosis.as_of", at=at)
        return self.say(
            "diagnosis.read", at=at, sources=self.say("units.comma").join(map(self.source, moved.seen))
        )

    def scope(self, moved: Moved) -> str:
        if not moved.compared:
            return ""
        parts = [self.say("diagnosis.window", since=self._clock(moved.since), until=self._clock(moved.until))]
        if not moved.alert_only:
            parts.append(self.say("diagnosis.count", moved=moved.moved, compared=moved.compared))
            parts.append(self.say("diagnosis.with_calls" if moved.used_calls else "diagnosis.without_calls"))
        return " · ".join(parts)

    def unseen(self, moved: Moved) -> list[str]:
        lines = [
            self.say("diagnosis.pair", name=self.source(each.source), value=each.reason)
            for each in moved.not_seen
        ]
        return [*lines, *self._gaps(each for each in moved.gaps if each.kind in _ADVICE)]

    def _gaps(self, gaps: Iterable[Gap]) -> list[str]:
        """One line for each cause, so that a server which is down is named once."""
        subjects = defaultdict(list)
        for gap in gaps:
            subjects[gap.kind, gap.detail].append(gap.subject)
        return [
            self.say(f"diagnosis.{kind}", subject=", ".join(sorted(names)), detail=detail)
            for (kind, detail), names in subjects.items()
        ]

    def with_findings(self, moved: Moved) -> Moved:
        """The first release stored only figures, which this puts into words."""
        if moved.onset or any(each.findings for each in moved.suspects):
            return moved
        suspects = tuple(
            each.model_copy(
                update={
                    "findings": (
                        *(self._move(each.name, move) for move in each.moves),
                        *map(self._change, each.changes),
                    )
                }
            )
            for each in moved.suspects
        )
        others = moved.other_findings or tuple(map(self._change, moved.changes))
        reasons = self._gaps(each for each in moved.gaps if each.kind not in _ADVICE)
        not_seen = moved.not_seen or tuple(NotSeen(source="Prometheus", reason=each) for each in reasons)
        return moved.model_copy(update={"suspects": suspects, "other_findings": others, "not_seen": not_seen})

    def _move(self, component: str, move: Move) -> Finding:
        before, after = (
            self.say("diagnosis.absent") if value is None else figure(value, other)
            for value, other in ((move.before, move.after), (move.after, move.before))
        )
        text = self.say("diagnosis.pair", name=move.signal, value=f"{before} → {after}")
        return Finding(component=component, kind="metric", text=text, check=move.query, weight=0.5)

    def _change(self, change: Change) -> Finding:
        text = self.say(f"diagnosis.{change.kind}", at=self._clock(change.at), detail=change.detail)
        return Finding(component=change.component, kind="change", text=text, at=change.at, weight=0.1)

    def _clock(self, at: float) -> str:
        return f"{datetime.fromtimestamp(at, self.zone):%H:%M}"
