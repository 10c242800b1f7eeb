"""Files as the log names them, their limits, and why the agent may not get one."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol, runtime_checkable

from cachetools import LRUCache

from core.contracts.messages import Message, Place, Upload
from core.contracts.values import Value
from core.text.strings import Language, strings

if TYPE_CHECKING:  # it imports this module
    from core.contracts.tools import Invocation


class Attachment(Value):
    id: str  # of its `File`; empty if none was kept
    name: str
    media_type: str = ""  # of what was kept: `text/plain`, or an image's
    size: int = 0  # of the original
    problem: str = ""  # why the agent does not get it; `reasons.reason` words it
    detail: str = ""  # of the problem; without one, `Extracted.note`
    partial: bool = False  # only its beginning could be read
    text: str = ""  # what the model gets without asking
    is_cut: bool = False  # more was kept than `text`
    lines: int = 0

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")


class Artifact(Value):
    id: str  # of its `File`
    name: str
    title: str
    media_type: str
    size: int
    query: str = ""  # of a chart
    legend: tuple[str, ...] = ()  # of a chart that the first release drew
    is_chart: bool = False


@runtime_checkable
class FileSource(Protocol):
    """An environment from which files can be published."""

    async def whole_file(self, reading: "Invocation") -> bytes:
        """The file of this call of `read_file`, by the same rules. Raises `NotRun` or `Unreachable`."""


class SessionFiles(Protocol):
    async def ids(self, session: str) -> dict[str, str]:
        """Of its attachments, by name."""

    async def content(self, id: str) -> bytes:
        """As it is stored: redacted text, or a prepared image."""


@runtime_checkable
class ShowsAttachments(Protocol):
    """An environment whose commands can read their session's attachments."""

    def show_attachments(self, files: SessionFiles) -> None: ...


@dataclass(frozen=True)
class Extracted:
    media_type: str  # of `image` if there is one, and otherwise of the file
    text: str = ""  # not yet redacted; surrogate escapes stand for bytes that are not UTF-8
    image: bytes = b""  # in a format and size that models take
    partial: bool = False  # the text is only the file's beginning
    note: str = ""  # for the model: how many bytes are not valid


Flaw = Literal["empty", "unsupported", "encoding", "encrypted", "damaged", "no_text", "too_complex"]


class Unreadable(Exception):
    def __init__(self, flaw: Flaw) -> None:
        super().__init__(flaw)
        self.flaw = flaw


class Extractor(Protocol):
    async def extract(self, name: str, content: bytes) -> Extracted:
        """Capped in time, in memory and in how many run at once. Raises only `Unreadable`."""


MB = 1 << 20
FILE_BYTES = 20 * MB
MESSAGE_FILES = 9
MESSAGE_BYTES = 50 * MB
FOLDER_FILES = 50
FOLDER_CHARS = 500  # of the path that leads to a file


def folder_of(name: str) -> str:
    """The attached folder that holds this file, or nothing. Only such a file's name has a slash."""
    return name.partition("/")[0] if "/" in name else ""


_KEYS = {
    "too_large": "files.too_large",
    "too_many": "files.too_many",
    "folder_full": "files.folder_full",
    "over_total": "files.over_total",
    "not_fetched": "files.not_fetched",
    "gone": "files.gone",
    "no_vision": "files.no_vision",
    "empty": "files.empty",
    "unsupported": "files.unsupported",
    "encoding": "files.encoding",
    "encrypted": "files.encrypted",
    "damaged": "files.damaged",
    "no_text": "files.no_text",
    "too_complex": "files.too_complex",
}


def reason(file: Attachment, language: Language) -> str:
    """Plain text. Empty if the agent gets all of it."""
    if not file.problem:
        return strings.plain(language, "files.partial") if file.partial else ""
    limits = {"each": FILE_BYTES // MB, "count": MESSAGE_FILES, "total": MESSAGE_BYTES // MB}
    return strings.plain(language, _KEYS[file.problem], detail=file.detail, files=FOLDER_FILES, **limits)


def newest(message: Message, uploads: Iterable[Upload]) -> tuple[Upload, ...]:
    """Of these, oldest first, as many as the message has room for. The agent gets the names of the rest."""
    others = tuple(each for each in uploads if each not in message.files)
    return others[max(len(others) + len(message.files) - MESSAGE_FILES, 0) :]


class EarlierFiles:
    """Those that stand before a message in its thread, for adapters that have just read that thread."""

    def __init__(self) -> None:
        self._noted: LRUCache[tuple[Place, str], tuple[Upload, ...]] = LRUCache(256)

    def note(self, message: Message, uploads: Iterable[Upload]) -> None:
        self._noted[message.place, message.id] = newest(message, uploads)

    async def of(self, message: Message, read: Callable[[], Awaitable[object]]) -> tuple[Upload, ...]:
        """`read` notes them, should that not have happened yet, as after a restart."""
        if (key := (message.place, message.id)) not in self._noted:
            await read()
        return self._noted.pop(key, ())
