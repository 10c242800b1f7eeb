"""The terms by which a text is searched. Neither database can split Chinese, so both are given these."""

import re
import unicodedata
from collections.abc import Iterator

MOST_TERMS, MOST_QUERY_TERMS, TERM_CHARS = 10_000, 200, 100

_UNSPACED = "\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af"
_RUN = re.compile(rf"([{_UNSPACED}]+)|([^\W_{_UNSPACED}]+)")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")  # of a name such as "HTTP502Rate"
_ENDING = re.compile(r"(?<=[a-z]{3})(?:ie[sd]|ing|e[sd]?|y|(?<!s)s)$")
_FILLERS = frozenset(
    {"a", "an", "and", "are", "at", "by", "did", "for", "in", "is", "it", "of", "on", "or", "the", "to"}
    | {"was", "we", "were", "what", "when", "why", "with"}
)


def of_text(text: str) -> list[str]:
    """Each word and each part of a name; of Chinese, each character and each pair. All are alphanumeric."""
    found: list[str] = []
    for unspaced, word in _runs(text):
        found += [*unspaced, *_pairs(unspaced)] if unspaced else map(_stem, [word, *_PART.findall(word)])
    return list(dict.fromkeys(found))[:MOST_TERMS]


def of_query(text: str) -> list[str]:
    runs = _runs(text)
    telling = [run for run in runs if run[1].casefold() not in _FILLERS] or runs
    found = (term for unspaced, word in telling for term in (_pairs(unspaced) if unspaced else [_stem(word)]))
    return list(dict.fromkeys(found))[:MOST_QUERY_TERMS]


def _runs(text: str) -> list[tuple[str, str]]:
    return _RUN.findall(unicodedata.normalize("NFKC", text))


def _pairs(run: str) -> Iterator[str]:
    return (run[index : index + 2] for index in range(max(len(run) - 1, 1)))


def _stem(word: str) -> str:
    """So that "restarts" finds "restarted"."""
    return _ENDING.sub("", word.casefold()[:TERM_CHARS])
