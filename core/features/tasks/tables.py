"""Work that goes on beside a session's turns."""

import time

from sqlalchemy import Double
from sqlmodel import AutoString, Field, SQLModel

from core.contracts.messages import Place, Sender
from core.contracts.people import Person
from core.contracts.tasks import Job, TaskState
from core.contracts.values import Value
from core.store.columns import json_column
from core.text.strings import Language


class Origin(Value):
    """The turn that started it, whose rights it has and whose chat hears of it."""

    place: Place
    sender: Sender
    author: Person
    environment: str
    language: Language
    replica: str = ""  # that runs it, if it is a command


class Check(Value):
    at: float
    outcome: str  # "holds", "not_yet" or "error"
    text: str


class Hits(Value):
    """Of a monitor that goes on after a hit."""

    count: int = 0
    latest: tuple[Check, ...] = ()
    holding: str = ""  # marks the latest hit, for as long as its condition holds
    reports: int = 0
    reported: int = 0  # how many of the hits the chat knows
    reported_at: float = 0


class TaskRow(SQLModel, table=True):
    """It is changed under its session's lock."""

    __tablename__ = "tasks"

    id: str = Field(primary_key=True)  # a subagent's is also its session's
    session_id: str = Field(index=True)  # the one that people talk in
    turn_id: str  # of that session
    job: Job = json_column(Job)
    origin: Origin = json_column(Origin)
    state: TaskState = Field(default="running", sa_type=AutoString)
    rewound: bool = False
    result: str = ""
    output: str = ""  # what was seen of a command's, until its result holds it all
    output_at: float | None = Field(default=None, sa_type=Double)
    hits: Hits | None = json_column(Hits | None, default=None)
    timeline: list[Check] = json_column(list[Check], default_factory=list)  # the latest Checks
    checks: int = 0
    held_since: float | None = Field(default=None, sa_type=Double)
    due_at: float | None = Field(default=None, index=True, sa_type=Double)
    """When a monitor next checks. A running command has a time in the past, so that the index finds it."""
    started_at: float = Field(default_factory=time.time, sa_type=Double)
    ended_at: float | None = Field(default=None, sa_type=Double)
