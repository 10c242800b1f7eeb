"""A session's files, as its page and the API send and show them."""

from collections.abc import Callable, Sequence
from html.parser import HTMLParser

from sqlmodel import select

from core.contracts.files import FOLDER_FILES, MB, MESSAGE_BYTES, MESSAGE_FILES, Artifact
from core.contracts.messages import Upload
from core.contracts.values import Invalid, NotFound, Refused, TooLarge, Value
from core.features.files import encodings, library
from core.features.files.limits import Tally
from core.sessions.access import Viewer
from core.store.database import Transaction
from core.store.tables import Event, File, Session
from core.text.markdown import to_html

PREVIEW_BYTES = 256 << 10

MOST_DIAGRAMS = 20


class Uploaded(Value):
    file_id: str
    name: str
    size: int


class Preview(Uploaded):
    kind: str  # an "artifact", or what is kept of an "attachment": its text or its prepared image
    media_type: str
    text: str | None  # if it is text
    html: str | None  # if it is Markdown
    diagrams: list[str]  # in Mermaid, if it is HTML
    is_cut: bool  # they hold only its beginning


def staged(viewer: Viewer, session: Session, ids: Sequence[str]) -> tuple[Upload, ...]:
    """This person's uploads, for one message."""
    theirs = select(File.name, File.size).filter_by(
        session_id=session.id, state="staged", person=viewer.person.key
    )
    uploads = []
    for id in dict.fromkeys(ids):
        if (found := viewer.tx.exec(theirs.filter_by(id=id)).first()) is None:
            raise Refused("console.no_upload")
        uploads.append(Upload(ref=id, name=found[0], size=found[1]))
    tally = Tally()
    name_of = {each.ref: each.name for each in uploads}
    problems = {tally.add(name_of[id], 0) for id in ids}
    if "too_many" in problems or "folder_full" in problems:
        raise Invalid("files.over_count", count=MESSAGE_FILES, files=FOLDER_FILES)
    if sum(each.size or 0 for each in uploads) > MESSAGE_BYTES:
        raise TooLarge("console.files_too_large", total=MESSAGE_BYTES // MB)
    return tuple(uploads)


def one(viewer: Viewer, session: Session, file_id: str) -> File:
    """Also a rewound turn's, to which a chat may still link, but then not by a share link."""
    found = file(viewer.tx, session.id, file_id)
    if found is None or (
        viewer.access(session) == "share"
        and not viewer.tx.rows(Event, turn_id=found.turn_id, kind="started", rewound=False)
    ):
        raise NotFound("console.no_file")
    return found


def is_text(file: File) -> bool:
    return file.media_type.startswith("text/") or file.media_type == "application/json"


def preview(file: File) -> Callable[[], Preview]:
    text = encodings.beginning(file.content, PREVIEW_BYTES).removeprefix("\ufeff") if is_text(file) else None
    return lambda: Preview(
        file_id=file.id,
        name=file.name,
        size=file.size,
        kind=file.kind,
        media_type=file.media_type,
        text=text,
        html=to_html(text or "") if file.media_type == "text/markdown" else None,
        diagrams=_diagrams_in(text or "") if file.media_type == "text/html" else [],
        is_cut=text is not None and len(file.content) > PREVIEW_BYTES,
    )


def artifacts(tx: Transaction, session_id: str) -> list[Artifact]:
    """Oldest first. Those of rewound turns are left out."""
    return [row.artifact for row in library.of_session(tx, session_id)]


def file(tx: Transaction, session_id: str, id: str) -> File | None:
    """An artifact, or what is kept of an attachment: its redacted text or prepared image."""
    return tx.row(File, id=id, session_id=session_id, state="kept", problem="")


def _diagrams_in(html: str) -> list[str]:
    """The text of each element that Mermaid's script would draw, as no report's script runs. Blocks."""
    finder = _DiagramFinder()
    finder.feed(html.replace("<![", "&lt;!["))  # the parser raises at a marked section that it does not know
    return [text for each in finder.found[:MOST_DIAGRAMS] if (text := "".join(each).strip())]


class _DiagramFinder(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[list[str]] = []
        self._inside = ""  # the diagram's tag

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._inside:
            # Not markup, but a line break in a label, or a class diagram's <<interface>>.
            self.handle_data("" if tag == "code" else self.get_starttag_text() or "")
        elif {"mermaid", "language-mermaid"}.intersection((dict(attrs).get("class") or "").split()):
            self._inside = tag
            self.found.append([])

    def handle_endtag(self, tag: str) -> None:
        if tag == self._inside:
            self._inside = ""

    def handle_data(self, data: str) -> None:
        if self._inside:
            self.found[-1].append(data)
