"""Knowledge, as the gateway installs it."""

from collections.abc import Mapping
from dataclasses import dataclass

from core.agent.available_tools import AvailableTools
from core.contracts.config import Config
from core.contracts.people import Directory
from core.contracts.tools import Environments
from core.diagnosis.diagnose import Diagnoser
from core.features.knowledge.commands import KnowledgeCommands
from core.features.knowledge.documents import Folder
from core.features.knowledge.hooks import KnowledgeLifecycle, KnowledgeSessions, KnowledgeTurns
from core.features.knowledge.library import Library
from core.features.knowledge.saving_turn import SavingTurn
from core.features.knowledge.stored import StoredDocuments
from core.features.knowledge.tools import KnowledgeTools
from core.intake.hooks import CommandSpec
from core.intake.questions import Questions
from core.plugin import Feature
from core.sessions.hooks import AllSessionHooks
from core.store.database import Store
from core.text.redaction import Redactor


@dataclass(frozen=True, kw_only=True)
class KnowledgeFeature(Feature):
    library: Library


def build(
    *,
    config: Config,
    store: Store,
    redactor: Redactor,
    directory: Directory,
    environments: Environments,
    diagnoser: Diagnoser,
    session_hooks: AllSessionHooks,
    available_tools: AvailableTools,
    questions: Questions,
    folders: Mapping[str, Folder],
) -> KnowledgeFeature:
    """`folders` is by team, with everyone's under the empty name."""
    library = Library(folders, StoredDocuments(store, redactor))
    commands = KnowledgeCommands(questions, library)
    saving_turn = SavingTurn(store, redactor, environments, diagnoser, session_hooks, library)
    return KnowledgeFeature(
        commands=[CommandSpec("knowledge", commands.knowledge), CommandSpec("learn", commands.learn)],
        toolsets=[KnowledgeTools(config, store, directory, library, available_tools.toolsets)],
        sessions=KnowledgeSessions(library),
        turns=KnowledgeTurns(store, session_hooks, available_tools, library, saving_turn),
        lifecycle=KnowledgeLifecycle(config, store, library),
        library=library,
    )
