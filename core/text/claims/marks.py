"""What a check takes and finds, and the "unverified" mark that stands right after each finding."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from core.text.claims import citations
from core.text.formats import one_line
from core.text.strings import Language, strings

_MARKS = [each for key in ("unverified", "unchecked") for each in strings.entries[f"claims.{key}"].values()]
_WORDS = "|".join(each.strip(" ()（）") for each in _MARKS)
MARKED = re.compile(rf"[`*_]* ?[(（](?:{_WORDS})[)）]")


@dataclass(frozen=True)
class Result:
    text: str
    # The call that gave it, and where and when. No arithmetic is done on its figures.
    context: str = ""


@dataclass(frozen=True)
class Unverified:
    text: str  # the figure or name, as written
    cites: tuple[int, ...]
    end: int  # where its mark goes


def marked(text: str, found: Iterable[Unverified], language: Language) -> str:
    for end in sorted({each.end for each in found}, reverse=True):
        text = text[:end] + strings.plain(language, "claims.unverified") + text[end:]
    return text


def marked_unchecked(text: str, language: Language) -> str:
    """After each run of citations, so that a line which is shown alone says it too."""
    found = list(citations.find(text))
    for end in sorted({each.end() for each in found} - {each.start() for each in found}, reverse=True):
        if not MARKED.match(text, end):
            text = text[:end] + strings.plain(language, "claims.unchecked") + text[end:]
    return text


def shortened(text: str, most: int) -> str:
    """One line. It runs a little over rather than cut a mark off its figure."""
    line = " ".join(text.split())
    ends = [mark.end() + 1 for mark in MARKED.finditer(line, max(most - 30, 0), most + 30)]
    return one_line(line, max([most, *ends]))
