"""What people and HTTP calls do to a schedule."""

import hmac
import secrets
import time
from dataclasses import dataclass
from typing import Literal

from sqlmodel import col, delete, func, select

from core.contracts.people import Person
from core.contracts.values import NeedsResponder, NotFound, Refused, TooMany, Unauthorized
from core.features.schedules import runs
from core.features.schedules.records import Records, audit, digest
from core.features.schedules.tables import Run, ScheduleRow, ScheduleToken, Trigger
from core.features.schedules.ticks import DONE, Scheduler, open_run
from core.store.database import Transaction
from core.store.tables import KeyValue, Session
from core.text.formats import fold

STARTS_AN_HOUR = 30  # by people, and as many by HTTP

Action = Literal["run", "pause", "resume", "remove", "token", "revoke"]


@dataclass(frozen=True, eq=False)
class Control:
    records: Records
    scheduler: Scheduler

    def allowed(self, person: Person, schedule: ScheduleRow) -> list[Action]:
        """What they may do to it, in whatever state it is."""
        actions: list[Action] = []
        if self.records.may_start(person, schedule):
            actions += ["run", "token", "resume"] if schedule.maker else ["run", "token"]
        if self.records.may_pause(person, schedule):
            actions += ["revoke", "pause", "remove"] if schedule.maker else ["revoke"]
        return actions

    def act(self, tx: Transaction, person: Person, key: str, action: Action, place: str) -> str:
        """Returns the new token, if they asked for one. `place` is for the audit trail."""
        if (schedule := self.records.locked(tx, key)) is None:
            raise NotFound("schedules.not_found")
        if not schedule.maker and action in ("pause", "resume", "remove"):
            raise Refused("schedules.in_file")
        if action not in self.allowed(person, schedule):
            team = self.records.deciding_team(schedule)
            raise NeedsResponder("schedules.team_only" if team else "schedules.responders_only", team=team)
        token = ""
        if action == "run":
            self._start(tx, schedule, "person")
        elif action == "pause":
            schedule.paused = True
        elif action == "resume":
            self._resume(tx, person, schedule)
        elif action == "token":
            token = f"sitrep_schedule_{secrets.token_hex(24)}"
            tx.put(ScheduleToken, {"schedule": key}, digest=digest(token), holder=person)
        else:
            tx.exec(delete(ScheduleToken).filter_by(schedule=key))
        if action == "remove":
            tx.exec(delete(Run).filter_by(schedule=key))
            tx.exec(delete(KeyValue).filter_by(name=DONE + key))
            tx.delete(schedule)
        audit(tx, schedule, _AUDITED[action], person.key, place)
        return token

    def holder(self, tx: Transaction, name: str, token: str) -> str:
        """The key of the schedule that has this id or name, and this token. Only reads."""
        for each in self.records.all(tx):
            if fold(name) in (each.id, fold(each.name)):
                stored = tx.value(ScheduleToken, "digest", schedule=each.key)
                if hmac.compare_digest(stored or "", digest(token)):
                    return each.key
        raise Unauthorized("schedules.bad_token")

    def call(self, tx: Transaction, key: str, token: str, data: str) -> str:
        """Returns the id of the run's session."""
        schedule = self.records.locked(tx, key)
        stored = tx.row(ScheduleToken, schedule=key, digest=digest(token))
        if not (schedule and stored and self.records.may_still_start(tx, stored.holder, schedule)):
            raise Unauthorized("schedules.bad_token")
        if schedule.paused:
            raise Refused("schedules.is_paused")
        run = self._start(tx, schedule, "http", data)
        audit(tx, schedule, "schedule_run", runs.creator(schedule.name), "http")
        return run.id

    def _resume(self, tx: Transaction, person: Person, schedule: ScheduleRow) -> None:
        """They approve it anew, and take it over if its maker no longer could make it."""
        if not (schedule.paused or self.records.obstacle(schedule)):
            return
        if name := self.records.missing(schedule):
            raise Refused("schedules.gone", name=name)
        schedule.paused, schedule.approver = False, person
        if not self.records.has_maker(schedule):
            schedule.maker = person
        self.scheduler.begin(tx, schedule)

    def _start(self, tx: Transaction, schedule: ScheduleRow, by: Trigger, data: str = "") -> Session:
        if obstacle := self.records.obstacle(schedule):
            raise Refused(obstacle[0], name=obstacle[1])
        lately = (
            col(Run.schedule) == schedule.key,
            col(Run.started_by) == by,
            col(Run.at) > time.time() - 3600,
        )
        if tx.exec(select(func.count()).select_from(Run).where(*lately)).one() >= STARTS_AN_HOUR:
            raise TooMany("schedules.too_often", most=STARTS_AN_HOUR)
        if open_run(tx, schedule):
            raise Refused("schedules.still_open")
        return self.scheduler.start(tx, schedule, by, data=data)


_AUDITED = {
    "run": "schedule_run",
    "pause": "schedule_paused",
    "resume": "schedule_resumed",
    "remove": "schedule_removed",
    "token": "schedule_token_made",
    "revoke": "schedule_token_revoked",
}
