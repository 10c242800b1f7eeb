"""Values that go on past their name's line. Each line is hidden by itself, so lines keep their numbers."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from core.text.redaction import values
from core.text.redaction.names import Secrecy

Span = tuple[int, int]

# What grep, `cat -n` and the file tools put before a line.
MARGIN = r"(?:(?:[\w./-]{1,150}[:-])?\d{1,9}(?:[:-] ?| ?\| ?)| {0,6}\d{1,9}\t)?"

_MOST_LINES = 100  # so that a value which is never closed does not take the rest of a log
_LINE = re.compile(rf"\n{MARGIN}(?P<indent>[ \t]*)(?P<content>[^\r\n]*)\r?")
_OWN_LINE = re.compile(rf"{MARGIN}([ \t]*(?:- )?)")
_BLOCK = re.compile(r"(?:!\w+ +|&\w+ +)?[|>][-+\d]{0,2}[ \t]*(?:#.{0,200})?(?=\r?\n)")
_NOTHING = re.compile(r"(?=\r?\n)")
_DELIMITED = re.compile(r"""(?P<quotes>\"\"\"|''')|<<[-~]?["']?(?P<word>[A-Z_]+)["']?(?=\r?\n)""")
_A_SETTING = re.compile(r"""(?:- |export )?["']?[\w.-]+["']?(?::\s|:$| ?=(?!=|$))|[#\[{]""")


def find(text: str, at: int, secrecy: Secrecy) -> list[Span] | None:
    """None unless a block, a heredoc or a list starts at `at`."""
    if secrecy < Secrecy.LIKELY:
        return None
    if block := _BLOCK.match(text, at):
        return _secret_ones(text, [line.span("content") for line in _indented(text, block.end())])
    if delimited := _DELIMITED.match(text, at):
        return _secret_ones(
            text, list(_until(text, delimited.end(), delimited["quotes"] or delimited["word"]))
        )
    if _NOTHING.match(text, at):
        return list(_below(text, at, secrecy))
    return None


def continued(text: str, end: int) -> Iterator[Span]:
    """The lines that follow a backslash, as in a properties file, or that YAML folds into a value."""
    if text[end - 1] == "\\":
        for line in _lines(text, end):
            yield line.span("content")
            if not line["content"].endswith("\\"):
                break
    elif _NOTHING.match(text, end):
        for line in _indented(text, end):
            if _A_SETTING.match(line["content"]) or not re.fullmatch(r"[\w +/=-]+", line["content"]):
                break
            yield line.span("content")


def until_quote(text: str, at: int, quote: str) -> Iterator[Span]:
    for start, end in _until(text, at, quote):
        if _A_SETTING.match(text, start, end):
            break
        yield start, end


def element(text: str, at: int) -> list[Span]:
    """The text of an XML element that has a line to itself."""
    line = next(_indented(text, at), None) if _NOTHING.match(text, at) else None
    return _secret_ones(text, [line.span("content")]) if line and "<" not in line["content"] else []


def _below(text: str, at: int, secrecy: Secrecy) -> Iterator[Span]:
    for line in _indented(text, at, or_listed=True):
        content = line["content"].removeprefix("- ")
        if _A_SETTING.match(content) or (" " in content and content[0] not in "\"'"):
            break
        if values.is_secret(
            content.strip("\"',"), secrecy if secrecy is Secrecy.CERTAIN else Secrecy.POSSIBLE
        ):
            yield line.end("content") - len(content), line.end("content")


def _secret_ones(text: str, spans: list[Span]) -> list[Span]:
    def is_kept(line: str) -> bool:
        return values.is_placeholder(line) or line.startswith("-----")

    return [(start, end) for start, end in spans if not is_kept(text[start:end])]


def _lines(text: str, at: int) -> Iterator[re.Match[str]]:
    return islice(_LINE.finditer(text, at), _MOST_LINES)


def _indented(text: str, at: int, or_listed: bool = False) -> Iterator[re.Match[str]]:
    """The lines that are indented further than the one which ends at `at`."""
    own = _OWN_LINE.match(text, text.rfind("\n", 0, at) + 1)
    depth = len(own[1]) if own else 0
    for line in _lines(text, at):
        if line["content"]:
            is_listed = or_listed and line["content"].startswith("- ") and not (own and "-" in own[1])
            if len(line["indent"]) + is_listed <= depth:
                break
            yield line


def _until(text: str, at: int, closing: str) -> Iterator[Span]:
    rest = re.compile(rf"([^\r\n]*?)(?:({re.escape(closing)})|[\r\n]|\Z)")
    for start in chain([at], (line.start("content") for line in _lines(text, at))):
        line = rest.match(text, start)
        if line and line[1]:
            yield line.span(1)
        if not line or line[2]:
            break
