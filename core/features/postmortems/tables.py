"""Postmortems and action items."""

import time
from typing import Literal

from sqlalchemy import Double
from sqlmodel import AutoString, Field, SQLModel

ItemState = Literal["open", "done", "dropped"]


class Postmortem(SQLModel, table=True):
    """One version. A save or a new draft adds the next, so nobody's text is ever replaced."""

    __tablename__ = "postmortems"

    incident_id: int = Field(primary_key=True)
    version: int = Field(primary_key=True)
    session_id: str = Field(index=True)
    text: str  # Markdown, without the action items
    editor: str = ""  # empty if it is Sitrep's draft
    digest: str  # of the facts that it began from
    narrative: str = ""  # of a draft: what the model wrote, checked
    is_writing: bool = False  # the model has yet to answer
    asked_in: str = ""  # the inbox message to answer once it has
    at: float = Field(default_factory=time.time, sa_type=Double)


class ActionItem(SQLModel, table=True):
    __tablename__ = "action_items"
    __table_args__ = ({"sqlite_autoincrement": True},)  # an old card's number never means a newer item

    id: int = Field(default=None, primary_key=True)
    incident_id: int = Field(index=True)
    session_id: str = Field(index=True)
    text: str
    owner: str
    owner_key: str = ""  # empty for a name that is no member's
    state: ItemState = Field(default="open", index=True, sa_type=AutoString)
    changed_by: str
    changed_at: float = Field(default_factory=time.time, sa_type=Double)
