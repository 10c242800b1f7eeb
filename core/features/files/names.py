"""File names, which are anyone's words."""

import unicodedata
from collections.abc import Collection, Iterable
from os.path import splitext

from core.text.formats import one_line

STEM_CHARS, SUFFIX_CHARS = 100, 12


def tidy(name: str) -> str:
    """Of a redacted name: one short line, without folders or invisible characters, and with its suffix."""
    last = " ".join(name.replace("\\", "/").rpartition("/")[2].split())
    visible = "".join(char for char in unicodedata.normalize("NFC", last) if char.isprintable())
    stem, suffix = splitext(visible)
    return one_line(stem, STEM_CHARS) + suffix[:SUFFIX_CHARS] if visible.strip(". ") else "file"


def tidy_path(path: str) -> str:
    """Of a file in an attached folder. No part of it can lead out of that folder."""
    return "/".join(tidy(part) for part in path.replace("\\", "/").split("/") if part.strip(". ")) or "file"


class Namer:
    """Gives a message's files names that no other file or folder of the session has."""

    def __init__(self, earlier: Iterable[str]) -> None:
        self._taken = {each for name in earlier for each in (name, name.partition("/")[0])}
        self._folders: dict[str, str] = {}  # the names that this message's have been given

    def name(self, wanted: str) -> str:
        parent, _, last = wanted.rpartition("/")
        if parent and parent not in self._folders:
            self._folders[parent] = self.name(parent)
        prefix = f"{self._folders[parent]}/" if parent else ""
        self._taken.add(name := unique(last, self._taken, prefix))
        return name


def unique(name: str, taken: Collection[str], prefix: str = "") -> str:
    (stem, suffix), number = splitext(name), 1
    while prefix + name in taken:
        number += 1
        name = f"{stem} ({number}){suffix}"
    return prefix + name
