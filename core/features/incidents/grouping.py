"""One incident for one outage: which alert joins which, and what is news."""

import hashlib
import json
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import prometheus_client
from sqlalchemy import bindparam
from sqlmodel import func, select

from core.contracts.alerts import CRITICAL, Alert, Notification, rank
from core.diagnosis.settings import Diagnosis
from core.features.incidents import cards, timeline, watch_records
from core.features.incidents.agent import IncidentAgent
from core.features.incidents.incident_jobs import IncidentJobs
from core.features.incidents.opening import Opener
from core.features.incidents.records import (
    MOST_RETURNS_ANNOUNCED,
    UNROUTED,
    counts,
    last_ending,
    lock,
    name_counts,
)
from core.features.incidents.reminders import Reminders
from core.features.incidents.rooms import Rooms
from core.features.incidents.settings import Incidents, Route
from core.features.incidents.storms import Storms
from core.features.incidents.tables import AlertRow, Incident
from core.sessions.log import add_to_timeline
from core.store.database import Transaction
from core.store.tables import Session
from core.text.strings import strings

# A silenced alert recovers without a word, so an incident that is this quiet takes in no new outage.
STALE_SECONDS = 24 * 3600
MOST_NAMES_ANNOUNCED = 10
# A late copy comes once, or in a burst of retries. An alert that still fires is repeated for hours.
LATE_COPY_SECONDS = 600

_LATEST = select(func.max(Incident.id)).filter_by(key=bindparam("key"))

_unrouted_metric = prometheus_client.Counter(
    "sitrep_alerts_unrouted", "Alerts that matched no route", ["source"]
)
_opened_metric = prometheus_client.Counter("sitrep_incidents", "Incidents that alerts opened", ["shown_in"])


@dataclass
class _Touched:
    incident: Incident
    session: Session
    is_new: bool = False
    was_dormant: bool = False  # resolved, or long quiet, so that nobody watches its card
    changed: bool = False
    returned: bool = False
    is_partial: bool = False  # more of the same webhook follows
    fired: list[Alert] = field(default_factory=list)
    added: list[Alert] = field(default_factory=list)  # those of them that it did not have before
    worsened: Alert | None = None  # the one that raised its severity
    unfamiliar: list[Alert] = field(default_factory=list)  # those that fired under a name that is new to it
    critical: list[Alert] = field(default_factory=list)  # those of them that a chat must hear of
    unnoted: list[timeline.AlertChange] = field(default_factory=list)

    @property
    def has_news(self) -> bool:
        """Of the kind that a silent edit would hide."""
        returned = self.returned and self.incident.returns <= MOST_RETURNS_ANNOUNCED
        return bool(self.worsened or (self.fired and self.was_dormant) or returned or self.critical)


class Batch:
    """Applies notifications in order, then shows each incident that they changed once."""

    def __init__(
        self,
        incident_settings: Incidents,
        routes: Sequence[Route],
        diagnosis: Diagnosis,
        incident_agent: IncidentAgent,
        incident_jobs: IncidentJobs,
        opener: Opener,
        reminders: Reminders,
        rooms: Rooms,
        storms: Storms,
        tx: Transaction,
    ) -> None:
        self._incident_settings = incident_settings
        self._routes = routes
        self._diagnosis = diagnosis
        self._incident_agent = incident_agent
        self._incident_jobs = incident_jobs
        self._opener = opener
        self._reminders = reminders
        self._rooms = rooms
        self._storms = storms
        self._tx = tx
        self._touched: dict[int, _Touched] = {}

    def apply(self, source: str, notification: Notification) -> None:
        reached: dict[int, _Touched] = {}
        for alert in notification.alerts:
            rows = self._tx.rows(AlertRow, source=source, key=alert.key)
            known = max(rows, key=lambda row: row.incident_id, default=None)
            if known and self._passes_over(alert, known):
                continue
            touched = self._incident_for(source, notification, alert, known)
            number = touched.incident.id if touched else UNROUTED
            # A recovery that says when is kept, since it may have overtaken its own firing.
            if touched is None and alert.state != "firing" and not (known or alert.version or alert.ended_at):
                continue
            stored = known.alert if known and known.incident_id == number else None
            before = Alert.model_validate(stored) if stored else None
            timed = _with_ending(alert, before)
            self._keep(source, number, timed, stored)
            if touched:
                reached[number], touched.is_partial = touched, notification.partial
                self._notice(touched, timed, before)
        for touched in reached.values():
            self._reconsider(touched, f"{source}:{notification.group}", notification.left_out)

    def finish(self) -> None:
        tx = self._tx
        changed = [each for each in self._touched.values() if each.changed]
        storm_news: dict[int, set[int]] = {}
        for touched in changed:
            incident = touched.incident
            self._find_new_names(touched)
            self._reminders.set_timer(tx, incident)
            if incident.storm:
                news = storm_news.setdefault(incident.storm, set())
                news.update([incident.id] if self._follow_in_storm(touched) else [])
            if touched.is_partial and not incident.storm:
                self._incident_jobs.after_pieces(tx, incident)
            else:
                self._rooms.show(tx, incident, touched.session, announced=touched.has_news)
            if not incident.storm or incident.agent_turns:
                self._incident_jobs.after_flapping(tx, incident)
                watch_records.start(tx, self._incident_jobs.engine, incident)
            if not touched.is_new:
                self._tell(touched)
        for storm, news in storm_news.items():
            self._storms.show(tx, storm, news)

    def _passes_over(self, alert: Alert, known: AlertRow) -> bool:
        stored = known.alert
        if not _is_stale(alert, stored):
            return False
        recovered = (alert.state, stored.state) == ("firing", "resolved")
        if not recovered or alert.version is not None or alert.started_at != stored.started_at:
            return True
        # Alertmanager also resolves what Prometheus could not renew. That comes back with its old start.
        if stored.late_copy_at is None:
            doubted = stored.model_copy(update={"late_copy_at": time.time()})
            self._keep(known.source, known.incident_id, doubted, known.alert)
            return True
        return time.time() - stored.late_copy_at < LATE_COPY_SECONDS

    def _find_new_names(self, touched: _Touched) -> None:
        if touched.is_new or not touched.fired:
            return
        incident, names = touched.incident, name_counts(self._tx, touched.incident.id)
        familiar = names - Counter(alert.name for alert in touched.added)
        touched.unfamiliar = [alert for alert in touched.added if alert.name not in familiar]
        critical = [alert for alert in touched.unfamiliar if rank(alert.severity) == CRITICAL]
        if critical and len(familiar) < MOST_NAMES_ANNOUNCED and self._rooms.is_shown(self._tx, incident):
            touched.critical = critical

    def _follow_in_storm(self, touched: _Touched) -> bool:
        """Give it a room if it now deserves one. Returns whether it has news for the storm's summary."""
        tx, incident = (self._tx, touched.incident)
        if touched.worsened and self._storms.has_room(tx, incident):
            incident.storm = None
            self._opener.join_chats(tx, incident)
            return False
        if rank(incident.severity) < CRITICAL:
            return touched.has_news
        if touched.has_news or (touched.is_new and incident.storm != incident.id):
            self._storms.name_soon(tx, incident)
        return False

    def _incident_for(
        self, source: str, notification: Notification, alert: Alert, known: AlertRow | None
    ) -> _Touched | None:
        if known and known.incident_id != UNROUTED:
            touched = self._touch(known.incident_id)
            same_episode = known.state != "resolved" and known.alert.started_at == alert.started_at
            if alert.state != "firing" or same_episode or self._continues(touched.incident):
                return touched
        if alert.state != "firing" and known:
            return None
        route = next((each for each in self._routes if each.matches(source, alert.labels)), None)
        if route is None:
            _unrouted_metric.labels(source).inc(alert.state == "firing")
            return None
        if known and known.incident_id == UNROUTED:
            self._tx.change(
                AlertRow, {"source": source, "key": alert.key, "incident_id": UNROUTED}, state="routed"
            )
        by = () if notification.apart else route.group_by
        shared = [alert.labels.get(name, "") for name in by] or [source, notification.group]
        key = f"{_digest([route.source, route.match])}:{_digest(shared)}"
        latest = self._tx.exec(_LATEST, params={"key": key}).one()
        if alert.state != "firing":  # it came and went between two webhooks
            incident = self._tx.get(Incident, latest) if latest else None
            during = incident and incident.state == "open" and incident.onset <= (alert.started_at or 0)
            return self._touch(latest) if latest and during and alert.state == "resolved" else None
        if latest and self._continues((touched := self._touch(latest)).incident):
            return touched
        return self._open(route, key, alert)

    def _continues(self, incident: Incident) -> bool:
        # `cleared_at` is the source's time, and its news can take minutes to arrive.
        if ended_at := incident.heard_at if incident.cleared_at else incident.resolved_at:
            return time.time() - ended_at <= self._incident_settings.continue_seconds
        return time.time() - incident.heard_at <= STALE_SECONDS

    def _open(self, route: Route, key: str, alert: Alert) -> _Touched:
        tx = self._tx
        kind = _digest([alert.name, route.team, alert.labels.get(self._diagnosis.label)])
        incident, session = self._opener.open_incident(
            tx, route, alert.name, key=key, kind=kind, onset=alert.started_at
        )
        incident.severity = alert.severity
        if self._storms.has_room(tx, incident):
            self._opener.join_chats(tx, incident)
        else:
            self._storms.join(tx, incident)
        tx.after_commit(_opened_metric.labels("summary" if incident.storm else "room").inc)
        return self._touched.setdefault(incident.id, _Touched(incident, session, is_new=True))

    def _touch(self, number: int) -> _Touched:
        if number not in self._touched:
            incident, session = lock(self._tx, number)
            quiet = time.time() - incident.heard_at > self._incident_settings.continue_seconds
            touched = _Touched(incident, session, was_dormant=quiet or incident.state == "resolved")
            return self._touched.setdefault(incident.id, touched)
        return self._touched[number]

    def _keep(self, source: str, number: int, alert: Alert, before: Alert | None) -> None:
        row = {"source": source, "key": alert.key, "incident_id": number}
        if alert != before and not self._tx.change(AlertRow, row, state=alert.state, alert=alert):
            self._tx.insert(AlertRow, row | {"state": alert.state, "alert": alert})

    def _notice(self, touched: _Touched, alert: Alert, before: Alert | None) -> None:
        incident = touched.incident
        if alert.state == "firing" or alert != before:
            incident.heard_at = time.time()
        touched.changed |= alert != before
        if alert.state != "firing":
            if before is None:
                touched.unnoted.append(
                    timeline.AlertChange.of(alert.model_copy(update={"state": "firing"}), None)
                )
            if before is None or before.state != alert.state:
                touched.unnoted.append(timeline.AlertChange.of(alert, before))
            return
        is_fresh = before is None or before.state == "resolved" or before.started_at != alert.started_at
        if is_fresh:
            touched.unnoted.append(timeline.AlertChange.of(alert, before))
            incident.onset = min(incident.onset, alert.started_at or incident.onset)
        is_worse = rank(alert.severity) > rank(incident.severity)
        if is_worse or not incident.severity:
            incident.severity = alert.severity
        if touched.is_new:
            return
        touched.worsened = alert if is_worse else touched.worsened
        touched.fired += [alert] * is_fresh
        touched.added += [alert] * (before is None)
        if (is_fresh or is_worse) and incident.state != "open":
            incident.state, incident.cleared_at, incident.resolved_at = "open", None, None
            incident.returns, touched.returned = incident.returns + 1, True

    def _reconsider(self, touched: _Touched, group: str, left_out: int) -> None:
        """It has cleared only when its source has said so of every alert, and has hidden none."""
        incident = touched.incident
        timeline.note_alerts(self._tx, touched.session, touched.unnoted)
        touched.unnoted = []
        if incident.left_out.get(group, 0) != left_out:
            incident.left_out = {k: v for k, v in (incident.left_out | {group: left_out}).items() if v}
            touched.changed = True
        if incident.cleared_at or incident.left_out or not touched.changed:
            return
        if set(counts(self._tx, incident.id)) == {"resolved"}:
            incident.cleared_at = max(last_ending(self._tx, incident.id), incident.onset)
            incident.state = "cleared" if incident.state == "open" else incident.state
            add_to_timeline(self._tx, touched.session, "cleared", incident.cleared_at)

    def _tell(self, touched: _Touched) -> None:
        tx, incident, session = (self._tx, touched.incident, touched.session)
        text = partial(strings.markdown, session.language)
        announce = partial(self._rooms.announce, tx, incident, session, tone="bad")
        if worst := touched.worsened:
            at = worst.started_at if worst in touched.added else worst.version
            add_to_timeline(tx, session, "worsened", at, severity=incident.severity)
            body = text("incidents.worsened", severity=incident.severity) + "\n\n" + cards.alert_line(worst)
            announce(f"worse:{rank(incident.severity)}", body, ping=True)
        elif woke := touched.fired if touched.was_dormant and touched.fired else touched.critical:
            body = text("incidents.woke", alerts=cards.names_of(woke)) + "\n\n" + cards.alert_line(woke[0])
            announce(f"woke:{session.last_seq}", body, ping=True)
        elif touched.has_news:
            key = "incidents.flapping" if incident.returns == MOST_RETURNS_ANNOUNCED else "incidents.returned"
            announce(f"back:{incident.returns}", text(key))
        news = touched.fired or ([worst] if worst else [])
        if not incident.agent_turns or not news or self._incident_agent.steer(tx, incident, session, news):
            return
        if (worst or touched.unfamiliar) and not session.turn_id:
            self._incident_agent.start_turn(tx, incident, session)


def _is_stale(alert: Alert, stored: Alert) -> bool:
    """Deliveries can overtake one another or come twice, and an old recovery can trail into a new episode."""
    revives = (alert.state, stored.state) == ("firing", "resolved")
    if alert.version is not None and stored.version is not None:
        return alert.version < stored.version or (revives and alert.version == stored.version)
    if alert.started_at is None or stored.started_at is None:
        return False
    if alert.state == "firing":
        return alert.started_at < stored.started_at or (revives and alert.started_at == stored.started_at)
    # With two Prometheus servers, one episode's recovery can have an earlier start than its firing had.
    return alert.started_at < stored.started_at and (alert.ended_at or 0) <= stored.started_at


def _with_ending(alert: Alert, before: Alert | None) -> Alert:
    """The first word of its end stands. Where the source gives no time, or one that lies ahead, it is now."""
    if alert.state == "firing":
        return alert
    if before and (before.state, before.started_at) == (alert.state, alert.started_at):
        return alert.model_copy(update={"ended_at": before.ended_at})
    return alert.model_copy(update={"ended_at": min(alert.ended_at or time.time(), time.time())})


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]
