"""The check itself: a pure function of a text and its results. On large results, call it in a thread."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta

from core.text.claims.evidence import Evidence, read
from core.text.claims.facts import Clock, Day, Fact, Figure, Name, facts, narrowed
from core.text.claims.figures import ABOUT, ABOUT_AFTER, Figures
from core.text.claims.marks import MARKED, Result, Unverified
from core.text.claims.sentences import Sentence, cited_sentences, every_sentence
from core.text.claims.units import PLAIN

DAY = 86400
ROUGH_SECONDS = 180  # what "around 14:05" allows

# The writer's own numbering, and a chat command that it offers.
_NO_CLAIM = re.compile(
    r"\b(?:step|option|hypothesis) \d\b|第 ?\d ?步|(?:步骤|方案) ?\d(?!\d)|(?:^|(?<=[ :;]))\(\d\)|\b24/7\b|"
    r"(?:\b(?:run|type|send|use)|运行|输入|发送|使用) ?`?/[a-z]+(?![\w/.-]\w)",
    re.IGNORECASE,
)
_CLOSING_EMPHASIS = re.compile(r"\*{1,3}(?![\d`])|")
_CODE_SPAN = re.compile(r"(`+).+?\1|\bhttps?://[!-~]+(?<![.,;)])")


def unverified(text: str, results: Mapping[int, Result], utc_offset: int = 0) -> list[Unverified]:
    """The figures and names in cited sentences that their results do not bear out, unless marked already.

    `results` are by number, 3 for [T3]. `utc_offset` is that of the reader's zone, in seconds.
    """
    evidence: dict[int, Evidence] = {}
    found: list[Unverified] = []
    for sentence in cited_sentences(text):
        evidence |= {n: read(results[n]) for n in sentence.cites if n in results and n not in evidence}
        found += _of_sentence(sentence, [evidence[n] for n in sentence.cites if n in evidence], utc_offset)
    return found


def unverified_throughout(plain: str, source: Result, utc_offset: int = 0) -> list[Unverified]:
    """For plain text that has one source, and so is checked whether or not it cites it."""
    evidence, found = [read(source)], dict[int, Unverified]()
    given = {each.value for each in facts(narrowed(source.text)) if isinstance(each, Figure)}
    for sentence in every_sentence(plain):
        # In a tool's result a count may be that of its lines. Here it must be stated.
        for fact in facts(text := narrowed(sentence.text)):
            is_count = isinstance(fact, Figure) and fact.units in ((), (PLAIN,)) and fact.value not in given
            if is_count and not re.fullmatch(r"\d+\.", text.strip()) and not MARKED.match(text, fact.end):
                end = sentence.start + fact.end
                found[end] = Unverified(sentence.text[fact.start : fact.end], (), end)
        found |= {each.end: each for each in _of_sentence(sentence, evidence, utc_offset)}
    return [*found.values()]


def _of_sentence(sentence: Sentence, evidence: Sequence[Evidence], offset: int) -> Iterator[Unverified]:
    text = _NO_CLAIM.sub(lambda found: " " * len(found[0]), narrowed(sentence.text))
    stated = facts(text)
    figures = Figures(text, stated, evidence)
    for fact in stated:
        match fact:
            case Figure():
                holds = figures.bear_out(fact)
            case Clock():
                is_rough = ABOUT.search(text[: fact.start][-20:]) or ABOUT_AFTER.match(text, fact.end)
                holds = any(_has_clock(each, fact, offset, bool(is_rough)) for each in evidence)
            case Day():
                holds = any(_has_day(each, fact, offset) for each in evidence)
            case Name():
                is_cut = text.startswith(("…", "...", "-*", "-…"), fact.end)
                holds = _has_name("\n".join(each.text for each in evidence), fact.text, is_cut)
        if not holds and not MARKED.match(text, end := _mark_place(text, fact)):
            yield Unverified(sentence.text[fact.start : fact.end], sentence.cites, sentence.start + end)


def _mark_place(text: str, fact: Fact) -> int:
    """Outside code, addresses and emphasis, so that the mark breaks none of them."""
    spans = (each.end() for each in _CODE_SPAN.finditer(text) if each.start() <= fact.start < each.end())
    end = max(next(spans, 0), fact.end)
    closing = _CLOSING_EMPHASIS.match(text, end)
    return closing.end() if closing and text.count("*", 0, fact.start) else end


def _has_name(text: str, name: str, is_cut: bool = False) -> bool:
    lower = name.lower()
    is_commit = re.fullmatch(r"[0-9a-f]{7,}", lower)
    pattern = "v?" + re.escape(lower.removeprefix("v")) if re.match(r"v?\d+\.", lower) else re.escape(lower)
    start = r"(?<![a-z0-9])(?<!\d\.)" if lower[0].isalnum() else ""
    if re.search(start + pattern + ("" if is_commit or is_cut else r"(?![a-z0-9])"), text):
        return True
    # As in deploy/checkout-1 or db-1:5432, whose parts a result may give apart. Not so a path.
    parts = re.split(r"[/:@]", name)
    if len(parts) == 1 or not all(parts) or re.search(r"/.*\.[a-z]+$", lower):
        return False
    return all(_has_name(text, part) for part in parts if facts(part))


def _has_clock(evidence: Evidence, claim: Clock, local: int, is_rough: bool) -> bool:
    """A time that names no zone may be in UTC or in the reader's."""
    early = max(claim.step / 2, ROUGH_SECONDS * is_rough)
    late = max(claim.step - 1, ROUGH_SECONDS * is_rough)
    for clock in (each for line in (evidence.context, *evidence.lines) for each in line.clocks):
        theirs = (0, local) if clock.offset is None else (clock.offset,)
        ours = (0, local, *theirs) if claim.offset is None else (claim.offset,)
        for shift in {our - their for our in ours for their in theirs}:
            apart = (clock.seconds + shift - claim.seconds + DAY // 2) % DAY - DAY // 2
            if -early <= apart <= late:
                return True
    return False


def _has_day(evidence: Evidence, claim: Day, local: int) -> bool:
    if (claim.month, claim.day) in evidence.days:
        return True
    shifts = {
        (clock.seconds + local) // DAY
        for line in (evidence.context, *evidence.lines)
        for clock in line.clocks
        if not clock.offset
    }
    try:
        days = [
            date(year, claim.month, claim.day) - timedelta(each) for each in shifts for year in (2024, 2025)
        ]
    except ValueError:
        return False
    return any((each.month, each.day) in evidence.days for each in days)
