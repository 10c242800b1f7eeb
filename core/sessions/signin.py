"""One-use sign-in links, and the sign-ins that they give."""

import hmac
import secrets
import time
from collections.abc import Collection

from sqlmodel import col, delete, select

from core.contracts.people import Directory, Person
from core.store.database import Transaction
from core.store.tables import Credential

LINK_MINUTES = 15
SIGN_IN_DAYS = 30


class SignIns:
    def __init__(self, secret_key: str, public_url: str, directory: Directory) -> None:
        self._key = secret_key.encode()
        self._public_url = public_url
        self._directory = directory

    def link(self, tx: Transaction, person: Person) -> str:
        """The token is in the fragment, which no proxy logs and no previewer sends."""
        return f"{self._public_url}/login#{self._issue(tx, 'link', person, LINK_MINUTES * 60)}"

    def redeem(self, tx: Transaction, link_token: str) -> str | None:
        """Use the link up and return a browser's token, or None if the link is no good."""
        person = self._holder(tx, "link", link_token)
        if person is None or not self.revoke(tx, link_token):
            return None
        return self._issue(tx, "browser", person, SIGN_IN_DAYS * 86400)

    def person(self, tx: Transaction, browser_token: str) -> Person | None:
        return self._holder(tx, "browser", browser_token)

    def id_of(self, browser_token: str) -> str:
        """It names that sign-in, and signs nobody in."""
        return self._digest(browser_token)

    def holders(self, tx: Transaction, ids: Collection[str]) -> dict[str, Person]:
        """By id, for those of these sign-ins that still hold."""
        self._directory.refresh(tx)
        valid = select(Credential).where(
            col(Credential.digest).in_(ids), Credential.expires_at >= time.time()
        )
        people = {row.digest: self._directory.person(row.person, row.name) for row in tx.exec(valid)}
        return {id: person for id, person in people.items() if person}

    def revoke(self, tx: Transaction, token: str) -> bool:
        return tx.exec(delete(Credential).where(col(Credential.digest) == self._digest(token))).rowcount == 1

    def csrf_token(self, browser_token: str) -> str:
        return self._digest(f"csrf:{browser_token}")

    def share_token(self, session_id: str, nonce: str) -> str:
        return self._digest(f"share:{session_id}:{nonce}")

    def derived_key(self, purpose: str) -> str:
        """A secret that lasts as long as sign-ins do: on every replica, and after a restore."""
        return self._digest(f"key:{purpose}")

    def _issue(self, tx: Transaction, kind: str, person: Person, seconds: float) -> str:
        now, token = time.time(), f"sitrep_{kind}_{secrets.token_hex(24)}"
        tx.exec(delete(Credential).where(col(Credential.expires_at) < now))
        digest = self._digest(token)
        tx.add(
            Credential(
                digest=digest, kind=kind, person=person.key, name=person.name, expires_at=now + seconds
            )
        )
        return token

    def _holder(self, tx: Transaction, kind: str, token: str) -> Person | None:
        row = tx.get(Credential, self._digest(token))
        if row is None or row.kind != kind or row.expires_at < time.time():
            return None
        self._directory.refresh(tx)
        return self._directory.person(row.person, row.name)

    def _digest(self, token: str) -> str:
        return hmac.new(self._key, token.encode(errors="replace"), "sha256").hexdigest()
