"""The parts of one gateway, each made with what it needs. No part knows this record."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from bot.web.platform import Browser
from core.agent.available_tools import AvailableTools
from core.agent.compaction import Compactor
from core.agent.context import TurnContext
from core.agent.hooks import TurnHooks
from core.agent.instructions import Instructions
from core.agent.tool_calls import ToolCalls
from core.agent.unknown_outcomes import UnknownOutcomes
from core.agent.worker import TurnLoop
from core.console.branching import Branching
from core.console.copying import Copier
from core.console.export import Exporter
from core.console.grants import GrantAsks
from core.console.home import HomeView
from core.console.listing import SessionList
from core.console.managing import SessionAdmin
from core.console.messages import QueueEditor
from core.console.reading import SessionReader
from core.console.titles import Titles
from core.console.transcripts import Transcripts
from core.contracts.config import Config
from core.contracts.model import Model
from core.contracts.people import Directory
from core.contracts.platform import Platform
from core.contracts.tools import Environments, Toolset
from core.delivery.outbox import Outbox
from core.delivery.platforms import Platforms
from core.diagnosis.chart import Plotter
from core.diagnosis.diagnose import Diagnoser
from core.diagnosis.settings import Diagnosis
from core.diagnosis.tool import DiagnoseTool
from core.intake.ask_replies import AskReplies
from core.intake.commands import table
from core.intake.commands.about import AboutCommands
from core.intake.commands.binding import BindingCommands
from core.intake.commands.check import CheckCommand
from core.intake.commands.control import ControlCommands
from core.intake.gaps import GapNotices, Gaps
from core.intake.hooks import CommandSpec, IntakeHooks, TapHandler
from core.intake.inbox import Intake
from core.intake.overhearing import Overhearing
from core.intake.questions import Questions
from core.intake.routing import Rates, Router
from core.intake.switch_offer import SwitchOffer
from core.maintenance.chores import FORGET_WORKFLOWS, PRUNE, Chores
from core.maintenance.restore import Restore
from core.maintenance.retention import Retention
from core.plugin import Feature, LifecycleHooks, ViewHooks
from core.runtime.background import Background
from core.runtime.engine import Engine
from core.runtime.grace import Grace
from core.runtime.replicas import Replicas
from core.runtime.watchers import Watchers
from core.runtime.workspaces import Workspaces
from core.sessions.asks import Asks
from core.sessions.deletion import DROP_CARD, Eraser
from core.sessions.hooks import AllSessionHooks
from core.sessions.log import EXPIRE_ASK, EventLog
from core.sessions.post_cards import CardPoster, CitationLinks
from core.sessions.signin import SignIns
from core.sessions.turns import Turns
from core.sessions.workers import Workers
from core.store.database import Store
from core.text.redaction import Redactor


class Parts:
    def __init__(
        self,
        config: Config,
        store: Store,
        replicas: Replicas,
        redactor: Redactor,
        directory: Directory,
        signins: SignIns,
        environments: Environments,
        model: Model | None,
        chats: Mapping[str, Platform],
        diagnosis: Diagnosis,
        private_paths: Sequence[Path],
    ) -> None:
        self.private_paths = private_paths  # Sitrep's own settings and data, which no tool may read
        self.config = config
        self.store = store
        self.replicas = replicas
        self.redactor = redactor
        self.directory = directory
        self.signins = signins
        self.environments = environments
        self.model = model
        self.background, self.grace, self.watchers = Background(), Grace(), Watchers()
        self.engine = Engine(store, replicas)
        self.workers = Workers(store, replicas, config.limits.parallel_turns)
        self.platforms = Platforms({**chats, Browser.name: Browser(self.watchers)}, directory, replicas)
        self.outbox = Outbox(store, self.platforms, redactor, replicas)
        store.signals.share("watchers", self.watchers.wake)

        self.features: dict[str, Feature] = {}  # by name

        # What features add. The parts below hold these, and `install` fills them.
        self.toolsets: list[Toolset] = []
        self.session_hooks = AllSessionHooks()
        self.session_hooks.append(CitationLinks(config, self.session_hooks))
        self.turn_hooks: list[TurnHooks] = []
        self.intake_hooks: list[IntakeHooks] = []
        self.view_hooks: list[ViewHooks] = []
        self.lifecycle_hooks: list[LifecycleHooks] = []
        self.command_table: dict[str, CommandSpec] = {}
        self.taps: dict[str, TapHandler] = {}
        self.diagnoser = Diagnoser(diagnosis, redactor)
        self.plotter = Plotter()

        self.workspaces = Workspaces(config, self.background, environments)

        self.eraser = Eraser(store, self.engine, self.platforms, self.session_hooks)
        self.poster = CardPoster(config, self.platforms, self.outbox, self.session_hooks)
        self.event_log = EventLog(self.engine, self.watchers, self.session_hooks, self.poster)
        self.turns = Turns(
            self.watchers,
            self.workers,
            directory,
            self.platforms,
            environments,
            self.session_hooks,
            self.event_log,
        )
        self.asks = Asks(
            config,
            store,
            self.engine,
            directory,
            self.platforms,
            environments,
            self.session_hooks,
            self.turns,
        )

        self.available_tools = AvailableTools(directory, environments, self.toolsets, self.turn_hooks)
        self.compactor = Compactor(config, redactor, model)
        self.unknown_outcomes = UnknownOutcomes(self.watchers, self.turn_hooks)
        self.context = TurnContext(
            config,
            store,
            redactor,
            self.platforms,
            self.toolsets,
            self.session_hooks,
            self.turn_hooks,
            self.available_tools,
        )
        self.tool_calls = ToolCalls(
            config,
            store,
            self.grace,
            redactor,
            directory,
            environments,
            self.toolsets,
            self.turn_hooks,
            self.available_tools,
            self.unknown_outcomes,
            self.asks,
        )
        self.turn_loop = TurnLoop(
            config,
            store,
            self.workers,
            redactor,
            self.platforms,
            self.outbox,
            model,
            self.session_hooks,
            self.turn_hooks,
            self.available_tools,
            self.compactor,
            Instructions(config, directory, environments, self.command_table, self.turn_hooks),
            self.context,
            self.tool_calls,
            self.turns,
        )

        self.about = AboutCommands(
            config,
            redactor,
            signins,
            self.outbox,
            model,
            self.toolsets,
            self.intake_hooks,
            self.command_table,
        )
        self.check_command = CheckCommand(config, redactor, environments)
        self.gap_notices = GapNotices(config, self.platforms, self.outbox)
        self.questions = Questions(
            config,
            self.workers,
            self.watchers,
            self.platforms,
            model,
            self.session_hooks,
            self.intake_hooks,
            self.turns,
            SwitchOffer(environments),
        )
        self.binding = BindingCommands(
            config, environments, self.session_hooks, self.turns, self.questions.put
        )
        self.control = ControlCommands(
            config,
            self.watchers,
            self.platforms,
            environments,
            self.session_hooks,
            self.intake_hooks,
            self.binding,
            self.questions,
            self.poster,
            self.turns,
        )
        self.ask_replies = AskReplies(
            self.platforms, self.session_hooks, self.questions, self.asks, self.poster, self.turns
        )
        self.router = Router(
            config,
            store,
            self.background,
            directory,
            self.platforms,
            self.outbox,
            self.intake_hooks,
            self.command_table,
            self.taps,
            Rates(),
            self.ask_replies,
            self.about,
            self.gap_notices,
            self.questions,
            Overhearing(self.watchers, self.session_hooks, self.intake_hooks),
        )
        self.intake = Intake(
            config, store, self.background, redactor, self.platforms, self.outbox, self.router
        )
        self.gaps = Gaps(store, replicas, self.platforms, self.gap_notices)

        self.copier = Copier(self.session_hooks)
        self.exporter = Exporter(model, self.session_hooks)
        self.transcripts = Transcripts(self.platforms, self.session_hooks)
        self.titles = Titles(store, self.background, self.watchers, redactor, model)
        self.session_list = SessionList(config, redactor, self.view_hooks, self.titles)
        self.session_admin = SessionAdmin(
            config,
            redactor,
            signins,
            environments,
            self.session_hooks,
            self.workspaces,
            self.eraser,
            self.turns,
        )
        self.queue_editor = QueueEditor(config, redactor, self.platforms, self.turns)
        self.session_reader = SessionReader(
            config,
            self.platforms,
            self.view_hooks,
            self.session_list,
            self.session_admin,
            self.titles,
            self.transcripts,
        )
        self.branching = Branching(
            directory, self.session_hooks, self.copier, self.session_admin, self.queue_editor, self.turns
        )
        self.grant_asks = GrantAsks(directory, self.asks)
        self.home_view = HomeView(
            config,
            redactor,
            self.platforms,
            environments,
            model,
            self.toolsets,
            self.view_hooks,
            self.session_admin,
            self.transcripts,
            self.asks,
        )

        self.pruner = Retention(
            config, store, self.session_hooks, self.lifecycle_hooks, self.workspaces, self.eraser
        )
        self.chores = Chores(config, store, self.engine, self.pruner)
        self.restore = Restore(self.lifecycle_hooks, self.poster, self.turns)
        self.install(self._built_in())

    def install(self, feature: Feature) -> Feature:
        self.toolsets += feature.toolsets
        self.command_table |= {each.name: each for each in feature.commands}
        self.taps |= feature.taps
        self.engine.jobs |= feature.jobs
        self.session_hooks.append(feature.sessions)
        self.turn_hooks.append(feature.turns)
        self.intake_hooks.append(feature.intake)
        self.view_hooks.append(feature.views)
        self.lifecycle_hooks.append(feature.lifecycle)
        return feature

    def _built_in(self) -> Feature:
        return Feature(
            toolsets=[DiagnoseTool(self.config, self.diagnoser)],
            commands=table.commands(
                self.about, self.binding, self.check_command, self.control, self.ask_replies
            ),
            taps=table.taps(self.about, self.binding, self.control, self.ask_replies),
            jobs={
                EXPIRE_ASK: self.asks.expire,
                DROP_CARD: self.eraser.drop_card,
                FORGET_WORKFLOWS: self.chores.forget_workflows,
                PRUNE: self.chores.prune,
            },
        )
