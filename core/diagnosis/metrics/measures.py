"""A signal of one metric, as queries that can be narrowed to a component and split by a label."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from core.contracts.evidence import Unit
from core.contracts.findings import Series
from core.diagnosis.metrics import promql
from core.diagnosis.metrics.discovery.families import Family


@dataclass(frozen=True)
class Term:
    form: str  # with {0}, {1} for the metrics, and {window}
    metrics: tuple[str, ...]
    matchers: tuple[str, ...] = ()
    any_of: tuple[str, ...] = ()  # further matchers, of which one is enough


@dataclass(frozen=True)
class Measure:
    """`top`, or `top` over `bottom`. They are fetched apart, since measures share them."""

    signal: str
    family: Family
    unit: Unit
    top: Term
    bottom: Term | None = None
    divisor: int = 1  # that brings it to `unit`
    aggregate: Literal["sum", "max"] = "sum"
    is_main: bool = True  # else findings name the metric

    @property
    def counts_failures(self) -> bool:
        """A series of failures begins with the first, so its absence means none."""
        return self.signal == "errors"

    def parts(self, value: str | None = None, by: Sequence[str] = ()) -> list[str]:
        """The queries of `top` and `bottom`, for all components or the one with this value of the label."""
        return [self._render(term, value, by) for term in (self.top, self.bottom) if term]

    def query(self, value: str | None = None, by: Sequence[str] = ()) -> str:
        parts = self.parts(value, by)
        if self.counts_failures:
            parts[0] = f"({parts[0]} or 0 * {parts[1]})"
        return " / ".join([*parts, *([str(self.divisor)] if self.divisor != 1 else [])])

    def combine(self, parts: Sequence[Iterable[Series]]) -> list[Series]:
        """What `query` would give, from the answers to `parts`."""
        if len(parts) == 1:
            return [Series(s.labels, [(at, v / self.divisor) for at, v in s.points]) for s in parts[0]]
        tops = {frozenset(each.labels.items()): dict(each.points) for each in parts[0]}
        found = []
        for each in parts[1]:
            top = tops.get(frozenset(each.labels.items()), {})
            known = (point for point in each.points if point[1] and (self.counts_failures or point[0] in top))
            if points := [(at, top.get(at, 0) / bottom / self.divisor) for at, bottom in known]:
                found.append(Series(each.labels, points))
        return found

    def _render(self, term: Term, value: str | None, by: Sequence[str]) -> str:
        family, matchers = self.family, list(term.matchers)
        if value is not None and family.pod_label:
            suffix = promql.POD.removeprefix("(.+?)")
            matchers.append(promql.matcher(family.pod_label, "=~", f"{promql.escape(value)}({suffix})?"))
        elif value is not None:
            matchers.append(promql.matcher(family.label, "=", value))
        window = f"{family.window}s" if family.window % 60 else f"{family.window // 60}m"
        query = " or ".join(
            term.form.format(*(promql.selector(m, [*matchers, *one]) for m in term.metrics), window=window)
            for one in [[each] for each in term.any_of] or [[]]
        )
        if family.pod_label:
            query = promql.with_workload(query, family.pod_label)
        return f"{self.aggregate} by ({', '.join(map(promql.label, [family.label, *by]))}) ({query})"
