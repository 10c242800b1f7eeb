"""Building a gateway from its settings. Only what is configured is imported."""

from collections.abc import Sequence
from pathlib import Path

from adapters.environments.runner.remote import RunnerEnvironment
from bot import features, folders
from bot.chats import PLATFORMS as PLATFORMS
from bot.chats import build_platforms as build_platforms
from bot.environments import build_environments as build_environments
from bot.parts import Parts
from bot.settings import Settings
from core.contracts.model import Model
from core.contracts.people import Directory
from core.contracts.platform import Platform
from core.contracts.tools import Environments, Toolset
from core.plugin import Feature
from core.runtime.relay import Relay
from core.runtime.replicas import Replicas
from core.sessions.signin import SignIns
from core.store.database import Store
from core.text.redaction import Redactor


def build_model(settings: Settings) -> Model | None:
    if settings.model is None:
        return None
    from adapters.agents import model

    return model.build_model(settings.model)


def runners(parts: Parts) -> list[RunnerEnvironment]:
    return [each for each in parts.environments.values() if isinstance(each, RunnerEnvironment)]


def build_relay(parts: Parts) -> Relay | None:
    if parts.store.is_sqlite or not runners(parts):
        return None
    relay = Relay(parts.store, parts.replicas)
    for runner in runners(parts):
        runner.share(relay, parts.redactor)
    return relay


def build_mcp(settings: Settings, store: Store, secret_key: str, redactor: Redactor) -> list[Toolset]:
    if not settings.mcp:
        return []
    from adapters.mcp import toolset

    return [toolset.build(settings.mcp, store, secret_key, redactor, settings.config.public_url)]


def build_core(
    settings: Settings,
    store: Store,
    secret_key: str,
    redactor: Redactor,
    chats: dict[str, Platform],
    private_paths: Sequence[Path],
    replicas: Replicas | None = None,
    model: Model | None = None,
) -> Parts:
    config, directory = settings.config, Directory(settings.listed_members, settings.platforms)
    environments = Environments(build_environments(settings, private_paths, redactor))
    signins = SignIns(secret_key, config.public_url, directory)
    parts = Parts(
        config,
        store,
        replicas or Replicas(store),
        redactor,
        directory,
        signins,
        environments,
        model or build_model(settings),
        chats,
        settings.diagnosis,
        private_paths,
    )
    parts.install(Feature(toolsets=folders.skill_toolsets(settings, private_paths)))
    for name, wiring in features.modules("wiring").items():
        parts.features[name] = parts.install(wiring.build(parts, settings))
    parts.install(Feature(toolsets=build_mcp(settings, store, secret_key, redactor)))
    return parts
