"""Ids, numbers, times and lines, as people and the model read them."""

import re
import secrets
import unicodedata
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, tzinfo

from core.text.markdown import plain_text
from core.text.markdown.links import address_at, cut_before_address, host_of
from core.text.strings import Language, strings

_CHINESE_ENDS = (*"。！？；：，）」", "。”")
_PREVIEWED_CHARS = 600  # of the source; the rest is not worth parsing
_ADDRESS_AFTER_LABEL = re.compile(r" \(https?://[^\s()]+\)")


def duration(seconds: float, language: Language) -> str:
    minutes, seconds = divmod(max(int(seconds), 0), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    unit = "days" if days else "hours" if hours else "minutes" if minutes else "seconds"
    return strings.plain(language, f"units.{unit}", d=days, h=hours, m=minutes, s=seconds)


def timestamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


def local_time(at: float, zone: tzinfo, pattern: str = "%Y-%m-%d %H:%M") -> str:
    """For people, as in "2026-03-01 09:30 UTC+8". The zone is usually `Config.timezone`."""
    return f"{datetime.fromtimestamp(at, zone):{pattern}} {utc_offset(at, zone)}"


def utc_offset(at: float, zone: tzinfo) -> str:
    """An offset, because an abbreviation such as CST names several zones."""
    offset = f"{datetime.fromtimestamp(at, zone):%z}"
    sign, hours, minutes = offset[0], int(offset[1:3]), offset[3:5]
    return f"UTC{sign}{hours}:{minutes}".removesuffix(":00").removesuffix("+0")


def size(count: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if count < 1024:
            return f"{count:.0f} B" if unit == "B" else f"{count:.1f} {unit}"
        count /= 1024
    return f"{count:.1f} TiB"


def shorten(text: str, most: int) -> str:
    """Half an address would be a link to nowhere, so one that does not fit leaves at most its host."""
    if len(text) <= most:
        return text
    kept = cut_before_address(text, most - 1)
    if (address := address_at(text, most - 1)) and not text.endswith(("(", "<"), 0, address[0]):
        start, end = address
        host = host_of(text[start:end]).removeprefix("www.")
        if host and start + len(host) < most:
            kept = text[:start] + host
    return kept + "…"


def one_line(text: str, most: int) -> str:
    return shorten(" ".join(text.split()), most)


def preview(markdown: str, most: int) -> str:
    """One plain line, as for a notification. A link shows only its label."""
    return one_line(_ADDRESS_AFTER_LABEL.sub("", plain_text(shorten(markdown, _PREVIEWED_CHARS))), most)


def sentences(*parts: str) -> str:
    """Joined by spaces, apart from after Chinese punctuation, which brings its own."""
    text = ""
    for part in filter(None, parts):
        text += part if not text or text.endswith(_CHINESE_ENDS) else f" {part}"
    return text


def listed(names: Sequence[str], most: int, language: Language | None = None) -> str:
    """The first few. With a language it counts the rest, and with none it ends in an ellipsis."""
    first, rest = [*names[:most]], len(names[most:])
    if language is None:
        return ", ".join(first + ["…"] * bool(rest))
    shown = strings.plain(language, "units.comma").join(first)
    return strings.plain(language, "units.and_more", names=shown, count=rest) if rest else shown


def listed_within(names: Sequence[str], most_bytes: int, written: Callable[[str], str] = str) -> str:
    """For the model: the first names that fit, each whole, and a count of the rest."""
    shown = []
    for name in names:
        if len(name) > most_bytes:
            continue
        if (most_bytes := most_bytes - len((name := written(name)).encode()) - 2) < 0:
            break
        shown.append(name)
    rest = len(names) - len(shown)
    return ", ".join(shown + [f"[{rest} more left out for length]"] * bool(rest))


def fold(text: str) -> str:
    """One spelling for text typed in any letter case or width."""
    return unicodedata.normalize("NFKC", text).casefold().strip()


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(10)}"
