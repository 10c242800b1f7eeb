"""What is in a file that leaves an environment. These functions block."""

import bz2
import gzip
import lzma
from collections.abc import Callable, Iterator
from io import BufferedIOBase, BytesIO
from os.path import splitext
from typing import IO
from zipfile import ZipFile, is_zipfile

from core.contracts.files import MB
from core.contracts.tools import NotRun
from core.text.redaction import Redactor, storable
from core.text.terminal import as_shown

MOST_UNPACKED = 50 * MB

_TEXT_TYPES = {
    ".md": "text/markdown",
    ".markdown": "text/markdown",
    ".html": "text/html",
    ".htm": "text/html",
    ".csv": "text/csv",
    ".json": "application/json",
}
_COMPRESSED: dict[bytes, Callable[[BytesIO], BufferedIOBase]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_SIGNATURES = {
    b"\x89PNG\r\n\x1a\n": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF8": "image/gif",
    b"%PDF-": "application/pdf",
}


def without_secrets(content: bytes, redactor: Redactor) -> bytes:
    """Text is redacted. A change would break any other file, so one that shows a secret is refused."""
    if (text := _as_text(content)) is not None:
        text = redactor.redact(text)
        # Colour codes can stand inside a secret, as where grep marks a match.
        if "\x1b" in text and (clean := redactor.redact(shown := as_shown(text))) != shown:
            text = clean
        return text.encode()
    for part in (content, *_unpacked(content)):
        legible = storable(part.replace(b"\0", b"").decode(errors="replace"))  # without NUL, UTF-16 shows too
        if redactor.redact(legible) != legible:
            raise NotRun("The file holds a secret, and is not UTF-8 text from which it could be taken out.")
    return content


def media_type(name: str, content: bytes) -> str:
    """The name decides only among kinds of text, so nothing can pose as an image."""
    if _as_text(content) is not None:
        return _TEXT_TYPES.get(splitext(name)[1].lower(), "text/plain")
    known = (kind for signature, kind in _SIGNATURES.items() if content.startswith(signature))
    return next(known, "application/octet-stream")


def _unpacked(content: bytes) -> list[bytes]:
    parts, room = [], MOST_UNPACKED
    try:
        for member in _members(content):
            with member:
                parts.append(member.read(room + 1))
            if (room := room - len(parts[-1])) < 0:
                break
    except Exception:  # each format has errors of its own
        raise NotRun("The archive is damaged or locked, so it cannot be checked for secrets.") from None
    if room < 0:
        raise NotRun(f"It unpacks to over {MOST_UNPACKED // MB} MB, too much to check for secrets.")
    return parts


def _members(content: bytes) -> Iterator[IO[bytes] | BufferedIOBase]:
    for signature, opener in _COMPRESSED.items():
        if content.startswith(signature):
            yield opener(BytesIO(content))
    # A zip may follow something else, as in a jar that starts with its launch script.
    if content.startswith(b"PK\x03\x04") or is_zipfile(BytesIO(content)):
        with ZipFile(BytesIO(content)) as archive:
            yield from map(archive.open, archive.infolist())


def _as_text(content: bytes) -> str | None:
    try:
        return None if b"\0" in content else content.decode()
    except UnicodeDecodeError:
        return None
