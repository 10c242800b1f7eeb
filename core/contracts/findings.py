"""What a diagnosis needs, and what it gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from pydantic import Field

from core.contracts.values import Value


@dataclass(frozen=True)
class Series:
    labels: dict[str, str]
    points: Sequence[tuple[float, float]]  # (Unix seconds, value), in order, finite values only


class MetricsFailed(Exception):
    """The message names the cause in one line, and holds no credential."""


class Metrics(Protocol):
    """An environment's Prometheus. Its calls have time-outs and size caps, and raise `MetricsFailed`."""

    address: str  # of its web pages, or nothing if that is not known

    async def names(self, start: float, end: float) -> list[str]:
        """The names of the metrics that it has for about that time."""

    async def range(self, query: str, start: float, end: float, step: float) -> list[Series]: ...

    async def rule_names(self) -> list[str]:
        """Of the alerting rules."""

    async def rule_query(self, alert_name: str) -> str:
        """The expression of the alerting rule of that name, or nothing."""


class Onset(Value):
    at: float
    service: str = ""  # the component that alerts, if known
    signal: str = ""  # the name of the signal that alerts, if known
    alert_name: str = ""
    alert_query: str = ""
    alert_labels: dict[str, str] = {}  # noqa: RUF012


class Move(Value):
    signal: str
    before: float | None  # None: it had no data then
    after: float | None
    query: str
    samples: int = 0  # how many independent ones `after` rests on


class Change(Value):
    component: str
    kind: Literal["restart", "rollout", "version"]
    at: float  # when the metrics first showed it
    detail: str = ""


class Finding(Value):
    """One thing that a source saw in one component."""

    component: str  # a service, workload, node or quota, with no prefix
    kind: Literal["metric", "instance", "cause", "log", "change"]
    text: str  # a short plain sentence in the inquiry's language, which does not start with the component
    quote: str = ""  # where `text` repeats a log line or a message: that part, which cards show as code
    sample: str = ""  # of a log pattern: one real message
    is_gone: bool = Field(default=False, exclude_if=lambda value: not value)  # that pattern has stopped
    at: float | None = None  # when it began
    link: str = ""
    check: str = ""  # how to see it again: a query or a command
    # How strongly this alone says that the fault starts here: 0.9 for a cause that is proven, up to 0.7
    # for what moved first or most, up to 0.3 for a change, and 0 for background.
    weight: float = 0
    key: str = ""  # of a change: the same whenever that change is seen


class NotSeen(Value):
    source: str
    reason: str


class Suspect(Value):
    name: str
    score: float
    moves: tuple[Move, ...]  # the largest first
    follows: str = ""  # the component whose move accounts for most of this one's
    changes: tuple[Change, ...] = ()
    findings: tuple[Finding, ...] = ()  # the most telling first


class Gap(Value):
    """Something that the ranking could not see."""

    kind: Literal[
        "failed", "no_data", "no_label", "no_before", "no_after", "several", "cut", "off_graph", "no_such"
    ]
    subject: str
    detail: str = ""


class Moved(Value):
    """Stored as JSON, so new fields need defaults."""

    suspects: tuple[Suspect, ...] = ()  # likeliest first
    at: float  # when it was worked out
    since: float = 0  # `after` covers the time from here
    until: float = 0
    compared: int = 0  # components with data to compare
    moved: int = 0  # of those; `suspects` holds only the first few
    used_calls: bool = False
    alert_only: bool = False  # `suspects` are the series of the alert's own query, moved or not
    changes: tuple[Change, ...] = ()  # of components that are not suspects, the nearest in time first
    gaps: tuple[Gap, ...] = ()
    examined: int = 0  # components that any source had data for
    not_seen: tuple[NotSeen, ...] = ()
    onset: float = 0
    seen: tuple[str, ...] = ()  # the sources that answered
    other_findings: tuple[Finding, ...] = ()  # of components that are not suspects, the alerting one's first
