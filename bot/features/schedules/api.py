"""The API's routes for schedules."""

import time
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from bot.api.bodies import Body
from bot.api.table import Call, route, routes_of
from core.contracts.config import Config
from core.contracts.values import NotFound, Value
from core.delivery.platforms import Platforms
from core.features.schedules.cards import HOOK_PATH, STATES, TRIGGERS
from core.features.schedules.control import Action, Control
from core.features.schedules.records import history
from core.features.schedules.tables import Run, RunState, ScheduleRow, ScheduleToken, Trigger
from core.store.tables import Session
from core.text.redaction import Redactor
from core.text.strings import strings

RUNS_SHOWN = 20
PLACE = "console"  # in the audit trail


class AllSchedules(Body):
    pass


class OfSchedule(Body):
    schedule_id: Annotated[str, Field(max_length=100)]


class ScheduleAction(OfSchedule):
    action: Action


class RunLine(Value):
    at: float
    state: RunState
    started_by: Trigger
    state_label: str
    started_by_label: str
    session_id: str | None  # if the caller may read it


class ScheduleLine(Value):
    schedule_id: str
    name: str
    cron: str
    timezone: str
    prompt: str
    silent: bool
    paused: bool
    environment: str
    team: str | None
    chats: list[str]  # empty if it posts to a session's page
    maker: str | None  # None: it is in the settings file
    approver: str | None
    next_at: float | None
    has_token: bool
    url: str  # that its token starts it at
    actions: list[Action]  # that the caller may take
    last_run: RunLine | None


class ScheduleList(Value):
    schedules: list[ScheduleLine]


class RunList(Value):
    runs: list[RunLine]


class ScheduleActed(Value):
    token: str | None  # shown only this once


@dataclass(frozen=True)
class ScheduleRoutes:
    config: Config
    platforms: Platforms
    redactor: Redactor
    control: Control

    @route("schedule/list", mode="read")
    def list_schedules(self, call: Call, body: AllSchedules) -> ScheduleList:
        """The schedules that you may read."""
        return ScheduleList(schedules=[self._line(call, each) for each in self._readable(call)])

    @route("schedule/history", mode="read")
    def schedule_history(self, call: Call, body: OfSchedule) -> RunList:
        """A schedule's latest 20 runs, newest first."""
        return RunList(
            runs=[_run(call, each) for each in history(call.tx, self._one(call, body), RUNS_SHOWN)]
        )

    @route("schedule/control")
    def control_schedule(self, call: Call, body: ScheduleAction) -> ScheduleActed:
        """Run, pause, resume or remove a schedule, or replace or revoke its token."""
        token = self.control.act(call.tx, call.person, self._one(call, body).key, body.action, PLACE)
        return ScheduleActed(token=token or None)

    def _readable(self, call: Call) -> list[ScheduleRow]:
        records = self.control.records
        return [each for each in records.all(call.tx) if records.may_read(call.person, each)]

    def _one(self, call: Call, body: OfSchedule) -> ScheduleRow:
        for each in self._readable(call):
            if each.id == body.schedule_id:
                return each
        raise NotFound("schedules.not_found")

    def _line(self, call: Call, schedule: ScheduleRow) -> ScheduleLine:
        return ScheduleLine(
            **schedule.model_dump(
                include={"name", "cron", "timezone", "silent", "paused", "environment", "team"}
            ),
            schedule_id=schedule.id,
            prompt=self.redactor.redact(schedule.prompt),
            chats=[
                f"{each.platform}:{each.chat}" for each in schedule.places if not self.platforms.is_page(each)
            ],
            maker=schedule.maker.name if schedule.maker else None,
            approver=schedule.approver.name if schedule.approver else None,
            next_at=None if schedule.paused else schedule.tick_after(time.time()),
            has_token=call.tx.row(ScheduleToken, schedule=schedule.key) is not None,
            url=f"{self.config.public_url}{HOOK_PATH}/{schedule.id}",
            actions=self.control.allowed(call.person, schedule),
            last_run=next((_run(call, each) for each in history(call.tx, schedule, 1)), None),
        )


def _run(call: Call, run: Run) -> RunLine:
    session = call.tx.get(Session, run.session_id)
    return RunLine(
        **run.model_dump(include={"at", "state", "started_by"}),
        state_label=strings.plain(call.language, STATES[run.state]),
        started_by_label=strings.plain(call.language, TRIGGERS[run.started_by]),
        session_id=run.session_id if session and call.access(session) else None,
    )


ROUTES = routes_of(ScheduleRoutes)
