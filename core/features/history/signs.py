"""What tells one fault from another. A wrong match is worse than none, so any conflict rules one out."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from typing import Literal, Self

from core.contracts.alerts import Alert
from core.contracts.findings import Finding, Move, Moved
from core.contracts.values import Value
from core.features.incidents.labels import identifying, namespace_of
from core.text.formats import fold

Likeness = Literal["log", "cause", "signal", "alert"]
"""The most telling thing that two incidents share."""

MOST_LINES, MOST_SUSPECTS = 3, 3
_AIMS = ("instance", "cause", "change")  # the kinds of finding that name what a command may aim at
_PLACES = ("env", "environment", "stage", "cluster", "region", "datacenter", "dc", "tenant")
_TOKEN = re.compile(r"<[^<>\s]*>|[a-z0-9_]+(?:[-.][a-z0-9_]+)*|\w")
_ANY, _NUMBER = "<*>", "#"
_CODE = re.compile(r"\d{3}|[a-z]+-?\d{3,5}")  # an HTTP status, an exit code, or such as ORA-00060


class Signs(Value):
    alerts: tuple[str, ...]  # their names
    alert: str = ""  # all that the first one says, without its figures
    suspect: str = ""
    lines: tuple[str, ...] = ()  # log lines and causes, without their figures, the most telling first
    has_cause: bool = False  # the first of them is no log line
    signals: tuple[str, ...] = ()  # that moved, each with its direction, the largest first
    in_part: bool = False  # one instance or route accounts for the move
    change: str = ""  # the suspect's most telling one
    names: tuple[str, ...] = ()  # that a command may have aimed at, such as instances and commits

    @classmethod
    def of(cls, alerts: Sequence[Alert], moved: Moved) -> Self:
        """The alert that opened the incident comes first."""
        suspects = moved.suspects[:MOST_SUSPECTS]
        own = [each for first in suspects[:1] for each in first.findings if each.weight]
        lines = next(filter(None, (_lines(each.findings) for each in suspects)), [])
        moves = suspects[0].moves if suspects and not moved.alert_only else ()
        labels = [value for alert in alerts for value in identifying(alert).values()]
        aims = [each.text for first in suspects for each in first.findings if each.kind in _AIMS]
        return cls(
            alerts=tuple(sorted({alert.name for alert in alerts})),
            alert=_digest([sorted(identifying(alerts[0]).items()), _masked(alerts[0].text, codes=False)]),
            suspect=suspects[0].name if lines or moves else "",
            lines=tuple(dict.fromkeys(_masked(each.quote or each.text) for each in lines))[:MOST_LINES],
            has_cause=bool(lines) and lines[0].kind == "cause",
            signals=tuple(map(_signal, moves)),
            in_part=any(each.kind == "instance" for each in own),
            change=next((_masked(each.quote or each.text) for each in own if each.kind == "change"), ""),
            names=tuple(sorted(names_in(" ".join([*labels, *aims])))),
        )


def key_of(alert: Alert, *same: object) -> str:
    """One rule often watches several clusters, whose faults and fixes are not each other's."""
    return _digest([*same, namespace_of(alert), *(alert.labels.get(name) for name in _PLACES)])


def likeness(new: Signs, old: Signs) -> Likeness | None:
    """Of two that have the same key, and so the same service and suspect."""
    if set(new.alerts).isdisjoint(old.alerts):
        return None
    if (
        new.signals
        and old.signals
        and new.signals[0] not in old.signals
        and old.signals[0] not in new.signals
    ):
        return None
    if new.lines or old.lines:
        fewer, more = sorted((new.lines, old.lines), key=len)
        is_same = _are_among([*fewer, more[0]], fewer) and _are_among(fewer, more)
        return None if not is_same else "cause" if new.has_cause else "log"
    if new.signals or old.signals:
        is_same = set(new.signals) == set(old.signals)
        return "signal" if is_same and (new.in_part, new.change) == (old.in_part, old.change) else None
    return "alert" if (new.alert, new.change) == (old.alert, old.change) else None


def names_in(text: str) -> set[str]:
    """Words of both letters and digits, such as `payments-2` and `ec40aef`, and addresses and versions."""
    words = _TOKEN.findall(fold(text))
    return {each for each in words if re.search(r"^[a-z].*\d|\d\.\d+\.\d|^(?=.*[a-f])[0-9a-f]{7,}$", each)}


def _lines(findings: Iterable[Finding]) -> list[Finding]:
    """Not a line that has stopped, since any fault of a service stops the same ones."""
    return [
        each
        for each in findings
        if each.weight and (each.kind == "cause" or (each.kind == "log" and each.quote and not each.is_gone))
    ]


def _signal(move: Move) -> str:
    way = "ended" if move.after is None else "up" if move.after > (move.before or 0) else "down"
    return f"{move.signal} {way}"


def _masked(text: str, *, codes: bool = True) -> str:
    def mask(token: str) -> str:
        is_figure = token != _ANY and re.search(r"[\d<]", token)
        return _NUMBER if is_figure and not (codes and _CODE.fullmatch(token)) else token

    return " ".join(map(mask, _TOKEN.findall(fold(text))))


def _are_among(lines: Iterable[str], others: Sequence[str]) -> bool:
    return all(any(_is_same_line(line.split(), other.split()) for other in others) for line in lines)


def _is_same_line(one: list[str], other: list[str]) -> bool:
    """A word that varied in one incident's lines may have stayed the same in the other's."""
    differing = [pair for pair in zip(one, other, strict=False) if pair[0] != pair[1]]
    return len(one) == len(other) > 3 * len(differing) and all(_ANY in pair for pair in differing)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:20]
