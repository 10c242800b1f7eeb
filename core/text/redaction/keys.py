"""Finds the lines of a private key, also in an excerpt that lacks its first or last line."""

import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import regex

Span = tuple[int, int]

_BASE64 = r"(?:[A-Za-z0-9+/]|\\/|\\u002[Bb])"
_START = r"(?:(?<=\\[nrt])|(?<![A-Za-z0-9+/\\]))"
_PADDING = r"(?:=|\\u003[Dd]){0,2}"
_LABEL = r"-{4,5} ?(?P<edge>BEGIN|END) (?P<label>[A-Z0-9 ]{1,40}|OpenVPN Static key V1)-{4,5}"
_PUTTY_LABEL = r"(?P<label>Private|Public)-Lines: \d+"
_PART = regex.compile(rf"{_LABEL}|{_PUTTY_LABEL}|{_START}(?P<line>{_BASE64}{{40,}}+{_PADDING})")
_LONG_WORD = re.compile(r"(?<![A-Za-z0-9+/\\])[A-Za-z0-9+/\\]{40}")
_PRIVATE = regex.compile(r"(?i)private|secret|static key")
_BREAK = r"(?:\r?\n|(?:\\{1,4}r)?\\{1,4}n)"
_LINE_END = rf"(?=[ \t\"',;+\\]{{0,8}}(?:{_BREAK}|\Z)|\"|[ ]?-{{4,5}} ?END)"
_ENDS_LINE = regex.compile(_LINE_END)
_LAST_WORD = regex.compile(rf"{_START}{_BASE64}++{_PADDING}(?:{_LINE_END}|(?<==)(?= ))")
_WORD_SO_FAR = regex.compile(r"(?r)[A-Za-z0-9+/=]*+")
_BLANK = regex.compile(rf"(?:\s|{_BREAK})*+")
_ONLY_A_MARGIN = regex.compile(rf"(?:\s|{_BREAK}|[\"',>#]|(?:[\w./-]+[:-])?\d+[:|\t -])*+")
_END_FOLLOWS = regex.compile(r"[^\n]{0,200}\n?(?:[^\n]{0,200}=\S{4}\r?\n)?[^\n]{0,200}?-{4,5} ?END ")
_NAMED_HASH = regex.compile(r"(?i)(?<==|(?:sha\d+|hash|digest|sum|etag|id|id-2)\W{1,4})")
_ENCODED_LABEL = "LS0tLS1CRUdJTi"  # "-----BEGIN" in Base64, as a Kubernetes Secret holds it
_WIDTHS = (64, 70, 76)  # at which PEM and PuTTY, OpenSSH, and MIME wrap
_MOST_MARGIN = 400  # between two lines of a key, such as a log's time and fields


@dataclass
class _Block:
    """Lines of Base64 in a row. `private` is None until a first or last line says what they are."""

    end: int
    private: bool | None = None
    lines: list[Span] = field(default_factory=list)


def find(text: str) -> Iterator[Span]:
    for block in _blocks(text):
        if block.private or (block.private is None and _is_wrapped_like_a_key(text, block.lines)):
            yield from block.lines
            if block.lines and (cut := _line_before(text, block.lines[0][0])):  # as by tail -c
                yield cut
            yield from _short_lines(text, block)


def unfinished(text: str) -> Iterator[int]:
    """Where lines start that the next ones could show to be a key's, or a certificate's."""
    if (word := _WORD_SO_FAR.match(text)) and re.search(r".[A-Z+]", word[0]):
        yield word.start()
    for block in _blocks(text):
        if block.private is None and _is_near(text, block.end, len(text), breaks=3):
            if (word and block.end >= word.start()) or _is_wrapped_like_a_key(text + "\n", block.lines):
                yield block.lines[0][0]
        elif block.private:
            end = max([block.end, *(end for _, end in _short_lines(text, block))])
            if end == len(text) or (_is_near(text, end, len(text), breaks=2) and "END" not in text[end:]):
                yield block.end


def _blocks(text: str) -> Iterator[_Block]:
    block = None
    if "----" not in text and "-Lines: " not in text and not _LONG_WORD.search(text):
        return
    for part in _PART.finditer(text):
        start, end = part.span()
        if label := part["label"]:
            private, is_end = bool(_PRIVATE.search(label)), part["edge"] == "END"
            if is_end and block and block.lines and _is_near(text, block.end, start, breaks=3):
                block.private = block.private or private
            elif is_end and private and (last := _line_before(text, start)):
                yield _Block(end, True, [last])
            if block:
                yield block
            block = None if is_end else _Block(end, private)
        elif part[0].startswith(_ENCODED_LABEL):
            yield _Block(end, b"PRIVATE" in base64.b64decode(part[0][:40].replace("\\", "A")), [(start, end)])
        elif block and _continues(text, block, part):
            block.lines.append((start, end))
            block.end = end
        elif _is_random(part[0]):
            if block:
                yield block
            block = _Block(end, None, [(start, end)])
    if block:
        yield block


def _continues(text: str, block: _Block, line: regex.Match[str]) -> bool:
    if block.private is not None and _BLANK.fullmatch(text, block.end, line.start()):
        return True
    if block.lines:
        return _is_random(line[0]) and _is_near(text, block.end, line.start(), breaks=2)
    # Fields such as Proc-Type and Comment may come first.
    return len(line[0]) >= 60 and _is_random(line[0]) and _is_near(text, block.end, line.start(), breaks=6)


def _is_near(text: str, start: int, end: int, breaks: int) -> bool:
    return end - start <= _MOST_MARGIN * breaks and text.count("\n", start, end) <= breaks


def _is_random(word: str) -> bool:
    """Unlike a hash in hex, a path or a class's name."""
    capitals = sum(map(str.isupper, word))
    return capitals >= len(word) / 5 and any(map(str.islower, word))


def _is_wrapped_like_a_key(text: str, lines: list[Span]) -> bool:
    for start, end in lines:
        line = re.sub(r"\\u....|\\/", "/", text[start:end]).removeprefix("+" if (end - start) % 2 else "")
        if len(line) in _WIDTHS and not _NAMED_HASH.match(text, start):
            return len(lines) > 1 or bool(_ENDS_LINE.match(text, end) or _next_short_line(text, end, True))
    return False


def _short_lines(text: str, block: _Block) -> Iterator[Span]:
    """A key's last line, or all of a key that is wrapped narrowly."""
    position, after_a_line = block.end, bool(block.lines)
    while word := _next_short_line(text, position, after_a_line):
        yield word
        position, after_a_line = word[1], word[1] - word[0] >= 16 and text[word[1] - 1] != "="


def _next_short_line(text: str, position: int, after_a_line: bool) -> Span | None:
    for word in _LAST_WORD.finditer(text, position, position + 2 * _MOST_MARGIN):
        start, end = word.span()
        if not _is_near(text, position, start, breaks=1) or text.find("-----", position, start) >= 0:
            break
        alone, is_last = _ONLY_A_MARGIN.fullmatch(text, position, start), _END_FOLLOWS.match(text, end)
        if alone and is_last and not word[0].isdigit() and (after_a_line or start > position):
            return start, end
        if alone and end - start >= 16 and (after_a_line or not word[0].isalpha()) and not _is_hex(word[0]):
            return start, end
        if (alone or after_a_line) and _is_base64(word[0]):
            return start, end
    return None


def _line_before(text: str, end: int) -> Span | None:
    words = _LAST_WORD.finditer(text, max(end - _MOST_MARGIN, 0), end)
    near = [word.span() for word in words if _is_base64(word[0]) and _is_near(text, word.end(), end, 2)]
    return near[-1] if near and "----" not in text[near[-1][1] : end] else None


def _is_hex(word: str) -> bool:
    return bool(re.fullmatch(r"[\da-fA-F]+", word))


def _is_base64(word: str) -> bool:
    if word.endswith("="):
        return len(word) >= 4 and (word.endswith("==") or not word.islower())
    return len(word) >= 4 and _is_random(word) and (len(word) >= 20 or not word.isalpha())
