"""Finding the figures, times, dates and names in a line, the same way for a claim and for a result."""

import errno
import re
import signal
from collections.abc import Iterator
from dataclasses import dataclass, replace

from core.text.claims import units
from core.text.claims.units import PLAIN, Unit


@dataclass(frozen=True, slots=True)
class Fact:
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Figure(Fact):
    value: float  # without its sign, since a fall of 5 is also written -5
    step: float  # the place of its last digit
    units: tuple[Unit, ...]  # none if it is bare


@dataclass(frozen=True, slots=True)
class Clock(Fact):
    seconds: int  # since midnight
    step: int
    offset: int | None  # from UTC, if it says


@dataclass(frozen=True, slots=True)
class Day(Fact):
    month: int
    day: int


@dataclass(frozen=True, slots=True)
class Name(Fact):
    text: str


# One character for one, so that places stay as they are. A Chinese comma separates clauses, not thousands.
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code) != "，"}
_NARROW |= str.maketrans("‐‑−\u00a0\u202f\u2009\u3000", "---    ")
_THOUSANDS = re.compile(r"(?<=[０-９])，(?=[０-９]{3}(?!\d))|(?<=\d)[\u00a0\u202f\u2009](?=\d{3}(?!\d))")

_MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
_MONTH = rf"(?:{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b"
_DAY = re.compile(
    r"\d{4}[-/](?P<m>\d\d?)[-/](?P<d>\d\d?)(?:T|\b)|(?:\d{4} ?年 ?)?(?P<m2>\d\d?) ?月 ?(?P<d2>\d\d?) ?[日号]"
    rf"|(?P<m3>{_MONTH}) +(?P<d3>\d\d?)(?:st|nd|rd|th)?\b(?!:)(?:,? 20\d\d\b)?"
    rf"|(?P<d4>\d\d?)[ /](?P<m4>{_MONTH})(?:[ /]20\d\d\b:?)?",
    re.ASCII,
)
_CLOCK = re.compile(
    r"(?:(?P<late>下午|晚上|傍晚) ?)?(?P<h>[01]?\d|2[0-3])"
    r"(?::(?P<m>[0-5]\d)(?::(?P<s>[0-5]\d)(?:[.,]\d+)?)?(?!\d)"
    r"| ?[点时](?: ?(?P<m2>[0-5]?\d)(?!\d) ?分?(?: ?(?P<s2>[0-5]?\d) ?秒)?|(?P<half>半))?|(?= ?[ap]m\b))"
    r"(?: ?(?P<noon>(?i:[ap]\.?m\b)))?"
    r"(?:(?P<utc>Z| ?\(?(?:UTC|GMT))?"
    r"(?:(?(utc)|(?<=:\d\d:\d\d|\.\d{5}|..\.\d{3}|\d{6}) ?(?=\+|-(?:\d{4}|[01]\d:[03]0(?!:))))"
    r"(?P<sign>[+-])(?P<oh>\d\d?)(?::?(?P<om>\d\d))?)?)",
    re.ASCII,
)
_UNIT = "|".join(re.escape(each) + r"(?![a-z_])" * each[-1].isascii() for each in units.NAMES)
_FIGURE = re.compile(
    r"(?P<share>百分之 ?)?(?P<number>(?:\d{1,3}(?:,\d{3})+(?!\d)|\d{1,30})(?:\.\d{1,30})?|\.\d{1,30})"
    rf"(?:e(?P<power>[+-]?\d\d?)\b)?(?:(?:多|余|[ -]?)(?P<unit>{_UNIT}))?",
    re.ASCII | re.IGNORECASE,
)
_WORD = re.compile(r"(?:~?/|\.{1,2}/)?\w(?:[\w./:@\\-]{0,300}\w)?", re.ASCII)
_START = re.compile(r"(?:~?/|\.{1,2}/)?\w|(?<![\w.])\.\d|百分之|下午|晚上|傍晚", re.ASCII)
# What follows a number makes it part of a name: 10.0.0.1, 7f3a9c1, 5xx.
_GOES_ON = re.compile(r"[a-z_]|\.\d|(?<=[a-z])\d+(?![\d.]*(?:ms|[hms])(?![a-z]))|-\w*\d[a-z]\w*\d", re.I)
_TERM = re.compile(
    r"p\d{2,3}(?:\.\d+)?|[1-5]xx|k[38]s|s3|ec2|ipv[46]|https?/?[\d.]+|utf-?8|sha-?\d+|md5|base64|x86(?:_64)?|"
    r"(?:arm|amd)64|l[1-7]|e2e|2fa|oauth2|ext4|inc-\d+|t\d+|\d+(?:st|nd|rd|th)|top-?\d+|utc-\d+|sev-?\d|p\d|"
    r"e\.g|i\.e|[ap]\.m|node\.js|/(?:s|sec|min|h)",
    re.IGNORECASE,
)
_NAME = re.compile(
    r"\d|[^\W_]\\?_[^\W_]|^[~.]*/\w|[a-z]{2}\.[a-z]{2}|"
    r"^(?:[A-Z][a-z]+){3,}$|^[A-Z]{4,}[a-z]{3,}$|[a-z](?:Error|Exception)$"
)
_CODES = {*errno.errorcode.values(), *signal.Signals.__members__}
_NOUN = re.compile(r"(?:\b(?:host|pod|node|service|deployment|namespace)|主机|节点|服务) ?$", re.IGNORECASE)
_RANGE = re.compile(r" ?(?:[-–—~→/]|->|to|and|of|到|至|升至|降至|升到|降到|涨到) ?")


def narrowed(text: str) -> str:
    return _THOUSANDS.sub(",", text).translate(_NARROW)


def facts(line: str) -> list[Fact]:
    """The line must be `narrowed`."""
    found: list[Fact] = []
    for fact in _scan(line):
        last = found[-1] if found else None
        if isinstance(fact, Figure) and isinstance(last, Figure):
            between = line[last.end : fact.start]
            if whole := between in ("", " ") and _joined(last, fact):
                found[-1] = whole
                continue
            if fact.units and not last.units and _RANGE.fullmatch(between):  # "from 120 to 300 ms"
                found[-1] = replace(last, units=(*fact.units, PLAIN))
        found.append(fact)
    return found


def _joined(first: Figure, second: Figure) -> Figure | None:
    """As in 1h30m, 2 分 10 秒 or 3万5千."""
    for kind, large in first.units:
        for other, small in second.units:
            if kind == other and (kind == "time" or small >= 1000) and second.value * small < large:
                value = first.value * large / small + second.value
                return Figure(first.start, second.end, value, second.step, ((kind, small),))
    return None


def _scan(line: str) -> Iterator[Fact]:
    place = 0
    while start := _START.search(line, place):
        at = start.start()
        if line[at] == "/" and at and line[at - 1].isascii() and line[at - 1] not in " `\"'(=[*:|":
            place = at + 1  # as in 3/5 or 20%/min
        elif fact := _day(line, at) or _clock(line, at) or _figure(line, at):
            place = fact.end
            yield fact
        elif word := _WORD.match(line, at):
            place = word.end()
            if (pair := re.fullmatch(r"([A-Za-z_]+:)[\d.]+\w{0,3}", word[0])) and _figure(
                line, at + pair.end(1)
            ):
                place = at + pair.end(1)  # a key and its value
            elif _is_name(line, word):
                yield Name(at, place, word[0].replace("\\", ""))
        else:
            place = start.end()


def _is_name(line: str, word: re.Match[str]) -> bool:
    text, before = word[0], line[max(word.start() - 12, 0) : word.start()]
    if all(_TERM.fullmatch(part) for part in text.split("/")) or _TERM.fullmatch(text):
        return False
    is_code = before.endswith("`") and line.startswith("`", word.end())
    return bool(is_code or text in _CODES or _NAME.search(text) or ("-" in text and _NOUN.search(before)))


def _day(line: str, at: int) -> Day | None:
    if not (found := _DAY.match(line, at)):
        return None
    month = found["m"] or found["m2"] or _MONTHS.index((found["m3"] or found["m4"])[:3]) + 1
    return Day(at, found.end(), int(month), int(found["d"] or found["d2"] or found["d3"] or found["d4"]))


def _clock(line: str, at: int) -> Clock | None:
    if not (found := _CLOCK.match(line, at)):
        return None
    hour, minute, second = int(found["h"]), found["m"] or found["m2"], found["s"] or found["s2"]
    if found["late"] or found["noon"]:
        hour = hour % 12 + (0 if (found["noon"] or "p")[0] in "aA" else 12)
    seconds = hour * 3600 + int(minute or (30 if found["half"] else 0)) * 60 + int(second or 0)
    offset = 0 if found["utc"] else None
    if found["sign"]:
        offset = int(f"{found['sign']}1") * (int(found["oh"]) * 3600 + int(found["om"] or 0) * 60)
    end = found.end() + ("(" in found[0] and line.startswith(")", found.end()))
    return Clock(at, end, seconds, 1 if second else 60 if minute else 900, offset)


def _figure(line: str, at: int) -> Figure | None:
    if not (found := _FIGURE.match(line, at)) or _GOES_ON.match(line, found.end()):
        return None
    number, scale = found["number"].replace(",", ""), 10.0 ** int(found["power"] or 0)
    meanings = units.meanings("%" if found["share"] else found["unit"] or "")
    if re.fullmatch(r"[45]\d\ds", found[0]):  # "the 503s"
        meanings = (PLAIN, *meanings)
    step = 10.0 ** -len(number.partition(".")[2])
    return Figure(at, found.end(), float(number) * scale, step * scale, meanings)
