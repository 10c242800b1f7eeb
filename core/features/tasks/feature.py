"""Background commands, monitors and subagents, as the gateway installs them."""

from collections.abc import Sequence
from dataclasses import dataclass

from core.agent.hooks import TurnHooks
from core.agent.tool_calls import ToolCalls
from core.contracts.config import Config
from core.contracts.model import Model
from core.contracts.people import Directory
from core.contracts.tools import Environments
from core.delivery.platforms import Platforms
from core.features.tasks.commands import TaskCommands
from core.features.tasks.ending import TaskEnding
from core.features.tasks.hooks import TaskIntake, TaskLifecycle, TaskSessions, TaskViews
from core.features.tasks.launching import Launcher
from core.features.tasks.output import OutputRecorder, OutputTools
from core.features.tasks.records import CHECK_MONITOR, TaskRecords
from core.features.tasks.running import TaskRunner
from core.features.tasks.subagents import Subagents
from core.features.tasks.tools import TaskTurns
from core.intake.hooks import CommandSpec
from core.plugin import Feature
from core.runtime.background import Background
from core.runtime.engine import Engine
from core.runtime.grace import Grace
from core.runtime.replicas import Replicas
from core.runtime.watchers import Watchers
from core.sessions.hooks import AllSessionHooks
from core.sessions.post_cards import CardPoster
from core.sessions.turns import Turns
from core.store.database import Store
from core.text.redaction import Redactor


@dataclass(frozen=True, kw_only=True)
class TasksFeature(Feature):
    """Also holds the objects that its pages and routes use."""

    ending: TaskEnding


def build(
    *,
    config: Config,
    store: Store,
    engine: Engine,
    replicas: Replicas,
    background: Background,
    grace: Grace,
    watchers: Watchers,
    redactor: Redactor,
    directory: Directory,
    platforms: Platforms,
    environments: Environments,
    model: Model | None,
    session_hooks: AllSessionHooks,
    turn_hooks: Sequence[TurnHooks],
    tool_calls: ToolCalls,
    poster: CardPoster,
    turns: Turns,
) -> TasksFeature:
    processes = Background()  # the commands and checks that run here, by task id
    store.signals.share("task", processes.cancel)
    task_records = TaskRecords(engine, replicas, watchers)
    launcher = Launcher(config, store, environments, turn_hooks)
    subagents = Subagents(config, session_hooks, task_records, turns)
    ending = TaskEnding(
        config, processes, watchers, model, session_hooks, task_records, subagents, poster, turns
    )
    commands = TaskCommands(platforms, environments, ending, poster)
    runner = TaskRunner(
        config,
        store,
        engine,
        replicas,
        background,
        processes,
        grace,
        watchers,
        redactor,
        directory,
        environments,
        ending,
        OutputRecorder(store, background, watchers, redactor),
    )
    return TasksFeature(
        commands=[CommandSpec("tasks", commands.tasks)],
        taps={"task": commands.tap_stop},
        toolsets=[OutputTools(store, environments)],
        jobs={CHECK_MONITOR: runner.check_monitor},
        sessions=TaskSessions(ending, runner, subagents),
        turns=TaskTurns(tool_calls, launcher),
        intake=TaskIntake(),
        views=TaskViews(),
        lifecycle=TaskLifecycle(engine, processes, task_records, runner),
        ending=ending,
    )
