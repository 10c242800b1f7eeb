"""How an incident's session differs from any other."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from sqlmodel import col, select, update

from core.agent.hooks import TurnHooks
from core.contracts.alerts import Alert
from core.contracts.config import Config
from core.contracts.messages import Message, Place, Quote, Tap
from core.contracts.people import Person
from core.contracts.values import Json
from core.features.incidents import (
    agent,
    cards,
    past,
    readers,
    records,
    routing,
    timeline,
)
from core.features.incidents.alert_queue import AlertQueue
from core.features.incidents.incident_command import IncidentCommand
from core.features.incidents.incident_jobs import IncidentJobs
from core.features.incidents.records import INCIDENT, label
from core.features.incidents.refresh import Refresher
from core.features.incidents.remarks import Remarks, may_be_unrelated
from core.features.incidents.retention import IncidentRetention
from core.features.incidents.rooms import Rooms
from core.features.incidents.routing import IncidentRouting
from core.features.incidents.settings import Incidents
from core.features.incidents.silencing import Silences
from core.features.incidents.tables import Incident, Silence
from core.features.incidents.watching import Watcher
from core.intake.arrival import Arrival
from core.intake.hooks import Found, IntakeHooks
from core.plugin import LifecycleHooks
from core.sessions.events import AnyEvent, ToolFinished
from core.sessions.hooks import Profile, SessionHooks, Subject
from core.sessions.turn import Turn
from core.store.database import Store, Transaction
from core.store.tables import Session
from core.text.strings import Language

INSTRUCTIONS = """\
This is an incident's room. What moved is a lead, not a proven cause. \
Give the cause in one cited line that begins "Likely cause:" or "可能原因：", for the incident's card."""

_WITH_TIMER = select(Incident).where(col(Incident.due_at) > 0)


@dataclass(frozen=True, eq=False)
class IncidentSessions(SessionHooks):
    config: Config
    incident_settings: Incidents
    rooms: Rooms
    refresher: Refresher
    watcher: Watcher

    def profile(self, session: Session) -> Profile | None:
        if session.incident is None:
            return None
        page = records.page_url(self.config, session.incident)
        return Profile(
            label(session.incident), shared=True, mirrored=True, urgent=True, protected=True, page=page
        )

    def subject(self, tx: Transaction, session: Session) -> Subject | None:
        if session.incident is None:
            return None
        incident, session = records.lock(tx, session.incident)
        return Subject(session, cards.heading(incident), incident.state == "resolved", incident.returns)

    def subject_alerts(self, tx: Transaction, session: Session) -> Sequence[Alert]:
        return records.alerts_of(tx, session.incident) if session.incident else ()

    def past_subjects(self, tx: Transaction, team: str | None, language: Language) -> Sequence[str]:
        return past.lines(tx, team, language)

    def event_appended(self, tx: Transaction, session: Session, turn: Turn, event: AnyEvent) -> None:
        if isinstance(event, ToolFinished):
            self.watcher.tool_finished(tx, session, turn, event)

    def session_merged(self, tx: Transaction, old: Session, into: Session) -> None:
        if old.incident and into.incident:
            tx.change(Silence, {"incident_id": old.incident}, incident_id=into.incident)
            self.watcher.merged(tx, old.incident, tx.get_one(Incident, into.incident))

    def turns_rewound(self, tx: Transaction, session: Session, turn_ids: set[str], by: Person) -> None:
        self.refresher.retract(tx, session, turn_ids)

    def subject_changed(self, tx: Transaction, session: Session) -> None:
        self.refresher.refresh(tx, session)

    def events_recorded(
        self, tx: Transaction, session: Session, turn: Turn, events: Sequence[AnyEvent]
    ) -> None:
        self.refresher.after_events(tx, session, turn, events)

    def chats(self, tx: Transaction, session: Session, *, hearing: bool) -> Sequence[Place]:
        return self.rooms.places(tx, session.incident, hearing=hearing) if session.incident else ()

    def timeline_details(self, entry: Json) -> Sequence[tuple[float, str]]:
        return timeline.alert_details(entry)

    def token_budget(self, origin: Place) -> int | None:
        return self.incident_settings.agent_tokens if origin.platform == INCIDENT else None


@dataclass(frozen=True, eq=False)
class IncidentTurns(TurnHooks):
    config: Config
    store: Store
    rooms: Rooms

    async def briefing(self, turn: Turn, *, is_first: bool) -> tuple[Quote, ...]:
        if not (number := turn.start.incident):
            return ()

        def read(tx: Transaction) -> tuple[Quote, ...]:
            places = [turn.start.message.place, *self.rooms.places(tx, number)]
            may_tell = partial(readers.may_tell, tx, self.rooms.directory, places=places)
            return agent.briefing(tx, number, self.config.timezone, is_first=is_first, may_tell=may_tell)

        return await self.store.read_persistently(read)

    def instructions(self, session: Session, turn: Turn) -> str:
        return INSTRUCTIONS if turn.start.incident else ""


@dataclass(frozen=True, eq=False)
class IncidentIntake(IntakeHooks):
    incident_command: IncidentCommand
    routing: IncidentRouting
    remarks: Remarks

    def find_session(self, tx: Transaction, inbound: Message | Tap, found: Found) -> Found:
        meant = self.routing.find(tx, inbound, found.session)
        return (
            Found(found.session, partial(self.incident_command.ask_which, meant))
            if isinstance(meant, list)
            else Found(meant)
        )

    def listener(self, tx: Transaction, place: Place) -> str | None:
        return self.remarks.listener(tx, place)

    def queued(self, arrival: Arrival, session: Session, message: Message) -> None:
        if session.incident and may_be_unrelated(arrival, session.incident, message):
            place = message.place.model_copy(update={"only_here": True})
            arrival.row.inbound = message.model_copy(update={"place": place})

    def session_started(self, arrival: Arrival, replaced: Session | None) -> None:
        if replaced and replaced.incident:
            routing.choose(arrival.tx, arrival.place, arrival.inbound.sender.id, routing.NO_INCIDENT)


@dataclass(frozen=True, eq=False)
class IncidentLifecycle(LifecycleHooks):
    alert_queue: AlertQueue
    incident_jobs: IncidentJobs
    retention: IncidentRetention
    silences: Silences
    watcher: Watcher

    def resume(self, tx: Transaction) -> None:
        for incident in tx.exec(_WITH_TIMER).all():
            self.incident_jobs.set_due(tx, incident, incident.due_at or 0)
        self.silences.resume(tx)
        self.watcher.resume(tx)

    def check(self, tx: Transaction) -> None:
        self.alert_queue.check(tx)

    def restored(self, tx: Transaction, at: float) -> Sequence[tuple[str, Place]]:
        tx.exec(update(Incident).where(col(Incident.due_at).is_not(None)).values(due_at=None))
        self.silences.restored(tx)
        self.watcher.restored(tx)
        tx.exec(update(Incident).where(col(Incident.remind_at) > 0).values(remind_at=None))
        return ()

    async def prune(self, cutoff: float) -> None:
        await self.retention.prune(cutoff)

    def open_subjects(self, tx: Transaction) -> Sequence[str]:
        return [
            str(each) for each in tx.exec(select(Incident.storm).where(col(Incident.storm) > 0).distinct())
        ]
