"""The artifacts of every session: finding, renaming and deleting them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from os.path import splitext
from typing import Annotated, Literal

from pydantic import ConfigDict, Field
from sqlalchemy import ColumnElement, LargeBinary
from sqlmodel import col, delete, func, or_, select

from core.contracts.files import Artifact
from core.contracts.values import Invalid, NotFound, Value
from core.features.files import names
from core.features.files.tables import ArtifactRow
from core.sessions import audit, rights
from core.sessions.access import Viewer, readable_conditions
from core.store import search
from core.store.database import Store, Transaction
from core.store.search.matching import contains
from core.store.tables import File, Session
from core.text.formats import one_line
from core.text.redaction import Redactor

KIND = "artifact"  # in the search index
INDEX_ARTIFACTS = "index_artifacts"  # a job
SEARCHED_BYTES, TITLE_CHARS = 64 << 10, 120


class ArtifactQuery(Value):
    model_config = ConfigDict(extra="forbid")

    search: Annotated[str, Field(max_length=200)] = ""
    scope: Literal["all", "personal", "team"] = "all"
    team: Annotated[str, Field(max_length=200, description="With the scope `team`: only this one.")] = ""
    order: Literal["created", "updated"] = Field("created", description="A search puts the best match first.")
    limit: Annotated[int, Field(ge=1, le=100)] = 30
    skip: Annotated[int, Field(ge=0, le=100_000)] = 0


class Listed(Artifact):
    session_id: str
    session_title: str
    team: str | None
    is_personal: bool
    may_manage: bool
    created_at: float
    updated_at: float


class Found(Value):
    artifacts: list[Listed]
    total: int
    has_every_word: bool = True


@dataclass(frozen=True, eq=False)
class Library:
    store: Store
    redactor: Redactor

    def find(self, viewer: Viewer, wanted: ArtifactQuery) -> Found:
        tx, sessions = viewer.tx, select(Session.id).where(or_(*readable_conditions(viewer)))
        if wanted.scope == "personal":
            sessions = sessions.filter_by(audience="creator")
        elif wanted.scope == "team":
            sessions = sessions.where(Session.audience != "creator")
            sessions = sessions.filter_by(first_team=wanted.team) if wanted.team else sessions
        readable = col(ArtifactRow.session_id).in_(sessions)
        among = select(ArtifactRow).where(readable)
        words, most = self.redactor.redact(wanted.search).split(), wanted.skip + wanted.limit
        found = search.find(tx, KIND, " ".join(words), among, col(ArtifactRow.id), most)
        if not (found.total and found.has_every_word):
            # Someone who is still typing has given only part of a word.
            named = among.where(*map(_is_named, words))
            if total := tx.exec(select(func.count()).select_from(named.subquery())).one():
                at = ArtifactRow.created_at if wanted.order == "created" else ArtifactRow.updated_at
                latest = named.order_by(col(at).desc(), col(ArtifactRow.id))
                found = search.Found(tx.exec(latest.limit(most)).all(), total)
        listed = [_listed(viewer, row) for row in found.rows[wanted.skip :]]
        return Found(artifacts=listed, total=found.total, has_every_word=found.has_every_word)

    def one(self, viewer: Viewer, id: str) -> Listed:
        row = viewer.tx.get(ArtifactRow, id)
        if row is None or not viewer.access(viewer.tx.get_one(Session, row.session_id)):
            raise NotFound("artifacts.none")
        return _listed(viewer, row)

    def rename(self, viewer: Viewer, session_id: str, id: str, title: str, name: str) -> Listed:
        """The extension stays, since it decided how the content was checked and how it is shown."""
        session, row = _to_manage(viewer, session_id, id)
        if not (title := one_line(self.redactor.redact(title), TITLE_CHARS)):
            raise Invalid("artifacts.no_title")
        suffix = splitext(row.artifact.name)[1]
        name = names.tidy(self.redactor.redact(name)) if name.strip() else row.artifact.name
        if splitext(name)[1].lower() != suffix.lower():
            name = names.tidy((name if suffix else name.replace(".", "_")) + suffix)
        before = _described(row)
        row.artifact = row.artifact.model_copy(update={"title": title, "name": name})
        row.updated_at = time.time()
        viewer.tx.change(File, {"id": id}, name=name)
        _index(viewer.tx, row.artifact)
        detail = f"{id}: {before} -> {_described(row)}"
        audit.note_session(viewer.tx, session, viewer.person, "artifact_renamed", detail)
        return _listed(viewer, row)

    def delete(self, viewer: Viewer, session_id: str, id: str) -> Listed:
        """Its file keeps an empty row, by which erasing the session finds its messages in the outbox."""
        session, row = _to_manage(viewer, session_id, id)
        listed = _listed(viewer, row)
        audit.note_session(viewer.tx, session, viewer.person, "artifact_deleted", f"{id}: {_described(row)}")
        viewer.tx.change(File, {"id": id}, content=b"", name="", problem="deleted")
        remove(viewer.tx, col(ArtifactRow.id) == id)
        return listed

    async def index_all(self, _: str) -> None:
        while await self.store.run_persistently(_index_next):
            pass


def add(tx: Transaction, session_id: str, turn_id: str, artifact: Artifact, at: float) -> None:
    where = {"id": artifact.id, "session_id": session_id, "turn_id": turn_id}
    tx.insert(ArtifactRow, where | {"artifact": artifact, "created_at": at, "updated_at": at})
    _index(tx, artifact)


def remove(tx: Transaction, *conditions: ColumnElement[bool]) -> None:
    if ids := tx.exec(select(ArtifactRow.id).where(*conditions)).all():
        search.remove(tx, KIND, ids)
        tx.exec(delete(ArtifactRow).where(*conditions))


def of_session(tx: Transaction, session_id: str) -> Sequence[ArtifactRow]:
    """The oldest first."""
    return tx.exec(
        select(ArtifactRow).filter_by(session_id=session_id).order_by(col(ArtifactRow.created_at))
    ).all()


def _is_named(word: str) -> ColumnElement[bool]:
    return or_(*(contains(col(ArtifactRow.artifact)[key].as_string(), word) for key in ("title", "name")))


def _index(tx: Transaction, artifact: Artifact) -> None:
    id, text = artifact.id, ""
    if artifact.media_type.startswith("text/") or artifact.media_type == "application/json":
        start = func.substr(File.content, 1, SEARCHED_BYTES, type_=LargeBinary)
        text = (tx.exec(select(start).where(File.id == id)).first() or b"").decode(errors="ignore")
    search.put(tx, KIND, id, "\n".join([artifact.title, artifact.name, artifact.query, text]))
    tx.change(ArtifactRow, {"id": id}, is_indexed=True)


def _index_next(tx: Transaction) -> bool:
    row = tx.exec(select(ArtifactRow).filter_by(is_indexed=False).limit(1).with_for_update()).first()
    if row:
        _index(tx, row.artifact)
    return row is not None


def _to_manage(viewer: Viewer, session_id: str, id: str) -> tuple[Session, ArtifactRow]:
    session = viewer.to_manage(session_id)
    if (row := viewer.tx.row(ArtifactRow, id=id, session_id=session.id)) is None:
        raise NotFound("artifacts.none")
    return session, row


def _described(row: ArtifactRow) -> str:
    return f"{row.artifact.title} ({row.artifact.name})"


def _listed(viewer: Viewer, row: ArtifactRow) -> Listed:
    session = viewer.tx.get_one(Session, row.session_id)
    return Listed(
        **row.artifact.model_dump(),
        session_id=session.id,
        session_title=session.title,
        team=session.first_team,
        is_personal=session.audience == "creator",
        may_manage=rights.may_manage(viewer.person, viewer.keys, session),
        created_at=row.created_at,
        updated_at=row.updated_at,
    )
