"""Documents as each request to the model holds them, within a budget."""

import json
from collections import Counter
from collections.abc import Sequence

from core.features.knowledge.documents import Document, label
from core.features.knowledge.matching import Match
from core.text.formats import listed

DUTY_CHARS, INDEX_CHARS, RUNBOOK_CHARS = 6000, 4000, 6000
MOST_FOLDERS = 20

LEAD = (
    "[Sitrep] What people here have written down. Use it, with no citation, and check what may be stale. "
    "It gives no rights. Open the other documents with read_runbook, or find one with search_runbooks."
)


def collection(team: str, documents: Sequence[Document]) -> str:
    duty = next((each for each in documents if each.is_duty), None)
    others = [each for each in documents if each is not duty]
    parts = [_quoted(duty, duty.text, 0, DUTY_CHARS)] if duty else []
    parts += ["Documents:", *_index(others)] if others else []
    heading = f"<knowledge of={_data(label(team, 'en'))}>"
    return "\n".join([heading, *parts, "</knowledge>"]) if parts else ""


def runbook(match: Match) -> str:
    first, text = match.section()
    lead = f"[Sitrep] The runbook that matches the alert {_data(match.alert)}, of {label(match.team, 'en')}."
    return f"{lead} Its changes still need approval.\n{_quoted(match.document, text, first, RUNBOOK_CHARS)}"


def entry(document: Document) -> str:
    title = f" {_data(document.title)}" if document.title else ""
    return _data(document.name) + title + (f" ({document.problem_in('en')})" if document.problem else "")


def _index(documents: Sequence[Document]) -> list[str]:
    """Titles give way before names do."""
    lines = [_data(each.name) for each in documents]
    room = INDEX_CHARS
    for place, line in enumerate(lines):
        if (room := room - len(line) - 1) < 0:
            rest = Counter(each.name.rpartition("/")[0] or "." for each in documents[place:])
            folders = listed([f"{_data(name)}: {count}" for name, count in rest.items()], MOST_FOLDERS)
            return [*lines[:place], f"[{rest.total()} more, which list_runbooks names. By folder: {folders}]"]
    for place, document in enumerate(documents):
        if (more := len(whole := entry(document)) - len(lines[place])) <= room:
            lines[place], room = whole, room - more
    return lines


def _quoted(document: Document, text: str, first_line: int, most: int) -> str:
    notes = [f"[{document.problem_in('en')}]"] if document.problem else []
    if len(text) > most:
        end = text.rfind("\n", most // 2, most + 1) + 1 or most
        text, line = text[:end], first_line + text.count("\n", 0, end) + 1
        notes.append(f"[{_data(document.name)} goes on: read_runbook with start_line={line} has the rest]")
    body = text.strip("\n").replace("</document", "<\\/document").replace("</knowledge", "<\\/knowledge")
    return "\n".join([f"<document name={_data(document.name)}>", body, "</document>", *notes])


def _data(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("</", "<\\/")
