"""The sessions that a person may read: those that wait for an answer first, and then the latest."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Literal, TypeVar

from pydantic import Field
from sqlalchemy import ColumnElement, Double, String, bindparam, tuple_, union_all
from sqlmodel import and_, col, or_, select
from sqlmodel.sql.expression import SelectOfScalar

from core.console.titles import Titles
from core.console.waiting import HAS_OPEN_ASK, open_questions
from core.contracts.config import Config
from core.contracts.values import Value
from core.plugin import ViewHooks
from core.sessions.access import Viewer, readable_conditions
from core.sessions.log import HAPPENED
from core.store.search.matching import contains
from core.store.tables import Event, InboxMessage, Reader, Session
from core.text.redaction import Redactor

T = TypeVar("T")

MOST_PINNED = 100
AMONG_WAITING = "w"  # begins the cursor of a page that ends with a waiting session
RECENT_DAYS = {"24h": 1, "7d": 7, "30d": 30}

State = Literal["idle", "running", "waiting"]
Conditions = tuple[ColumnElement[bool], ...]

_READERS = (
    select(Reader).filter_by(person=bindparam("person")).where(col(Reader.session_id).in_(bindparam("ids")))
)
_QUEUING = (
    select(InboxMessage.session_id)
    .filter_by(state="queued")
    .where(col(InboxMessage.session_id).in_(bindparam("ids")))
)

# Building a statement costs more than running it, so a list's statements are kept, by their conditions.
_NOT_EMPTY = or_(Session.title != "", Session.entry_kind != "im")  # a chat may hold only a binding
_PERSONAL = col(Session.audience) == "creator"
_OF_TEAMS = and_(col(Session.first_team).in_(bindparam("teams")), Session.audience != "creator")
_OF_STATUS = col(Session.archived) == bindparam("archived")
_RECENT = col(Session.updated_at) > bindparam("since")
_PINNED = col(Session.id).in_(select(Reader.session_id).filter_by(person=bindparam("person"), pinned=True))
_AFTER_CURSOR = tuple_(col(Session.updated_at), col(Session.id)) < tuple_(
    bindparam("at", type_=Double), bindparam("id", type_=String)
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
        matching, readable = tuple(self._conditions(wanted)), readable_conditions(viewer)
        at, _, id = wanted.cursor.removeprefix(AMONG_WAITING).partition(":")
        values = {
            "person": viewer.person.key,
            "teams": [team for team in wanted.teams or viewer.person.teams if team in self.config.teams],
            "archived": wanted.status == "archived",
            "since": time.time() - RECENT_DAYS.get(wanted.recent, 0) * 86400,
            "at": float(at or 0),
            "id": id,
            "most": wanted.limit + 1,
        }

        def found(query: SelectOfScalar[Session]) -> list[Session]:
            return list(viewer.tx.exec(query, params=values))

        pinned = [] if wanted.cursor else [each for each in found(_pinned(matching)) if viewer.access(each)]
        pinned.sort(key=lambda session: (session.updated_at, session.id), reverse=True)
        waiting, others = list[Session](), list[Session]()
        after = (_AFTER_CURSOR,) if wanted.cursor else ()
        if not wanted.cursor or wanted.cursor.startswith(AMONG_WAITING):
            waiting, after = found(_waiting(matching + after, readable)), ()
        if len(waiting) <= wanted.limit and not wanted.waiting:
            others = found(_others(matching + after, readable))
        shown, more = (waiting + others)[: wanted.limit], None
        if len(waiting) + len(others) > wanted.limit:
            part = AMONG_WAITING if len(waiting) >= wanted.limit else ""
            more = f"{part}{shown[-1].updated_at!r}:{shown[-1].id}"
        self.titles.request(viewer, shown)
        summaries = self.summaries(viewer, pinned + shown)
        return Listing(sessions=sorted(summaries, key=lambda each: not each.open_asks), next_cursor=more)

    def summaries(self, viewer: Viewer, sessions: Sequence[Session]) -> list[Summary]:
        ids, tx = [session.id for session in sessions], viewer.tx
        own = tx.exec(_READERS, params={"person": viewer.person.key, "ids": ids})
        readers = {reader.session_id: reader for reader in own}
        between_turns = [each.id for each in sessions if not each.turn_id]
        queuing = set(tx.exec(_QUEUING, params={"ids": between_turns}) if between_turns else ())
        asking = open_questions(tx, sessions)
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

    def _conditions(self, wanted: Filter) -> Iterator[ColumnElement[bool]]:
        yield _NOT_EMPTY
        for word in self.redactor.redact(wanted.search).split():
            titled = contains(col(Session.title), word)
            yield or_(titled, _has_checked()) if word.casefold().removeprefix("/") == "check" else titled
        if wanted.scope != "all":
            yield _PERSONAL if wanted.scope == "personal" else _OF_TEAMS
        if wanted.waiting:
            yield HAS_OPEN_ASK
        if wanted.status != "all":
            yield _OF_STATUS
        if wanted.recent != "all":
            yield _RECENT


def _has_checked() -> ColumnElement[bool]:
    """Someone ran `/check` in it, whatever its title is now."""
    marks = select(Event.seq).where(Event.session_id == Session.id, Event.kind == HAPPENED)
    return marks.where(col(Event.data)["what"].as_string() == "checked").exists()


@lru_cache(100)
def _pinned(matching: Conditions) -> SelectOfScalar[Session]:
    return select(Session).where(*matching, _PINNED)


@lru_cache(100)
def _waiting(matching: Conditions, readable: Conditions) -> SelectOfScalar[Session]:
    return _latest(select(Session).where(*matching, ~_PINNED, HAS_OPEN_ASK, or_(*readable)))


@lru_cache(100)
def _others(matching: Conditions, readable: Conditions) -> SelectOfScalar[Session]:
    """A part for each way to be readable, since each has an index that is already in order."""
    ids = select(Session.id).where(*matching, ~_PINNED, ~HAS_OPEN_ASK)
    parts = (_latest(ids.where(condition)).subquery().select() for condition in readable)
    return _latest(select(Session).where(col(Session.id).in_(union_all(*parts))))


def _latest(query: SelectOfScalar[T]) -> SelectOfScalar[T]:
    return query.order_by(col(Session.updated_at).desc(), col(Session.id).desc()).limit(bindparam("most"))
