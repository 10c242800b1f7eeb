"""A message's files, from the platform to the model."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from sqlmodel import col, select

from core.agent.journal import Journal
from core.contracts.config import Config
from core.contracts.files import MB, MESSAGE_FILES, Attachment, folder_of
from core.contracts.messages import Message, Upload
from core.contracts.model import Entry, Model, Prompt
from core.contracts.platform import PlatformError
from core.contracts.retry import with_retries
from core.contracts.tools import Loaded
from core.contracts.values import Json
from core.delivery.platforms import Platforms
from core.features.files import encodings, names, staging
from core.features.files.fetching import Fetcher
from core.features.files.limits import Tally
from core.sessions.events import ContextAdded, FilesAttached
from core.sessions.turn import Turn
from core.store.database import Store, Transaction
from core.store.tables import Event, File, Session, Source
from core.text.formats import new_id
from core.text.redaction import Redactor

log = logging.getLogger(__name__)

WHOLE_BYTES, EXCERPT_BYTES = 64 << 10, 32 << 10
INLINE_BYTES_A_TOKEN = 1.5  # of the model's context, so that one message's files fill about half at most
MOST_IMAGES, MOST_IMAGE_BYTES = MESSAGE_FILES, 20 * MB  # of a request, which providers cap at about 32 MB
FETCH_SECONDS = 10
NOT_SHOWN = "is left out to make room for newer ones"


@dataclass(frozen=True, eq=False)
class Attachments:
    config: Config
    store: Store
    redactor: Redactor
    platforms: Platforms
    model: Model | None
    fetcher: Fetcher

    def expect(
        self, tx: Transaction, session: Session, turn_id: str, message: Message, first: int = 0
    ) -> None:
        """Fetching begins now, even if the message must queue: some platforms' links last only minutes."""
        tally, is_page = Tally(first), self.platforms.is_page(message.place)
        for position, upload in enumerate(message.files, first):
            name = (names.tidy_path if is_page else names.tidy)(upload.name)
            row: Json = {
                "id": new_id("f"),
                "session_id": session.id,
                "turn_id": turn_id,
                "position": position,
            }
            row |= {"kind": "attachment", "name": name}
            if problem := tally.add(name, upload.size or 0):
                tx.insert(File, row | {"state": "read", "problem": problem})
                continue
            if not is_page:
                source = Source(platform=message.place.platform, upload=upload)
                tx.insert(File, row | {"state": "pending", "source": source})
                tx.after_commit(self.fetcher.start, row["id"])
            elif not staging.claim(
                tx, session.id, message.sender.signed_in_as, upload.ref, turn_id, position
            ):
                tx.insert(File, row | {"state": "read", "problem": "gone"})

    def expect_quoted(
        self, session: Session, turn: Turn, quoted: tuple[Upload, ...], tx: Transaction
    ) -> None:
        """After the message's own, unless a worker before this one has got as far."""
        message = turn.start.message
        later = select(File.id).filter_by(session_id=session.id, turn_id=turn.id, position=len(message.files))
        if not tx.exec(later).first():
            self.expect(
                tx, session, turn.id, message.model_copy(update={"files": quoted}), len(message.files)
            )

    async def gather(self, session: Session, turn: Turn) -> FilesAttached:
        own = {"session_id": session.id, "turn_id": turn.id, "kind": "attachment"}
        pending = select(File.id).filter_by(state="pending", **own)
        while ids := await self.store.read_persistently(lambda tx: tx.exec(pending).all()):
            tasks = [task for id in ids if (task := self.fetcher.start(id))]
            await (asyncio.wait(tasks) if tasks else asyncio.sleep(1))
        rows = await self.store.run_persistently(partial(_take_up, own))
        files = await asyncio.to_thread(self._described, rows, bool(turn.start.agent))
        texts = (each for each in files if not (each.problem or each.is_image))
        return FilesAttached(files=files, loaded=tuple(Loaded(kind="file", name=each.name) for each in texts))

    async def with_images(self, history: Sequence[Entry]) -> Sequence[Entry]:
        """The log only names images. The newest get their content here."""
        ids = [image.id for entry in history if isinstance(entry, Prompt) for image in entry.images]
        if not ids:
            return history
        contents = await self.store.read_persistently(partial(_contents, ids[::-1][:MOST_IMAGES]))

        def filled(prompt: Prompt) -> Prompt:
            prompt = prompt.without(set(ids) - contents.keys(), NOT_SHOWN)
            images = tuple(each.model_copy(update={"content": contents[each.id]}) for each in prompt.images)
            return prompt.model_copy(update={"images": images})

        return [filled(entry) if isinstance(entry, Prompt) and entry.images else entry for entry in history]

    def _described(self, rows: Sequence[File], is_for_remote_agent: bool) -> tuple[Attachment, ...]:
        """A folder's files are only listed, except to a remote agent, which has no tool to read them."""
        files = {row.id: self._named(row) for row in rows}
        texts = [row for row in rows if not (files[row.id].problem or files[row.id].is_image)]
        texts = [row for row in texts if is_for_remote_agent or not folder_of(row.name)]
        room = int(self.config.compaction.context_tokens * INLINE_BYTES_A_TOKEN)
        # The shortest first, so that what they leave over goes to the rest.
        for done, row in enumerate(sorted(texts, key=_inlined)):
            count = min(_inlined(row), room // (len(texts) - done))
            room -= count
            inline = {
                "text": encodings.beginning(row.content, count),
                "is_cut": count < len(row.content),
                "lines": row.content.count(b"\n") + (not row.content.endswith(b"\n")),
            }
            files[row.id] = files[row.id].model_copy(update=inline)
        return tuple(files.values())

    def _named(self, row: File) -> Attachment:
        file = Attachment(
            id=row.id if row.content else "",
            **row.model_dump(include={"name", "media_type", "size", "partial", "problem", "detail"}),
        )
        if not file.problem and file.is_image and not (self.model and self.model.vision):
            return file.model_copy(update={"problem": "no_vision"})
        return file

    async def fetch_quoted(self, journal: Journal) -> bool:
        start, platform = journal.turn.start, self.platforms.get(journal.turn.start.message.place.platform)
        if not (start.message.has_context and platform):
            return False
        try:
            look_up = partial(platform.quoted_files, start.message, start.context_since)
            found = await with_retries(look_up, attempt_seconds=FETCH_SECONDS)
        except PlatformError as error:
            log.warning("%s: could not read a quoted message: %r", platform.name, error)
            await journal.write(
                ContextAdded(text="[Sitrep] Any file in the quoted message could not be fetched. Say so.")
            )
            return False
        if quoted := tuple(
            each.model_copy(update={"name": self.redactor.redact(each.name)}) for each in found
        ):
            await self.store.run_persistently(
                partial(self.expect_quoted, journal.session, journal.turn, quoted)
            )
        return bool(quoted)


def _take_up(own: Json, tx: Transaction) -> list[File]:
    """Only now are all sizes known. Each file gets a name that no other in the session has."""
    kept = select(File.name).filter_by(session_id=own["session_id"], kind="attachment", state="kept")
    namer, tally = names.Namer(tx.exec(kept.filter_by(problem=""))), Tally()
    rows = list(tx.exec(select(File).filter_by(**own).order_by(col(File.position))))
    for row in rows:
        if (problem := tally.add(row.name, 0 if row.problem else row.size)) and not row.problem:
            row.problem, row.content = problem, b""
        if not row.problem and row.state != "kept":
            row.name = namer.name(row.name)
        row.state = "kept"
    return rows


def _inlined(row: File) -> int:
    return len(row.content) if len(row.content) <= WHOLE_BYTES else EXCERPT_BYTES


def _contents(ids: Sequence[str], tx: Transaction) -> dict[str, bytes]:
    contents, room = {}, MOST_IMAGE_BYTES
    for row in (row for id in ids for row in tx.rows(File, id=id)):
        if (room := room - len(row.content)) >= 0:
            contents[row.id] = row.content
    return contents


@dataclass(frozen=True, eq=False)
class StoredAttachments:
    """As they are stored, for an environment whose commands may read them."""

    store: Store

    async def ids(self, session: str) -> dict[str, str]:
        turns = select(Event.turn_id).filter_by(session_id=session, kind="attached", rewound=False)
        kept = select(File.name, File.id).filter_by(
            session_id=session, kind="attachment", state="kept", problem=""
        )
        current = kept.where(col(File.turn_id).in_(turns))
        return dict(await self.store.read_persistently(lambda tx: tx.exec(current).all()))

    async def content(self, id: str) -> bytes:
        return await self.store.read_persistently(lambda tx: tx.value(File, "content", id=id)) or b""
