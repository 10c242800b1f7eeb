"""Builds the remote agents feature."""

from bot.features.remote_agents.settings import FeatureSettings
from bot.parts import Parts
from core.contracts.remote_agents import RemoteAgent
from core.features.remote_agents import feature


def build_agents(settings: FeatureSettings) -> dict[str, RemoteAgent]:
    if not settings.agents:
        return {}
    from adapters.a2a import agent

    return {name: agent.build(name, section) for name, section in settings.agents.items()}


def build(parts: Parts, settings: FeatureSettings) -> feature.RemoteAgentsFeature:
    return feature.build(
        config=parts.config,
        store=parts.store,
        engine=parts.engine,
        background=parts.background,
        redactor=parts.redactor,
        directory=parts.directory,
        environments=parts.environments,
        agents=build_agents(settings),
        session_hooks=parts.session_hooks,
        binding=parts.binding,
        questions=parts.questions,
        poster=parts.poster,
        turns=parts.turns,
    )
