"""Schedules, as the gateway installs them."""

from collections.abc import Sequence

from core.contracts.config import Config
from core.contracts.people import Directory
from core.contracts.tools import Environments
from core.delivery.outbox import Outbox
from core.delivery.platforms import Platforms
from core.features.schedules.hooks import RunIntake, RunSessions, ScheduleLifecycle
from core.features.schedules.runs import RunRouting
from core.features.schedules.settings import Schedule
from core.features.schedules.ticks import TICK, Scheduler
from core.plugin import Feature
from core.runtime.engine import Engine
from core.sessions.hooks import AllSessionHooks
from core.sessions.turns import Turns
from core.store.database import Store
from core.text.redaction import Redactor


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
) -> Feature:
    routing = RunRouting(config, schedules, directory, platforms, session_hooks)
    scheduler = Scheduler(
        config, schedules, store, engine, redactor, outbox, environments, session_hooks, turns
    )
    return Feature(
        jobs={TICK: scheduler.tick},
        sessions=RunSessions(platforms),
        intake=RunIntake(routing),
        lifecycle=ScheduleLifecycle(scheduler),
    )
