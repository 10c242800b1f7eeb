"""Lengths of time as people type them, in English and Chinese."""

import re

from core.text.formats import fold

_UNITS = {
    "s|secs?|seconds?|秒钟?": 1,
    "m|mins?|minutes?|分钟?|分鐘": 60,
    "刻钟?": 900,
    "h|hrs?|hours?|小?[时時]|钟头": 3600,
    "d|days?|天|日": 86_400,
    "w|wks?|weeks?|[周週]|星期|礼拜": 7 * 86_400,
}
_DIGITS = dict(zip("零一二两兩三四五六七八九", (0, 1, 2, 2, 2, 3, 4, 5, 6, 7, 8, 9), strict=True))
_NAMES = "one two three four five six seven eight nine ten eleven twelve"
_WORDS = {name: number for number, name in enumerate(_NAMES.split(), 1)} | {
    "fifteen": 15,
    "twenty": 20,
    "thirty": 30,
    "half an": 0.5,
    "half a": 0.5,
    "an": 1,
    "a ": 1,
    "半": 0.5,
}
_DIGIT = f"[{''.join(_DIGITS)}]"
# In "1,000" the comma may as well group thousands.
_NUMBER = rf"\d{{1,9}}(?:\.\d+|,\d\d?)?|\.\d+|{_DIGIT}?十{_DIGIT}?|{_DIGIT}|{'|'.join(_WORDS)}"
_HALF = "半| ?and a half"
_PART = re.compile(
    rf"({_NUMBER}) ?[个個]?({_HALF})?[ -]?({'|'.join(_UNITS)})(?![a-z钟鐘])({_HALF})?(?:[ ,.。]|and|零)*"
)


def seconds_in(text: str) -> float | None:
    """Of "2h", "1h 30m", "for half an hour" or "一个半小时". None for a number with no unit."""
    rest = " ".join(fold(text).split()).removeprefix("for ")
    rest = re.sub(r"(?<=\dh)([0-5]\d)$", r"\1m", rest)  # 1h30
    total, at = 0.0, 0
    while found := _PART.match(rest, at):
        unit = next(size for names, size in _UNITS.items() if re.fullmatch(names, found[3]))
        total, at = total + (_number(found[1]) + 0.5 * bool(found[2] or found[4])) * unit, found.end()
    return total if rest and at == len(rest) else None


def _number(text: str) -> float:
    if "十" in text:
        tens, _, ones = text.partition("十")
        return _DIGITS.get(tens, 1) * 10 + _DIGITS.get(ones, 0)
    known = _WORDS | _DIGITS
    return known[text] if text in known else float(text.replace(",", "."))
