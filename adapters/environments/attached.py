"""Copies of a session's attachments on disk, which its sandbox mounts read-only."""

import asyncio
import hashlib
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from core.contracts.files import SessionFiles

NAME_BYTES = 255


async def copy(files: SessionFiles, session: str, folder: Path) -> bool:
    """Makes the folder hold just those, and returns whether there are any. Raises `OSError`.

    Within a session a name always stands for the same content, so a file that is there already is right.
    """
    wanted = {folder / _relative(name): id for name, id in (await files.ids(session)).items()}
    for path in await asyncio.to_thread(_keep_only, wanted, folder):
        await asyncio.to_thread(_write, path, await files.content(wanted[path]), folder.with_suffix(".part"))
    return bool(wanted)


def _relative(name: str) -> Path:
    return Path(*map(_fitting, name.split("/")))


def _fitting(part: str) -> str:
    """Names were tidied when they were stored, but by characters, and a file system counts bytes."""
    if part in ("", ".", ".."):
        return "_"
    if len(encoded := part.encode()) <= NAME_BYTES:
        return part
    start, end = (each.decode(errors="ignore") for each in (encoded[:180], encoded[-60:]))
    return f"{start}~{hashlib.sha256(encoded).hexdigest()[:8]}~{end}"


def _keep_only(wanted: Collection[Path], folder: Path) -> list[Path]:
    """Removes the rest, such as those of a rewound turn. Returns the missing ones."""
    for parent, folders, names in os.walk(folder, topdown=False):
        for path in (Path(parent, name) for name in names):
            if path not in wanted:
                path.unlink()
        for name in folders:
            with suppress(OSError):  # unless it is empty
                Path(parent, name).rmdir()
    return [path for path in wanted if not path.exists()]


def _write(path: Path, content: bytes, draft: Path) -> None:
    """By way of a draft, so that neither a running command nor a crash leaves half a file to be read."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
