"""The table of notes."""

from sqlalchemy import Double, Index
from sqlmodel import Field, SQLModel


class Note(SQLModel, table=True):
    __tablename__ = "notes"
    # A number is never used again, so that a repeated `/memory forget` cannot hit another note.
    __table_args__ = (Index("ix_notes_scope", "scope", "id"), {"sqlite_autoincrement": True})

    id: int = Field(default=None, primary_key=True)
    scope: str  # as in `scopes.py`
    text: str
    author: str  # a name, as are the next two
    approver: str = ""
    editor: str = ""
    source: str  # the platform on which it was asked for
    session_id: str | None = Field(default=None, index=True)  # until that is deleted
    created_at: float = Field(sa_type=Double)
    edited_at: float | None = Field(default=None, sa_type=Double)
