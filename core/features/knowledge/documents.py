"""A document, whether it is a file or stored, and how people name one."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from core.contracts.tools import Output
from core.contracts.values import Json
from core.text import terms
from core.text.formats import fold, one_line
from core.text.strings import Language, strings

DUTY = "DUTY.md"
EVERYONE = ""  # in place of a team's name
TITLE_CHARS, HEAD_CHARS = 80, 4000

EXTENSION = re.compile(r"(?:\.(?:md|markdown|mdx|txt|rst|adoc|html?))+$", re.IGNORECASE)
_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(?=\s*[\w#\"'])(.*?)^\1[ \t]*$", re.DOTALL | re.MULTILINE)
_TITLE_FIELD = re.compile(r"^title[ \t]*[:=：][ \t]*[\"']?([^>|\s].*?)[\"']?[ \t]*$", re.I | re.MULTILINE)
_FENCE = re.compile(r" {0,3}(?:```|~~~)")
_HEADING = re.compile(r" {0,3}(#{1,6})(?![#!])(.*\w.*)")


@dataclass(frozen=True, eq=False)
class Document:
    name: str  # its path in its folder
    raw: str
    redact: Callable[[str], str]
    problem: str = ""  # the key of a sentence on what is missing from `raw`
    path: str = ""  # on disk, if it is a file
    encoding: str = ""  # of that file

    @cached_property
    def text(self) -> str:
        """Blocks at first. Only what is used gets redacted, so that a large folder loads quickly."""
        return self.redact("\n".join(self.raw.splitlines()))

    @cached_property
    def title(self) -> str:
        head = "\n".join(self.raw[:HEAD_CHARS].splitlines())
        return one_line(self.redact(title_of(head)), TITLE_CHARS)

    @cached_property
    def terms(self) -> str:
        """One string, which takes a tenth of a set's memory."""
        return f" {' '.join(terms.of_text(self.name + chr(10) + self.text))} "

    @property
    def is_duty(self) -> bool:
        return is_duty(self.name)

    def problem_in(self, language: Language) -> str:
        return strings.plain(language, self.problem) if self.problem else ""


class Folder(Protocol):
    def scan(self) -> Mapping[str, Document]:
        """By name. Blocks. A file that has not changed keeps its `Document`."""

    async def read(self, arguments: Json, seconds: float) -> Output:
        """A page of a file, as `read_file` gives it."""


def is_duty(name: str) -> bool:
    return fold(EXTENSION.sub("", name)) == "duty"


def key_of(name: str) -> str:
    """The same for a name however it is typed, with or without `.md`."""
    return fold(name).strip("`\"'“”").replace("\\", "/").removeprefix("./").strip("/").removesuffix(".md")


def headings(text: str) -> list[tuple[int, int, str]]:
    """The line number from 0, the level and the words of each. A comment in a block of code is none."""
    found, in_code, lines = [], False, text.split("\n")
    for number, line in enumerate(lines):
        in_code ^= bool(_FENCE.match(line))
        if in_code:
            continue
        if heading := _HEADING.match(line):
            found.append((number, len(heading[1]), heading[2].strip("# \t")))
        elif number and re.fullmatch(r"={3,}\s*", line) and lines[number - 1].strip("= \t"):
            found.append((number - 1, 1, lines[number - 1].strip()))
    return found


def title_of(text: str) -> str:
    if front := _FRONT_MATTER.match(text):
        if field := _TITLE_FIELD.search(front[2]):
            return field[1]
        text = text[front.end() :]
    return next((words for _, _, words in headings(text)), "")


def label(team: str, language: Language) -> str:
    return strings.plain(language, "knowledge.team" if team else "knowledge.everyone", team=team)
