"""What a tap, a command or a plain message means for an ask."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from core.contracts.messages import Message, Tap
from core.contracts.people import SITREP
from core.contracts.questions import Change, Question
from core.contracts.tools import Grant
from core.contracts.values import NeedsResponder, Refused
from core.delivery.platforms import Platforms
from core.delivery.tables import OutboxMessage
from core.intake import pasted_keys, questions
from core.intake.arrival import Arrival
from core.intake.questions import Questions
from core.sessions import answers, rights
from core.sessions.ask_cards import offers_always
from core.sessions.asks import AskContext, Asks, LockedAsk
from core.sessions.events import AlwaysAllowPending, AskOpened, AskResolved, Resolution
from core.sessions.hooks import AllSessionHooks
from core.sessions.log import open_turn
from core.sessions.post_cards import CardPoster
from core.sessions.turn import Turn
from core.sessions.turns import Turns
from core.store.tables import Ask, Session
from core.text.formats import fold
from core.text.markdown import code_span
from core.text.strings import Markdown, strings

SECOND_TAP_SECONDS = 60
CLOCK_SKEW_SECONDS = 5
CROSSED_SECONDS = 60  # in which a bare "allow" may still be meant for an approval that has ended


@dataclass(frozen=True, eq=False)
class AskReplies:
    platforms: Platforms
    session_hooks: AllSessionHooks
    questions: Questions
    asks: Asks
    poster: CardPoster
    turns: Turns

    def tap(self, arrival: Arrival, tap: Tap, subject: str) -> None:
        id, _, choice = subject.partition(":")
        rows = [row for row in arrival.tx.rows(Ask, id=id) if self._belongs_here(arrival, row)]
        if not rows:
            raise Refused("commands.unknown_button")
        locked = self._hold(arrival, rows[0])
        question = locked.asked.question
        if isinstance(locked.asked.subject, Grant):
            _skip_grant(arrival, locked, meant=choice == "skip")
        elif question is None:
            self._decide(arrival, locked, choice)
        elif choice == "skip":
            self._answer(arrival, locked, question, None)
        else:
            values = tap.values if choice == "send" else {"answer": [choice]}
            self._answer(arrival, locked, question, partial(answers.entered, question, values))

    def allow(self, arrival: Arrival, _: Message, argument: str) -> None:
        locked, rest = self._by_code(arrival, argument)
        if rest and answers.word(rest) not in answers.ALWAYS:
            # "/allow K7QF but only on staging" approves less than the card says.
            raise _how_to_approve(locked.asked)
        self._decide(arrival, locked, "always" if rest else "allow")

    def deny(self, arrival: Arrival, _: Message, argument: str) -> None:
        locked, reason = self._by_code(arrival, argument)
        self._decide(arrival, locked, "deny", reason)

    def answer(self, arrival: Arrival, _: Message, argument: str) -> None:
        locked, text = self._by_code(arrival, argument)
        if isinstance(locked.asked.subject, Grant):
            _skip_grant(arrival, locked, meant=answers.word(text) in answers.SKIP)
        elif (question := locked.asked.question) is None:
            raise _how_to_approve(locked.asked)
        else:
            self._answer(
                arrival,
                locked,
                question,
                None if _is_skip(question, text) else partial(_demand, question, text),
            )

    def take(self, arrival: Arrival, message: Message) -> bool:
        """Take a plain message as an answer to an open ask, or as skipping questions. False if neither."""
        session = arrival.session
        if session is None or (turn := open_turn(arrival.tx, session)) is None:
            return False
        asks = [asked for asked in turn.open_asks if self._appeared(arrival, message, asked)]
        if not asks:
            return False
        if not arrival.is_question and self._take_decision(
            arrival, session, turn, asks, answers.word(message.text)
        ):
            return True
        if not rights.may_control_turn(arrival.person, turn.start.author):
            return False
        if not arrival.is_question and self._take_skip_of_grant(arrival, session, turn, asks, message.text):
            return True
        if (
            arrival.is_question
            or message.files
            or not self._take_answer(arrival, session, turn, asks, message.text)
        ):
            if all(asked.needs_approver for asked in asks):
                return False
            self._skip_questions(arrival, session, turn)
            self.questions.put(arrival, message, first=not turn.open_approvals)
        return True

    def _skip_questions(self, arrival: Arrival, session: Session, turn: Turn) -> None:
        """That ends the turn, unless it also waits for an approval."""
        outcome: Resolution = "skipped" if turn.open_approvals else "moved_on"
        skips = [
            AskResolved(ask=asked.id, outcome=outcome, by=arrival.person)
            for asked in turn.open_asks
            if not asked.needs_approver
        ]
        self.turns.resolve_asks(arrival.tx, session, turn, *skips)

    def _take_decision(
        self, arrival: Arrival, session: Session, turn: Turn, asks: list[AskOpened], said: str
    ) -> bool:
        approvals = [asked for asked in asks if asked.needs_approver]
        words = {"allow": answers.ALLOW, "always": answers.ALWAYS, "deny": answers.DENY}
        choice = next((choice for choice, spellings in words.items() if said in spellings), None)
        if choice and len(approvals) > 1:
            raise Refused("asks.which", codes=_codes(approvals))
        if choice and approvals:
            if choice != "deny" and _may_have_crossed(arrival, session):
                raise Refused("asks.crossed", codes=_codes(approvals))
            (row,) = arrival.tx.rows(Ask, id=approvals[0].id)
            self._decide(arrival, self._hold(arrival, row), choice)
            return True
        vague = (
            said in answers.ON | answers.OFF
            or said.isdecimal()
            or said.upper() in {a.code for a in approvals}
        )
        if vague and approvals == asks and rights.may_control_turn(arrival.person, turn.start.author):
            raise _how_to_approve(approvals[0])
        return False

    def _take_skip_of_grant(
        self, arrival: Arrival, session: Session, turn: Turn, asks: list[AskOpened], text: str
    ) -> bool:
        grants = [asked for asked in asks if isinstance(asked.subject, Grant)]
        if not grants or answers.word(text) not in answers.SKIP:
            return False
        if len(skippable := [asked for asked in asks if not asked.needs_approver]) > 1:
            raise Refused("asks.which", codes=_codes(skippable))
        _skip_grant(arrival, LockedAsk(self.turns, arrival.tx, session, turn, grants[0]), meant=True)
        return True

    def _take_answer(
        self, arrival: Arrival, session: Session, turn: Turn, asks: list[AskOpened], text: str
    ) -> bool:
        """Free text is an answer only from the person asked, and only if no option fits."""
        exact: list[tuple[AskOpened, Question]] = []
        loose: list[tuple[AskOpened, Question]] = []
        for asked in asks:
            if (question := asked.question) is None:
                continue
            if question.kind == "text" or (question.kind == "form" and len(question.fields) == 1):
                loose += [(asked, question)] * (
                    arrival.person.key in {each.key for each in asked.answerers} or _is_skip(question, text)
                )
            elif _is_skip(question, text) or _is_meant_for(question, text):
                exact.append((asked, question))
        # "2" or "skip" could be for any of them, while a label names its ask.
        unnamed = answers.word(text).isdecimal() or answers.word(text) in answers.SKIP
        fitting = exact + loose if unnamed else exact or loose
        if len(fitting) > 1:
            raise Refused("asks.which", codes=_codes([asked for asked, _ in fitting]))
        for asked, question in fitting:
            locked = LockedAsk(self.turns, arrival.tx, session, turn, asked)
            self._answer(
                arrival,
                locked,
                question,
                None if _is_skip(question, text) else partial(_demand, question, text),
            )
        return bool(fitting)

    def _decide(self, arrival: Arrival, locked: LockedAsk, choice: str, reason: str = "") -> None:
        asked, person = locked.asked, arrival.person
        if isinstance(asked.subject, Grant):
            raise Refused("asks.is_a_grant", code=Markdown(asked.code))
        if not asked.needs_approver:
            raise Refused("asks.is_a_question", code=Markdown(asked.code))
        if locked.resolved:
            raise _too_late(arrival, locked.resolved)
        team = self.asks.deciding_team(locked.turn, asked.subject)
        if not rights.may_approve(person, team):
            names = ", ".join(each.name for each in self.asks.approvers_now(locked.turn, asked)) or "-"
            raise NeedsResponder(
                "asks.not_team_approver" if team else "asks.not_approver", team=team, names=names
            )
        if choice == "allow":
            locked.resolve("allowed", person)
        elif choice == "deny":
            locked.resolve("denied", person, reason)
        elif choice != "always" or not isinstance(asked.subject, Change) or not offers_always(asked):
            raise _how_to_approve(asked)
        elif any(
            (each.ask, each.by.key) == (asked.id, person.key) and each.at > time.time() - SECOND_TAP_SECONDS
            for each in locked.turn.all(AlwaysAllowPending)
        ):
            locked.resolve("always", person)
        else:
            self.turns.record(
                arrival.tx, locked.session, locked.turn, [AlwaysAllowPending(ask=asked.id, by=person)]
            )
            arrival.say("asks.tap_again", tool=asked.subject.tool, environment=asked.subject.environment)
        arrival.receipt()

    def _answer(
        self, arrival: Arrival, locked: LockedAsk, question: Question, read: Callable[[], str] | None
    ) -> None:
        """`read` gives the answer; without it, the question is skipped."""
        author = locked.turn.start.author
        if not rights.may_control_turn(arrival.person, author):
            raise NeedsResponder("asks.not_asked", name=author.name)
        if locked.resolved is None:
            locked.resolve("answered" if read else "skipped", arrival.person, read() if read else "")
            questions.acknowledge(arrival)
            return
        if read is None or locked.resolved.outcome == "answered":
            raise _too_late(arrival, locked.resolved)
        text = strings.plain(arrival.language, "asks.late_message", title=question.title, answer=read())
        if arrival.tx.rows(Ask, id=locked.asked.id, state="answered_late"):
            raise Refused("asks.late_already")
        origin = locked.turn.start.message
        same_chat = (origin.place.platform, origin.place.chat) == (arrival.place.platform, arrival.place.chat)
        arrival.relocate(origin.place if same_chat else arrival.place)
        arrival.session = (
            locked.session if self.session_hooks.profile(locked.session).shared else arrival.session
        )
        message = Message(
            id=arrival.inbound.id,
            place=arrival.place,
            sender=arrival.inbound.sender,
            text=text,
            reply_token=origin.reply_token if same_chat else "",
        )
        if self.questions.put(arrival, message):
            arrival.tx.change(Ask, {"id": locked.asked.id}, state="answered_late")
            arrival.say("asks.late_answer")

    def _by_code(self, arrival: Arrival, argument: str) -> tuple[LockedAsk, str]:
        code, rest = [*argument.split(maxsplit=1), "", ""][:2]
        rows = [
            row
            for row in arrival.tx.rows(Ask, code=fold(code).strip("`.,。，").upper())
            if self._belongs_here(arrival, row)
        ]
        # A code is unique only within its session.
        rows = [row for row in rows if arrival.session and row.session_id == arrival.session.id] or rows
        if len(rows) > 1:
            raise Refused("asks.shared_code")
        if rows:
            return self._hold(arrival, rows[0]), rest
        turn = open_turn(arrival.tx, arrival.session) if arrival.session else None
        if turn and turn.open_asks:
            raise Refused("asks.bad_code", codes=_codes(turn.open_asks))
        raise Refused("asks.none_open")

    def _hold(self, arrival: Arrival, row: Ask) -> LockedAsk:
        locked = self.asks.lock_ask(arrival.tx, row)
        arrival.session = locked.session
        return locked

    def _belongs_here(self, arrival: Arrival, row: Ask) -> bool:
        return self.poster.is_shown_in(arrival.tx, row.session_id, row.turn_id, arrival.place)

    def _appeared(self, arrival: Arrival, message: Message, asked: AskOpened) -> bool:
        """Whether the sender could have seen the ask. What they sent before it answers nothing."""
        if (
            arrival.row.received_at < asked.at
            or (message.sent_at or asked.at) < asked.at - CLOCK_SKEW_SECONDS
        ):
            return False
        if self.platforms.is_page(arrival.place):
            return True
        here = {"platform": arrival.place.platform, "chat": arrival.place.chat}
        deliveries = [row.delivery for row in arrival.tx.rows(OutboxMessage, **here, name=f"ask:{asked.id}")]
        return any(each.parts or each.in_flight for each in deliveries)


def _skip_grant(arrival: Arrival, locked: LockedAsk, *, meant: bool) -> None:
    """Skipping is all that a chat can do with it."""
    if not meant:
        raise pasted_keys.refusal(arrival, locked.asked)
    if not rights.may_control_turn(arrival.person, locked.turn.start.author):
        raise NeedsResponder("asks.not_asked", name=locked.turn.start.author.name)
    if locked.resolved:
        raise _too_late(arrival, locked.resolved)
    locked.resolve("skipped", arrival.person)
    questions.acknowledge(arrival)


def _may_have_crossed(arrival: Arrival, session: Session) -> bool:
    """Two people may type "allow" for one card, and the second must not approve the next."""
    context = AskContext.of(arrival.tx, session.id)
    return any(
        resolved.at > time.time() - CROSSED_SECONDS and each.ask(resolved.ask).needs_approver
        for each in (context.turns if context else ())
        for resolved in each.all(AskResolved)
    )


def _is_skip(question: Question, text: str) -> bool:
    said = answers.word(text)
    return said in answers.SKIP and said not in map(answers.word, question.options)


def _is_meant_for(question: Question, text: str) -> bool:
    try:
        return answers.typed(question, text) is not None
    except Refused:
        return True


def _demand(question: Question, text: str) -> str:
    if (given := answers.typed(question, text)) is not None:
        return given
    if question.kind == "choice":
        raise Refused("asks.no_such_number", most=len(question.options))
    raise Refused("asks.form_shape", example=f"{question.fields[0].label}: …")


def _too_late(arrival: Arrival, resolved: AskResolved) -> Refused:
    if resolved.by == SITREP:
        return Refused("asks.void_after_restore")
    name = resolved.by.name if resolved.by else "Sitrep"
    return Refused(
        "asks.too_late", how=strings.plain(arrival.language, f"asks.resolved_{resolved.outcome}", name=name)
    )


def _how_to_approve(asked: AskOpened) -> Refused:
    return Refused("asks.how_to_approve", code=Markdown(asked.code))


def _codes(asks: list[AskOpened]) -> Markdown:
    forms = [
        form.format(each.code)
        for each in asks
        for form in (("/allow {}", "/deny {}") if each.needs_approver else ("/answer {} …",))
    ]
    return Markdown(", ".join(map(code_span, forms)))
