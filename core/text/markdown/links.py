"""Which addresses may be links, and when a link must show where it really goes."""

import unicodedata
from collections.abc import Iterator
from urllib.parse import quote, unquote, urlsplit

import regex

_ENTITY_END = regex.compile(r"(&#?\w+);")
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_NAME = regex.compile(r"(?V1)(://)?([[\w.\-]--\p{Han}]+)(?::\d+)?(?:/(?!/)[^\s:]*)?")
_HOST = regex.compile(r".\.\p{L}{2}|^\d+\.\d+\.\d+\.\d+$")
# Chinese puts no space after an address, so a wide character ends one.
_IN_URL = r"[^\s\p{C}<>\"“”‘’…—()\[\]\p{East_Asian_Width=W}\p{East_Asian_Width=F}]"
_BARE = regex.compile(
    rf"(?<![a-z0-9@./])(?:https?://|www\.)(?:{_IN_URL}|\({_IN_URL}*\)|\[{_IN_URL}*\])+(?<![.,;:!?'*])"
    r"|(?<![a-z0-9._%+:/-])(?P<mail>[a-z0-9._%+-]{1,64}@(?:[a-z0-9-]{1,63}\.)+[a-z]{2,63})",
    regex.IGNORECASE,
)
_REACH = 2048  # how far from a cut an address is looked for


def bare_addresses(text: str) -> Iterator[tuple[str, str]]:
    """The text in pieces, each with where it leads if it is a web or mail address, or else with ""."""
    end = 0
    for found in _BARE.finditer(text):
        scheme = "mailto:" if found["mail"] else "https://" * found[0].lower().startswith("www.")
        yield text[end : found.start()], ""
        yield found[0], safe_url(scheme + found[0])
        end = found.end()
    yield text[end:], ""


def address_at(text: str, cut: int) -> tuple[int, int] | None:
    """The start and end of the address that a cut here would split, or could be taken to."""
    for found in _BARE.finditer(text, max(cut - _REACH, 0), cut + _REACH):
        if found.start() < cut and not text[found.end() : cut].strip(".,;:!?'*"):
            return found.span()
    return None


def cut_before_address(text: str, most: int) -> str:
    """The first `most` characters, or fewer if they would end in part of an address."""
    if address := address_at(text, min(most, len(text))):
        return text[: address[0]].rstrip("(< ")
    return text[:most]


def safe_url(url: str) -> str:
    """The address with nothing in it that could end a link, or "" if it may not be one."""
    if not url.lower().startswith(("http://", "https://", "mailto:")) or not host_of(url):
        return ""
    scheme, _, rest = url.partition(":")
    return _ENTITY_END.sub(r"\1%3B", f"{scheme.lower()}:{quote(rest, safe='%/:?#@!$&*+,;=[]')}")


def host_note(label: str, url: str) -> str:
    """Text to follow a link whose label names another host."""
    host = host_of(url)
    seen = _INVISIBLE.sub("", unicodedata.normalize("NFKC", label)).lower().replace("。", ".")
    for has_scheme, name in _NAME.findall(seen):
        name = name.strip(".")
        if (has_scheme or _HOST.search(name)) and name.removeprefix("www.") != host.removeprefix("www."):
            return f" ({host})"
    return ""


def with_address(label: str, url: str) -> str:
    """A link or image as plain text."""
    if not url:
        return label
    if not label.strip():
        return url
    return label if unquote(url) in (unquote(label), f"mailto:{label}") else f"{label} ({url})"


def host_of(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    return parts.path.rpartition("@")[2].lower() if parts.scheme == "mailto" else parts.hostname or ""
