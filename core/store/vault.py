"""Values that are encrypted at rest, with a key derived from the gateway's own."""

import json
import secrets
import time
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from sqlmodel import col, delete, select

from core.store.database import Store, Transaction
from core.store.tables import GrantRow

NONCE_BYTES = 12


class Slot(NamedTuple):
    kind: str
    server: str
    holder: str


class Vault:
    """A value is absent once it has expired, the secret key has changed, or it was moved to another slot."""

    def __init__(self, store: Store, secret_key: str) -> None:
        self._store = store
        self._cipher = AESGCM(
            HKDF(SHA256(), 32, salt=None, info=b"sitrep grants").derive(secret_key.encode())
        )

    async def get(self, slot: Slot) -> str | None:
        return await self._store.read(lambda tx: self._open(tx.get(GrantRow, slot)))

    async def everything(self) -> dict[Slot, str]:
        def read(tx: Transaction) -> dict[Slot, str]:
            rows = tx.exec(select(GrantRow))
            return {_slot_of(row): value for row in rows if (value := self._open(row)) is not None}

        return await self._store.read(read)

    async def put(self, slot: Slot, value: str | None) -> None:
        """None removes it."""
        await self._store.run(lambda tx: self._write(tx, slot, value, None))

    async def swap(
        self, slot: Slot, expected: str | None, value: str | None, seconds: float | None = None
    ) -> bool:
        """Like `put`, but only if the slot still holds what is expected."""

        def attempt(tx: Transaction) -> bool:
            if unchanged := self._open(tx.get(GrantRow, slot, with_for_update=True)) == expected:
                self._write(tx, slot, value, seconds)
            return unchanged

        return await self._store.run(attempt)

    def _write(self, tx: Transaction, slot: Slot, value: str | None, seconds: float | None) -> None:
        tx.connection().execute(delete(GrantRow).where(col(GrantRow.expires_at) <= time.time()))
        if value is None:
            tx.connection().execute(delete(GrantRow).filter_by(**slot._asdict()))
            return
        nonce = secrets.token_bytes(NONCE_BYTES)
        sealed = nonce + self._cipher.encrypt(nonce, value.encode(), json.dumps(slot).encode())
        expires_at = None if seconds is None else time.time() + seconds
        tx.put(GrantRow, slot._asdict(), sealed=sealed, expires_at=expires_at)

    def _open(self, row: GrantRow | None) -> str | None:
        if row is None or (row.expires_at is not None and row.expires_at <= time.time()):
            return None
        nonce, sealed = row.sealed[:NONCE_BYTES], row.sealed[NONCE_BYTES:]
        try:
            return self._cipher.decrypt(nonce, sealed, json.dumps(_slot_of(row)).encode()).decode()
        except InvalidTag:
            return None


def _slot_of(row: GrantRow) -> Slot:
    return Slot(row.kind, row.server, row.holder)
