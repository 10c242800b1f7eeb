"""Writes spans as Markdown."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby

from core.text.markdown.dialect import PLACEHOLDER, ZERO_WIDTH_SPACE, Dialect
from core.text.markdown.links import host_note
from core.text.markdown.source import code_span
from core.text.markdown.syntax import is_wide
from core.text.markdown.tree import Span, Spans, Style, text_of

_PLAIN = Style()


class InlineWriter:
    """`as_source` is for text that will be parsed here again, and so needs nothing added for a reader."""

    def __init__(self, dialect: Dialect, as_source: bool) -> None:
        self._dialect = dialect
        self._as_source = as_source

    def write(self, spans: Spans) -> str:
        if len(spans) == 1 and spans[0] == Span(spans[0].text):  # most cells and items have no markup
            return self._dialect.text(spans[0].text)
        # The text is escaped in one piece, as marks pair up across lines and spans.
        markup: list[str] = []
        template = "\n".join(self._line(line, markup) for line in _lines(spans))
        return _fill(self._dialect.text(template), markup)

    def _line(self, spans: list[Span], markup: list[str]) -> str:
        runs = [(style, *self._run(run)) for style, run in groupby(spans, lambda span: span.style)]
        parts: list[str] = []
        for index, (style, text, inner) in enumerate(runs):
            body = text.strip()
            if style == _PLAIN or not body:
                parts.append(text)
                markup += inner
                continue
            lead, _, trail = text.partition(body)
            before = (lead or (parts[-1] if parts else " "))[-1]
            next_style, next_text, _ = runs[index + 1] if index + 1 < len(runs) else (_PLAIN, " ", [])
            after = (trail or next_text)[0]
            # Touching marks would merge into one longer mark.
            gap = ZERO_WIDTH_SPACE if next_style != _PLAIN and not after.isspace() else ""
            marks = ["*" * (2 * style.bold + style.italic), "~~" * style.struck]
            opening = closing = ""
            for mark in filter(None, marks):
                opening = mark + self._padding(mark, (opening or body)[0], before) + opening
                closing += self._padding(mark, (closing or body)[-1], gap or after) + mark
            parts.append(f"{lead}{PLACEHOLDER}{body}{PLACEHOLDER}{trail}")
            markup += [opening, *inner, closing + gap]
        return "".join(parts)

    def _padding(self, mark: str, inside: str, outside: str) -> str:
        """CommonMark ignores a mark between punctuation inside and a letter outside."""
        if inside.isalnum() or outside.isspace() or outside in ".,;:?()\"'":
            return ""
        if not outside.isascii() and unicodedata.category(outside).startswith("P"):
            return ""
        if self._as_source and len(mark) > 1 and (is_wide(inside) or is_wide(outside)):
            return ""
        return ZERO_WIDTH_SPACE

    def _run(self, spans: Iterator[Span]) -> tuple[str, list[str]]:
        parts, markup = [], []
        for url, grouped in groupby(spans, lambda span: span.url):
            group = tuple(grouped)
            text = "".join(PLACEHOLDER if span.code else span.text for span in group)
            code = [code_span(self._dialect.code(span.text)) for span in group if span.code]
            if url:
                label = re.sub(
                    r"[\[\]]", lambda match: self._dialect.escape(match[0]), self._dialect.text(text)
                )
                code = [self._dialect.link(_fill(label, code), url)]
                text = PLACEHOLDER + ("" if self._as_source else host_note(text_of(group), url))
            parts.append(text)
            markup += code
        return "".join(parts), markup


def _lines(spans: Spans) -> list[list[Span]]:
    lines: list[list[Span]] = [[]]
    for span in spans:
        for index, text in enumerate(span.text.split("\n")):
            if index:
                lines.append([])
            if text:
                lines[-1].append(Span(text, *span[1:]))
    return lines


def _fill(template: str, markup: list[str]) -> str:
    pieces = zip(template.split(PLACEHOLDER), [*markup, ""], strict=True)
    return "".join(text + mark for text, mark in pieces)
