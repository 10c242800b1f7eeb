"""The tables. Times are Unix seconds. A JSON value is replaced whole, never edited in place."""

import time
from typing import Literal

from sqlalchemy import JSON, BigInteger, Double, Index
from sqlmodel import AutoString, Field, SQLModel

from core.contracts.messages import Message, Place, Tap, Upload
from core.contracts.people import Person
from core.contracts.values import Json, Value
from core.contracts.views import Feedback
from core.store.columns import json_column
from core.text.strings import Language

Audience = Literal["creator", "group", "everyone", "nobody"]
"""Who may read a session. A deleted one has `nobody`, and keeps its row for the audit trail.
So has a subagent's, which is read only by way of its `root`."""


class Session(SQLModel, table=True):
    __tablename__ = "sessions"
    __table_args__ = (
        Index("ix_sessions_creator", "creator", "updated_at"),
        Index("ix_sessions_audience", "audience", "updated_at"),
        Index("ix_sessions_team", "first_team", "updated_at"),
    )

    id: str = Field(primary_key=True)
    entry_kind: str  # "im", "web", "api" or "automation"
    creator: str  # a Person.key
    audience: Audience = Field(sa_type=AutoString)
    language: Language = Field(sa_type=AutoString)
    environment: str
    team: str | None = None
    first_team: str | None = None  # who may read it is fixed at the start
    title: str = ""
    titled: bool = False  # for good: its title is no longer just its first message
    auto_titled: bool = False  # but was made from that message, and not by a person
    archived: bool = False
    share_nonce: str = ""  # while it is shared by a link
    incident: int | None = None
    chats: list[Place] | None = json_column(
        list[Place] | None, default=None
    )  # Places that are shown its turns
    parent: str | None = None  # of a subagent
    root: str | None = Field(default=None, index=True)  # of a subagent: the session that people talk in
    agent: str | None = None  # a remote one, which answers in the model's place
    note: str = ""  # for the agent, with the next turn
    context_tokens: int = 0  # as of the latest reply or compaction
    unasked_tokens: int = Field(default=0, sa_type=BigInteger)
    input_tokens: int = Field(default=0, sa_type=BigInteger)
    output_tokens: int = Field(default=0, sa_type=BigInteger)
    news_seq: int = 0  # of the latest answer or ask
    results: int = 0  # how many tools have run
    worker: str | None = None  # the replica that is working on it, for as long as that lives
    epoch: int = 0  # a worker may write only while this is the one that it took
    last_seq: int = 0
    turn_id: str | None = Field(default=None, index=True)  # the open turn
    side_turn_id: str | None = None  # one that began while the open turn waited for an approval
    waiting: bool = False  # nothing can be done until a person answers or a subagent reports
    context_since: float | None = Field(default=None, sa_type=Double)  # its thread is known up to here
    asker: str | None = None  # the sender who has its thread to themselves; empty once another has written
    timeline_seq: int = 0  # of the latest entry in its timeline
    created_at: float = Field(default_factory=time.time, sa_type=Double)
    updated_at: float = Field(default_factory=time.time, sa_type=Double)

    def note_writer(self, sender: str) -> None:
        """From a second person's first message on, everyone in its thread must mention Sitrep."""
        if self.asker and self.asker != sender:
            self.asker = ""


class Reader(SQLModel, table=True):
    """What one person has to do with one session."""

    __tablename__ = "readers"
    __table_args__ = (Index("ix_readers_person", "person", "pinned"),)

    session_id: str = Field(primary_key=True)
    person: str = Field(primary_key=True)
    took_part: bool = False
    pinned: bool = False
    read_seq: int = 0


class FeedbackRow(SQLModel, table=True):
    __tablename__ = "feedback"

    session_id: str = Field(primary_key=True)
    person: str = Field(primary_key=True)
    feedback: Feedback = json_column(Feedback)
    at: float = Field(index=True, sa_type=Double)


class Binding(SQLModel, table=True):
    """Ties a place to its current session."""

    __tablename__ = "bindings"

    platform: str = Field(primary_key=True)
    chat: str = Field(primary_key=True)
    thread: str = Field(primary_key=True)
    session_id: str = Field(index=True)


class InboxMessage(SQLModel, table=True):
    """A message or tap. One that becomes a turn gives the turn its id."""

    __tablename__ = "inbox"
    __table_args__ = (
        Index("ix_inbox_origin", "platform", "chat", "origin_id", unique=True),
        Index("ix_inbox_state", "state", "session_id"),
    )

    id: str = Field(primary_key=True)
    platform: str
    chat: str
    origin_id: str  # the platform's own
    state: str  # "parked", "held", "queued", "taken", "cancelled", "handled" or "refused"
    inbound: Message | Tap | None = json_column(
        Message | Tap | None, nullable=False
    )  # redacted; None once erased
    author: Person | None = json_column(Person | None, default=None)
    session_id: str | None = None
    position: int = 0  # in its session's queue; the lowest goes first
    received_at: float = Field(default_factory=time.time, sa_type=Double)

    @property
    def message(self) -> Message:
        """Of one that is or was to become a turn."""
        assert isinstance(self.inbound, Message)
        return self.inbound

    @property
    def person(self) -> Person:
        assert self.author
        return self.author


class Event(SQLModel, table=True):
    __tablename__ = "events"
    __table_args__ = (Index("ix_events_turn", "turn_id", "seq"),)

    session_id: str = Field(primary_key=True)
    seq: int = Field(primary_key=True)
    turn_id: str | None
    kind: str
    data: Json = Field(sa_type=JSON)
    at: float = Field(sa_type=Double)
    rewound: bool = False  # its turn is out of the conversation


class Ask(SQLModel, table=True):
    """Finds an ask in the log, by its id, code or deadline."""

    __tablename__ = "asks"
    __table_args__ = (Index("ix_asks_due", "state", "expires_at"),)

    id: str = Field(primary_key=True)
    code: str = Field(index=True)
    session_id: str = Field(index=True)
    turn_id: str
    state: str = "open"  # or "closed" or "answered_late"
    expires_at: float = Field(sa_type=Double)


class AuditRow(SQLModel, table=True):
    __tablename__ = "audit"

    id: int | None = Field(default=None, primary_key=True)
    at: float = Field(default_factory=time.time, sa_type=Double)
    action: str
    asked_by: str
    decided_by: str | None = None
    environment: str
    tool: str | None = None
    arguments: Json | None = Field(default=None, sa_type=JSON)
    detail: str | None = None
    place: str
    session_id: str
    turn_id: str | None = None


class Credential(SQLModel, table=True):
    """A sign-in link or a browser's sign-in. Only a keyed hash of its token is kept."""

    __tablename__ = "credentials"

    digest: str = Field(primary_key=True)
    kind: str  # "link" or "browser"
    person: str
    name: str
    expires_at: float = Field(index=True, sa_type=Double)


class KeyValue(SQLModel, table=True):
    """A named number that outlives the process."""

    __tablename__ = "marks"

    name: str = Field(primary_key=True)
    value: float = Field(sa_type=Double)


FileState = Literal["staged", "pending", "read", "kept"]
"""An attachment is `staged` on a page or `pending` on a platform, then `read`, and `kept` once its turn
has taken it up. Any other file is `kept` from the start."""


class Source(Value):
    platform: str
    upload: Upload


class File(SQLModel, table=True):
    __tablename__ = "files"

    id: str = Field(primary_key=True)
    session_id: str = Field(index=True)
    media_type: str = ""  # of `content`
    content: bytes = b""  # of an attachment: its redacted text or prepared image, never the original
    kind: Literal["chart", "attachment", "artifact"] = Field(default="chart", sa_type=AutoString)
    state: FileState = Field(default="kept", index=True, sa_type=AutoString)
    turn_id: str = ""
    name: str = ""
    size: int = Field(default=0, sa_type=BigInteger)  # of the original
    created_at: float = Field(default_factory=time.time, sa_type=Double)
    # Of an attachment:
    position: int = 0  # in its message
    person: str = ""  # the Person.key of whoever staged it
    source: Source | None = json_column(Source | None, default=None)  # while it is pending
    partial: bool = False  # the text is only the file's beginning
    problem: str = ""
    detail: str = ""


class GrantRow(SQLModel, table=True):
    """A key, an OAuth grant, a step towards one, or the tools that a server last listed."""

    __tablename__ = "grants"

    kind: str = Field(primary_key=True)
    server: str = Field(primary_key=True)
    holder: str = Field(primary_key=True)
    sealed: bytes
    expires_at: float | None = Field(default=None, sa_type=Double)
