"""The agent's way into the whole of an attachment."""

import asyncio
import io
import json
import time
from collections.abc import Iterator, Sequence
from itertools import islice

import regex
from pydantic import Field
from sqlmodel import select

from core.contracts.tools import Arguments, Invocation, NotRun, Output, Scope, Toolset, ToolSpec, cut
from core.features.files import encodings
from core.store.database import Store
from core.store.tables import File
from core.text import patterns

WINDOW_CHARS = 11_000  # with its notes, it passes the core's default limit uncut
MATCH_CHARS = 1000
SEARCH_SECONDS = 10


class ReadAttachment(Arguments):
    name: str = ""
    start_line: int = 1
    end_line: int | None = None
    skip_chars: int = Field(default=0, description="of a very long line")
    search: str = Field(default="", description="only lines with this text")
    regex: bool = False
    encoding: str = Field(default="", description="such as gbk")


READ = ToolSpec("read_attachment", "Read or search a file that someone attached.", ReadAttachment)


class AttachmentTools(Toolset):
    for_guests = True  # it reads only what the conversation holds

    def __init__(self, store: Store) -> None:
        self._store = store

    def offered(self, scope: Scope) -> Sequence[ToolSpec]:
        return [READ] if scope.names("file") else []

    async def run(self, invocation: Invocation, scope: Scope) -> Output:
        asked, known = ReadAttachment.model_validate(invocation.arguments), scope.names("file")
        name = asked.name.strip() or (known[0] if len(known) == 1 else "")
        inside = [each for each in known if each.startswith(f"{name.rstrip('/')}/")]
        deadline = time.monotonic() + min(SEARCH_SECONDS, invocation.seconds)
        if inside and asked.search:
            return Output(text=await self._search_folder(scope, inside, asked, deadline))
        lines = await self._excerpt(scope, name, asked, deadline) if name in known else None
        if lines is None:
            raise NotRun(f"Give one of these names: {json.dumps(inside or known, ensure_ascii=False)}")
        return Output(text="\n".join([f"{name}:", *lines]))

    async def _search_folder(
        self, scope: Scope, names: Sequence[str], asked: ReadAttachment, deadline: float
    ) -> str:
        found = {name: await self._excerpt(scope, name, asked, deadline) or [] for name in names}
        # Those with no match go unnamed, but not those that time ran out on.
        matching = {name: lines for name, lines in found.items() if lines and not _is_no_match(lines)}
        share = WINDOW_CHARS // max(len(matching), 1)
        parts = [f"{name}: " + cut("\n".join(lines), share) for name, lines in matching.items()]
        return "\n".join([f"Searched {len(names)} files. Those not named have no match.", *parts])

    async def _excerpt(
        self, scope: Scope, name: str, asked: ReadAttachment, deadline: float
    ) -> list[str] | None:
        which = select(File.content, File.detail).filter_by(
            session_id=scope.session, kind="attachment", state="kept", problem="", name=name
        )
        if (found := await self._store.read(lambda tx: tx.exec(which.limit(1)).first())) is None:
            return None
        return await asyncio.to_thread(excerpt, *found, asked, deadline - time.monotonic())


def _is_no_match(lines: Sequence[str]) -> bool:
    return len(lines) == 1 and lines[0].startswith("0 matching")


def excerpt(content: bytes, stored_note: str, asked: ReadAttachment, seconds: float) -> list[str]:
    try:
        text, note = encodings.as_text(content, asked.encoding)
    except ValueError as error:
        raise NotRun(str(error)) from None
    lines = _search(text, asked, seconds) if asked.search else _read(text, asked)
    return [*filter(None, [note if asked.encoding else stored_note]), *lines]


def _numbered(content: str, asked: ReadAttachment) -> Iterator[tuple[int, str]]:
    first, last = (min(max(each, 1), len(content) + 1) for each in (asked.start_line, asked.end_line or 1))
    lines = islice(
        enumerate(io.StringIO(content, newline="\n"), 1), first - 1, last if asked.end_line else None
    )
    return ((number, line.removesuffix("\n")) for number, line in lines)


def _read(content: str, asked: ReadAttachment) -> list[str]:
    shown: list[str] = []
    room, skip = WINDOW_CHARS, max(asked.skip_chars, 0)
    for number, line in _numbered(content, asked):
        entry = f"{number}: {line[skip : skip + WINDOW_CHARS]}"
        if shown and len(entry) >= room:
            return [*shown, f"[cut: go on with start_line={number}]"]
        shown.append(entry)
        if len(line) > skip + WINDOW_CHARS:
            return [*shown, f"[cut: go on with start_line={number}, skip_chars={skip + WINDOW_CHARS}]"]
        room, skip = room - len(entry) - 1, 0
    total = content.count("\n") + (not content.endswith("\n"))
    return [*shown, f"[the file has {total} lines]"]


def _search(content: str, asked: ReadAttachment, seconds: float) -> list[str]:
    try:
        pattern = patterns.compiled(asked.search if asked.regex else regex.escape(asked.search))
    except ValueError as error:
        raise NotRun(str(error)) from None
    shown: list[str] = []
    notes: list[str] = []
    room, count, deadline = WINDOW_CHARS, 0, time.monotonic() + seconds
    for number, line in _numbered(content, asked):
        skip = max(asked.skip_chars, 0) if number == max(asked.start_line, 1) else 0
        try:
            entries = _matches(pattern, number, line, skip, deadline)
            if time.monotonic() > deadline:
                raise TimeoutError
        except TimeoutError:
            notes.append(f"[cut: out of time at line {number}; simplify the search or start later]")
            break
        count += bool(entries)
        for at, entry in entries:
            if not notes and (room := room - len(entry) - 1) >= 0:
                shown.append(entry)
            elif not notes:
                notes.append(f"[cut: more matches from start_line={number}{f', skip_chars={at}' * (at > 0)}]")
    return [f"{count} matching lines" + ("" if count or asked.regex else " (regex was off)"), *shown, *notes]


def _matches(
    pattern: regex.Pattern[str], number: int, line: str, start: int, deadline: float
) -> list[tuple[int, str]]:
    """The line, or the parts of a long one that match, each with its place. At most one too many to show."""
    entries: list[tuple[int, str]] = []
    while len(entries) * MATCH_CHARS <= WINDOW_CHARS and start <= len(line):
        found = pattern.search(line, start, concurrent=True, timeout=max(deadline - time.monotonic(), 0))
        if not found:
            break
        if len(line) <= MATCH_CHARS:
            return [(0, f"{number}: {line}")]
        skip = max(found.start() - MATCH_CHARS // 4, 0)
        entries.append((skip, f"{number} (part, from skip_chars={skip}): {line[skip : skip + MATCH_CHARS]}"))
        # A match that the part's end splits is shown again in the next.
        start = skip + MATCH_CHARS - (MATCH_CHARS // 4 if skip + MATCH_CHARS < len(line) else -1)
    return entries
