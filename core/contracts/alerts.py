"""Alerts, in no source's terms."""

import re
import unicodedata
from typing import Literal

from core.contracts.values import Value


class Link(Value):
    kind: Literal["runbook", "dashboard", "source"]
    url: str


class Alert(Value):
    key: str  # names it within its source, through firing, resolving and firing again
    name: str
    state: Literal["firing", "resolved", "unsure"]
    """`unsure`: it is no longer reported, with no sign of recovery, as when its data went missing."""
    severity: str = ""
    labels: dict[str, str] = {}  # noqa: RUF012 - routes match these
    exact_labels: dict[str, str] = {}  # noqa: RUF012
    """As a silence must match them. Empty if any had to be redacted or cut."""
    summary: str = ""
    annotations: dict[str, str] = {}  # noqa: RUF012 - with whatever else the source says of it
    reading: str = ""  # the measured value, where the source gives it apart from the text
    started_at: float | None = None
    ended_at: float | None = None  # by the source's clock, once it no longer fires
    links: tuple[Link, ...] = ()
    query: str = ""  # PromQL, where the source gives it
    blind: bool = False  # it says that monitoring has broken, not the service
    version: float | None = None  # where a source may deliver out of order: a lower one is older
    late_copy_at: float | None = None  # when a delivery first said that it fires, after it had recovered

    @property
    def texts(self) -> list[str]:
        """Its summary and its description, without one that only repeats the other."""
        notes = {name.lower(): text.strip() for name, text in self.annotations.items()}
        description = next(filter(None, map(notes.get, ("description", "message", "error", "rule_note"))), "")
        if self.summary in description:
            return [description] if description else []
        return [self.summary] if description in self.summary else [self.summary, description]

    @property
    def text(self) -> str:
        return " · ".join(self.texts)


class Notification(Value):
    """One group of alerts, as one delivery tells it."""

    group: str  # the source's own key for the group
    alerts: tuple[Alert, ...]
    left_out: int = 0  # how many the source cut from this delivery
    delivery_id: str | None = None  # where the source has one, for dropping repeats
    partial: bool = False  # more of this group follows from the same webhook
    apart: bool = False  # a drill: it joins no real incident, whatever the route groups by


CRITICAL, HIGH, WARNING, LOW = 3, 2, 1, 0

_WORDS = {
    CRITICAL: "critical crit emergency emerg fatal disaster page paging pager urgent blocker highest severe "
    "严重 紧急 致命 灾难 危急 一级 嚴重 緊急",
    HIGH: "error err high major important 重要 错误 高 高危 主要 二级",
    WARNING: "warning warn medium moderate average minor ticket noncritical nonurgent notcritical noturgent "
    "警告 告警 一般 次要 中 中危 一般严重 三级",
    LOW: "info informational information notice low lowest none debug ok 提醒 提示 通知 信息 低 低危 无 四级",
}
_RANKS = {word: level for level, words in _WORDS.items() for word in words.split()}
_NUMBERED = re.compile(r"(?:p|s|l|sev|severity|priority|level)?(\d)级?")


def known_rank(severity: str) -> int | None:
    """Of the whole, as in "SEV-2", or else of its first known word, as in "P1 - Critical"."""
    words = re.findall(
        r"[a-z]*[ _-]?\d+级?|[a-z]+|[^\W\da-z_]+", unicodedata.normalize("NFKC", severity).lower()
    )
    for word in (re.sub("[ _-]", "", each) for each in ("".join(words), *words)):
        if numbered := _NUMBERED.fullmatch(word):
            return {"0": CRITICAL, "1": CRITICAL, "2": HIGH, "3": WARNING}.get(numbered[1], LOW)
        if (level := _RANKS.get(word, _RANKS.get(re.sub("(告警|级别|级|错误|故障)$", "", word)))) is not None:
            return level
    return None


def rank(severity: str) -> int:
    """Higher is worse. A missing or unknown severity counts as a warning, since nobody called it harmless."""
    return WARNING if (level := known_rank(severity)) is None else level
