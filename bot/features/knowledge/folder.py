"""A folder of knowledge on the gateway's disk. It is only ever read, under the rules of the file tools."""

import os
import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from adapters.environments.tools import files
from adapters.environments.tools.reach import OutOfReach, Reach, TeamFolders
from adapters.environments.tools.reading import open_regular
from adapters.environments.tools.tool import Tool, ToolFailed, Workspace
from core.contracts.tools import Output, ToolSpec
from core.contracts.values import Json
from core.features.knowledge.documents import HEAD_CHARS, Document
from core.features.knowledge.tools import READ
from core.text.decoding import Decoder
from core.text.redaction import Redactor

MOST_FILES, MOST_FOLDERS = 2000, 500
FILE_BYTES, FOLDER_CHARS = 256 << 10, 8 << 20
MOST_STRAYS = 0.02  # the share of a file's characters; with more it is binary, or in another encoding

_READ = Tool(ToolSpec(READ.name, "", files.ReadFile), files.read_file)
_LEFT_BY_PROGRAMS = ("__MACOSX", "__pycache__", "node_modules", "Thumbs.db", "desktop.ini")
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp")


class KnowledgeFolder:
    def __init__(
        self,
        path: Path,
        team: str | None,
        team_folders: TeamFolders,
        private_paths: Sequence[Path],
        redactor: Redactor,
        encoding: str,
    ) -> None:
        """`encoding` is that of the files which are not UTF-8."""
        self._encoding = encoding
        self.path = path.absolute()
        self._reach = Reach(self.path, (), private_paths, team_folders, [team])
        self._redactor = redactor
        self._known: dict[str, tuple[object, Document]] = {}  # by path, with what changes with the file
        self._notices: dict[tuple[str, str], Document] = {}

    async def read(self, arguments: Json, seconds: float) -> Output:
        known = self._known.get(arguments["path"])
        encoding = known[1].encoding if known else ""
        return await _READ.call(arguments, Workspace(self._reach, (), seconds, encoding, self._redactor))

    def scan(self) -> Mapping[str, Document]:
        known, room, problems = dict[str, tuple[object, Document]](), FOLDER_CHARS, list[tuple[str, str]]()
        for path in self._walk(problems):
            if len(known) == MOST_FILES:
                problems.append((str(self.path), "knowledge.too_many_files"))
                break
            most = FILE_BYTES if room > 0 else HEAD_CHARS
            stamp = (*_stamp(path), most)
            old = self._known.get(path)
            known[path] = old if old and old[0] == stamp else (stamp, self._read(path, most))
            room -= len(known[path][1].raw)
        self._known = known
        self._notices = {each: self._notices.get(each) or self._document(*each) for each in problems}
        return {each.name: each for each in [*(e for _, e in known.values()), *self._notices.values()]}

    def _walk(self, problems: list[tuple[str, str]]) -> Iterator[str]:
        """The files' paths, those nearest the top first. Hidden names include a ConfigMap's `..data`."""
        waiting, seen = deque([str(self.path)]), set[Path]()
        while waiting:
            folder = waiting.popleft()
            try:
                if (real := self._reach.resolve(folder)) in seen:
                    continue
                seen.add(real)
                with os.scandir(folder) as listing:
                    entries = sorted((e for e in listing if _is_wanted(e.name)), key=lambda e: e.name)
            except OutOfReach:
                if os.path.islink(folder):  # else it is another team's, whose name need not be told
                    problems.append((folder, "knowledge.withheld"))
                continue
            except OSError:
                problems.append((folder, "knowledge.unreadable"))
                continue
            if len(seen) > MOST_FOLDERS:
                problems.append((str(self.path), "knowledge.too_many_files"))
                return
            folders = {each.path for each in entries if _is_folder(each)}
            waiting += sorted(folders, key=lambda path: (os.path.islink(path), path))
            rest = [each for each in entries if each.path not in folders]
            yield from (e.path for e in sorted(rest, key=lambda e: not e.name.lower().startswith("duty")))

    def _read(self, path: str, most: int) -> Document:
        try:
            with open_regular(self._reach.resolve(path)) as file:
                data = file.read(most + 1)
        except OutOfReach:
            return self._document(path, "knowledge.withheld")
        except (OSError, ToolFailed):
            return self._document(path, "knowledge.unreadable")
        text, decoder = self._decoded(data[:most], is_whole=(is_whole := len(data) <= most))
        most_strays = max(len(text) * MOST_STRAYS, 1)
        is_misread = decoder.replaced > most_strays
        if text.count("\0") > (0 if is_misread else most_strays) or text.startswith(("%PDF-", "PK\3\4")):
            return self._document(path, "knowledge.not_text")
        text = text.replace("\0", "")
        if is_misread:  # such a line could hide a secret's label from the redactor
            text = re.sub(r"[^\r\n]+", lambda line: line[0] if line[0].isascii() else "\ufffd", text)
        problem = "knowledge.not_utf8" if decoder.replaced else "" if is_whole else "knowledge.only_start"
        # At a blank, so that no secret is cut in two.
        end = len(text) if is_whole else max(text.rfind("\n"), text.rfind(" "), 0)
        return self._document(path, problem, text[:end], decoder.encoding)

    def _decoded(self, data: bytes, *, is_whole: bool = True) -> tuple[str, Decoder]:
        """As for an attachment, valid UTF-8 stays so: a folder's files come from several editors."""
        decoders = [Decoder(each) for each in dict.fromkeys(["", self._encoding])]
        readings = [(each.decode(data, final=is_whole), each) for each in decoders]
        return min(readings, key=lambda each: each[1].replaced)

    def _document(self, path: str, problem: str, text: str = "", encoding: str = "") -> Document:
        name = self._decoded(os.fsencode(os.path.relpath(path, self.path)))[0]
        return Document(self._redactor.redact(name), text, self._redactor.redact, problem, path, encoding)


def _is_wanted(name: str) -> bool:
    is_hidden = name.startswith((".", "~$")) or name.lower().endswith(("~", ".bak", ".swp", *_PICTURES))
    return not is_hidden and name not in _LEFT_BY_PROGRAMS


def _is_folder(entry: os.DirEntry[str]) -> bool:
    with suppress(OSError):  # a loop of links
        return entry.is_dir()
    return False


def _stamp(path: str) -> tuple[int, ...]:
    with suppress(OSError):
        status = os.stat(path)
        return status.st_ino, status.st_ctime_ns, status.st_size
    return ()
