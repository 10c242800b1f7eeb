"""Tells a file's format by its first bytes, since names are often missing or wrong.

A reader is imported only when its format comes up.
"""

import bz2
import gzip
import lzma
import re
from collections.abc import Callable, Iterable
from io import BufferedIOBase, BytesIO
from pathlib import PurePath
from zipfile import ZIP_DEFLATED, ZipFile

from adapters.documents.reading import MIB, Flawed

_MOST_UNPACKED = 256 * MIB
_OFFICE = "application/vnd.openxmlformats-officedocument."

# Each is long enough that no text begins so: a log may well start with "BM".
_IMAGES = {
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    "GIF": rb"GIF8[79]a",
    "WEBP": rb"RIFF....WEBP",
    "BMP": rb"BM....\0\0\0\0",
    "TIFF": rb"II\*\0|MM\0\*",
    "AVIF": rb"\0...ftypavi[fs]",
}
_PDF = rb"(?:\xef\xbb\xbf)?\s*%PDF-\d"
_ZIP = rb"PK\x03\x04|PK\x05\x06"
_OLD_OR_ENCRYPTED_OFFICE = rb"\xd0\xcf\x11\xe0"
_OTHER_BINARY = (
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|.{257}ustar(?:\0|  \0)"  # archives
    rb"|\0...ftyp|\x1a\x45\xdf\xa3|RIFF....(?:WAVE|AVI )|OggS\0|ID3[\x02-\x04]"  # HEIC, video and sound
    rb"|\x7fELF|MZ\x90\0|SQLite format 3\0|\xd4\xc3\xb2\xa1|\n\r\r\n....\x4d\x3c\x2b\x1a"  # programs, data
)
_TEXT_TYPES = {
    ".csv": "text/csv",
    ".tsv": "text/tab-separated-values",
    ".htm": "text/html",
    ".html": "text/html",
    ".md": "text/markdown",
}

_STRICT = b"http://purl.oclc.org/ooxml/"
_NAMESPACE = re.compile(rb"""(\s(?:xmlns(?::[\w.-]+)?|Type|uri)=["'])%b(\w+)/""" % re.escape(_STRICT))
_USUAL = rb"\1http://schemas.openxmlformats.org/\2/2006/"

_OPENERS: dict[bytes, Callable[[BytesIO], BufferedIOBase]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}


def image_format(content: bytes) -> str | None:
    return next((name for name, start in _IMAGES.items() if _begins(content, start)), None)


def document(content: bytes) -> tuple[str, Iterable[str]] | None:
    """The media type and the lines of a PDF or Office file. None for what may be plain text."""
    if _begins(content, _PDF):
        from adapters.documents import pdf

        return "application/pdf", pdf.read(content)
    if _begins(content, _ZIP):
        return _office(content)
    if _begins(content, _OLD_OR_ENCRYPTED_OFFICE):
        raise Flawed("encrypted" if "EncryptedPackage".encode("utf-16-le") in content else "unsupported")
    if _begins(content, _OTHER_BINARY):
        raise Flawed("unsupported")
    return None


def text_type(name: str) -> str:
    return _TEXT_TYPES.get(PurePath(name).suffix.lower(), "text/plain")


def _begins(content: bytes, pattern: bytes) -> bool:
    return bool(re.match(pattern, content, re.DOTALL))


def _office(content: bytes) -> tuple[str, Iterable[str]]:
    with ZipFile(BytesIO(content)) as archive:
        # `zipfile` unpacks no more than a member declares.
        sizes = {member.filename: member.file_size for member in archive.infolist()}
    if "[Content_Types].xml" not in sizes:
        raise Flawed("unsupported")
    if sum(sizes.values()) > _MOST_UNPACKED:
        raise Flawed("too_complex")
    content = _as_transitional(content)
    if any(re.fullmatch(r"word/document\d*\.xml", name) for name in sizes):
        from adapters.documents import word

        return _OFFICE + "wordprocessingml.document", word.read(content)
    if "xl/workbook.xml" in sizes:
        from adapters.documents import sheets

        return _OFFICE + "spreadsheetml.sheet", sheets.read(content)
    if "ppt/presentation.xml" in sizes:
        from adapters.documents import slides

        return _OFFICE + "presentationml.presentation", slides.read(content)
    raise Flawed("unsupported")


def _as_transitional(content: bytes) -> bytes:
    """The libraries read Office's "Strict Open XML" once it has the usual namespaces."""
    with ZipFile(BytesIO(content)) as source:
        names = source.namelist()
        if "_rels/.rels" not in names or _STRICT not in source.read("_rels/.rels"):
            return content
        with ZipFile(rewritten := BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as target:
            for name in dict.fromkeys(names):
                part = source.read(name)
                is_xml = name.endswith((".xml", ".rels"))
                target.writestr(name, _NAMESPACE.sub(_USUAL, part) if is_xml else part)
    return rewritten.getvalue()


def unpacked(content: bytes, most: int) -> tuple[bytes, bool]:
    """At most `most` bytes, and whether they are only the beginning. Any other file comes back as it is."""
    opener = next((each for start, each in _OPENERS.items() if re.match(start, content)), None)
    if opener is None:
        return content, False
    data = bytearray()
    with opener(BytesIO(content)) as stream:
        try:
            while len(data) <= most and (piece := stream.read1(1 << 16)):
                data += piece
        except EOFError:  # it was cut short, or copied while it was being written
            if not data:
                raise Flawed("damaged") from None
            return bytes(data), True
    return bytes(data[:most]), len(data) > most
