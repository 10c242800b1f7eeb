"""The figures in words, once for the card and the page."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from functools import partial

from core.features.incidents.times import Times
from core.features.insight.figures import DAYS, Figures
from core.text.formats import duration, fold, local_time, one_line, sentences
from core.text.markdown import literal
from core.text.strings import Language, strings

NAME_CHARS = 100


@dataclass(frozen=True)
class Row:
    name: str
    value: str
    share: float | None = None  # the length of its bar, from 0 to 1
    hint: str = ""  # for the page only


@dataclass(frozen=True)
class Section:
    title: str
    note: str
    rows: Sequence[Row] = ()

    def markdown(self, language: Language) -> str:
        rows = (
            strings.markdown(language, "insight.row", name=row.name, value=row.value) for row in self.rows
        )
        head = "\n".join(filter(None, [f"**{literal(self.title)}**", literal(self.note)]))
        return "\n\n".join(filter(None, [head, "\n".join(f"- {row}" for row in rows)]))


@dataclass(frozen=True)
class Report:
    figures: Figures
    language: Language
    zone: tzinfo
    most: int  # rows in a ranking

    @property
    def title(self) -> str:
        return self._say("insight.title", days=DAYS)

    @property
    def lead(self) -> str:
        incidents, since = self.figures.incidents, local_time(self.figures.since, self.zone)
        if not incidents:
            return self._say("insight.nothing", since=since)
        first = local_time(min(each.opened_at for each in incidents), self.zone)
        return self._say("insight.lead", count=len(incidents), since=since, first=first)

    def sections(self) -> list[Section]:
        if not self.figures.incidents:
            return [self._tokens()]
        return [
            self._suspects(),
            self._times(),
            self._services(),
            self._noise(),
            self._repeats(),
            self._tokens(),
        ]

    def by_day(self) -> list[tuple[date, int]]:
        """From the first incident on. Before it, Sitrep may not have been running."""
        days = Counter(datetime.fromtimestamp(e.opened_at, self.zone).date() for e in self.figures.incidents)
        today = datetime.fromtimestamp(self.figures.until, self.zone).date()
        span = (today - min(days)).days + 1 if days else 0
        return [(day, days[day]) for day in (today - timedelta(back) for back in reversed(range(span)))]

    def _suspects(self) -> Section:
        title, total = self._say("insight.suspects"), len(self.figures.incidents)
        confirmed = [(each.first_suspect, each.culprit) for each in self.figures.incidents if each.culprit]
        if not confirmed:
            return Section(title, self._say("insight.no_culprit", total=total))
        verdicts = Counter(
            "none" if not suspect else "right" if fold(suspect) == fold(culprit) else "wrong"
            for suspect, culprit in confirmed
        )
        rows = [
            self._share(self._say(f"insight.suspect_{each}"), verdicts[each], len(confirmed))
            for each in ("right", "wrong", "none")
        ]
        return Section(title, self._say("insight.confirmed", count=len(confirmed), total=total), rows)

    def _times(self) -> Section:
        rows, total, spell = [], len(self.figures.times), partial(duration, language=self.language)
        known = [sorted(each for each in column if each is not None) for column in zip(*self.figures.times)]  # noqa: B905
        longest = max((statistics.median(each) for each in known if each), default=0) or 1
        for name, values in zip(Times._fields, known, strict=True):
            value, share = self._say("insight.no_time", total=total), None
            if values:
                median, slow = statistics.median(values), values[math.ceil(len(values) * 0.9) - 1]
                counts = {"count": len(values), "total": total}
                value = self._say("insight.time", median=spell(median), slow=spell(slow), **counts)
                share = median / longest
            rows.append(Row(self._say(f"times.{name}"), value, share, self._say(f"times.{name}_means")))
        return Section(self._say("insight.times"), "", rows)

    def _services(self) -> Section:
        counts = Counter(each.service for each in self.figures.incidents)
        total, unnamed = counts.total(), counts.pop(None, 0) + counts.pop("", 0)
        top = counts.most_common(self.most)
        rows = [self._share(name or "", count, total) for name, count in top]
        if rest := counts.total() - sum(count for _, count in top):
            rows.append(self._share(self._say("insight.others", count=len(counts) - len(top)), rest, total))
        rows += [self._share(self._say("insight.no_service"), unnamed, total)] * bool(unnamed)
        return Section(self._say("insight.services"), self._say("insight.one_service"), rows)

    def _noise(self) -> Section:
        noise, total = self.figures.noise, len(self.figures.incidents)
        firings = sum(each.firings for each in noise)
        rows = [
            Row(
                one_line(each.name, NAME_CHARS),
                self._say(
                    "insight.fired", count=each.firings, all=firings, among=each.incidents, total=total
                ),
                each.firings / firings,
            )
            for each in noise[: self.most]
        ]
        key = "insight.ranked" if noise else "insight.no_alerts"
        return Section(self._say("insight.noise"), self._say(key, shown=len(rows), total=len(noise)), rows)

    def _repeats(self) -> Section:
        incidents, total = self.figures.incidents, len(self.figures.incidents)
        groups = Counter((each.title, each.service or "") for each in incidents)
        notes = [self._say("insight.same_alert", count=total - len(groups), total=total)]
        if compared := sum(bool(each.was_compared) for each in incidents):
            alike = sum(bool(each.like_id) for each in incidents)
            notes.append(self._say("insight.alike", count=alike, total=compared))
        notes.append(
            self._say("insight.reopened", count=sum(bool(e.returns) for e in incidents), total=total)
        )
        rows = [
            self._share(" · ".join(filter(None, names)), count, total)
            for names, count in groups.most_common(self.most)
            if count > 1
        ]
        return Section(self._say("insight.repeats"), sentences(*notes), rows)

    def _tokens(self) -> Section:
        title, spent = self._say("insight.tokens"), self.figures.tokens
        if not spent:
            return Section(title, self._say("insight.no_tokens"))
        read, written = sum(each.read for each in spent), sum(each.written for each in spent)
        ours = sum(each.read + each.written for each in spent if each.is_of_incident)
        rows = [
            self._share(self._say("insight.on_incidents"), ours, read + written),
            self._share(self._say("insight.on_others"), read + written - ours, read + written),
        ]
        note = self._say(
            "insight.spent", total=read + written, read=read, written=written, sessions=len(spent)
        )
        return Section(title, note, rows)

    def _share(self, name: str, count: int, total: int) -> Row:
        # Rounding must not make some into none or all.
        percent = min(max(round(100 * count / total), count > 0), 100 - (count < total))
        value = self._say("insight.share", count=count, total=total, percent=int(percent))
        return Row(one_line(name, NAME_CHARS), value, count / total)

    def _say(self, key: str, /, **values: object) -> str:
        grouped = {name: f"{value:,}" if isinstance(value, int) else value for name, value in values.items()}
        return strings.plain(self.language, key, **grouped)
