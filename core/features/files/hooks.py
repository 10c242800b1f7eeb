"""Files in messages, turns and sessions."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from sqlmodel import col, select

from core.agent.hooks import TurnHooks
from core.agent.journal import Journal
from core.contracts.config import Config
from core.contracts.messages import Message
from core.contracts.model import Entry
from core.contracts.people import Person
from core.features.files import cards, library, staging
from core.features.files.attachments import Attachments
from core.features.files.fetching import Fetcher
from core.features.files.tables import ArtifactRow
from core.intake.arrival import Arrival
from core.intake.hooks import IntakeHooks
from core.plugin import LifecycleHooks
from core.runtime.engine import Engine
from core.sessions.events import AnyEvent, FilesAttached, ModelReplied, ToolFinished
from core.sessions.hooks import Fork, SessionHooks
from core.sessions.post_cards import CardPoster
from core.sessions.turn import Turn
from core.store.database import Transaction
from core.store.tables import File, Session

_PENDING = select(File.id).filter_by(state="pending")
_STAGED = select(File.id, File.created_at).filter_by(state="staged")


@dataclass(frozen=True, eq=False)
class FileSessions(SessionHooks):
    config: Config
    poster: CardPoster

    def event_appended(self, tx: Transaction, session: Session, turn: Turn, event: AnyEvent) -> None:
        if isinstance(event, ToolFinished) and event.artifact:
            library.add(tx, session.id, turn.id, event.artifact, event.at)
        if (
            isinstance(event, FilesAttached)
            or (isinstance(event, ToolFinished) and event.artifact)
            or (isinstance(event, ModelReplied) and event.reply.unseen)
        ):
            self.poster.show_cards(
                tx, session, turn, partial(cards.of_event, self.config, session, turn, event)
            )

    def session_forked(self, tx: Transaction, fork: Fork) -> None:
        files = tx.exec(select(File.id, File.turn_id).filter_by(session_id=fork.source.id)).all()
        for id in (
            id for id, turn_id in files if turn_id in fork.turn_ids
        ):  # one at a time: each may be large
            moved = {"id": fork.new_id(id), "session_id": fork.session.id}
            file = tx.get_one(File, id)
            tx.insert(File, file.model_dump() | moved | {"turn_id": fork.new_id(file.turn_id)})
        for row in library.of_session(tx, fork.source.id):
            if row.turn_id in fork.turn_ids:
                copy = row.artifact.model_copy(update={"id": fork.new_id(row.id)})
                library.add(tx, fork.session.id, fork.new_id(row.turn_id), copy, row.created_at)

    def turns_rewound(self, tx: Transaction, session: Session, turn_ids: set[str], by: Person) -> None:
        library.remove(tx, col(ArtifactRow.session_id) == session.id, col(ArtifactRow.turn_id).in_(turn_ids))

    def session_erased(self, tx: Transaction, session_ids: Sequence[str], *, pruned: bool) -> Sequence[str]:
        library.remove(tx, col(ArtifactRow.session_id).in_(session_ids))
        return ()


@dataclass(frozen=True, eq=False)
class FileTurns(TurnHooks):
    attachments: Attachments

    async def prepare(self, journal: Journal) -> None:
        turn = journal.turn
        if not turn.last(FilesAttached) and (
            await self.attachments.fetch_quoted(journal) or turn.start.message.files
        ):
            await journal.write(await self.attachments.gather(journal.session, turn))

    async def complete_history(self, journal: Journal, history: Sequence[Entry]) -> Sequence[Entry]:
        return await self.attachments.with_images(history)


@dataclass(frozen=True, eq=False)
class FileIntake(IntakeHooks):
    attachments: Attachments

    def queued(self, arrival: Arrival, session: Session, message: Message) -> None:
        self.attachments.expect(arrival.tx, session, arrival.row.id, message)

    def routed(self, arrival: Arrival) -> None:
        cards.mention_ignored(arrival)


@dataclass(frozen=True, eq=False)
class FileLifecycle(LifecycleHooks):
    engine: Engine
    fetcher: Fetcher

    def resume(self, tx: Transaction) -> None:
        if tx.value(ArtifactRow, "id", is_indexed=False):
            self.engine.schedule(tx, library.INDEX_ARTIFACTS, at=time.time())
        for id in tx.exec(_PENDING):
            tx.after_commit(self.fetcher.start, id)
        for id, at in tx.exec(_STAGED).all():
            self.engine.schedule(tx, staging.EXPIRE_UPLOAD, id, at=at + staging.STAGED_SECONDS)
