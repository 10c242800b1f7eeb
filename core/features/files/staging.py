"""Files for a message from a page: new uploads, and those of an earlier message."""

import time
from dataclasses import dataclass

from sqlmodel import col, delete, func, select

from core.contracts.files import FILE_BYTES, FOLDER_FILES, MB, MESSAGE_FILES, folder_of
from core.contracts.messages import Upload
from core.contracts.values import Refused, TooLarge
from core.features.files import names
from core.features.files.fetching import Fetcher
from core.runtime.engine import Engine
from core.sessions import records as sessions
from core.store.database import Store, Transaction
from core.store.tables import File
from core.text.formats import new_id
from core.text.redaction import Redactor

EXPIRE_UPLOAD = "expire_upload"  # a job
MOST_STAGED = 2 * MESSAGE_FILES  # for each person; the oldest make room
STAGED_SECONDS = 3600


@dataclass(frozen=True, eq=False)
class Uploads:
    store: Store
    engine: Engine
    redactor: Redactor
    fetcher: Fetcher

    async def stage(
        self, session_id: str, person_key: str, name: str, content: bytes, folder: str = ""
    ) -> Upload:
        """For a person who may write to the session, which the caller has checked. Raises `Refused`.

        An unreadable file is staged too, and its turn names the reason. `folder` is the path to a file of an
        attached folder, from that folder's own name on.
        """
        if len(content) > FILE_BYTES:
            raise TooLarge("files.too_large", each=FILE_BYTES // MB)
        name = names.tidy_path(f"{self.redactor.redact(folder)}/{names.tidy(self.redactor.redact(name))}")
        columns = await self.fetcher.read(name, content)
        id = new_id("f")

        def keep(tx: Transaction) -> None:
            if sessions.lock(tx, session_id).audience == "nobody":
                raise Refused("files.gone")
            where = {"id": id, "session_id": session_id, "person": person_key}
            tx.insert(File, where | {"kind": "attachment", "state": "staged"} | columns)
            tx.exec(delete(File).where(col(File.id).in_(_surplus(tx, person_key))))
            self.engine.schedule(tx, EXPIRE_UPLOAD, id, at=time.time() + STAGED_SECONDS)

        await self.store.run(keep)
        return Upload(name=columns["name"], ref=id, size=len(content))

    async def expire(self, id: str) -> None:
        await self.store.run_persistently(lambda tx: tx.exec(delete(File).filter_by(id=id, state="staged")))


def _surplus(tx: Transaction, person_key: str) -> list[str]:
    """The oldest uploads, past the room of `MOST_STAGED` whole files or folders."""
    theirs = select(File.id, File.name, func.length(File.content)).filter_by(
        state="staged", person=person_key
    )
    surplus, files, total = [], 0, 0
    for id, name, size in tx.exec(theirs.order_by(col(File.created_at).desc())):
        files, total = files + (1 if folder_of(name) else FOLDER_FILES), total + size
        if files > MOST_STAGED * FOLDER_FILES or total > MOST_STAGED * FILE_BYTES:
            surplus.append(id)
    return surplus


def claim(tx: Transaction, session_id: str, person_key: str, ref: str, turn_id: str, position: int) -> bool:
    """Give the turn the file that a page's `Upload` refers to. False if it is not theirs to give."""
    own, place = {"id": ref, "session_id": session_id}, {"turn_id": turn_id, "position": position}
    if tx.change(File, own | {"state": "staged", "person": person_key}, state="read", **place):
        return True
    earlier = tx.row(File, kind="attachment", **own)
    if earlier is None or earlier.state == "staged":
        return False
    # A copy, so that each turn's files stand alone, whichever turns a fork takes along.
    copy = {name: getattr(earlier, name) for name in File.model_fields}
    tx.insert(File, copy | place | {"id": new_id("f")})
    return True
