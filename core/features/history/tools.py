"""`search_incidents`, which also answers "What broke this week?" and "Which alerts are noisy?"."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from pydantic import Field
from sqlalchemy import ColumnElement
from sqlmodel import col, func, or_, select

from core.contracts.config import Config
from core.contracts.messages import Place
from core.contracts.people import Directory
from core.contracts.tools import Arguments, Invocation, NotRun, Output, Scope, Toolset, ToolSpec
from core.features.history import words
from core.features.history.recorder import KIND, Recorder
from core.features.history.tables import PastIncident
from core.features.incidents import cards, readers
from core.features.incidents.records import number_in
from core.features.incidents.tables import AlertRow, Incident
from core.sessions.hooks import AllSessionHooks
from core.store import search
from core.store.database import Store, Transaction
from core.store.search.matching import contains
from core.store.tables import InboxMessage, Session
from core.text import terms
from core.text.formats import duration, fold, local_time, one_line
from core.text.markdown import plain_text
from core.text.strings import Markdown
from core.text.times import moment

MOST_LISTED, MOST_TALLIED, MOST_CAUGHT_UP = 10, 10, 100
ROOM = 6000
Conditions = list[ColumnElement[bool]]


class SearchIncidents(Arguments):
    query: str = Field(default="", max_length=1000)
    service: str = Field(default="", max_length=200)
    since: str = Field(default="", max_length=60)
    until: str = Field(default="", max_length=60)


SEARCH_INCIDENTS = ToolSpec(
    "search_incidents",
    "Past incidents with cause and fix. With no query: the latest, and the noisiest alerts. "
    "since: 7d or RFC 3339.",
    SearchIncidents,
    takes_redacted=True,
)


@dataclass(frozen=True, eq=False)
class HistoryTools(Toolset):
    config: Config
    store: Store
    directory: Directory
    session_hooks: AllSessionHooks
    recorder: Recorder

    def offered(self, scope: Scope) -> Sequence[ToolSpec]:
        return [SEARCH_INCIDENTS]

    async def run(self, invocation: Invocation, scope: Scope) -> Output:
        asked = SearchIncidents.model_validate(invocation.arguments)
        now = time.time()
        since = self._time("since", asked.since, now) if asked.since.strip() else 0
        until = self._time("until", asked.until, now)
        if re.fullmatch(r"today|yesterday|\d{4}-\d\d-\d\d", fold(asked.until)):  # that whole day
            until += 86400
        if since >= until:
            raise NotRun("since must be before until.")
        left = await self.recorder.catch_up(MOST_CAUGHT_UP)
        lines = await self.store.read_persistently(partial(self._search, asked, since, until, scope.session))
        lines += ["Some older incidents are still being indexed, and may be missing here."] * bool(left)
        return Output(text="\n".join(lines))

    def _time(self, name: str, text: str, now: float) -> float:
        today = datetime.fromtimestamp(moment("today", now, self.config.timezone), self.config.timezone)
        if fold(text) in ("this week", "本周", "这周"):
            return (today - timedelta(days=today.weekday())).timestamp()
        if fold(text) in ("this month", "本月", "这个月"):
            return today.replace(day=1).timestamp()
        try:
            return moment(fold(text), now, self.config.timezone)
        except ValueError as error:
            raise NotRun(f"{name} {error}.") from None

    def _search(
        self, asked: SearchIncidents, since: float, until: float, session_id: str, tx: Transaction
    ) -> list[str]:
        for_guests = readers.limits(self.directory, self._places(tx, session_id))
        wanted = [col(Incident.state) != "merged", col(Incident.opened_at).between(since, until), *for_guests]
        if service := fold(asked.service):
            named = col(PastIncident.services).contains(service, autoescape=True)
            theirs = col(Incident.id).in_(select(PastIncident.incident_id).where(named))
            wanted.append(or_(theirs, contains(col(Incident.title), service)))
        has_words = bool(terms.of_query(asked.query))
        found = _by_words(tx, asked.query, wanted) if has_words else _latest(tx, wanted)
        zone = self.config.timezone
        span = f" from {local_time(since, zone)}" * bool(since) + f" until {local_time(until, zone)}"
        lines = [f"Incidents opened{span}" + " that match" * bool(has_words or service) + f": {found.total}"]
        if for_guests:
            lines.append("Guests can read this chat, so only incidents that were shown in it are searched.")
        if not found.has_every_word:
            lines.append("None has every word. These have some, and may be unrelated.")
        if has_words and not found.rows:
            lines.append("Try other words, the other language, or no query to list them by time.")
        if not has_words:
            lines += _tally(tx, wanted)
        return lines + self._listing(tx, found)

    def _places(self, tx: Transaction, session_id: str) -> list[Place]:
        """Wherever this session's answers are shown."""
        session = tx.get_one(Session, session_id)
        asked_in = select(InboxMessage.platform, InboxMessage.chat).filter_by(
            state="taken", session_id=session_id
        )
        places = [Place(platform=platform, chat=chat) for platform, chat in tx.exec(asked_in.distinct())]
        return [*places, *(session.chats or ()), *self.session_hooks.chats(tx, session)]

    def _listing(self, tx: Transaction, found: search.Found) -> list[str]:
        lines: list[str] = []
        for number in found.rows:
            line = self._described(tx.get_one(Incident, number), tx.get(PastIncident, number))
            if lines and sum(map(len, lines)) + len(line) > ROOM:
                break
            lines.append(line)
        more = found.total - len(lines)
        return lines + [f"[cut: {more} more; give words, a service or a time]"] * (more > 0)

    def _described(self, incident: Incident, past: PastIncident | None) -> str:
        ended_at = incident.cleared_at or incident.resolved_at
        head = [
            cards.heading(incident),
            past.service if past else "",
            incident.severity,
            f"opened {local_time(incident.opened_at, self.config.timezone)}",
            incident.state + (f", lasted {duration(ended_at - incident.onset, 'en')}" if ended_at else ""),
        ]
        parts = {}
        if past:
            fix = words.fix(past.outcome, "en")
            parts = {
                "Confirmed by": past.confirmed_by.name if past.confirmed_by else "nobody",
                "Culprit": past.outcome.culprit,
                "Cause": past.outcome.cause,
                "Fix": plain_text(fix) if isinstance(fix, Markdown) else fix,
            }
        parts["Note"] = one_line(incident.resolution, 500)
        details = (f"  {name}: {text}" for name, text in parts.items() if text)
        return "\n".join([" · ".join(filter(None, head)), *details])


def _by_words(tx: Transaction, query: str, wanted: Conditions) -> search.Found:
    among = select(Incident.id).where(*wanted)
    if (number := number_in(query)) and not fold(query).isdecimal():
        merged_into = tx.value(Incident, "merged_into", id=number)
        rows = tx.exec(among.where(Incident.id == (merged_into or number))).all()
        return search.Found(rows, len(rows))
    return search.find(tx, KIND, query, among, col(Incident.id), MOST_LISTED)


def _latest(tx: Transaction, wanted: Conditions) -> search.Found:
    rows = tx.exec(select(Incident.id).where(*wanted).order_by(col(Incident.id).desc()).limit(MOST_LISTED))
    return search.Found(rows.all(), tx.exec(select(func.count(col(Incident.id))).where(*wanted)).one())


def _tally(tx: Transaction, wanted: Conditions) -> list[str]:
    """The alerts that were in most incidents."""
    name = col(AlertRow.alert)["name"].as_string().label("name")
    pairs = (
        select(name, Incident.id, Incident.returns, Incident.acknowledged_at)
        .join(AlertRow, col(AlertRow.incident_id) == Incident.id)
        .where(*wanted)
        .distinct()
        .subquery()
    )
    count, returns = func.count(), func.sum(pairs.c.returns)
    tally = select(pairs.c.name, count, returns, func.count(pairs.c.acknowledged_at)).group_by(pairs.c.name)
    rows = tx.exec(tally.order_by((count + returns).desc(), pairs.c.name).limit(MOST_TALLIED)).all()
    lines = [
        f"  {one_line(alert, 100)}: incidents {incidents}, acknowledged {seen}, fired again {again}"
        for alert, incidents, again, seen in rows
    ]
    return ["The noisiest alerts, each with counts of its incidents:", *lines] if lines else []
