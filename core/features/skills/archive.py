"""Unpacking a skill's zip archive. It is done in memory: nothing of it is ever written to a disk."""

import stat
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from core.contracts.files import MB
from core.contracts.skills import SkillDocument
from core.contracts.values import Invalid, Refused, TooLarge
from core.text.decoding import decode
from core.text.formats import one_line

MOST_BYTES, MOST_FILES, PATH_CHARS = 2 * MB, 200, 200
MAIN = "SKILL.md"
_CLUTTER = {"__MACOSX", ".DS_Store", "Thumbs.db"}

Parse = Callable[[bytes, str], SkillDocument]
"""Takes a SKILL.md and the name of its folder. Raises `ValueError`."""


@dataclass(frozen=True)
class Archive:
    document: SkillDocument
    files: dict[str, bytes]  # by path within the skill, SKILL.md first

    @property
    def texts(self) -> dict[str, str | None]:
        """The same for the admin who looks them over and for the agent."""
        read = {path: decode(content) for path, content in self.files.items()}
        return {path: None if e.replaced or "\0" in e.text else e.text for path, e in read.items()}


def unpack(content: bytes, name: str, parse: Parse) -> Archive:
    """`name` serves if the skill states none and has no folder. Blocks, and raises `Refused`."""
    if len(content) > MOST_BYTES:
        raise _too_large()
    try:
        with ZipFile(BytesIO(content), metadata_encoding="utf-8") as archive:
            files = _read(archive)
    except Refused:
        raise
    except Exception:  # a damaged archive has errors of many kinds
        raise Invalid("skill_archive.damaged") from None
    # SKILL.md is at the top, or in the one folder that holds all else.
    folder = next(iter(files), "").partition("/")[0]
    if all(path.startswith(f"{folder}/") for path in files):
        name, files = folder, {path.removeprefix(f"{folder}/"): data for path, data in files.items()}
    if (main := next((path for path in files if path.lower() == MAIN.lower()), None)) is None:
        raise Invalid("skill_archive.no_skill")
    try:
        document = parse(files[main], name)
    except ValueError as error:
        raise Invalid("skill_archive.bad_skill", problem=one_line(str(error), 300)) from None
    return Archive(document, {MAIN: files.pop(main), **dict(sorted(files.items()))})


def _read(archive: ZipFile) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    taken, room = set(), MOST_BYTES
    for member in archive.infolist():
        if not (path := _path(member)):
            continue
        if path.casefold() in taken:
            raise Invalid("skill_archive.twice", path=path)
        taken.add(path.casefold())
        # Python sets no bound on what the other methods unpack in one step.
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise Invalid("skill_archive.damaged")
        with archive.open(member) as opened:
            files[path] = opened.read(room + 1)
        if (room := room - len(files[path])) < 0 or len(files) > MOST_FILES:
            raise _too_large()
    return files


def _path(member: ZipInfo) -> str:
    """Empty for a folder, and for what a file manager adds."""
    written = unicodedata.normalize("NFC", member.orig_filename).replace("\\", "/")
    parts = [part for part in written.split("/") if part not in ("", ".")]
    shown = one_line("".join(char if char.isprintable() else "?" for char in written), 100)
    if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
        raise Invalid("skill_archive.link", path=shown)
    escapes = ".." in parts or written.startswith("/") or written[1:2] == ":"
    if escapes or not written.isprintable() or len(written) > PATH_CHARS:
        raise Invalid("skill_archive.bad_path", path=shown, most=PATH_CHARS)
    return "" if written.endswith("/") or _CLUTTER.intersection(parts) else "/".join(parts)


def _too_large() -> TooLarge:
    return TooLarge("skill_archive.too_large", size=MOST_BYTES // MB, count=MOST_FILES)
