"""A session's files, as its page and the API send and show them."""

from collections.abc import Callable, Sequence

from sqlmodel import select

from core.contracts.files import FOLDER_FILES, MB, MESSAGE_BYTES, MESSAGE_FILES, Artifact
from core.contracts.messages import Upload
from core.contracts.values import Invalid, NotFound, Refused, TooLarge, Value
from core.features.files import diagrams, encodings, library
from core.features.files.limits import Tally
from core.sessions.access import Viewer
from core.store.database import Transaction
from core.store.tables import Event, File, Session
from core.text.markdown import to_html

PREVIEW_BYTES = 256 << 10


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
        diagrams=diagrams.in_html(text or "") if file.media_type == "text/html" else [],
        is_cut=text is not None and len(file.content) > PREVIEW_BYTES,
    )


def artifacts(tx: Transaction, session_id: str) -> list[Artifact]:
    """Oldest first. Those of rewound turns are left out."""
    return [row.artifact for row in library.of_session(tx, session_id)]


def file(tx: Transaction, session_id: str, id: str) -> File | None:
    """An artifact, or what is kept of an attachment: its redacted text or prepared image."""
    return tx.row(File, id=id, session_id=session_id, state="kept", problem="")
