"""Citations such as [T1], [T1, T2], [T1-T3] and 【T1 和 T2】."""

import re
from collections.abc import Callable, Iterator

MOST_IN_RANGE = 50

_TAG = r"[TtＴ]\d{1,8}"
_TO = r"[-–—‑~～－]|\.\.|to|through|至|到"
_AND = r"(?:[,，、;；&/+和与及]|and|以及)"
_TAGS = rf"{_TAG}(?:(?: ?(?:{_TO}|{_AND}(?: and)?) ?[TtＴ]?| [TtＴ])\d{{1,8}})*"
# A link that the model hangs on a citation is part of it, and so is dropped.
CITATION = re.compile(
    rf"(?<![a-z_](?=\[t))[\[【［] *(?P<tags>{_TAGS}) *[\]】］](?:\([^()\s]*[/#:.][^()\s]*\))?"
)
_OUTSIDE_CODE = re.compile(rf"```.*?```|`[^`\n]*`|{CITATION.pattern}", re.DOTALL)
_PART = re.compile(rf"(\d+)(?: ?(?:{_TO}) ?[TtＴ]?(\d+))?")


def find(text: str) -> Iterator[re.Match[str]]:
    return (each for each in _OUTSIDE_CODE.finditer(text) if each["tags"])


def numbers(citation: re.Match[str]) -> list[int]:
    """A range that runs backwards or is too long counts as its two ends."""
    found: list[int] = []
    for part in _PART.finditer(citation["tags"]):
        first, last = int(part[1]), int(part[2] or part[1])
        found += range(first, last + 1) if 0 <= last - first < MOST_IN_RANGE else (first, last)
    return list(dict.fromkeys(found))


def cited(text: str) -> set[int]:
    return {number for each in find(text) for number in numbers(each)}


def replaced(text: str, by: Callable[[int], str]) -> str:
    def each(found: re.Match[str]) -> str:
        return " ".join(filter(None, map(by, numbers(found)))) if found["tags"] else found[0]

    return _OUTSIDE_CODE.sub(each, text)
