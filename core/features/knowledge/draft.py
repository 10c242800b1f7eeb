"""A first DUTY.md, from what was discovered and what a person answered."""

from collections.abc import Collection, Sequence
from functools import partial

from core.diagnosis.inventory import Inventory
from core.text.formats import listed, one_line
from core.text.strings import Language, strings

LIST_CHARS, LINE_CHARS = 600, 200  # with the answers, about what each session holds of it


def discovered(found: Inventory, incidents: Sequence[str], environment: str, language: Language) -> str:
    text = partial(strings.plain, language)
    callees: dict[str, list[str]] = {}
    for client, server in sorted(found.calls):
        callees.setdefault(client, []).append(server)
    calls = [f"{client} → {listed(servers, 10, language)}" for client, servers in callees.items()]
    sections = {
        text("knowledge.services"): _names(found.services, language),
        text("knowledge.calls"): _lines(calls, language),
        text("knowledge.namespaces"): _names(found.namespaces, language),
        text("knowledge.rules"): _names(found.rules, language),
        text("knowledge.incidents"): _lines(incidents, language),
    }
    parts = [f"## {heading}\n{body}" for heading, body in sections.items() if body]
    if found.unread:
        parts.append(
            text("knowledge.unread", sources=", ".join(sorted(found.unread)), environment=environment)
        )
    return "\n\n".join(parts)


def duty(team: str, answers: Sequence[tuple[str, str]], facts: str, language: Language) -> str:
    """People's own words come first, since a long document is cut at its end."""
    title = strings.plain(language, "knowledge.title_team" if team else "knowledge.title", team=team)
    parts = [f"## {heading}\n{answer}" for heading, answer in answers]
    return "\n\n".join(filter(None, [f"# {title}", *parts, facts]))


def _names(names: Collection[str], language: Language) -> str:
    ordered = [one_line(name, LINE_CHARS) for name in sorted(names)]
    return listed(ordered, _fitting(ordered), language)


def _lines(lines: Sequence[str], language: Language) -> str:
    items = [f"- {one_line(line, LINE_CHARS)}" for line in lines]
    rest = len(items) - (most := _fitting(items))
    return "\n".join(items[:most] + [strings.plain(language, "knowledge.more", count=rest)] * bool(rest))


def _fitting(items: Sequence[str]) -> int:
    room = LIST_CHARS
    return sum((room := room - len(each) - 2) >= 0 for each in items)
