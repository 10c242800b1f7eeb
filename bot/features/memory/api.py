"""The API's routes for notes."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field
from sqlmodel import col

from bot.api.bodies import Body, Number
from bot.api.table import Call, route, routes_of
from core.contracts.values import Value
from core.features.memory import scopes
from core.features.memory.notes import Notes, find
from core.features.memory.tables import Note
from core.store.tables import Session

PAGE_NOTES = 50
PLACE = "console"  # in the audit trail

Kind = Literal["person", "team", "everyone"]
Text = Annotated[str, Field(max_length=20_000)]


class NoteSearch(Body):
    search: Annotated[str, Field(max_length=200)] = ""
    scope: Kind | None = None
    skip: Annotated[int, Field(ge=0, le=10**6)] = 0


class OfNote(Body):
    note_id: Number


class NoteEdit(OfNote):
    text: Text
    old_text: Text = Field(description="The text that you saw. If it has changed since, the answer is 409.")


class NoteLine(Value):
    note_id: int
    scope: str
    team: str | None
    text: str
    author: str
    approver: str
    editor: str
    source: str
    session_id: str | None  # if it still exists, and the caller may read it
    created_at: float
    edited_at: float | None
    may_change: bool


class NoteList(Value):
    notes: list[NoteLine]
    total: int
    has_every_word: bool


class ForgottenNote(Value):
    note_id: int


@dataclass(frozen=True)
class NoteRoutes:
    notes: Notes

    @route("memory/list", mode="read")
    def list_notes(self, call: Call, body: NoteSearch) -> NoteList:
        """The notes that you may read: the best matches or the newest, 50 at a time."""
        among = scopes.readable(call.directory, call.person)
        if body.scope:
            among &= col(Note.scope).startswith(body.scope)
        found = find(call.tx, among, body.search, PAGE_NOTES, body.skip)
        lines = [_line(call, note) for note in found.rows]
        return NoteList(notes=lines, total=found.total, has_every_word=found.has_every_word)

    @route("memory/edit")
    def edit_note(self, call: Call, body: NoteEdit) -> NoteLine:
        """Replace a note's text."""
        note = self.notes.edit(call.tx, call.person, body.note_id, body.old_text, body.text, PLACE)
        return _line(call, note)

    @route("memory/forget")
    def forget_note(self, call: Call, body: OfNote) -> ForgottenNote:
        """Delete a note."""
        self.notes.forget(call.tx, call.person, [body.note_id], PLACE)
        return ForgottenNote(note_id=body.note_id)


def _line(call: Call, note: Note) -> NoteLine:
    session = call.tx.get(Session, note.session_id) if note.session_id else None
    return NoteLine(
        **note.model_dump(exclude={"id", "scope", "session_id"}),
        note_id=note.id,
        scope=note.scope.partition(":")[0],
        team=scopes.team_of(note.scope),
        session_id=session.id if session and call.access(session) else None,
        may_change=scopes.may_change(call.directory, call.person, note.scope),
    )


ROUTES = routes_of(NoteRoutes)
