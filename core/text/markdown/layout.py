"""Lays the tree's text out on one axis, so that any stretch of it can be cut out as a tree of its own."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import regex

from core.text.markdown.tree import (
    Block,
    Blocks,
    Code,
    Heading,
    Item,
    ItemList,
    Paragraph,
    Quote,
    Row,
    Rule,
    Span,
    Spans,
    Table,
    text_of,
)

_Node = Block | Item | Row | Span
_Child = TypeVar("_Child", bound=_Node)

# A break's rank is its depth in the tree, or one of these, which are worse than any depth.
LINE, SENTENCE, WORD = 100, 101, 102
_TEXT_BREAKS = {
    LINE: regex.compile(r"\n+"),
    SENTENCE: regex.compile(r"[.!?][\"')]* +|[。！？；]+[”’）」]*"),
    WORD: regex.compile(r" +|[，、：]"),
}
_BARE_URL = regex.compile(r"https?://[!-~]+")
_CHARACTER = regex.compile(r"\X")


class Layout:
    def __init__(self, blocks: Blocks) -> None:
        self._blocks = blocks
        self._parts: list[str] = []
        self._edges: dict[int, list[int]] = {}  # by the id of a tuple of children
        self._whole: list[tuple[int, int]] = []  # links and inline code
        self._breaks: defaultdict[int, list[int]] = defaultdict(list)
        self.size = 0
        self._place_all(blocks, depth=0)
        self._text = "".join(self._parts)
        self._whole += [match.span() for match in _BARE_URL.finditer(self._text)]
        self._inside_whole = bytearray(self.size + 1)
        for start, end in self._whole:
            self._inside_whole[start + 1 : end] = b"\1" * (end - start - 1)
        self.breaks: list[tuple[int, list[int]]] = []
        """For each rank, best first, the positions of that rank or better."""
        positions = {self.size}
        for rank, found in sorted(self._breaks.items()):
            positions.update(position for position in found if not self._inside_whole[position])
            self.breaks.append((rank, sorted(positions)))

    def best_break(self, low: int, high: int) -> int:
        """The last of the best breaks between the two, or else `high`."""
        for _, positions in self.breaks:
            if (index := bisect_right(positions, high)) and positions[index - 1] >= low:
                return positions[index - 1]
        return high

    def last_resort(self, start: int, end: int) -> int:
        """The last position up to `end` that is outside a link, or else at least between characters."""
        if (outside := self._inside_whole.rfind(0, start + 1, end + 1)) > start:
            end = outside
        ends = [match.end() for match in _CHARACTER.finditer(self._text, max(start, end - 32), end + 1)]
        return max((position for position in ends if position <= end), default=end)

    def cut(self, start: int, end: int, repeat_header: bool) -> Blocks:
        return self._cut_all(self._blocks, start, end, repeat_header)

    def _place_all(self, children: Sequence[_Node], depth: int | None) -> None:
        edges = [self.size]
        for index, child in enumerate(children):
            self._place(child, (depth or 0) + 1)
            edges.append(self.size)
            if depth is not None:
                # A heading or table header belongs with what follows it.
                introduces = isinstance(child, Heading) or (isinstance(child, Row) and index == 0)
                self._breaks[WORD if introduces else depth].append(self.size)
        self._edges[id(children)] = edges

    def _place(self, node: _Node, depth: int) -> None:
        start = self.size
        match node:
            case Span():
                self._add(node.text)
                if node.url or node.code:
                    self._whole.append((start, self.size))
                return
            case Paragraph(spans) | Heading(_, spans):
                self._place_all(spans, None)
                self._find_breaks(text_of(spans), start)
            case Code(text):
                self._add(text)
                self._find_breaks(text, start)
            case Quote() | ItemList() | Item() | Table() | Row():
                self._place_all(node.children, depth)
                if node.children:
                    return
        self._add("\n")  # gives an empty block a place too

    def _add(self, text: str) -> None:
        self._parts.append(text)
        self.size += len(text)

    def _find_breaks(self, text: str, start: int) -> None:
        for rank, pattern in _TEXT_BREAKS.items():
            self._breaks[rank] += [
                start + match.end() for match in pattern.finditer(text) if match.end() < len(text)
            ]

    def _overlapping(self, children: Sequence[_Child], start: int, end: int) -> Iterator[tuple[_Child, int]]:
        """Each child that has text in the stretch, and where it begins."""
        edges = self._edges[id(children)]
        for index in range(max(bisect_right(edges, start) - 1, 0), len(children)):
            if edges[index] >= end:
                return
            yield children[index], edges[index]

    def _cut_all(self, blocks: Blocks, start: int, end: int, repeat_header: bool) -> Blocks:
        kept: list[Block] = []
        for block, begins in self._overlapping(blocks, start, end):
            match block:
                case Paragraph() | Heading():
                    if spans := self._cut_spans(block.spans, start, end):
                        kept.append(replace(block, spans=spans))
                case Code(text, language):
                    part = text[max(start - begins, 0) : end - begins]
                    if part or not text:
                        kept.append(
                            Code(part if end - begins >= len(text) else part.removesuffix("\n"), language)
                        )
                case Rule():
                    kept.append(block)
                case Quote(children):
                    if inner := self._cut_all(children, start, end, repeat_header):
                        kept.append(Quote(inner))
                case ItemList():
                    kept += self._cut_list(block, start, end, repeat_header)
                case Table():
                    kept.append(self._cut_table(block, start, end, repeat_header))
        return tuple(kept)

    def _cut_spans(self, spans: Spans, start: int, end: int) -> Spans:
        return tuple(
            Span(span.text[max(start - begins, 0) : end - begins], *span[1:])
            for span, begins in self._overlapping(spans, start, end)
        )

    def _cut_list(self, block: ItemList, start: int, end: int, repeat_header: bool) -> Iterator[Block]:
        items = []
        for item, begins in self._overlapping(block.children, start, end):
            children = self._cut_all(item.children, start, end, repeat_header)
            if begins < start:  # its number is on the page before
                yield from children
            else:
                items.append(Item(item.marker, children))
        if items:
            yield ItemList(tuple(items))

    def _cut_table(self, table: Table, start: int, end: int, repeat_header: bool) -> Table:
        rows = [
            Row(tuple(Paragraph(self._cut_spans(cell.spans, start, end)) for cell in row.children))
            for row, _ in self._overlapping(table.children, start, end)
        ]
        if start >= self._edges[id(table.children)][1]:
            blank = Row((Paragraph(()),) * len(table.alignments))
            rows.insert(0, table.children[0] if repeat_header else blank)
        return Table(table.alignments, tuple(rows))
