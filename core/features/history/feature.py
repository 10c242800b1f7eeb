"""Past incidents, as the gateway installs them."""

from dataclasses import dataclass

from core.contracts.config import Config
from core.contracts.people import Directory
from core.contracts.tools import Environments
from core.diagnosis.settings import Diagnosis
from core.features.history.cause_command import CauseCommand
from core.features.history.fix_turn import FixTurn
from core.features.history.hooks import HistoryLifecycle, HistorySessions, HistoryTurns
from core.features.history.recorder import Recorder
from core.features.history.repeats import Repeats
from core.features.history.tools import HistoryTools
from core.intake.hooks import CommandSpec
from core.plugin import Feature
from core.runtime.background import Background
from core.sessions.asks import Asks
from core.sessions.hooks import AllSessionHooks
from core.sessions.turns import Turns
from core.store.database import Store


@dataclass(frozen=True, kw_only=True)
class HistoryFeature(Feature):
    recorder: Recorder


def build(
    *,
    config: Config,
    diagnosis: Diagnosis,
    store: Store,
    background: Background,
    directory: Directory,
    environments: Environments,
    session_hooks: AllSessionHooks,
    asks: Asks,
    turns: Turns,
) -> HistoryFeature:
    recorder = Recorder(config, diagnosis, store, session_hooks)
    cause_command = CauseCommand(config, session_hooks, recorder)
    repeats = Repeats(config, directory, environments, session_hooks, turns)
    return HistoryFeature(
        commands=[
            CommandSpec("fix", repeats.fix, needs_session=False),
            CommandSpec("cause", cause_command.cause, needs_session=False),
        ],
        taps={"fix": repeats.tap_fix, "cause": cause_command.tap},
        toolsets=[HistoryTools(config, store, directory, session_hooks, recorder)],
        sessions=HistorySessions(recorder, cause_command, repeats),
        turns=HistoryTurns(config, store, repeats, FixTurn(store, asks)),
        lifecycle=HistoryLifecycle(background, recorder),
        recorder=recorder,
    )
