"""Memory, as the gateway installs it."""

from dataclasses import dataclass

from core.contracts.config import Config
from core.contracts.people import Directory
from core.features.memory.cache import NoteCache
from core.features.memory.commands import MemoryCommand
from core.features.memory.hooks import NoteLifecycle, NoteSessions, NoteTurns
from core.features.memory.notes import Notes
from core.features.memory.tools import NoteTools
from core.intake.hooks import CommandSpec
from core.plugin import Feature
from core.store.database import Store
from core.text.redaction import Redactor


@dataclass(frozen=True, kw_only=True)
class MemoryFeature(Feature):
    notes: Notes


def build(*, config: Config, store: Store, directory: Directory, redactor: Redactor) -> MemoryFeature:
    cache = NoteCache(store, config.timezone)
    notes = Notes(directory, redactor, cache)
    command = MemoryCommand(notes)
    return MemoryFeature(
        commands=[CommandSpec("memory", command.run, needs_session=False)],
        taps={"memory": command.tap_page},
        toolsets=[NoteTools(config, store, directory, cache, notes)],
        sessions=NoteSessions(),
        turns=NoteTurns(config, store, directory, cache),
        lifecycle=NoteLifecycle(store, directory, cache),
        notes=notes,
    )
