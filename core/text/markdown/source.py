"""Making and trimming Markdown source, without parsing it."""

import re
from urllib.parse import quote

from core.text.markdown.links import address_at

LANGUAGE = re.compile(r"[A-Za-z0-9_+#.-]{1,32}")
NEWLINE = re.compile(r"\r\n?|\n")
# Unlike a real newline, this ends no table row, list item or bold text.
INLINE_NEWLINE = "&#10;"

_PUNCTUATION = re.compile(r"[\\`*~\[\]<&|]|(?<![^\W_])_|_(?![^\W_])|\A[-+>=:#(]|[!#]\Z")
_LIST_NUMBER = re.compile(r"\A(\d+)(?=[.)](?!\d))")
_EDGE_SPACE = re.compile(r"\A[^\S\v\x1c-\x1f\x85]|[^\S\v\x1c-\x1f\x85]\Z")
_FENCE = re.compile(r"^([ \t>]*(?:[-*+] +|\d+[.)] +)?)(`{3,}(?=[^`\n]*$)|~{3,})(.*)", re.MULTILINE)


def literal(text: str) -> str:
    """Source that parses to exactly this text, wherever inline text may stand."""
    escaped = _LIST_NUMBER.sub(r"\1\\", _PUNCTUATION.sub(r"\\\g<0>", text))
    if text.endswith("\\"):  # even when escaped, it would escape a table's next "|"
        escaped = escaped[:-2] + "&#92;"
    return _EDGE_SPACE.sub(lambda space: f"&#{ord(space[0])};", NEWLINE.sub(INLINE_NEWLINE, escaped))


def code_span(text: str) -> str:
    """Inline code. In a table cell, the caller must still write each `|` as `\\|`."""
    return INLINE_NEWLINE.join(map(_code_line, NEWLINE.split(text)))


def code_block(text: str, language: str = "") -> str:
    fence = _backticks(text, at_least=3)
    return f"{fence}{language if LANGUAGE.fullmatch(language) else ''}\n{text}\n{fence}"


def tail(source: str, max_bytes: int) -> str:
    """The end of `source` in at most `max_bytes` of UTF-8."""
    if len(source) <= max_bytes and len(_utf8(source)) <= max_bytes:
        return source
    room = max_bytes - len(_utf8("…"))
    while room > 0:
        end = _utf8(source[-room:])[-room:].decode(errors="ignore")
        result = _resume(source, len(source) - len(end))
        excess = len(_utf8(result)) - max_bytes
        if excess <= 0:
            return result
        room -= excess
    return "…" if max_bytes >= len(_utf8("…")) else ""


def _resume(source: str, cut: int) -> str:
    line_start = source.find("\n", cut - 1) + 1
    whole_lines = line_start > 0 and bool(source[line_start:].strip())
    if whole_lines:
        cut = line_start
    elif address := address_at(source, cut):
        cut = max(cut, address[1])
    opening = _open_fence(source, cut)
    if opening is None:
        return ("…\n" if whole_lines else "…") + source[cut:]
    container = re.compile(rf"^[ \t>]{{0,{len(opening[1])}}}", re.MULTILINE)
    return f"…\n{opening[2]}{opening[3]}\n{container.sub('', source[cut:])}"


def _open_fence(source: str, position: int) -> re.Match[str] | None:
    opening = None
    for fence in _FENCE.finditer(source, 0, position):
        if opening is None:
            opening = fence
        elif fence[2].startswith(opening[2]) and not fence[3].strip() and len(fence[1]) < len(opening[1]) + 4:
            opening = None
    return opening


def _code_line(line: str) -> str:
    if not line:
        return ""
    ticks = _backticks(line, at_least=1)
    padded = "`" in (line[0], line[-1]) or (line[0] == line[-1] == " " and line.strip())
    return f"{ticks} {line} {ticks}" if padded else f"{ticks}{line}{ticks}"


def _backticks(text: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", text))])


def _utf8(text: str) -> bytes:
    return text.encode(errors="replace")


def link(label: str, url: str) -> str:
    """Rendering turns it back into text if the address is not one that may be linked."""
    return f"[{literal(label)}]({quote(_utf8(url), safe=':/?#@!$&*+,;=%~[]')})"
