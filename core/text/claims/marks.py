"""What a check takes and finds, and the "unverified" mark that stands right after each finding."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from core.text.formats import one_line
from core.text.strings import Language, strings

_WORDS = "|".join(each.strip(" ()（）") for each in strings.entries["claims.unverified"].values())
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


def shortened(text: str, most: int) -> str:
    """One line. It runs a little over rather than cut a mark off its figure."""
    line = " ".join(text.split())
    if (mark := MARKED.search(line, max(most - 15, 0), most + 30)) and len(line) > most:
        most = max(most, mark.end() + 1)
    return one_line(line, most)
