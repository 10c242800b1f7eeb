"""Builds the feature of past incidents."""

from bot.parts import Parts
from core.features.history import feature


def build(parts: Parts, settings: object) -> feature.HistoryFeature:
    return feature.build(
        config=parts.config,
        diagnosis=parts.diagnoser.settings,
        store=parts.store,
        background=parts.background,
        directory=parts.directory,
        environments=parts.environments,
        session_hooks=parts.session_hooks,
        asks=parts.asks,
        turns=parts.turns,
    )
