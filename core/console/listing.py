"""The sessions that a person may read: those that wait for an answer first, and then the latest."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field
from sqlalchemy import ColumnElement, bindparam, tuple_
from sqlmodel import and_, col, or_, select
from sqlmodel.sql.expression import SelectOfScalar

from core.console.titles import Titles
from core.console.waiting import has_open_ask, open_questions
from core.contracts.config import Config
from core.contracts.values import Value
from core.plugin import ViewHooks
from core.sessions.access import Viewer, readable_conditions
from core.sessions.log import HAPPENED
from core.store.database import Transaction
from core.store.search.matching import contains
from core.store.tables import Event, InboxMessage, Reader, Session
from core.text.redaction import Redactor

MOST_PINNED = 100
AMONG_WAITING = "w"  # begins the cursor of a page that ends with a waiting session
RECENT_DAYS = {"24h": 1, "7d": 7, "30d": 30}

State = Literal["idle", "running", "waiting"]

_READERS = (
    select(Reader).filter_by(person=bindparam("person")).where(col(Reader.session_id).in_(bindparam("ids")))
)
_QUEUING = (
    select(InboxMessage.session_id)
    .filter_by(state="queued")
    .where(col(InboxMessage.session_id).in_(bindparam("ids")))
)


class Filter(Value):
    search: Annotated[str, Field(max_length=200)] = ""
    scope: Literal["all", "personal", "team"] = "all"
    teams: Annotated[
        tuple[str, ...], Field(max_length=100)
    ] = ()  # with the scope `team`; by default their own
    status: Literal["active", "archived", "all"] = "active"
    recent: Literal["all", "24h", "7d", "30d"] = "all"
    waiting: bool = False  # only those with an open ask
    limit: Annotated[int, Field(ge=1, le=100)] = 30
    cursor: Annotated[str, Field(pattern=r"^(w?\d{1,12}\.\d{1,12}:\w{1,40})?$")] = ""


class Summary(Value):
    session_id: str
    title: str
    entry_kind: str
    audience: str
    language: str
    team: str | None
    environment: str
    incident: int | None
    state: State
    open_asks: int
    question: str  # of the oldest open ask, in one line
    standing_tasks: int = 0  # commands and monitors that run in the background
    unread: bool
    pinned: bool
    archived: bool
    created_at: float
    updated_at: float


_AS_STORED = Summary.model_fields.keys() & Session.model_fields.keys()


class Listing(Value):
    sessions: list[Summary]
    next_cursor: str | None


@dataclass(frozen=True, eq=False)
class SessionList:
    config: Config
    redactor: Redactor
    view_hooks: Sequence[ViewHooks]
    titles: Titles

    def page(self, viewer: Viewer, wanted: Filter) -> Listing:
        """The pinned ones are all on the first page, on top of its limit, and below those that wait."""
        tx, matching = viewer.tx, select(Session).where(*self._conditions(viewer, wanted))
        pins = col(Session.id).in_(select(Reader.session_id).filter_by(person=viewer.person.key, pinned=True))
        pinned = (
            [] if wanted.cursor else [each for each in tx.exec(matching.where(pins)) if viewer.access(each)]
        )
        rest, most = matching.where(~pins), wanted.limit + 1
        waiting, others = list[Session](), list[Session]()
        cursor = wanted.cursor.removeprefix(AMONG_WAITING)
        if not wanted.cursor or wanted.cursor.startswith(AMONG_WAITING):
            readable = [or_(*readable_conditions(viewer))]
            waiting, cursor = _latest(tx, rest.where(has_open_ask()), readable, cursor, most), ""
        if len(waiting) < most and not wanted.waiting:
            # One query for each condition, since each has an index that is already in order.
            others = _latest(tx, rest.where(~has_open_ask()), readable_conditions(viewer), cursor, most)
        shown, more = (waiting + others)[: wanted.limit], None
        if len(waiting) + len(others) > wanted.limit:
            part = AMONG_WAITING if len(waiting) >= wanted.limit else ""
            more = f"{part}{shown[-1].updated_at!r}:{shown[-1].id}"
        self.titles.request(viewer, shown)
        summaries = self.summaries(viewer, _latest_first(pinned) + shown)
        return Listing(sessions=sorted(summaries, key=lambda each: not each.open_asks), next_cursor=more)

    def summaries(self, viewer: Viewer, sessions: Sequence[Session]) -> list[Summary]:
        ids, tx = [session.id for session in sessions], viewer.tx
        own = tx.exec(_READERS, params={"person": viewer.person.key, "ids": ids})
        readers = {reader.session_id: reader for reader in own}
        queuing = set(tx.exec(_QUEUING, params={"ids": ids}))
        asking = open_questions(tx, ids)
        added = [hooks.summary_fields(viewer, ids) for hooks in self.view_hooks]
        return [
            Summary(
                session_id=each.id,
                **{name: getattr(each, name) for name in _AS_STORED},
                state="waiting"
                if each.waiting and each.id in asking
                else "running"
                if each.turn_id or each.id in queuing
                else "idle",
                open_asks=len(asking.get(each.id, ())),
                question=next(iter(asking.get(each.id, ())), ""),
                **{name: value for fields in added for name, value in fields.get(each.id, {}).items()},
                unread=each.news_seq > (readers[each.id].read_seq if each.id in readers else 0),
                pinned=each.id in readers and readers[each.id].pinned,
            )
            for each in sessions
        ]

    def _conditions(self, viewer: Viewer, wanted: Filter) -> Iterator[ColumnElement[bool]]:
        yield or_(Session.title != "", Session.entry_kind != "im")  # a chat may hold only a binding
        for word in self.redactor.redact(wanted.search).split():
            titled = contains(col(Session.title), word)
            yield or_(titled, _has_checked()) if word.casefold().removeprefix("/") == "check" else titled
        if wanted.scope == "personal":
            yield col(Session.audience) == "creator"
        elif wanted.scope == "team":
            teams = [team for team in wanted.teams or viewer.person.teams if team in self.config.teams]
            yield and_(col(Session.first_team).in_(teams), Session.audience != "creator")
        if wanted.waiting:
            yield has_open_ask()
        if wanted.status != "all":
            yield col(Session.archived) == (wanted.status == "archived")
        if wanted.recent != "all":
            yield col(Session.updated_at) > time.time() - RECENT_DAYS[wanted.recent] * 86400


def _has_checked() -> ColumnElement[bool]:
    """Someone ran `/check` in it, whatever its title is now."""
    marks = select(Event.seq).where(Event.session_id == Session.id, Event.kind == HAPPENED)
    return marks.where(col(Event.data)["what"].as_string() == "checked").exists()


def _latest(
    tx: Transaction,
    query: SelectOfScalar[Session],
    conditions: Iterable[ColumnElement[bool]],
    cursor: str,
    most: int,
) -> list[Session]:
    """Those after the cursor that meet any of the conditions."""
    if cursor:
        at, _, id = cursor.partition(":")
        query = query.where(tuple_(col(Session.updated_at), col(Session.id)) < (float(at), id))
    query = query.order_by(col(Session.updated_at).desc(), col(Session.id).desc()).limit(most)
    found = {each.id: each for condition in conditions for each in tx.exec(query.where(condition))}
    return _latest_first(list(found.values()))[:most]


def _latest_first(sessions: list[Session]) -> list[Session]:
    return sorted(sessions, key=lambda session: (session.updated_at, session.id), reverse=True)
