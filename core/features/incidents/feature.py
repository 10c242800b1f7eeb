"""Incidents, as the gateway installs them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from core.contracts.config import Config
from core.contracts.model import Model
from core.contracts.people import Directory
from core.contracts.silences import Silencer
from core.contracts.tools import Environments
from core.delivery.outbox import Outbox
from core.delivery.platforms import Platforms
from core.diagnosis.chart import Plotter
from core.diagnosis.diagnose import Diagnoser
from core.features.incidents.agent import IncidentAgent
from core.features.incidents.alert_queue import AlertQueue
from core.features.incidents.closing import Closer
from core.features.incidents.create_room import RoomCreator
from core.features.incidents.hooks import IncidentIntake, IncidentLifecycle, IncidentSessions, IncidentTurns
from core.features.incidents.incident_command import IncidentCommand
from core.features.incidents.incident_jobs import INCIDENT_JOB, IncidentJobs
from core.features.incidents.opening import Opener
from core.features.incidents.refresh import Refresher
from core.features.incidents.remarks import Remarks
from core.features.incidents.reminders import REMINDER, Reminders
from core.features.incidents.responder_commands import ResponderCommands
from core.features.incidents.retention import IncidentRetention
from core.features.incidents.rooms import Rooms
from core.features.incidents.routing import IncidentRouting
from core.features.incidents.settings import Incidents, Route
from core.features.incidents.silence_commands import SilenceCommands
from core.features.incidents.silencing import SILENCE_JOB, Silences
from core.features.incidents.storms import STORM_NOTICE, Storms
from core.features.incidents.views import IncidentList, IncidentViews
from core.features.incidents.warroom import Warroom
from core.features.incidents.watch_records import WATCH_JOB
from core.features.incidents.watching import Watcher
from core.intake.hooks import CommandSpec
from core.plugin import Feature
from core.runtime.background import Background
from core.runtime.engine import Engine
from core.runtime.watchers import Watchers
from core.sessions.deletion import Eraser
from core.sessions.hooks import AllSessionHooks
from core.sessions.post_cards import CardPoster
from core.sessions.turns import Turns
from core.store.database import Store
from core.text.redaction import Redactor


@dataclass(frozen=True, kw_only=True)
class IncidentsFeature(Feature):
    """Also holds the objects that its pages and routes use."""

    alert_queue: AlertQueue
    incident_list: IncidentList


def build(
    *,
    config: Config,
    incident_settings: Incidents,
    routes: Sequence[Route],
    silencers: Mapping[str, Silencer],
    diagnoser: Diagnoser,
    plotter: Plotter,
    store: Store,
    engine: Engine,
    background: Background,
    watchers: Watchers,
    redactor: Redactor,
    directory: Directory,
    platforms: Platforms,
    outbox: Outbox,
    environments: Environments,
    model: Model | None,
    session_hooks: AllSessionHooks,
    eraser: Eraser,
    poster: CardPoster,
    turns: Turns,
) -> IncidentsFeature:
    incident_agent = IncidentAgent(incident_settings, model, turns)
    rooms = Rooms(config, incident_settings, directory, platforms, outbox, session_hooks)
    retention = IncidentRetention(store, eraser)
    routing = IncidentRouting(incident_settings, platforms)
    incident_list = IncidentList(config, redactor, platforms)
    storms = Storms(config, incident_settings, store, engine, outbox, rooms)
    reminders = Reminders(incident_settings, store, engine, rooms, storms)
    closer = Closer(platforms, session_hooks, rooms, storms, turns)
    room_creator = RoomCreator(config, store, redactor, directory, platforms, rooms, storms)
    incident_jobs = IncidentJobs(
        config,
        incident_settings,
        diagnoser,
        plotter,
        store,
        engine,
        watchers,
        redactor,
        platforms,
        environments,
        incident_agent,
        room_creator,
        rooms,
    )
    opener = Opener(config, platforms, environments, incident_jobs)
    alert_queue = AlertQueue(
        incident_settings,
        routes,
        diagnoser.settings,
        store,
        background,
        incident_agent,
        incident_jobs,
        opener,
        reminders,
        rooms,
        storms,
    )
    incident_command = IncidentCommand(config, directory, platforms, closer, incident_jobs, rooms, poster)
    warroom = Warroom(config, environments, opener, rooms)
    responder_commands = ResponderCommands(config, session_hooks, closer, rooms)
    silences = Silences(config, silencers, store, engine, rooms)
    silence_commands = SilenceCommands(silences)
    watcher = Watcher(incident_settings, silencers, store, engine, environments, alert_queue, rooms)
    remarks = Remarks(incident_settings, watchers)
    return IncidentsFeature(
        commands=[
            CommandSpec(name, run, needs_session=False)
            for name, run in (
                ("incident", incident_command.incident),
                ("warroom", warroom.open),
                ("ack", responder_commands.ack),
                ("silence", silence_commands.silence),
                ("resolve", responder_commands.resolve),
            )
        ]
        + [CommandSpec("note", remarks.note)],
        taps={
            "incident": incident_command.tap_incident,
            "catch_up": incident_command.tap_catch_up,
            "ack": responder_commands.tap_ack,
            "silence": silence_commands.tap_silence,
            "unsilence": silence_commands.tap_end,
            "resolve": responder_commands.tap_resolve,
        },
        jobs={
            INCIDENT_JOB: incident_jobs.run,
            SILENCE_JOB: silences.run,
            WATCH_JOB: watcher.run,
            REMINDER: reminders.send,
            STORM_NOTICE: storms.send_notice,
        },
        sessions=IncidentSessions(config, incident_settings, rooms, Refresher(session_hooks, rooms), watcher),
        turns=IncidentTurns(config, store, rooms),
        intake=IncidentIntake(incident_command, routing, remarks),
        views=IncidentViews(incident_list),
        lifecycle=IncidentLifecycle(alert_queue, incident_jobs, retention, silences, watcher),
        alert_queue=alert_queue,
        incident_list=incident_list,
    )
