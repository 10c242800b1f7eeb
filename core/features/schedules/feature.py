"""Schedules, as the gateway installs them."""

from collections.abc import Sequence
from dataclasses import dataclass

from core.contracts.config import Config
from core.contracts.people import Directory
from core.contracts.tools import Environments
from core.delivery.outbox import Outbox
from core.delivery.platforms import Platforms
from core.features.schedules.commands import SchedulesCommand
from core.features.schedules.control import Control
from core.features.schedules.hooks import RunIntake, RunSessions, ScheduleLifecycle
from core.features.schedules.records import Records
from core.features.schedules.runs import RunRouting
from core.features.schedules.settings import Schedule
from core.features.schedules.ticks import TICK, Scheduler
from core.features.schedules.tools import ScheduleTools
from core.intake.hooks import CommandSpec
from core.plugin import Feature
from core.runtime.engine import Engine
from core.sessions.hooks import AllSessionHooks
from core.sessions.turns import Turns
from core.store.database import Store
from core.text.redaction import Redactor


@dataclass(frozen=True, kw_only=True)
class SchedulesFeature(Feature):
    control: Control


def build(
    *,
    config: Config,
    schedules: Sequence[Schedule],
    store: Store,
    engine: Engine,
    redactor: Redactor,
    directory: Directory,
    platforms: Platforms,
    outbox: Outbox,
    environments: Environments,
    session_hooks: AllSessionHooks,
    turns: Turns,
) -> SchedulesFeature:
    records = Records(config, schedules, directory, platforms, environments)
    routing = RunRouting(config, records, directory, platforms)
    store.signals.share("schedule_chat", routing.add_chat)
    scheduler = Scheduler(config, records, routing, store, engine, redactor, platforms, outbox, turns)
    control = Control(records, scheduler)
    command = SchedulesCommand(records, control, redactor)
    return SchedulesFeature(
        commands=[CommandSpec("schedules", command.run, needs_session=False)],
        taps={"schedules": command.tap},
        toolsets=[ScheduleTools(config, store, platforms, records, scheduler)],
        jobs={TICK: scheduler.tick},
        sessions=RunSessions(config, platforms, outbox, session_hooks),
        intake=RunIntake(routing),
        lifecycle=ScheduleLifecycle(scheduler),
        control=control,
    )
