"""Stored members, and requests for access."""

from typing import Literal

from sqlalchemy import Double
from sqlmodel import AutoString, Field, SQLModel

from core.contracts.config import Role
from core.contracts.messages import Place
from core.store.columns import json_column

RequestState = Literal["open", "granted", "declined", "lapsed"]


class MemberRow(SQLModel, table=True):
    __tablename__ = "members"

    key: str = Field(primary_key=True)  # "PLATFORM:ID", so what was theirs before stays theirs
    name: str  # no other member's, and fixed when they are stored
    role: Role = Field(sa_type=AutoString)
    teams: list[str] = json_column(list[str])
    suspended: bool = False  # by a restore, until an admin confirms them
    changed_by: str  # a name
    changed_at: float = Field(sa_type=Double)


class AccessRequest(SQLModel, table=True):
    """What it asks for never changes, so an admin grants what the card showed."""

    __tablename__ = "access_requests"

    id: str = Field(primary_key=True)
    person: str = Field(index=True)  # a Person.key
    name: str
    role: Role = Field(sa_type=AutoString)
    teams: list[str] = json_column(list[str])
    origin: Place = json_column(Place)
    shown_in: list[Place] = json_column(list[Place])
    state: RequestState = Field(default="open", sa_type=AutoString)
    decided_by: str = ""  # a name
    asked_at: float = Field(sa_type=Double)
    closed_at: float | None = Field(default=None, sa_type=Double)
