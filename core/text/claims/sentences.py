"""Which stretches of a Markdown text cite which results."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from core.text.claims import citations

_CODE_BLOCK = re.compile(r"^[ \t>]*(```|~~~)[^`\n]*$.*?(?:^[ \t>]*\1|\Z)", re.DOTALL | re.MULTILINE)
_LINK_TARGET = re.compile(r"(?<=\])\([^()\s]*[/#:.][^()\s]*\)")
_LINE = re.compile(r"^[ \t>]*(?P<item>(?:[-*+•] +|\d{1,3}(?:[.)] +|、)))?(?P<text>\S.*)", re.MULTILINE)
_CITED = "\ufffc"  # stands for each character of a citation
# Citations that follow a full stop belong to the sentence before it.
_STOP = re.compile(
    r"`[^`]*`|(?P<stop>(?:[。！？]|(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bapprox)(?<!\b[ap]\.m)[.!?]"
    rf"(?=[*_\"”)]*(?:[\s{_CITED}]|$)))[*_\"”)]*(?: *{_CITED})*)"
)
_ONLY_SOURCES = re.compile(
    rf"[\W_]*(?:sources?|evidence|see|(?:数据)?来源|依据|见)?[\W_]*{_CITED}[\W_]*", re.I
)
_LEADS_IN = re.compile(rf"[:：][\s*{_CITED}]*$")
# No result is expected to hold what the writer proposes after the evidence.
_PROPOSAL = re.compile(r"\b(?:suggest|recommend|propose|(?:we|you) (?:should|could|can))\b|建议|可以", re.I)


@dataclass(frozen=True)
class Sentence:
    start: int
    text: str  # with its citations and link targets blanked out
    cites: tuple[int, ...]


@dataclass
class _Line:
    start: int
    text: str
    kind: str  # "row", "item" or "prose"
    inherited: tuple[int, ...] = ()


def cited_sentences(text: str) -> Iterator[Sentence]:
    """A table's row counts as one sentence. Code blocks are passed over."""
    text = _CODE_BLOCK.sub(_blank, text)
    found = list(citations.find(text))
    numbers = {each.start(): citations.numbers(each) for each in found}
    for each in found:
        text = text[: each.start()] + _CITED * len(each[0]) + text[each.end() :]
    text = _LINK_TARGET.sub(_blank, text)

    def cites(start: int, end: int) -> tuple[int, ...]:
        places = (each.start() for each in re.finditer(_CITED, text[start:end]))
        return tuple(dict.fromkeys(n for place in places for n in numbers.get(start + place, ())))

    lines = [
        _Line(each.start("text"), each["text"], _kind(each["text"], bool(each["item"])))
        for each in _LINE.finditer(text)
    ]
    for index, line in enumerate(lines):
        if own := cites(line.start, line.start + len(line.text)):
            for other in _covered_by(lines, index):
                other.inherited += own
    for line in lines:
        for start, end in [(0, len(line.text))] if line.kind == "row" else _stretches(line.text):
            own = cites(line.start + start, line.start + end)
            if line.kind == "item" and not own:
                own = cites(line.start + end, line.start + len(line.text))
            sentence = line.text[start:end]
            if proposal := _PROPOSAL.search(sentence, sentence.rfind(_CITED) + 1):
                sentence = sentence[: proposal.start()]
            if sentence.strip() and (own or line.inherited):
                yield Sentence(line.start + start, sentence.replace(_CITED, " "), own or line.inherited)


def every_sentence(plain: str) -> Iterator[Sentence]:
    """Of plain text, with none passed over."""
    for line in re.finditer(".+", plain):
        for start, end in _stretches(line[0]):
            yield Sentence(line.start() + start, line[0][start:end], ())


def _stretches(line: str) -> Iterator[tuple[int, int]]:
    return pairwise([0, *(each.end() for each in _STOP.finditer(line) if each["stop"]), len(line)])


def _kind(text: str, is_item: bool) -> str:
    return "item" if is_item else "row" if text.startswith("|") or text.count(" | ") > 1 else "prose"


def _covered_by(lines: list[_Line], index: int) -> Iterator[_Line]:
    """A citation also covers the list or table that it leads in or heads, or that it stands alone under."""
    line, after = lines[index], lines[index + 1 :]
    if _ONLY_SOURCES.fullmatch(line.text):
        others = lines[:index][::-1]
        if others and others[0].kind == "prose":
            others = others[:1]
    elif after and _heads(line, after[0]):
        others = after
    else:
        return
    for other in others:
        if other.kind != others[0].kind:
            break
        yield other


def _heads(line: _Line, following: _Line) -> bool:
    if line.kind == "row":
        return not following.text.strip("|-: ")
    return line.kind == "prose" and following.kind != "prose" and bool(_LEADS_IN.search(line.text))


def _blank(found: re.Match[str]) -> str:
    return re.sub(r".", " ", found[0])
