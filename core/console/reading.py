"""Reading a session: its state, a page of its history, and what is new since a cursor.

Each function reads in its transaction, and returns something that renders outside it.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

from sqlalchemy import bindparam
from sqlmodel import col, func, select
from sqlmodel.sql.expression import SelectOfScalar

from core.console import listing
from core.console.entries import AnyEntry, Author, Notice, Tool
from core.console.listing import SessionList
from core.console.managing import SessionAdmin
from core.console.titles import Titles
from core.console.transcripts import Transcripts, TurnEntries, mark_of, request_id
from core.contracts.config import Config
from core.contracts.messages import Message
from core.contracts.values import Json, NotFound, Value
from core.contracts.views import Feedback, Overview, Shown, TaskLine
from core.delivery.platforms import Platforms
from core.delivery.tables import OutboxMessage
from core.plugin import ViewHooks
from core.sessions import records as sessions
from core.sessions.access import Access, Viewer
from core.sessions.log import FORKED, LATE_OUTPUT, REWOUND, read_turn
from core.sessions.records import feedback_of
from core.sessions.turn import Turn
from core.store.tables import Event, InboxMessage, Session

TURNS_PER_PAGE, NOTICES_PER_PAGE = 10, 200

# A stream runs these for each event, and building one costs more than running it.
_IN_SESSION = col(Event.session_id) == bindparam("session")
_SHOWN = select(Event).filter_by(rewound=False).where(_IN_SESSION, col(Event.seq) < bindparam("end"))
_LATEST_STARTS = _SHOWN.filter_by(kind="started").order_by(col(Event.seq).desc()).limit(bindparam("most"))
_MARKS = _SHOWN.where(col(Event.seq) >= bindparam("first"), col(Event.kind).in_((FORKED, REWOUND)))
_NEW = (_IN_SESSION, col(Event.seq) > bindparam("after"), col(Event.seq) <= bindparam("last"))
_REWRITING = (REWOUND, LATE_OUTPUT)
_REWRITTEN = select(Event.seq).where(*_NEW, col(Event.kind).in_(_REWRITING))
_NEW_START = (
    select(Event.seq)
    .where(*_NEW, col(Event.kind) == "started")
    .order_by(col(Event.seq))
    .offset(bindparam("skipped"))
    .limit(1)
)
_NEW_KINDS = select(Event.turn_id, Event.kind).where(*_NEW).distinct()
_NEW_FORKS = select(Event).where(*_NEW, col(Event.kind) == FORKED)
_ON_PAGE = (
    col(OutboxMessage.platform) == bindparam("platform"),
    col(OutboxMessage.chat) == bindparam("chat"),
)
_NEWEST_NOTICE = select(func.max(OutboxMessage.id)).where(*_ON_PAGE)


class Pending(Value):
    invocation_id: str
    content: str
    files: list[str]  # their names
    author: Author
    request_id: str | None
    purpose: str  # "ask", "compact", or "news" of a task, which nobody can change
    at: float


class Detail(listing.Summary):
    access: Access
    running_invocation_id: str | None
    pending_messages: list[Pending]
    input_tokens: int
    output_tokens: int
    context_tokens: int
    context_limit: int
    agent: str | None  # an outside one, which answers in the model's stead
    parent_session_id: str | None  # of a subagent
    tasks: tuple[TaskLine, ...] = ()
    share_url: str | None  # for those who manage it
    feedback: Feedback | None  # this person's own


class Update(Value):
    cursor: str
    entries: list[AnyEntry]
    session: Detail
    incident: Overview | None = None
    reset: bool = False  # drop what you have: these entries are the latest page
    before: int | None = None  # with `reset` and in `history`: gives the page before this one


class Cursor(NamedTuple):
    seq: int
    notice: int

    @classmethod
    def parse(cls, text: str) -> "Cursor":
        return cls(*map(int, text.split("-")))

    def __str__(self) -> str:
        return f"{self.seq}-{self.notice}"


@dataclass(frozen=True)
class Snapshot:
    """What was read for one `Update`."""

    entries_of: Callable[[Turn, int], TurnEntries]
    session: Session
    detail: Detail
    added: Sequence[Callable[[], Json]]  # by features
    cursor: Cursor
    turns: Sequence[Turn]
    marks: Sequence[Event]
    notices: Sequence[tuple[OutboxMessage, InboxMessage | None]]
    after: int = 0
    reset: bool = False
    before: int | None = None

    def render(self) -> Update:
        entries = [e for turn in self.turns for e in self.entries_of(turn, self.after).all()]
        entries += [*(mark_of(self.session, row) for row in self.marks), *self._notices()]
        return Update(
            cursor=str(self.cursor),
            entries=sorted(entries, key=lambda entry: (entry.at, entry.place)),
            session=self.detail,
            **{name: value for fields in self.added for name, value in fields().items()},
            reset=self.reset,
            before=self.before,
        )

    def _notices(self) -> Iterator[Notice]:
        for row, command in self.notices:
            yield Notice(
                id=f"notice:{row.id}",
                at=row.created_at,
                card=Shown.of(row.card),
                command=command.inbound.text if command and isinstance(command.inbound, Message) else None,
                author=Author(**dict(command.author)) if command and command.author else None,
                request_id=request_id(command.origin_id) if command else None,
            )


@dataclass(frozen=True, eq=False)
class SessionReader:
    config: Config
    platforms: Platforms
    view_hooks: Sequence[ViewHooks]
    session_list: SessionList
    session_admin: SessionAdmin
    titles: Titles
    transcripts: Transcripts

    def detail(self, viewer: Viewer, session: Session) -> Detail:
        (summary,), access = self.session_list.summaries(viewer, [session]), viewer.access(session) or "share"
        self.titles.request(viewer, [session])
        pending = [
            Pending(
                invocation_id=row.id,
                content=row.message.text,
                files=[each.name for each in row.message.files],
                author=Author(**dict(row.person)),
                request_id=request_id(row.origin_id) if row.chat == session.id else None,
                purpose=row.message.purpose,
                at=row.received_at,
            )
            for row in (sessions.queued(viewer.tx, session) if summary.state != "idle" else ())
        ]
        return Detail(
            **dict(summary),
            access=access,
            running_invocation_id=session.side_turn_id or session.turn_id,
            pending_messages=pending,
            input_tokens=session.input_tokens,
            output_tokens=session.output_tokens,
            context_tokens=session.context_tokens,
            context_limit=self.config.compaction.context_tokens,
            agent=session.agent,
            parent_session_id=session.parent,
            **{
                name: value
                for hooks in self.view_hooks
                for name, value in hooks.detail_fields(viewer, session).items()
            },
            share_url=self.session_admin.share_url(viewer, session) if access == "manage" else None,
            feedback=feedback_of(viewer.tx, session, viewer.person),
        )

    def history(self, viewer: Viewer, session: Session, before: int | None = None) -> Snapshot:
        """The last turns that began before that event, or the latest."""
        tx, end = viewer.tx, before or session.last_seq + 1
        shown = {"session": session.id, "end": end}
        starts = tx.exec(_LATEST_STARTS, params=shown | {"most": TURNS_PER_PAGE + 1}).all()
        # Side turns must not push an open approval off the page.
        turn_ids = {*(row.turn_id for row in starts[:TURNS_PER_PAGE]), None if before else session.turn_id}
        first = starts[TURNS_PER_PAGE - 1] if len(starts) > TURNS_PER_PAGE else None
        later = tx.row(Event, session_id=session.id, seq=before) if before else None
        times = {"since": first.at if first else 0, "until": later.at if later else math.inf}
        newest_notice = tx.exec(_NEWEST_NOTICE, params=self._page(session)).one()
        return Snapshot(
            **self._current_state(viewer, session),
            cursor=Cursor(session.last_seq, newest_notice or 0),
            turns=[_turn(viewer, session, id) for id in turn_ids if id],
            marks=tx.exec(_MARKS, params=shown | {"first": first.seq if first else 0}).all(),
            notices=self._notices(viewer, session, self._latest_notices, **times) if newest_notice else (),
            reset=before is None,
            before=first.seq if first else None,
        )

    def since(self, viewer: Viewer, session: Session, cursor: Cursor | None) -> Snapshot:
        """What has changed. After a rewind or late output, or without a cursor, the latest page instead."""
        if cursor is None:
            return self.history(viewer, session)
        tx, new = viewer.tx, {"session": session.id, "after": cursor.seq, "last": session.last_seq}
        last = session.last_seq
        # A reader far behind catches up in steps.
        if last - cursor.seq > TURNS_PER_PAGE and (
            beyond := tx.exec(_NEW_START, params=new | {"skipped": TURNS_PER_PAGE}).first()
        ):
            if tx.exec(_REWRITTEN, params=new).first():
                return self.history(viewer, session)
            last = new["last"] = beyond - 1
        happened = tx.exec(_NEW_KINDS, params=new).all() if last > cursor.seq else ()
        turn_ids, kinds = dict(happened), {kind for _, kind in happened}
        if cursor.seq > last or kinds.intersection(_REWRITING):
            return self.history(viewer, session)
        notices = self._notices(viewer, session, self._new_notices, after=cursor.notice)
        return Snapshot(
            **self._current_state(viewer, session),
            cursor=Cursor(last, max((row.id or 0 for row, _ in notices), default=cursor.notice)),
            turns=[_turn(viewer, session, id) for id in turn_ids if id],
            marks=tx.exec(_NEW_FORKS, params=new).all() if FORKED in kinds else (),
            notices=notices,
            after=cursor.seq,
        )

    def result(self, viewer: Viewer, session: Session, ref: int) -> Callable[[], Tool]:
        """The call that a citation such as [T3] names: also in a rewound turn, but then not by a link."""
        cited = select(Event.turn_id).filter_by(session_id=session.id, kind="returned")
        if viewer.access(session) == "share":
            cited = cited.filter_by(rewound=False)
        if not (turn_id := viewer.tx.exec(cited.where(col(Event.data)["ref"].as_integer() == ref)).first()):
            raise NotFound("console.no_result")
        entries = self.transcripts.of_turn(session, read_turn(viewer.tx, turn_id))
        return lambda: next(each for each in entries.all() if isinstance(each, Tool) and each.ref == ref)

    def _current_state(self, viewer: Viewer, session: Session) -> dict[str, Any]:
        return {
            "entries_of": partial(self.transcripts.of_turn, session),
            "session": session,
            "detail": self.detail(viewer, session),
            "added": [hooks.update_fields(viewer, session) for hooks in self.view_hooks],
        }

    @cached_property
    def _all_notices(self) -> SelectOfScalar[OutboxMessage]:
        unpinned = (
            ~col(OutboxMessage.name).startswith(f"{name}:")
            for hooks in self.view_hooks
            for name in hooks.pinned_cards
        )
        return select(OutboxMessage).where(*_ON_PAGE, *unpinned).limit(NOTICES_PER_PAGE)

    @cached_property
    def _latest_notices(self) -> SelectOfScalar[OutboxMessage]:
        at = col(OutboxMessage.created_at)
        between = self._all_notices.where(at >= bindparam("since"), at < bindparam("until"))
        return between.order_by(col(OutboxMessage.id).desc())

    @cached_property
    def _new_notices(self) -> SelectOfScalar[OutboxMessage]:
        id = col(OutboxMessage.id)
        return self._all_notices.where(id > bindparam("after")).order_by(id)

    def _notices(
        self, viewer: Viewer, session: Session, query: SelectOfScalar[OutboxMessage], **params: object
    ) -> list[tuple[OutboxMessage, InboxMessage | None]]:
        """Each with the command that it answers, if any."""
        rows = viewer.tx.exec(query, params=self._page(session) | params).all()
        return [(row, viewer.tx.get(InboxMessage, row.name.rpartition(":")[2])) for row in rows]

    def _page(self, session: Session) -> dict[str, str]:
        return self.platforms.page(session.id).model_dump(include={"platform", "chat"})


def _turn(viewer: Viewer, session: Session, turn_id: str) -> Turn:
    """As far as the session's row knows it: on PostgreSQL, a later read may see later commits."""
    events = read_turn(viewer.tx, turn_id).events
    return Turn(turn_id, tuple(event for event in events if event.seq <= session.last_seq))
