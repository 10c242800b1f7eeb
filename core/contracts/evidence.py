"""What a diagnosis asks each source of evidence, and what the source answers."""

from datetime import datetime
from typing import Literal, Protocol
from zoneinfo import ZoneInfo

from core.contracts.findings import Finding, Moved, NotSeen, Onset
from core.contracts.values import Value
from core.text.redaction import Redactor
from core.text.strings import Language

Unit = Literal["", "ratio", "seconds", "bytes", "per_second", "cores"]


class Inquiry(Onset):
    """An onset, with how to word the answer. It passes to runners as JSON."""

    now: float
    namespace: str = ""  # in Kubernetes; with none, the source chooses
    language: Language = "en"
    timezone: str = "UTC"
    seconds: float = 8  # after this the source is dropped, so one with a partial answer returns sooner
    # If set, only the changes from this time until `at` are wanted. A source that has none answers at once.
    changes_since: float | None = None

    def clock(self, at: float) -> str:
        """A time as a finding says it. The card names the zone once."""
        then, now = (datetime.fromtimestamp(each, ZoneInfo(self.timezone)) for each in (at, self.now))
        return f"{then:%H:%M}" if then.date() == now.date() else f"{then:%m-%d %H:%M}"


class Plot(Value):
    component: str
    title: str
    unit: Unit = ""
    points: tuple[tuple[float, float], ...]


class Evidence(Value):
    findings: tuple[Finding, ...] = ()  # for each component, the most telling first
    follows: dict[str, str] = {}  # noqa: RUF012 - from a component to the one whose fault explains its own
    examined: int = 0  # components that had data, so that finding nothing can be told from seeing nothing
    not_seen: tuple[NotSeen, ...] = ()  # the parts that it could not read, or cut at a limit
    plots: tuple[Plot, ...] = ()
    moved: Moved | None = None  # from metrics only: the figures and queries behind its findings

    def redacted(self, redactor: Redactor) -> "Evidence":
        clean = redactor.redact_value(self.model_dump(), keys=False, skip=["kind", "unit"])
        # Its keys are components, whose names must not make their values count as secrets.
        clean["follows"] = {redactor.redact(a): redactor.redact(b) for a, b in self.follows.items()}
        return Evidence.model_validate(clean)


class SourceFailed(Exception):
    """The message names the cause in a few words, such as "no access", and holds no credential."""


class EvidenceSource(Protocol):
    @property
    def name(self) -> str:
        """As "Not seen" shows it, such as Kubernetes. Unique in an environment, and with no comma."""

    async def examine(self, inquiry: Inquiry) -> Evidence:
        """Only reads, never blocks the event loop, and may raise `SourceFailed`."""
