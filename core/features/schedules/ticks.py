"""Starting a schedule's session, once for each tick.

A schedule has a stored time up to which its ticks have run. It goes by the key alone, so replicas that
disagree on the settings still share each tick. One in the settings file also has the time since when it
has stood in its present form.
"""

import logging
import time
from dataclasses import dataclass
from functools import partial

from sqlalchemy import String, bindparam
from sqlmodel import col, delete

from core.contracts.cards import Card
from core.contracts.config import Config
from core.contracts.messages import Message, Place, Quote, Sender
from core.contracts.people import SITREP, Person
from core.delivery.outbox import Outbox
from core.delivery.platforms import Platforms
from core.features.schedules import cards, runs, silence
from core.features.schedules.records import Records, audit, digest
from core.features.schedules.runs import RunRouting
from core.features.schedules.settings import Schedule
from core.features.schedules.tables import Run, ScheduleRow, ScheduleToken, Trigger
from core.runtime.engine import Engine
from core.sessions import records as sessions
from core.sessions.turns import Turns
from core.store.database import Store, Transaction
from core.store.tables import InboxMessage, KeyValue, Reader, Session
from core.text.formats import duration, new_id
from core.text.redaction import Redactor
from core.text.strings import Markdown, strings

log = logging.getLogger(__name__)

TICK = "schedule_tick"  # a job
LATE_SECONDS = 60
SINCE, DONE = "schedule-since:", "schedule-done:"

_KEPT = bindparam("kept", expanding=True, type_=String)
_FORGET_SINCE = delete(KeyValue).where(col(KeyValue.name).startswith(SINCE), col(KeyValue.name).not_in(_KEPT))
_FORGET_TOKENS = delete(ScheduleToken).where(col(ScheduleToken.schedule).not_in(_KEPT))


@dataclass(frozen=True, eq=False)
class Scheduler:
    config: Config
    records: Records
    routing: RunRouting
    store: Store
    engine: Engine
    redactor: Redactor
    platforms: Platforms
    outbox: Outbox
    turns: Turns

    def set_timers(self, tx: Transaction) -> None:
        """At the start. A schedule that has been removed is forgotten, so that one put back counts as new."""
        kept = [_since(schedule) for schedule in self.records.settings.values()]
        tx.connection().execute(_FORGET_SINCE, {"kept": kept})
        # In one order, so that replicas cannot deadlock.
        keys = sorted(each.key for each in self.records.all(tx))
        tx.connection().execute(_FORGET_TOKENS, {"kept": keys})
        for schedule in filter(None, (self.records.locked(tx, key) for key in keys)):
            self.routing.note_chats(tx, schedule)
            if not schedule.paused:
                self._set_timer(tx, schedule, time.time())

    def begin(self, tx: Transaction, schedule: ScheduleRow) -> None:
        """With its next tick: none that has passed is made up for."""
        now = time.time()
        tx.put(KeyValue, {"name": DONE + schedule.key}, value=now)
        self._set_timer(tx, schedule, now)

    async def tick(self, key: str) -> None:
        await self.store.run_persistently(partial(self._tick, key))

    def _tick(self, key: str, tx: Transaction) -> None:
        if (schedule := self.records.locked(tx, key)) is None or schedule.paused:
            return
        now = time.time()
        if (due := self._next_tick(tx, schedule, now)) <= now:
            tx.change(KeyValue, {"name": DONE + key}, value=now)
            if obstacle := self.records.obstacle(schedule):
                self.suspend(tx, schedule, strings.markdown(schedule.language, obstacle[0], name=obstacle[1]))
                return
            if last := open_run(tx, schedule):
                self._skip(tx, schedule, last, due, now)
            else:
                self.start(tx, schedule, "clock", due=due)
        self._set_timer(tx, schedule, now)

    def suspend(self, tx: Transaction, schedule: ScheduleRow, why: str) -> None:
        """Pause it until a responder has looked at it, and tell its chat."""
        schedule.paused = True
        log.warning("Schedule %s is paused: %s", schedule.id, why)
        audit(tx, schedule, "schedule_paused", SITREP.key, f"{runs.SCHEDULE}:{schedule.id}")
        body = strings.markdown(schedule.language, "schedules.suspended", why=Markdown(why))
        self.tell(tx, schedule, new_id("paused"), body)

    def _skip(self, tx: Transaction, schedule: ScheduleRow, last: Session, due: float, now: float) -> None:
        log.warning("Schedule %s: skipped %s, since the last run is open", schedule.key, schedule.clock(due))
        tx.add(Run(schedule=schedule.key, session_id=last.id, at=now, started_by="clock", state="skipped"))
        url = Markdown(self.config.session_url(last.id))
        body = strings.markdown(last.language, "schedules.skipped", due=schedule.clock(due), url=url)
        self.tell(tx, schedule, f"skipped:{last.id}", body, last)

    def start(
        self, tx: Transaction, schedule: ScheduleRow, by: Trigger, *, due: float | None = None, data: str = ""
    ) -> Session:
        """The schedule is locked, and has no open run."""
        now, session = time.time(), _session(schedule)
        session.title = f"{schedule.name}{runs.IN_TITLE}{schedule.clock(now)}"
        session.note = (
            f"A schedule started this at {schedule.clock(now)}. Your answer is posted to its chats."
        )
        tx.add(session)
        tx.add(Run(schedule=schedule.key, session_id=session.id, at=now, started_by=by, state="open"))
        tx.flush()
        for key in {each.key for each in (schedule.maker, schedule.approver) if each}:
            tx.insert(Reader, {"session_id": session.id, "person": key, "took_part": True})
        self.routing.note_chats(tx, schedule)
        if due and now - due >= LATE_SECONDS:
            late = duration(now - due, session.language)
            lines = [strings.markdown(session.language, "schedules.late", late=late, due=schedule.clock(due))]
            if schedule.tick_after(due) <= now:
                lines.append(strings.markdown(session.language, "schedules.collapsed"))
            self.tell(tx, schedule, f"late:{session.id}", "\n\n".join(lines), session)
            session.note += f" It was due at {schedule.clock(due)}, and the chats know that it is late."
        session.note += f" {silence.NOTE}" * schedule.silent
        message = Message(
            id=new_id("m"),
            place=Place(platform=runs.SCHEDULE, chat=schedule.name),
            sender=Sender(id=silence.SENDER if schedule.silent else runs.SCHEDULE),
            text=self.redactor.redact(schedule.prompt),
            attached=(Quote(author="the HTTP call's body", text=self.redactor.redact(data)),) if data else (),
        )
        # The settings' team is all that it has. One from a chat also has its maker's environment.
        teams = (schedule.team, self.records.deciding_team(schedule) if schedule.maker else None)
        author = Person(
            key=runs.creator(schedule.name),
            name=schedule.name,
            teams=tuple(dict.fromkeys(filter(None, teams))),
            automatic=True,
        )
        self.turns.queue_own(tx, session, message, author)
        return session

    def tell(
        self, tx: Transaction, schedule: ScheduleRow, name: str, body: str, run: Session | None = None
    ) -> None:
        card = Card(
            language=schedule.language,
            tone="attention",
            title=runs.label(schedule.name, schedule.language),
            body=body,
            buttons=(cards.button(schedule, "resume", schedule.language),) * (schedule.paused and not run),
        )
        for place in runs.reachable(tx, self.platforms, schedule.places):
            self.outbox.put(tx, place, name, card, thread_for=run.id if run else None, once=True)

    def _set_timer(self, tx: Transaction, schedule: ScheduleRow, now: float) -> None:
        self.engine.schedule(tx, TICK, schedule.key, at=self._next_tick(tx, schedule, now))

    def _next_tick(self, tx: Transaction, schedule: ScheduleRow, now: float) -> float:
        written = self.records.settings.get(schedule.key)
        names = [DONE + schedule.key, *([_since(written)] if written else [])]
        return schedule.tick_after(max(_stored(tx, name, now) for name in names))


def open_run(tx: Transaction, schedule: ScheduleRow) -> Session | None:
    """People's follow-ups do not count."""
    if (run := runs.latest(tx, schedule)) is None:
        return None
    # The queue first: a prompt moves from there to a turn, and must not slip between the two reads.
    if any(row.platform == runs.SCHEDULE for row in sessions.queued(tx, run)):
        return run
    (run,) = tx.rows(Session, id=run.id)
    return run if run.turn_id and tx.rows(InboxMessage, id=run.turn_id, platform=runs.SCHEDULE) else None


def _session(schedule: ScheduleRow) -> Session:
    owner = schedule.maker if schedule.audience == "creator" else None
    return Session(
        id=new_id("s"),
        entry_kind="automation",
        creator=owner.key if owner else runs.creator(schedule.name),
        audience=schedule.audience,
        language=schedule.language,
        environment=schedule.environment,
        team=schedule.team,
        first_team=None if owner else schedule.team,
        titled=True,
        chats=list(schedule.places),
    )


def _since(schedule: Schedule) -> str:
    return SINCE + digest(schedule.model_dump_json(exclude_defaults=True))


def _stored(tx: Transaction, name: str, initial: float) -> float:
    if row := tx.row(KeyValue, name=name):
        return row.value
    tx.insert(KeyValue, {"name": name, "value": initial})
    return initial
