"""Reads a text file in bounded pieces, however large it is."""

import os
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import BinaryIO

from adapters.environments.tools import archives
from adapters.environments.tools.excerpts import Excerpt
from adapters.environments.tools.text import size
from adapters.environments.tools.tool import ToolFailed, Workspace
from core.text import decoding
from core.text.redaction import blank_by_context, blank_private_keys
from core.text.terminal import as_shown

BLOCK = 256 * 1024
LONGEST_LINE = 8_000_000
_SAMPLE = 4096
_KEY_CHARS = 32_000  # room for the longest private key, with a log's prefix on each line
_FIRST_BYTES = 256  # within which a decoder that began inside a character is back on character boundaries

_KEY_MARKS = ("-BEGIN ", "-END ", "- BEGIN ", "Private-Lines")
_PADDING = re.compile("\0{8,}")  # left by a crash, or by emptying a log that is open
_CONTROL = re.compile("[\0-\x06\x0e-\x1a\x1c-\x1f]")
_ASCII = re.compile(r"[\n -~]{2}|\n")
_UNFINISHED = re.compile(r"(?:\r|\x1b\[?[\d;]*)?\Z")


class OtherEncoding(ToolFailed):
    pass


@dataclass(frozen=True)
class Block:
    """A run of whole lines, without its last line break."""

    text: str
    before: str  # the end of the lines before it, where a private key may have begun
    top: str  # the file's first lines, where `before` lacks them: they may be a table's heading

    @property
    def line_count(self) -> int:
        return self.text.count("\n") + 1

    def lines(self) -> list[Excerpt]:
        """With secrets that span lines blanked, so that no choice of lines can show a part of one."""
        source, start, lines = self.before + self.text, 0, []
        # Too slow for every block. A key that lacks both ends is found when an excerpt is redacted.
        if any(mark in source for mark in _KEY_MARKS):
            source = blank_private_keys(source)
        source = blank_by_context(self.top + source).split("\n", self.top.count("\n"))[-1]
        for line in source.split("\n"):
            lines.append(Excerpt(source, start, start + len(line)))
            start += len(line) + 1
        return lines[-self.line_count :]


class TextFile:
    """To be read once. Raises `ToolFailed` if it is not text."""

    def __init__(self, file: BinaryIO, encoding: str, workspace: Workspace) -> None:
        self.notes: list[str] = []
        self.skipped = False  # its start was not read, so the first line may lack its own
        self._file = file
        self._workspace = workspace
        self._length = file.seek(0, os.SEEK_END)
        self.is_compressed = archives.unpacked(file) is not None
        head = next(self._chunks(_SAMPLE), b"")
        self.encoding = decoding.decode(head, encoding or workspace.encoding).encoding
        self._decoder = decoding.Decoder(self.encoding)
        if self.encoding.startswith("utf-16") and not decoding.decode(head).encoding.startswith("utf-16"):
            self._require_utf16(head)
        self._require_text(head)
        self._top = "\n".join([*as_shown(decoding.decode(head, self.encoding).text).split("\n")[:3], ""])
        if not self.is_compressed:
            file.seek(max(self._length - _SAMPLE, 0) // 2 * 2)
            self._require_text(file.read(_SAMPLE))

    @property
    def replaced(self) -> int:
        return self._decoder.replaced

    def notes_on(self, shown: str) -> list[str]:
        replaced = decoding.replaced_note(min(shown.count("\ufffd"), self.replaced), self.encoding)
        return [*self.notes, *filter(None, [replaced])]

    def lines_from(self, number: int) -> Iterator[Excerpt]:
        skip = number - 1
        for block in self.blocks():
            if skip < block.line_count:
                yield from block.lines()[skip:]
            skip = max(skip - block.line_count, 0)

    def blocks(self, last_bytes: int | None = None) -> Iterator[Block]:
        before = ""
        for text in self._whole_lines(self._last(last_bytes) if last_bytes else self._chunks(BLOCK)):
            yield Block(text, before, self._top if self.skipped or len(before) == _KEY_CHARS else "")
            before = f"{before}{text[-_KEY_CHARS:]}\n"[-_KEY_CHARS:]

    def _require_utf16(self, head: bytes) -> None:
        """Other text that is read as UTF-16 becomes characters in which no secret would be recognised."""
        if head and not _ASCII.search(decoding.decode(head, self.encoding).text):
            raise OtherEncoding(f"{self._file.name} is not {self.encoding}. Give another `encoding`.")

    def _require_text(self, sample: bytes) -> None:
        name, text = self._file.name, _PADDING.sub("", decoding.decode(sample, self.encoding).text)
        if archives.is_tar(sample):
            raise ToolFailed(f"{name} is a binary file: an archive ({size(self._length)}).")
        if "\0" in text and len(_CONTROL.findall(text)) > max(len(text) // 50, 1):
            raise ToolFailed(
                f"{name} is a binary file, not {self.encoding} text ({size(self._length)}). "
                "If it is UTF-16, `encoding` can be given."
            )

    def _chunks(self, count: int, start: int = 0) -> Iterator[bytes]:
        """Of `count` bytes each, apart from the last."""
        if (source := archives.unpacked(self._file)) is None:
            self._file.seek(start)
            while chunk := self._file.read(count):
                self._workspace.time_left()
                yield chunk
            return
        chunk = b""
        while True:
            self._workspace.time_left()
            try:
                more = source.read1(count - len(chunk))
            except archives.DAMAGED:
                self._note("[cut: the compressed file is damaged or unfinished, and was read up to there]")
                more = b""
            chunk += more
            if chunk and (len(chunk) == count or not more):
                yield chunk
                chunk = b""
            if not more:
                return

    def _last(self, count: int) -> Iterator[bytes]:
        if self.is_compressed:
            kept = deque(enumerate(self._chunks(BLOCK)), maxlen=count // BLOCK + 1)
            self.skipped = bool(kept and kept[0][0])
            return (chunk for _, chunk in kept)
        start = max(self._length - count, 0) // 2 * 2  # even, for UTF-16
        self.skipped = start > 0
        return islice(self._chunks(BLOCK, start), count // BLOCK + 4)  # a log can grow as fast as it is read

    def _decoded(self, chunks: Iterator[bytes]) -> Iterator[str]:
        if self.skipped:
            first = next(chunks, b"")
            self._decoder.decode(first[:_FIRST_BYTES])
            self._decoder.replaced = 0
            yield self._decoder.decode(first[_FIRST_BYTES:])
        yield from map(self._decoder.decode, chunks)
        yield self._decoder.decode(b"", final=True)

    def _whole_lines(self, chunks: Iterator[bytes]) -> Iterator[str]:
        raw = line = ""
        for text in self._decoded(chunks):
            raw += _PADDING.sub("", text) if "\0" in text else text  # `as_shown` would take far longer
            end = raw.rfind("\n") + 1 or _before_unfinished(raw)
            lines, found, line = (line + as_shown(raw[:end])).rpartition("\n")
            raw = raw[end:]
            if found:
                yield lines
            if len(line) > LONGEST_LINE:
                self._note(f"[a line of over {LONGEST_LINE:,} characters counts as several]")
                part = Excerpt(line, 0, len(line)).part(0, LONGEST_LINE)
                yield part.text
                line = line[part.end :]
        if line := line + as_shown(raw):
            yield line.removesuffix("\n")

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)


def _before_unfinished(text: str) -> int:
    """Where it can be cut without separating CR from LF, or splitting a colour code."""
    unfinished = _UNFINISHED.search(text, max(len(text) - 32, 0))
    return unfinished.start() if unfinished else len(text)
