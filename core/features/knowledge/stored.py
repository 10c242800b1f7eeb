"""Saving and removing documents in the store. Each replica keeps them all in memory."""

import re
import time
import unicodedata
from collections.abc import Mapping

from sqlmodel import func, select

from core.contracts.people import Person
from core.contracts.values import Invalid, NeedsResponder, NotFound, TooLarge, TooMany
from core.features.knowledge.documents import DUTY, EXTENSION, Document, is_duty, key_of
from core.features.knowledge.tables import StoredDocument
from core.sessions import rights
from core.store.cache import VersionedCache
from core.store.database import Store, Transaction
from core.store.tables import AuditRow
from core.text.redaction import Redactor

MOST_CHARS, MOST_DOCUMENTS, NAME_CHARS = 12_000, 200, 100

_NAME = re.compile(r"\w[\w .()+-]*(?:/\w[\w .()+-]*)*")


def usual_name(typed: str) -> str:
    name = unicodedata.normalize("NFKC", typed).strip().strip("`\"'“”")
    return DUTY if is_duty(name) else name if not name or EXTENSION.search(name) else f"{name}.md"


def usual_text(typed: str) -> str:
    return "\n".join(line.rstrip() for line in typed.removeprefix("\ufeff").splitlines()).strip("\n")


def may_change(person: Person, team: str) -> bool:
    return person.role == "admin" or rights.may_approve(person, team or None)


class StoredDocuments(VersionedCache):
    def __init__(self, store: Store, redactor: Redactor) -> None:
        super().__init__(store, "documents-version")
        self.by_team: Mapping[str, Mapping[str, Document]] = {}
        self._redactor = redactor

    def _replace(self, tx: Transaction) -> None:
        found: dict[str, dict[str, Document]] = {}
        for row in tx.exec(select(StoredDocument)):
            found.setdefault(row.team, {})[row.name] = Document(row.name, row.text, self._redactor.redact)
        self.by_team = found

    def require_fit(self, tx: Transaction, team: str, name: str, text: str) -> None:
        if len(name) > NAME_CHARS or not _NAME.fullmatch(name) or self._redactor.redact(name) != name:
            raise Invalid("knowledge.bad_name", most=NAME_CHARS)
        if not text:
            raise Invalid("knowledge.empty")
        if len(text) > MOST_CHARS:
            raise TooLarge("knowledge.too_long", count=f"{len(text):,}", most=f"{MOST_CHARS:,}")
        if self._redactor.redact(text) != text:
            raise Invalid("knowledge.secret")
        others = select(func.count()).select_from(StoredDocument).filter_by(team=team)
        if tx.exec(others.where(StoredDocument.key != key_of(name))).one() >= MOST_DOCUMENTS:
            raise TooMany("knowledge.too_many", most=MOST_DOCUMENTS)

    def save(
        self, tx: Transaction, team: str, name: str, text: str, author: Person, approver: Person, place: str
    ) -> None:
        """The one way to store a document. `approver` has seen exactly this text."""
        require_right(approver, team)
        self.changing(tx)
        self.require_fit(tx, team, name, text)
        people = {"author": author.name, "approver": approver.name}
        key = {"team": team, "key": key_of(name)}
        tx.put(StoredDocument, key, name=name, text=text, saved_at=time.time(), **people)
        _audit(tx, "document_saved", {"team": team, "name": name, "text": text}, author, approver, place)

    def remove(self, tx: Transaction, team: str, name: str, person: Person, place: str) -> str:
        """Returns its name as it was saved."""
        require_right(person, team)
        self.changing(tx)
        if (row := tx.row(StoredDocument, team=team, key=key_of(name))) is None:
            raise NotFound("knowledge.not_stored", name=name[:NAME_CHARS])
        _audit(tx, "document_removed", {"team": team, "name": row.name}, person, person, place)
        tx.delete(row)
        return row.name


def require_right(person: Person, team: str) -> None:
    if not may_change(person, team):
        raise NeedsResponder("knowledge.team_only" if team else "knowledge.responders_only", team=team)


def _audit(
    tx: Transaction, action: str, about: dict[str, str], author: Person, approver: Person, place: str
) -> None:
    who = {"asked_by": author.key, "decided_by": approver.key}
    where = {"place": place, "environment": "", "session_id": ""}
    tx.insert(AuditRow, who | where | {"action": action, "arguments": about})
