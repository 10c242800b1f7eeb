"""Which document is an alert's runbook. Names match whole or not at all, and a tie matches nothing."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from core.contracts.alerts import Alert
from core.features.knowledge.documents import EXTENSION, Document, headings
from core.text.formats import fold

MOST_RUNBOOKS = 2

# Folders that say nothing of what a runbook is about.
_PLAIN = re.compile(r"(?:runbook|playbook|alert|doc|page|sop)s?|wiki|knowledge|main|master|手册|告警|预案")
_ORIGIN = re.compile(r"^(?:[a-z][a-z\d+.-]*:)?//[^/#?]*", re.IGNORECASE)


@dataclass(frozen=True)
class Match:
    team: str
    document: Document
    alert: str
    anchor: str = ""

    def section(self) -> tuple[int, str]:
        """The first line's number from 0, and the text: what the anchor names, or else all. Blocks."""
        text = self.document.text
        found = headings(text) if self.anchor else []
        for place, (start, level, words) in enumerate(found):
            if _key(words) == self.anchor:
                end = next((line for line, other, _ in found[place + 1 :] if other <= level), None)
                return start, "\n".join(text.split("\n")[start:end])
        return 0, text


class Runbooks:
    """One team's documents, by name and by title."""

    def __init__(self, documents: Iterable[Document]) -> None:
        self.by_name: dict[str, list[Document]] = defaultdict(list)
        self.by_title: dict[str, list[Document]] = defaultdict(list)
        for each in documents:
            if not each.is_duty and each.raw.strip() and (parts := _parts(each.name)):
                self.by_name[parts[-1]].append(each)
                self.by_title[_key(each.title)].append(each)


def matches(alerts: Sequence[Alert], by_team: Mapping[str, Runbooks]) -> list[Match]:
    """`by_team` has the nearest team first."""
    found: dict[tuple[Document, str], Match] = {}
    for alert in alerts:
        if match := _match(alert, by_team):
            found.setdefault((match.document, match.anchor), match)
    return list(found.values())[:MOST_RUNBOOKS]


def _match(alert: Alert, by_team: Mapping[str, Runbooks]) -> Match | None:
    path, anchor = _address(alert)
    name, hints = _key(alert.name), {*path[:-1], *map(_key, alert.labels.values())}
    tries = [(team, each.by_name, path[-1]) for team, each in by_team.items() if path]
    tries += [(team, each.by_name, name) for team, each in by_team.items()]
    tries += [(team, each.by_title, name) for team, each in by_team.items()]
    for team, index, wanted in tries:
        found = index.get(wanted, []) if wanted else []
        is_linked = bool(path) and wanted == path[-1]
        # `redis/high-memory` is not `kafka/high-memory.md`.
        if len(found) > 1 or (is_linked and path[-2:-1] and not _PLAIN.fullmatch(path[-2])):
            found = [each for each in found if not _topics(each) or _topics(each)[-1] in hints]
        if found:
            scores = [(len(set(_topics(e)) & set(path)), len(set(_topics(e)) & hints)) for e in found]
            if scores.count(best := max(scores)) > 1:
                return None
            return Match(team, found[scores.index(best)], alert.name, anchor if is_linked else "")
    return None


def _address(alert: Alert) -> tuple[list[str], str]:
    """The parts of the runbook's path, and its anchor. An annotation may hold a bare path."""
    written = [text for name, text in alert.annotations.items() if _key(name) in ("runbookurl", "runbook")]
    links = [each.url for each in alert.links if each.kind == "runbook"]
    address, _, anchor = next(filter(None, map(str.strip, [*links, *written])), "").partition("#")
    if anchor.startswith(("/", "!/")):  # a site that keeps the page's path there
        address, _, anchor = anchor.partition("#")
    return _parts(unquote(_ORIGIN.sub("", address).partition("?")[0])), _key(unquote(anchor))


def _parts(path: str) -> list[str]:
    """A folder's front page goes by the folder's name."""
    parts = list(filter(None, map(_key, re.split(r"[/\\]", EXTENSION.sub("", path)))))
    return parts[:-1] if parts[-1:] in (["readme"], ["index"]) else parts


def _topics(document: Document) -> list[str]:
    return [each for each in _parts(document.name)[:-1] if not _PLAIN.fullmatch(each)]


def _key(text: str) -> str:
    """The same for `HighErrorRate`, `high-error-rate` and `High error rate`."""
    return re.sub(r"[\W_]", "", fold(text))
