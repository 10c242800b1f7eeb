"""Finding documents by words. Files are not in the store, so its index cannot serve."""

from collections.abc import Sequence

from core.features.knowledge import prompt
from core.features.knowledge.documents import Document, label
from core.features.knowledge.library import Collection
from core.text import terms
from core.text.formats import one_line

MOST_FOUND, MOST_LINES, LINE_CHARS = 8, 3, 240


def search(collections: Sequence[Collection], query: str) -> str:
    """For the model. Blocks."""
    wanted = set(terms.of_query(query))
    scored = [
        (count, _count(wanted, f"{document.name} {document.title}"), each.team, document)
        for each in collections
        for document in each.documents
        if (count := sum(f" {term} " in document.terms for term in wanted))
    ]
    whole = [each for each in scored if each[0] == len(wanted)]
    found = sorted(whole or scored, key=lambda each: each[:2], reverse=True)
    words = "every word" if whole else "some of the words"
    lines = [f"{len(found[:MOST_FOUND])} of {len(found)} documents with {words}."]
    if not found:
        lines = ["No document has any of these words. Try others, also in the other language."]
    for _, _, team, document in found[:MOST_FOUND]:
        lines += [f"{prompt.entry(document)}, of {label(team, 'en')}", *_best_lines(document, wanted)]
    if unread := sum(bool(document.problem) for each in collections for document in each.documents):
        lines.append(f"[{unread} files were not searched whole. list_runbooks says why.]")
    return "\n".join(lines)


def _count(wanted: set[str], text: str) -> int:
    return len(wanted.intersection(terms.of_text(text)))


def _best_lines(document: Document, wanted: set[str]) -> list[str]:
    lines = [(_count(wanted, line), at, line) for at, line in enumerate(document.text.split("\n"), 1)]
    best = sorted(lines, key=lambda each: -each[0])[:MOST_LINES]
    return [f"  line {at}: {one_line(line, LINE_CHARS)}" for count, at, line in best if count]
