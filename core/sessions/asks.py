"""Opening an ask and resolving it. The session's row lock makes the first valid answer the only one."""

import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass

from core.contracts.config import Config
from core.contracts.people import Directory, Person
from core.contracts.questions import Change, Question
from core.contracts.tools import Environments, Grant, NotRun
from core.delivery.platforms import Platforms
from core.runtime.engine import Engine
from core.sessions import records as sessions
from core.sessions import rights
from core.sessions.events import AskOpened, AskResolved, Resolution
from core.sessions.hooks import AllSessionHooks
from core.sessions.log import EXPIRE_ASK, read_turn
from core.sessions.turn import NEEDS_TEAM, Turn
from core.sessions.turns import Turns
from core.store.database import Store, Transaction
from core.store.tables import Ask, Event, KeyValue, Reader, Session
from core.text.formats import new_id


@dataclass
class LockedAsk:
    """An ask, with its session locked."""

    turns: Turns
    tx: Transaction
    session: Session
    turn: Turn
    asked: AskOpened

    @property
    def resolved(self) -> AskResolved | None:
        return self.turn.resolution_of(self.asked)

    def resolve(self, outcome: Resolution, by: Person | None = None, answer: str = "") -> None:
        resolved = AskResolved(ask=self.asked.id, outcome=outcome, by=by, answer=answer)
        self.turn = self.turns.resolve_asks(self.tx, self.session, self.turn, resolved)


CODE_LETTERS, CODE_DIGITS = "ACDEFHJKMNPRTUVWXY", "3479"  # none looks like another on a phone
PINGS_A_MINUTE, PINGS_AN_HOUR = 3, 30
ALWAYS_SECONDS = 3600
RESTORED = "restored:"  # begins a key that is there from a restore until the next start
LAST_RESTORE = "last-restore"  # a mark: an Always allow from before it is void


@dataclass(frozen=True)
class AskContext:
    """The session that people talk in, as far as it bears on a new ask."""

    session: Session
    turns: Sequence[Turn]  # those that have asked lately, and last the open one
    codes: set[str]
    took_part: set[str]
    restored_at: float

    @classmethod
    def of(cls, tx: Transaction, session_id: str) -> "AskContext | None":
        (session,) = tx.rows(Session, id=session_id)
        if session.turn_id is None:
            return None
        asks, since = tx.rows(Ask, session_id=session_id), time.time() - ALWAYS_SECONDS
        lately = {row.turn_id for row in asks if row.expires_at > since} - {session.turn_id}
        ids = [id for id in lately if tx.rows(Event, turn_id=id, kind="started", rewound=False)]
        return cls(
            session,
            [read_turn(tx, id) for id in (*ids, session.turn_id)],
            {row.code for row in asks},
            {row.person for row in tx.rows(Reader, session_id=session_id, took_part=True)},
            next((row.value for row in tx.rows(KeyValue, name=LAST_RESTORE)), 0),
        )


@dataclass(frozen=True, eq=False)
class Asks:
    config: Config
    store: Store
    engine: Engine
    directory: Directory
    platforms: Platforms
    environments: Environments
    session_hooks: AllSessionHooks
    turns: Turns

    def deciding_team(self, turn: Turn, subject: Change | Question | Grant) -> str | None:
        """Whose responders may approve it, if it is not for any responder."""
        return (subject.team if isinstance(subject, Change) else None) or self.environments.owner_of(
            turn.start.environment
        )

    def waits_for(self, person: Person, turn: Turn, asked: AskOpened) -> bool:
        """Whether it is theirs to answer, with the rights that they have now."""
        if asked.needs_approver:
            return rights.may_approve(person, self.deciding_team(turn, asked.subject))
        keys = self.directory.keys(person)
        is_asked = any(each.key in keys for each in asked.answerers)
        return is_asked and rights.may_control_turn(person, self.directory.current(turn.start.author))

    def open_ask(self, context: AskContext, call: int, subject: Change | Question | Grant) -> AskOpened:
        """Raises `NotRun` if nobody could answer."""
        now, turns, turn = time.time(), context.turns, context.turns[-1]
        wanted = subject.expires_in_seconds if isinstance(subject, Question) else None
        if approval := isinstance(subject, Change) or subject.kind == "permission":
            answerers, longest = self._approvers(context, subject), self.config.asks.approval_seconds
            seconds = min(wanted or longest, longest)
        else:
            answerers = (
                self._approvers(context, subject) if turn.start.author.automatic else [turn.start.author]
            )
            seconds = wanted or self.config.asks.question_seconds
        pinged = [
            each for turn in turns for each in turn.all(AskOpened) if each.pinged and each.at > now - 3600
        ]
        quiet = (
            any(each.last_ping for each in pinged)
            or sum(each.at > now - 60 for each in pinged) >= PINGS_A_MINUTE
        )
        urgent = approval and self.session_hooks.profile(context.session).urgent
        ping = urgent or not quiet
        return AskOpened(
            id=new_id("a"),
            code=_new_code(context.codes),
            call=call,
            subject=subject,
            answerers=tuple(answerers),
            expires_at=now + seconds,
            pinged=ping,
            last_ping=ping
            and not urgent
            and not turn.start.message.place.direct
            and len(pinged) >= PINGS_AN_HOUR,
        )

    def always_allowed(self, context: AskContext, change: Change) -> Person | None:
        """The open turn's author, if their own Always allow covers this change and they still may approve."""
        turns = context.turns
        author = self.directory.current(turns[-1].start.author)
        granted = any(
            resolved.outcome == "always"
            and resolved.at > max(time.time() - ALWAYS_SECONDS, context.restored_at)
            and resolved.by is not None
            and resolved.by.key == author.key
            and turn.ask(resolved.ask).subject == change
            for turn in turns
            for resolved in turn.all(AskResolved)
        )
        return (
            author if granted and rights.may_approve(author, self.deciding_team(turns[-1], change)) else None
        )

    def approvers_now(self, turn: Turn, asked: AskOpened) -> tuple[Person, ...]:
        """Roles may have been given and taken since it was opened."""
        team, place = self.deciding_team(turn, asked.subject), turn.start.message.place
        named = {self.directory.current(person).key for person in asked.answerers}
        return tuple(
            person
            for person in self.directory.listed()
            if rights.may_approve(person, team)
            and (
                person.key in named or (not place.direct and self.directory.id_on(place.platform, person.key))
            )
        )

    def with_approvers_now(self, turn: Turn) -> Turn:
        """For the model, which is told who can decide on each open approval."""
        now = {each.seq: self.approvers_now(turn, each) for each in turn.open_asks if each.needs_approver}
        events = (
            each.model_copy(update={"answerers": now[each.seq]}) if each.seq in now else each
            for each in turn.events
        )
        return Turn(turn.id, tuple(events)) if now else turn

    def _approvers(self, context: AskContext, subject: Change | Question | Grant) -> list[Person]:
        session, turn = context.session, context.turns[-1]
        team, place = self.deciding_team(turn, subject), turn.start.message.place
        entitled = [person for person in self.directory.listed() if rights.may_approve(person, team)]
        if self.session_hooks.profile(session).shared or self.platforms.is_page(
            place
        ):  # they can approve on its page
            here = [
                person
                for person in entitled
                if rights.may_read(
                    person, self.directory.keys(person), session, took_part=person.key in context.took_part
                )
            ]
        elif place.direct:
            here = [person for person in entitled if person.key == turn.start.author.key]
        else:
            here = [person for person in entitled if self.directory.id_on(place.platform, person.key)]
        if here:
            return here
        needed = f"a responder{f' of the team {team}' if team else ''}"
        if not entitled:
            raise NotRun(
                f"It needs approval from {needed}, and there is none. Say so, and point to [members]."
            )
        names = ", ".join(person.name for person in entitled[:10])
        if session.audience == "creator":
            raise NotRun(
                f"It needs approval from {needed}, {NEEDS_TEAM} Tell the person that they can carry it to a "
                f"team session at {self.config.session_url(session.id)}#carry, or ask again in a group chat. "
                f"These can approve: {names}."
            )
        raise NotRun(
            f"It needs approval from {needed}, and none can read this session. Tell the person to ask "
            f"again in a group chat with one of them, or have one ask: {names}."
        )

    def lock_ask(self, tx: Transaction, row: Ask) -> LockedAsk:
        """One that is past its time is ended here, so that no answer can beat its timer."""
        session = sessions.lock(tx, row.session_id)
        turn = read_turn(tx, row.turn_id)
        locked = LockedAsk(self.turns, tx, session, turn, turn.ask(row.id))
        if locked.resolved is None and locked.asked.expires_at <= time.time():
            locked.resolve("timed_out")
        return locked

    async def expire(self, id: str) -> None:
        await self.store.run_persistently(
            lambda tx: [self.lock_ask(tx, row) for row in tx.rows(Ask, id=id, state="open")]
        )

    def set_timers(self, tx: Transaction) -> None:
        for row in tx.rows(Ask, state="open"):
            self.engine.schedule(tx, EXPIRE_ASK, row.id, at=row.expires_at)


def _new_code(used: set[str]) -> str:
    """The digit keeps a code from being a word."""
    while True:
        code = "".join(map(secrets.choice, [CODE_LETTERS, CODE_DIGITS, CODE_LETTERS, CODE_LETTERS]))
        if code not in used:
            return code
