"""Retrying a turn, rewinding a session and forking it."""

import itertools
import re
from dataclasses import dataclass

from sqlmodel import col, or_, select, update

from core.console import managing
from core.console.copying import Copier
from core.console.managing import SessionAdmin
from core.console.messages import QueueEditor, Receipt, SessionRequest
from core.contracts.messages import Message, Quote
from core.contracts.people import Directory
from core.contracts.values import Forbidden, NeedsResponder, NotFound, Refused
from core.intake.questions import TITLE_CHARS
from core.sessions import audit, rights
from core.sessions import records as sessions
from core.sessions.access import Viewer
from core.sessions.events import HistoryFetched, ModelReplied, ToolStarted, TurnEnded, TurnStarted
from core.sessions.hooks import AllSessionHooks
from core.sessions.log import FORKED, REWOUND, append_mark, child_turns, open_turn, read_turn
from core.sessions.records import uploads_of
from core.sessions.turn import Turn
from core.sessions.turns import Turns
from core.store.tables import Event, InboxMessage, Session
from core.text.formats import one_line
from core.text.strings import strings

MOST_CHANGES_LISTED = 20
NOT_UNDONE = "Some turns were rewound. These changes of theirs had started, and nothing has undone them: {}"
CARRIED = "This session was personal. Responders can read it now, so they can approve a change."


def visible_turn(viewer: Viewer, session: Session, turn_id: str) -> Turn:
    """One that is still part of the conversation."""
    if not viewer.tx.rows(Event, turn_id=turn_id, session_id=session.id, kind="started", rewound=False):
        raise NotFound("console.no_message")
    return read_turn(viewer.tx, turn_id)


def retry(request: SessionRequest, turn_id: str) -> Receipt:
    if receipt := request.repeated():
        return receipt
    if row := request.viewer.tx.row(
        InboxMessage, id=turn_id, session_id=request.session.id, state="cancelled"
    ):
        return _put_back(request, row)
    turn = _question_in(request, turn_id)
    return _resend(request, turn, turn.start.message.text)


def _put_back(request: SessionRequest, withdrawn: InboxMessage) -> Receipt:
    """Send a withdrawn message again, to the place in the queue that it had."""
    viewer, message = request.viewer, withdrawn.inbound
    if not (
        isinstance(message, Message) and message.purpose == "ask" and withdrawn.person.key in viewer.keys
    ):
        raise NotFound("console.no_message")
    quotes = (*message.attached, *filter(None, [message.quote]))
    receipt = request.put(message.text, quotes, uploads_of(viewer.tx, request.session.id, withdrawn.id))
    viewer.tx.get_one(InboxMessage, receipt.invocation_id).position = withdrawn.position
    return receipt


@dataclass(frozen=True, eq=False)
class Branching:
    directory: Directory
    session_hooks: AllSessionHooks
    copier: Copier
    session_admin: SessionAdmin
    queue_editor: QueueEditor
    turns: Turns

    def rewind(self, request: SessionRequest, turn_id: str, text: str) -> Receipt:
        """Put this text in the place of that turn's message. That turn and all after it are hidden."""
        if receipt := request.repeated():
            return receipt
        viewer, session, tx = request.viewer, request.session, request.viewer.tx
        self.queue_editor.require_question(viewer, text)
        target = _question_in(request, turn_id)
        if target.start.author.key not in viewer.keys:
            raise Forbidden("console.not_author", name=target.start.author.name)
        if target.end is None or (session.turn_id and target.start.beside == session.turn_id):
            raise Refused("console.rewind_active")
        later = (col(Event.session_id) == session.id, col(Event.seq) >= target.start.seq, ~col(Event.rewound))
        starts = [
            TurnStarted.model_validate(each)
            for each in tx.exec(select(Event.data).where(*later, Event.kind == "started"))
        ]
        for author in (start.author for start in starts):
            if not rights.may_control_turn(viewer.person, self.directory.current(author)):
                raise NeedsResponder("commands.not_your_turn", name=author.name)
        while running := open_turn(tx, session):
            self.turns.cut_short(tx, session, running, [TurnEnded(outcome="stopped", by=viewer.person)])
        turn_ids = set(filter(None, tx.exec(select(Event.turn_id).where(*later, Event.kind == "started"))))
        for hooks in self.session_hooks:
            hooks.turns_rewound(tx, session, turn_ids, viewer.person)
        # The turn that a side turn ran beside stays, without what it learned of the exchange.
        hidden = or_(col(Event.turn_id) != (target.start.beside or ""), Event.kind == "side_turn_ended")
        tx.exec(update(Event).filter(*later, col(Event.turn_id).is_not(None), hidden).values(rewound=True))
        append_mark(tx, session, REWOUND, {"name": viewer.person.name, "count": len(starts)})
        audit.note_session(tx, session, viewer.person, "rewound", turn_id)
        session.note = _changes_not_undone(viewer, session)
        queue = sessions.queued(tx, session)
        if _has_automatic_title(session) and not tx.rows(
            Event, session_id=session.id, kind="started", rewound=False
        ):
            session.title = one_line(self.queue_editor.redactor.redact(text), TITLE_CHARS)
            session.titled = session.auto_titled = False
        receipt = _resend(request, target, text)
        if queue:
            tx.get_one(InboxMessage, receipt.invocation_id).position = queue[0].position - 1
        return receipt

    def fork(
        self,
        viewer: Viewer,
        source: Session,
        turn_id: str | None,
        start: managing.Start,
        *,
        carry: bool = False,
    ) -> Session:
        """A new session that holds the conversation up to the end of that turn, or all of it.

        One that is carried can be read by anyone signed in, also if it has no team.
        """
        tx = viewer.tx
        if made := managing.already_created(viewer, start, source.id):
            return made
        if source.parent:
            raise Refused("console.fork_subagent")
        if source.turn_id or sessions.queued(tx, source):
            raise Refused("console.fork_running")
        kept = (
            select(Event)
            .filter_by(session_id=source.id, rewound=False)
            .where(col(Event.turn_id).is_not(None))
        )
        last = tx.exec(kept.order_by(col(Event.seq).desc()).limit(1)).first()
        end = visible_turn(viewer, source, turn_id or (last and last.turn_id) or "").end
        if end is None or (turn_id and end.outcome not in ("answered", "capped")):
            raise Refused("console.fork_unfinished")
        session = self.session_admin.create(viewer, start)
        if carry:
            session.audience = "everyone"
        copied, title = self.copier.copy(tx, source, session, end.seq), source.title
        session.titled, session.auto_titled = True, _has_automatic_title(source)
        if session.auto_titled and tx.exec(kept.order_by(col(Event.seq)).limit(1)).one().seq != copied[0].seq:
            # Its title is from a personal turn, which was left out.
            title = one_line(TurnStarted.model_validate(copied[0].data).message.text, TITLE_CHARS)
        session.title = _fork_title(viewer, session, title)
        if source.audience == "creator" and session.audience != "creator":
            session.note = CARRIED
        append_mark(
            tx, session, FORKED, {"title": title, "session_id": source.id, "turn_id": copied[-1].turn_id}
        )
        audit.note_session(tx, session, viewer.person, "forked", source.id)
        return session


def _has_automatic_title(session: Session) -> bool:
    return session.auto_titled or not session.titled


def _fork_title(viewer: Viewer, session: Session, title: str) -> str:
    """With a number that this person has not used. It leads, since lists cut a title's end."""

    def numbered(number: int, text: str) -> str:
        return strings.plain(session.language, "console.fork_name", number=number, title=text)

    bare = re.sub("^" + re.escape(numbered(0, "").strip()).replace("0", r"\d+"), "", title).strip()
    titles = (one_line(numbered(number, bare), TITLE_CHARS) for number in itertools.count(1))
    own = col(Session.creator) == session.creator
    return next(
        each
        for each in titles
        if each != title and not viewer.tx.exists(Session, own, col(Session.title) == each)
    )


def _question_in(request: SessionRequest, turn_id: str) -> Turn:
    turn = visible_turn(request.viewer, request.session, turn_id)
    if turn.start.message.purpose != "ask":
        raise NotFound("console.no_message")
    return turn


def _resend(request: SessionRequest, turn: Turn, text: str) -> Receipt:
    return request.put(text, _context_of(turn), uploads_of(request.viewer.tx, request.session.id, turn.id))


def _context_of(turn: Turn) -> tuple[Quote, ...]:
    """What came with its message, such as the alert above it in a thread."""
    fetched, message = turn.last(HistoryFetched), turn.start.message
    return fetched.quotes if fetched else (*message.attached, *filter(None, [message.quote]))


def _changes_not_undone(viewer: Viewer, session: Session) -> str:
    acting = select(Event.turn_id).filter_by(session_id=session.id, rewound=True)
    acting = acting.where(col(Event.kind).in_(("claimed", "launched"))).order_by(col(Event.seq).desc())
    turn_ids = viewer.tx.exec(acting.limit(MOST_CHANGES_LISTED)).all()
    own = [read_turn(viewer.tx, id) for id in dict.fromkeys(reversed(turn_ids)) if id]
    changes = []
    for turn in (each for it in own for each in (it, *(theirs for _, theirs in child_turns(viewer.tx, it)))):
        for event in turn.events:
            if isinstance(event, ModelReplied):
                calls = event.reply.calls
            elif isinstance(event, ToolStarted):
                call = calls[event.call]
                changes.append(
                    f"{call.name} {one_line(call.arguments, 300)} in {event.where or turn.start.environment}"
                )
    return NOT_UNDONE.format("; ".join(changes[-MOST_CHANGES_LISTED:])) if changes else ""
