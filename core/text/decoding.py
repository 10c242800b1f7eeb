"""The one way in which bytes become text.

A byte-order mark decides the encoding. Without one it is the encoding that was named, or else UTF-8.
Nothing is guessed, since detectors take GBK for Korean or Big5. Stray bytes are replaced and counted.
"""

import codecs
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, cast

import webencodings
from pydantic import AfterValidator

_INVALID = "\udcff"  # no decoder yields it, so it is told apart from a U+FFFD that the text really holds
_MARK_INVALID = "sitrep-mark-invalid"
# Windows' code pages, which the web knows by other names.
_CODE_PAGES = {"cp932": "shift_jis", "cp949": "euc-kr", "cp950": "big5"}


def _mark_invalid(error: UnicodeError) -> tuple[str, int]:
    invalid = cast(UnicodeDecodeError, error)
    return _INVALID * (invalid.end - invalid.start), invalid.end


codecs.register_error(_MARK_INVALID, _mark_invalid)


def encoding_name(typed: str) -> str:
    """The usual name for the web's or Python's spelling. Blank stays blank. Raises `ValueError`."""
    if not (name := typed.strip()):
        return ""
    spellings = [name]
    with suppress(LookupError, ValueError):
        spellings.append(codecs.lookup(name).name.removesuffix("-sig").replace("utf-16-", "utf-16"))
    for spelling in filter(str.isascii, spellings):
        if (
            found := webencodings.lookup(_CODE_PAGES.get(spelling, spelling))
        ) and found.name != "replacement":
            return found.name
    raise ValueError(f"{name[:40]!r} is not a known encoding; give one such as utf-8, gbk, big5 or utf-16le")


EncodingName = Annotated[str, AfterValidator(encoding_name)]
"""For a setting or a tool's argument. Blank means that none was named."""


@dataclass(frozen=True)
class Decoded:
    text: str
    encoding: str
    """The one that was used. Name it to decode a later piece of the same bytes."""
    replaced: int

    @property
    def note(self) -> str:
        return replaced_note(self.replaced, self.encoding)


class Decoder:
    """For bytes that come in pieces, which may end inside a character."""

    def __init__(self, encoding: str = "") -> None:
        self._named = encoding or "utf-8"
        self._decoder = webencodings.IncrementalDecoder(self._named, _MARK_INVALID)
        self.replaced = 0

    def decode(self, data: bytes, final: bool = False) -> str:
        text = self._decoder.decode(data, final)
        self.replaced += text.count(_INVALID)
        return text.replace(_INVALID, "\ufffd")

    @property
    def encoding(self) -> str:
        return self._decoder.encoding.name if self._decoder.encoding else self._named

    @property
    def note(self) -> str:
        return replaced_note(self.replaced, self.encoding)


def decode(data: bytes, encoding: str = "") -> Decoded:
    decoder = Decoder(encoding)
    return Decoded(decoder.decode(data, final=True), decoder.encoding, decoder.replaced)


def replaced_note(replaced: int, encoding: str) -> str:
    """For the model. Empty if no byte was replaced."""
    if not replaced:
        return ""
    count = "1 byte is" if replaced == 1 else f"{replaced} bytes are"
    return (
        f"[{count} not valid {encoding}, and replaced with \ufffd. "
        "If the text is in another encoding, `encoding` can be given, such as gbk]"
    )
