"""Finding, saving, editing and forgetting notes."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement
from sqlmodel import col, delete, func, select

from core.contracts.people import Directory, Person
from core.contracts.values import Invalid, NeedsResponder, NotFound, Refused, TooLarge
from core.features.memory import scopes
from core.features.memory.cache import NoteCache
from core.features.memory.tables import Note
from core.features.memory.text import NOTE_CHARS, cleaned
from core.store import search
from core.store.database import Transaction
from core.store.tables import AuditRow
from core.text.redaction import Redactor

KIND = "note"  # in the search index
SCOPE_NOTES = 10_000


def find(tx: Transaction, among: ColumnElement[bool], words: str, limit: int, skip: int = 0) -> search.Found:
    """The best matches or, with no words, the newest."""
    notes = select(Note).where(among)
    if words.strip():
        found = search.find(tx, KIND, words, notes, col(Note.id), skip + limit)
        return search.Found(found.rows[skip:], found.total, found.has_every_word)
    rows = tx.exec(notes.order_by(col(Note.id).desc()).offset(skip).limit(limit)).all()
    return search.Found(rows, count(tx, among))


def count(tx: Transaction, among: ColumnElement[bool]) -> int:
    return tx.exec(select(func.count()).select_from(Note).where(among)).one()


@dataclass(frozen=True, eq=False)
class Notes:
    directory: Directory
    redactor: Redactor
    cache: NoteCache

    def require_fit(self, text: str) -> None:
        """The text is `cleaned`."""
        if not text:
            raise Invalid("memory.empty")
        if len(text) > NOTE_CHARS:
            raise TooLarge("memory.too_long", count=len(text), most=NOTE_CHARS)
        if self.redactor.redact(text) != text:
            raise Invalid("memory.secret")

    def save(self, tx: Transaction, note: Note) -> Note:
        """Returns the one that its scope has with this text already, if any."""
        self.cache.changing(tx)
        if same := tx.row(Note, scope=note.scope, text=note.text):
            return same
        tx.add(note)
        tx.flush()
        search.put(tx, KIND, note.id, note.text)
        return note

    def edit(self, tx: Transaction, person: Person, id: int, old: str, new: str, place: str) -> Note:
        """`old` is the text that they saw, so that nobody overwrites another's edit unseen."""
        self.require_fit(text := cleaned(new))
        self.cache.changing(tx)
        note = self._to_change(tx, person, id)
        if note.text == text:
            return note
        if note.text != old:
            raise Refused("memory.edited_meanwhile", name=note.editor, text=note.text)
        note.text, note.editor, note.edited_at = text, person.name, time.time()
        search.put(tx, KIND, id, text)
        _audit(tx, person, "note_edited", note, place)
        return note

    def forget(self, tx: Transaction, person: Person, ids: Sequence[int], place: str) -> list[Note]:
        """All of them, or none."""
        self.cache.changing(tx)
        notes = [self._to_change(tx, person, id) for id in ids]
        for note in notes:
            _audit(tx, person, "note_forgotten", note, place)
        remove(tx, ids)
        return notes

    def _to_change(self, tx: Transaction, person: Person, id: int) -> Note:
        note = tx.row(Note, id=id)
        if note and scopes.may_change(self.directory, person, note.scope):
            return note
        if note is None or scopes.is_personal(note.scope):
            raise NotFound("memory.no_note", number=id)
        team = scopes.team_of(note.scope)
        raise NeedsResponder("memory.team_only" if team else "memory.responders_only", number=id, team=team)


def remove(tx: Transaction, ids: Sequence[int]) -> None:
    tx.exec(delete(Note).where(col(Note.id).in_(ids)))
    search.remove(tx, KIND, ids)


def _audit(tx: Transaction, person: Person, action: str, note: Note, place: str) -> None:
    """Operators read the trail, so it never has a personal note's text."""
    text = {} if scopes.is_personal(note.scope) else {"text": note.text}
    about = {"note": note.id, "scope": note.scope} | text
    where = {"place": place, "environment": "", "session_id": note.session_id or ""}
    tx.insert(AuditRow, where | {"action": action, "asked_by": person.key, "arguments": about})
