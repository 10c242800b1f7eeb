"""A session's attachments as they are stored, for an environment whose commands may read them."""

from dataclasses import dataclass

from sqlmodel import col, select

from core.store.database import Store
from core.store.tables import Event, File


@dataclass(frozen=True, eq=False)
class StoredAttachments:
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
