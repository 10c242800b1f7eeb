"""Looking for a word inside a column, in any letter case or width.

SQLite's `lower` knows only ASCII, and PostgreSQL's depends on the database's locale. So each letter's
spellings are listed in a regular expression, which both read alike.
"""

import re
import unicodedata
from collections import defaultdict
from functools import cache

from sqlalchemy import ColumnElement
from sqlalchemy.orm import Mapped

LAST_CASED = 0x1E943


def contains(column: Mapped[str] | ColumnElement[str], word: str) -> ColumnElement[bool]:
    return column.regexp_match(pattern_for(word))


def pattern_for(word: str) -> str:
    return "".join(map(_any_spelling, re.findall("ss|.", _folded(word), re.DOTALL)))


def _any_spelling(piece: str) -> str:
    """A piece is one letter, or the "ss" that "ß" folds to."""
    whole = [piece, *_spellings().get(piece, ())]
    spellings = {_escaped(form) for each in whole for form in (each, unicodedata.normalize("NFD", each))}
    if piece == "ss":
        spellings.add(_any_spelling("s") * 2)
    return f"(?:{'|'.join(sorted(spellings))})"


def _escaped(text: str) -> str:
    return "".join(f"\\U{ord(char):08x}" for char in text)


def _folded(text: str) -> str:
    """Turkish has an i with a dot and one without, in each case."""
    lower = unicodedata.normalize("NFKC", text).casefold().replace("i\u0307", "i").replace("\u0131", "i")
    return unicodedata.normalize("NFC", lower)


@cache
def _spellings() -> dict[str, list[str]]:
    """The other characters that fold to each piece."""
    found = defaultdict(list)
    for char in map(chr, range(LAST_CASED + 1)):
        has_case = char.swapcase() != char
        if (has_case or "\uff00" <= char <= "\uffef") and (piece := _folded(char)) != char:
            found[piece].append(char)
    return dict(found)
