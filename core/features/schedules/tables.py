"""Schedules, their runs and their tokens."""

from datetime import datetime
from itertools import accumulate
from typing import Literal
from zoneinfo import ZoneInfo

from sqlalchemy import Double, Index
from sqlmodel import AutoString, Field, SQLModel

from core.contracts.messages import Place
from core.contracts.people import Person
from core.store.columns import json_column
from core.store.tables import Audience
from core.text.strings import Language

Trigger = Literal["clock", "person", "http"]
RunState = Literal["open", "reported", "silent", "failed", "stopped", "skipped", "ended"]
"""`ended` is that of a run from before states were kept."""


class ScheduleRow(SQLModel, table=True):
    """One from the settings file has this form too, with no maker, and is never stored."""

    __tablename__ = "schedules"

    id: str = Field(primary_key=True)
    name: str
    cron: str
    timezone: str
    prompt: str
    silent: bool = False
    places: list[Place] = json_column(list[Place])
    environment: str
    team: str | None = None
    audience: Audience = Field(sa_type=AutoString)  # of its runs
    language: Language = Field(sa_type=AutoString)
    maker: Person | None = json_column(Person | None, default=None)
    approver: Person | None = json_column(Person | None, default=None)
    paused: bool = False

    @property
    def key(self) -> str:
        """What its timers, runs and token go by."""
        return self.id if self.maker else self.name

    def posts_to(self, place: Place) -> bool:
        return any((each.platform, each.chat) == (place.platform, place.chat) for each in self.places)

    def tick_after(self, at: float) -> float:
        from cronsim import CronSim

        ticks = CronSim(self.cron, datetime.fromtimestamp(at, ZoneInfo(self.timezone)))
        # In the hour that autumn repeats, the next time on the clock may have passed already.
        return next(tick for tick in map(datetime.timestamp, ticks) if tick > at)

    def ticks_after(self, at: float, count: int) -> list[float]:
        return list(accumulate(range(count), lambda last, _: self.tick_after(last), initial=at))[1:]

    def clock(self, at: float) -> str:
        return f"{datetime.fromtimestamp(at, ZoneInfo(self.timezone)):%Y-%m-%d %H:%M} {self.timezone}"


class Run(SQLModel, table=True):
    __tablename__ = "schedule_runs"
    __table_args__ = (Index("ix_schedule_runs_schedule", "schedule", "at"),)

    id: int = Field(default=None, primary_key=True)
    schedule: str  # its key
    session_id: str = Field(index=True)  # of a skipped one: the run that was still open
    at: float = Field(sa_type=Double)
    started_by: Trigger = Field(sa_type=AutoString)
    state: RunState = Field(sa_type=AutoString)


class ScheduleToken(SQLModel, table=True):
    __tablename__ = "schedule_tokens"

    schedule: str = Field(primary_key=True)  # its key
    digest: str
    holder: Person = json_column(Person)  # it works for as long as they may run the schedule
