"""An incident's slow work: its rooms and what moved, then the chart and the agent."""

import asyncio
import logging
import time
from dataclasses import dataclass
from functools import partial

from core.contracts.config import Config
from core.contracts.evidence import Inquiry
from core.contracts.findings import Moved
from core.contracts.messages import Place, Quote, within
from core.contracts.platform import PlatformError
from core.contracts.retry import with_retries
from core.contracts.tools import Environments
from core.delivery.platforms import Platforms
from core.diagnosis.chart import Chart, NotDrawn, Plotter
from core.diagnosis.diagnose import Diagnoser
from core.features.incidents.agent import IncidentAgent
from core.features.incidents.create_room import RoomCreator
from core.features.incidents.labels import namespace_of, service_of
from core.features.incidents.records import UNRESOLVED, alerts_of, is_flapping, lock
from core.features.incidents.rooms import Rooms
from core.features.incidents.settings import Incidents
from core.features.incidents.tables import Incident
from core.runtime.engine import Engine
from core.runtime.watchers import Watchers
from core.sessions.log import add_to_timeline
from core.store.database import Store, Transaction
from core.store.tables import File, Session
from core.text.formats import new_id, one_line
from core.text.redaction import Redactor

log = logging.getLogger(__name__)

INCIDENT_JOB = "incident"
READ_SECONDS = 10
PIECE_SECONDS = 3


@dataclass(frozen=True, eq=False)
class IncidentJobs:
    config: Config
    incident_settings: Incidents
    diagnoser: Diagnoser
    plotter: Plotter
    store: Store
    engine: Engine
    watchers: Watchers
    redactor: Redactor
    platforms: Platforms
    environments: Environments
    incident_agent: IncidentAgent
    room_creator: RoomCreator
    rooms: Rooms

    def set_due(self, tx: Transaction, incident: Incident, at: float) -> None:
        incident.due_at = at
        self.engine.schedule(tx, INCIDENT_JOB, str(incident.id), at=at)

    def soon(self, tx: Transaction, incident: Incident) -> None:
        self.set_due(tx, incident, time.time())

    def after_pieces(self, tx: Transaction, incident: Incident) -> None:
        """Put it off during a large webhook, so that people and the agent get the whole count."""
        self.set_due(tx, incident, time.time() + PIECE_SECONDS)

    def after_flapping(self, tx: Transaction, incident: Incident) -> None:
        """A chat that has stopped hearing of each change still learns that it has stayed clear."""
        if (
            incident.state == "cleared"
            and is_flapping(incident, self.incident_settings)
            and not incident.due_at
        ):
            self.set_due(tx, incident, incident.heard_at + self.incident_settings.continue_seconds)

    async def run(self, key: str) -> None:
        number = int(key)
        incident = await self.store.read_persistently(lambda tx: tx.get(Incident, number))
        if incident is None or incident.due_at is None or incident.due_at > time.time():
            return
        work = [self.room_creator.make_room(incident, platform) for platform in incident.unmade_rooms]
        work += [self._read_room(number, incident.adopting)] if incident.adopting else []
        # The card waits for no room, and neither it nor the agent waits for the chart.
        async with asyncio.TaskGroup() as tasks:
            rooms = [tasks.create_task(each) for each in work]
            moved, chart = await self._diagnose(incident) or (None, None)
            is_shown = moved is not None and await self.store.run_persistently(
                partial(self._show, number, moved)
            )
            if is_shown and chart:
                tasks.create_task(self._draw(number, chart))
            await asyncio.gather(*rooms)
            await self.store.run_persistently(partial(self._conclude, number, ranked=moved is not None))

    async def _read_room(self, number: int, place: Place) -> None:
        name, recent, redact = "", list[Quote](), self.redactor.redact
        try:
            if platform := self.platforms.get(place.platform):
                describe = partial(platform.describe, place.chat)
                name, recent = await with_retries(describe, attempt_seconds=READ_SECONDS, seconds=60)
        except PlatformError as error:
            log.warning("%s: could not read an adopted room: %r", place.platform, error)
        clean = [Quote(author=redact(each.author), text=redact(each.text), at=each.at) for each in recent]

        def keep(tx: Transaction) -> None:
            incident, session = lock(tx, number)
            incident.recent = list(within(clean, self.config.limits.context_chars))
            incident.title = session.title = one_line(redact(name), 100) or incident.title
            incident.adopting = None

        await self.store.run_persistently(keep)

    async def _diagnose(self, incident: Incident) -> tuple[Moved, Chart | None] | None:
        name, inquiry = await self.store.read_persistently(partial(self._inquiry, incident))
        if (environment := self.environments.get(name)) is None:
            return None
        try:
            return await self.diagnoser.run(environment, inquiry)
        except Exception:  # the agent must start all the same
            log.exception("What moved in incident %d could not be worked out", incident.id)
            return None

    def _inquiry(self, incident: Incident, tx: Transaction) -> tuple[str, Inquiry]:
        """The environment to ask, and what to ask of it."""
        session, alerts = tx.get_one(Session, incident.session_id), alerts_of(tx, incident.id)
        inquiry = Inquiry(
            at=incident.onset, now=time.time(), language=session.language, timezone=self.config.timezone.key
        )
        if first := next((each for each in alerts if each.name == incident.title), next(iter(alerts), None)):
            about = {
                "service": service_of(first, self.diagnoser.settings.label),
                "namespace": next(filter(None, map(namespace_of, [first, *alerts])), ""),
                "signal": first.labels.get("signal", ""),
                "alert_name": first.name,
                "alert_query": first.query,
                "alert_labels": first.labels,
            }
            inquiry = inquiry.model_copy(update=about)
        return session.environment, inquiry

    def _show(self, number: int, moved: Moved, tx: Transaction) -> bool:
        """Whether it took the place of what was known."""
        incident, session = lock(tx, number)
        if incident.id != number or (incident.moved and knows_less(moved, incident.moved)):
            return False
        before = incident.moved.suspects if incident.moved else ()
        if moved.suspects and (not before or before[0].name != moved.suspects[0].name):
            add_to_timeline(tx, session, "moved", name=moved.suspects[0].name)
        incident.moved = moved
        self.rooms.show(tx, incident, session)
        return True

    async def _draw(self, number: int, chart: Chart) -> None:
        try:
            png = await self.plotter.png(chart)
        except NotDrawn:
            return

        def keep(tx: Transaction) -> None:
            incident, session = lock(tx, number)
            if incident.id == number:
                incident.chart_id = incident.chart_id or new_id("f")
                tx.merge(
                    File(id=incident.chart_id, session_id=session.id, media_type="image/png", content=png)
                )
                self.rooms.show(tx, incident, session)
                tx.after_commit(self.watchers.wake, session.id)  # the page shows it with no card

        await self.store.run_persistently(keep)

    def _conclude(self, number: int, tx: Transaction, *, ranked: bool) -> None:
        incident, session = lock(tx, number)
        if incident.id != number:  # merged meanwhile
            return
        self.rooms.show(tx, incident, session)
        unresolved, now = incident.state in UNRESOLVED, time.time()
        if unresolved and not incident.agent_turns:
            self.incident_agent.start_turn(tx, incident, session)
        later = (
            incident.opened_at + seconds for seconds in sorted(self.incident_settings.rank_after_seconds)
        )
        incident.due_at = None
        if ranked and incident.state == "open" and (next_at := next((at for at in later if at > now), None)):
            self.set_due(tx, incident, next_at)
        self.after_flapping(tx, incident)


def knows_less(later: Moved, known: Moved) -> bool:
    """A fault that has passed, or a source that has stopped answering, must not wipe what was known."""

    def reach(moved: Moved) -> int:
        if any(each.moves or {f.kind for f in each.findings} - {"change"} for each in moved.suspects):
            return 3
        return 2 if moved.suspects else 1 if moved.other_findings or moved.changes else 0

    if reach(later) != reach(known):
        return reach(later) < reach(known)
    lost_a_source = not set(known.seen) <= set(later.seen)
    return lost_a_source and bool(known.suspects) and later.suspects[0].score < known.suspects[0].score
