"""Remote agents, as the gateway installs them."""

from collections.abc import Mapping
from dataclasses import dataclass

from core.contracts.config import Config
from core.contracts.people import Directory
from core.contracts.remote_agents import RemoteAgent
from core.contracts.tools import Environments
from core.features.remote_agents.access import RemoteAccess
from core.features.remote_agents.cancellation import CANCEL, RemoteTasks
from core.features.remote_agents.commands import AgentButtons, AgentCommands
from core.features.remote_agents.hooks import (
    RemoteIntake,
    RemoteLifecycle,
    RemoteSessions,
    RemoteTurns,
    RemoteViews,
)
from core.features.remote_agents.notices import RemoteNotices
from core.features.remote_agents.remote_turn import RemoteTurn
from core.intake.commands.binding import BindingCommands
from core.intake.hooks import CommandSpec
from core.intake.questions import Questions
from core.plugin import Feature
from core.runtime.background import Background
from core.runtime.engine import Engine
from core.sessions.hooks import AllSessionHooks
from core.sessions.post_cards import CardPoster
from core.sessions.turns import Turns
from core.store.database import Store
from core.text.redaction import Redactor


@dataclass(frozen=True, kw_only=True)
class RemoteAgentsFeature(Feature):
    agents: Mapping[str, RemoteAgent]


def build(
    *,
    config: Config,
    store: Store,
    engine: Engine,
    background: Background,
    redactor: Redactor,
    directory: Directory,
    environments: Environments,
    agents: Mapping[str, RemoteAgent],
    session_hooks: AllSessionHooks,
    binding: BindingCommands,
    questions: Questions,
    poster: CardPoster,
    turns: Turns,
) -> RemoteAgentsFeature:
    access = RemoteAccess(directory, environments, agents)
    commands = AgentCommands(agents, session_hooks, access, binding, turns)
    notices = RemoteNotices(session_hooks, access, poster)
    remote_tasks = RemoteTasks(store, engine, redactor, agents, notices, poster)
    remote_turn = RemoteTurn(config, store, background, redactor, agents, access, remote_tasks)
    return RemoteAgentsFeature(
        commands=[CommandSpec("agent", commands.agent)],
        taps={"agent": commands.tap, "agent_button": AgentButtons(access, questions).tap},
        jobs={CANCEL: remote_tasks.cancel},
        sessions=RemoteSessions(remote_tasks),
        turns=RemoteTurns(agents, access, remote_turn),
        intake=RemoteIntake(access),
        views=RemoteViews(redactor, agents),
        lifecycle=RemoteLifecycle(agents, remote_tasks),
        agents=agents,
    )
