"""Incidents, their alerts and their rooms."""

import time

from sqlalchemy import JSON, Column, Double, Index
from sqlmodel import Field, SQLModel

from core.contracts.alerts import Alert, Notification
from core.contracts.findings import Moved
from core.contracts.messages import Place, Quote
from core.contracts.people import Person
from core.features.incidents.settings import Route
from core.store.columns import json_column

REMINDED = 0  # in `Incident.remind_at`


class AlertDelivery(SQLModel, table=True):
    """A webhook's body, parsed and redacted, from its 200 until it has been dealt with."""

    __tablename__ = "alert_deliveries"
    __table_args__ = (Index("ix_alert_deliveries_origin", "source", "origin_id", unique=True),)

    id: int | None = Field(default=None, primary_key=True)
    source: str
    origin_id: str | None
    state: str = Field(default="pending", index=True)  # or "done" or "failed"
    notification: Notification | None = json_column(Notification | None, nullable=False)
    received_at: float = Field(default_factory=time.time, sa_type=Double)


class Incident(SQLModel, table=True):
    __tablename__ = "incidents"
    __table_args__ = (Index("ix_incidents_tend_at", "due_at"),)

    id: int = Field(default=None, primary_key=True)
    key: str = Field(index=True)  # what its alerts have in common; empty if it was opened by hand
    kind: str = Field(index=True)  # what it shares with earlier incidents like it
    session_id: str
    title: str
    state: str = Field(index=True)  # "open", "cleared", "resolved" or "merged"
    severity: str = ""  # the worst so far
    route: Route = json_column(Route)  # as it was at the opening
    opened_by: Person | None = json_column(Person | None, default=None)  # a Person, if it was opened by hand
    storm: int | None = Field(default=None, index=True)  # if it got no room: the first that did not
    left_out: dict[str, int] = json_column(
        dict[str, int], default_factory=dict
    )  # alerts cut by their source, by group
    unmade_rooms: list[str] = Field(default_factory=list, sa_type=JSON)  # by platform
    adopting: Place | None = json_column(
        Place | None, default=None
    )  # a Place whose name and messages are yet to be read
    recent: list[Quote] = json_column(list[Quote], default_factory=list)  # those messages
    moved: Moved | None = json_column(Moved | None, default=None)
    chart_id: str | None = None
    returns: int = 0  # how often it has fired again after clearing
    agent_turns: int = 0
    merged_into: int | None = None
    owner: Person | None = json_column(Person | None, default=None)  # who acknowledged it last
    conclusion: str = ""  # the agent's latest checked word on the cause, as Markdown
    resolved_by: str | None = None
    resolution: str = ""
    onset: float = Field(sa_type=Double)
    opened_at: float = Field(default_factory=time.time, index=True, sa_type=Double)
    heard_at: float = Field(default_factory=time.time, sa_type=Double)
    acknowledged_at: float | None = Field(default=None, sa_type=Double)  # for the first time
    remind_at: float | None = Field(default=None, sa_type=Double)  # its one more ping, if nobody has by then
    cleared_at: float | None = Field(default=None, sa_type=Double)
    resolved_at: float | None = Field(default=None, sa_type=Double)
    due_at: float | None = Field(
        default=None, sa_column=Column("tend_at", Double, key="due_at")
    )  # its next job


class AlertRow(SQLModel, table=True):
    __tablename__ = "alerts"
    __table_args__ = (Index("ix_alerts_incident", "incident_id", "state"),)

    source: str = Field(primary_key=True)
    key: str = Field(primary_key=True)
    incident_id: int = Field(primary_key=True)  # 0: it matched no route
    state: str
    alert: Alert = json_column(Alert)


class Room(SQLModel, table=True):
    """A chat in which an incident is shown."""

    __tablename__ = "rooms"
    __table_args__ = (Index("ix_rooms_chat", "platform", "chat"),)

    incident_id: int = Field(primary_key=True)
    platform: str = Field(primary_key=True)
    chat: str = Field(primary_key=True)
    direct: bool = False
    dedicated: bool = False  # made or adopted for this incident
    hears: bool = True  # people can answer Sitrep there


class Choice(SQLModel, table=True):
    """Which incident a person means in a chat that has several."""

    __tablename__ = "choices"

    platform: str = Field(primary_key=True)
    chat: str = Field(primary_key=True)
    person: str = Field(primary_key=True)
    incident_id: int  # 0: none
    chosen_at: float = Field(sa_type=Double)


class Silence(SQLModel, table=True):
    """A responder's request to one source, where it becomes one silence for each alert."""

    __tablename__ = "silences"

    id: str = Field(primary_key=True)
    incident_id: int = Field(index=True)
    source: str
    state: str = "wanted"  # then "sending", and "active", "ended" or "failed"
    failure: str = ""
    by: Person = json_column(Person)
    place: Place = json_column(Place)  # where it was last asked about
    keys: list[str] = json_column(list[str])  # of its alerts
    matchers: list[dict[str, str]] = json_column(list[dict[str, str]], default_factory=list)  # redacted
    left_out: int = 0  # alerts whose exact labels were not known
    ended_by: Person | None = json_column(Person | None, default=None)  # who wants it ended early
    is_replaced: bool = False  # by a newer one
    asked_at: float = Field(sa_type=Double)
    sent_at: float = Field(default=0, sa_type=Double)
    ends_at: float = Field(sa_type=Double)
    due_at: float = Field(default=0, sa_type=Double)


class Watch(SQLModel, table=True):
    """What Sitrep finds out about an incident by asking, where no webhook would tell it."""

    __tablename__ = "incident_watches"

    incident_id: int = Field(primary_key=True)
    reading: str = ""
    read_state: str = ""  # the incident's, at that reading
    read_at: float = Field(default=0, sa_type=Double)
    # By "source:key": when the source last listed each alert that has been silenced.
    silenced: dict[str, float] = json_column(dict[str, float], default_factory=dict)
    changes: list[str] = json_column(list[str], default_factory=list)  # that await a verdict
    changed_at: float = Field(default=0, sa_type=Double)  # when the first of them began
    finished_at: float = Field(default=0, sa_type=Double)  # and the last one ended
    outcome: str = ""  # of the last verdict
    judged_at: float = Field(default=0, sa_type=Double)
    close_until: float = Field(default=0, sa_type=Double)  # until then it looks often
    due_at: float | None = Field(default=None, sa_type=Double)
