"""Keeping an eye on an incident: its present reading, its silenced alerts, and what came of a change."""

import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from sqlmodel import col, select, update

from core.contracts.alerts import Alert, Notification
from core.contracts.findings import Metrics
from core.contracts.silences import Silencer, SilencerFailed
from core.contracts.tools import Environments
from core.features.incidents import silence_records, verdict
from core.features.incidents.alert_queue import AlertQueue
from core.features.incidents.records import UNRESOLVED, alerts_of, counts, lock
from core.features.incidents.rooms import Rooms
from core.features.incidents.settings import Incidents
from core.features.incidents.signals import Signal, read_signals
from core.features.incidents.tables import AlertRow, Incident, Watch
from core.features.incidents.watch_records import CLOSE_PAUSE_SECONDS, set_due, start
from core.runtime.engine import Engine
from core.sessions.ask_cards import exact, visible
from core.sessions.events import ToolFinished, ToolStarted
from core.sessions.log import HAPPENED, append_mark
from core.sessions.turn import Turn
from core.store.database import Store, Transaction
from core.store.tables import Session
from core.text import shell
from core.text.formats import one_line, sentences
from core.text.markdown import plain_text

log = logging.getLogger(__name__)

# By the incident's age. Some platforms meter each edit of the card.
READING_PAUSES = ((600, 60), (7200, 300), (24 * 3600, 1800))
SILENCED_PAUSE_SECONDS = 60
MOST_CHANGES = 5

_WITH_TIMER = select(Watch).where(col(Watch.due_at) > 0)


@dataclass(frozen=True)
class _Subject:
    watch: Watch
    incident: Incident
    environment: str
    alerts: Sequence[Alert]


@dataclass(frozen=True, eq=False)
class Watcher:
    incident_settings: Incidents
    silencers: Mapping[str, Silencer]
    store: Store
    engine: Engine
    environments: Environments
    alert_queue: AlertQueue
    rooms: Rooms

    def tool_finished(self, tx: Transaction, session: Session, turn: Turn, event: ToolFinished) -> None:
        """Watch after a change that a person approved, unless it failed."""
        started = next((each for each in turn.in_step(ToolStarted) if each.call == event.call), None)
        if not started or started.basis == "settings" or not event.environment:
            return
        change = turn.change(event.call)
        if change.lasting:  # a note, say, mends nothing
            return
        if not (event.ok or event.unknown) or (change.command and shell.only_reads(change.command)):
            return
        root = tx.get_one(Session, session.root) if session.root else session
        incident = tx.get(Incident, root.incident) if root.incident else None
        if incident is None or incident.state not in UNRESOLVED or not counts(tx, incident.id):
            return
        if incident.cleared_at and incident.cleared_at < started.at:
            return
        watch = start(tx, self.engine, incident, closely=True)
        watch.changed_at = watch.changed_at if watch.changes else started.at
        watch.changes = [*watch.changes, one_line(visible(exact(change)), 200)][-MOST_CHANGES:]
        watch.finished_at = event.at

    def merged(self, tx: Transaction, old: int, into: Incident) -> None:
        if before := tx.row(Watch, incident_id=old):
            watch = start(tx, self.engine, into)
            watch.silenced = before.silenced | watch.silenced
            if not watch.changes:
                watch.changes, watch.changed_at = before.changes, before.changed_at
                watch.finished_at = before.finished_at
            tx.delete(before)

    def resume(self, tx: Transaction) -> None:
        for watch in tx.exec(_WITH_TIMER).all():
            set_due(tx, self.engine, watch, watch.due_at or 0)

    def restored(self, tx: Transaction) -> None:
        tx.exec(update(Watch).values(due_at=None, changes=[]))

    async def run(self, key: str) -> None:
        if (subject := await self.store.read_persistently(partial(_subject, int(key)))) is None:
            return
        watch, now = subject.watch, time.time()
        environment = self.environments.get(subject.environment)
        metrics = environment.metrics if environment else None
        silenced: dict[str, float] = {}
        for source in self.silencers if subject.incident.state in UNRESOLVED else ():
            try:
                silenced |= await self._ask_source(source, watch, metrics)
            except SilencerFailed as error:
                log.warning("Alert source %s could not be asked: %s", source, error)
        signals = None
        if watch.changes:
            since = [each for each in subject.alerts if (each.ended_at or now) >= watch.changed_at]
            signals = await read_signals(metrics, since, now, watch.changed_at)
        elif _is_reading_due(watch, subject.incident, now):
            firing = [each for each in subject.alerts if each.state != "resolved"]
            signals = await read_signals(metrics, firing or subject.alerts, now)
        await self.store.run_persistently(partial(self._conclude, watch, signals, silenced, now))

    async def _ask_source(self, source: str, watch: Watch, metrics: Metrics | None) -> dict[str, float]:
        """A silenced alert sends no webhook when it recovers or returns. Returns those that it lists now."""
        silencer, now = self.silencers[source], time.time()
        rows = await self.store.read_persistently(
            lambda tx: silence_records.own_alerts(tx, watch.incident_id, source)
        )
        listed = await silencer.alerts() if rows else {}
        seen, news, gone = dict[str, float](), list[Alert](), list[Alert]()
        for row in rows:
            name, found = silence_records.name_of(row), listed.get(silencer.fingerprint(row.alert))
            if found and (found.is_silenced or name in watch.silenced):
                seen[name] = now
                if row.state != "firing":
                    news.append(_firing_again(row, found.started_at))
            elif name in watch.silenced and row.state != "resolved":
                gone.append(row.alert)
        if gone:
            listed_at = min(watch.silenced[f"{source}:{alert.key}"] for alert in gone)
            recovered = await _recovered(silencer, gone, listed_at, metrics)
            states = ((alert, "resolved" if alert in recovered else "unsure") for alert in gone)
            news += [
                alert.model_copy(update={"state": state, "ended_at": now})
                for alert, state in states
                if state != alert.state
            ]
        if news:
            group = f"silenced:{watch.incident_id}"
            await self.alert_queue.accept(source, [Notification(group=group, alerts=tuple(news))])
        return seen

    def _conclude(
        self,
        read: Watch,
        signals: list[Signal] | None,
        silenced: dict[str, float],
        at: float,
        tx: Transaction,
    ) -> None:
        incident, session = lock(tx, read.incident_id)
        if (watch := tx.row(Watch, incident_id=read.incident_id)) is None:  # merged meanwhile
            return
        watch.silenced = watch.silenced | silenced
        is_silenced = bool(silence_records.live(tx, incident.id))
        if was_asked := incident.state in UNRESOLVED and bool(is_silenced or silenced):
            incident.heard_at = at  # in the stead of its webhooks, so that it does not count as long quiet
        is_judged = False
        if signals is not None and watch.changes and watch.finished_at == read.finished_at:
            is_judged = self._judge(tx, incident, session, watch, signals)
        if signals is not None and (is_judged or _is_reading_due(watch, incident, at)):
            watch.reading, watch.read_at = _reading(signals, session), at
            watch.read_state = incident.state
            if signals or is_judged:
                self.rooms.show(tx, incident, session)
        pause = _reading_pause(incident, at) if incident.state == "open" else None
        if was_asked:
            pause = CLOSE_PAUSE_SECONDS if at < watch.close_until else SILENCED_PAUSE_SECONDS
        watch.due_at = None
        if pause := CLOSE_PAUSE_SECONDS if watch.changes else pause:
            set_due(tx, self.engine, watch, time.time() + pause)

    def _judge(
        self, tx: Transaction, incident: Incident, session: Session, watch: Watch, signals: list[Signal]
    ) -> bool:
        now, states = time.time(), counts(tx, incident.id)
        if left_out := sum(incident.left_out.values()):  # nothing says that those have recovered
            states["unsure"] = states.get("unsure", 0) + left_out
        seconds = now - watch.finished_at
        outcome = verdict.judge(signals, states, is_last=seconds >= self.incident_settings.watch_seconds)
        if outcome is None:
            return False
        first, *rest = verdict.report(outcome, signals, states, watch.changes, seconds, session.language)
        said = sentences(*map(plain_text, [first, *rest]))
        append_mark(tx, session, HAPPENED, {"what": "verdict", "values": {"text": said}})
        body = "\n".join([first, "", *(f"- {line}" for line in rest)])
        tone = verdict.TONES.get(outcome, "attention")
        self.rooms.announce(tx, incident, session, f"verdict:{session.last_seq}", body, tone=tone)
        watch.changes, watch.outcome, watch.judged_at = [], outcome, now
        return True


def _subject(number: int, tx: Transaction) -> _Subject | None:
    watch = tx.row(Watch, incident_id=number)
    if watch is None or watch.due_at is None or watch.due_at > time.time():
        return None
    incident = tx.get_one(Incident, number)
    return _Subject(
        watch, incident, tx.get_one(Session, incident.session_id).environment, alerts_of(tx, number)
    )


def _firing_again(row: AlertRow, started_at: float) -> Alert:
    """The API gives the start to the millisecond, and a webhook may be finer."""
    is_same = abs(started_at - (row.alert.started_at or 0)) < 0.01
    start = row.alert.started_at if is_same else started_at
    return row.alert.model_copy(
        update={"state": "firing", "started_at": start, "ended_at": None, "late_copy_at": None}
    )


async def _recovered(
    silencer: Silencer, gone: list[Alert], listed_at: float, metrics: Metrics | None
) -> list[Alert]:
    """An alert also ends when its data goes missing, so a signal that can be read must agree."""
    recovered = await silencer.recovered(gone, listed_at)
    started_at = max((alert.started_at or listed_at for alert in recovered), default=None)
    signals = await read_signals(metrics, recovered, time.time(), started_at)
    doubted = [each for each in signals if each.now is None or (each.had_data and not each.is_within)]
    return [alert for alert in recovered if not any(alert in each.alerts for each in doubted)]


def _reading_pause(incident: Incident, now: float) -> float | None:
    age = now - incident.opened_at
    return next((pause for until, pause in READING_PAUSES if age < until), None)


def _is_reading_due(watch: Watch, incident: Incident, now: float) -> bool:
    if incident.state not in UNRESOLVED:
        return False
    pause = _reading_pause(incident, now) or READING_PAUSES[-1][1]
    return incident.state != watch.read_state or now - watch.read_at >= pause - 1


def _reading(signals: Sequence[Signal], session: Session) -> str:
    said = [(one_line(each.name, 100), verdict.described(each.now, session.language)) for each in signals]
    return "; ".join(
        text if len(said) == 1 and name == session.title else f"{name} {text}" for name, text in said
    )
