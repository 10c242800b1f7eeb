"""An alert source's API, through which alerts are silenced and asked after."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from core.contracts.alerts import Alert


class SilencerFailed(Exception):
    """The message names the cause in one line, and holds no credential."""


class SilencerUnsure(SilencerFailed):
    """The request may have been carried out."""


@dataclass(frozen=True)
class ListedAlert:
    """One that fires now. Its labels are not redacted, so they are neither stored nor shown."""

    fingerprint: str
    labels: Mapping[str, str]
    started_at: float
    is_silenced: bool


@dataclass(frozen=True)
class ListedSilence:
    id: str
    comment: str
    ends_at: float
    matchers: Mapping[str, str]  # not redacted. Empty if someone has made any of them inexact


class Silencer(Protocol):
    """Its calls have time-outs and size caps, and raise `SilencerFailed`."""

    def fingerprint(self, alert: Alert) -> str: ...

    def redacted(self, labels: Mapping[str, str]) -> dict[str, str]: ...

    async def alerts(self) -> dict[str, ListedAlert]:
        """By fingerprint."""

    async def recovered(self, gone: Sequence[Alert], listed_at: float) -> list[Alert]:
        """Of alerts that it listed then and no longer does, those that it has not merely lost sight of."""

    async def silences(self) -> list[ListedSilence]:
        """Those that have not ended."""

    async def create(
        self, matchers: Mapping[str, str], ends_at: float, author: str, comment: str, replaces: str = ""
    ) -> None:
        """Each label must equal its value. An empty value means that an alert must lack the label."""

    async def expire(self, id: str) -> None: ...
