"""Commands that act on the running turn, the queue or the session."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from core.contracts.config import Config
from core.contracts.messages import Message, Tap
from core.contracts.people import Person
from core.contracts.tools import Environments
from core.contracts.values import Forbidden, Invalid, NeedsResponder, Refused
from core.delivery.platforms import Platforms
from core.intake.arrival import Arrival
from core.intake.commands import binding
from core.intake.commands.binding import BindingCommands
from core.intake.hooks import IntakeHooks
from core.intake.questions import Questions
from core.runtime.watchers import Watchers
from core.sessions import records as sessions
from core.sessions import rights
from core.sessions.events import AskResolved, Steered, TurnEnded
from core.sessions.hooks import AllSessionHooks
from core.sessions.log import open_turn, side_turn
from core.sessions.post_cards import CardPoster
from core.sessions.turn import Turn
from core.sessions.turns import Turns
from core.store.tables import InboxMessage, Session
from core.text.formats import fold, one_line
from core.text.markdown import literal


@dataclass(frozen=True, eq=False)
class ControlCommands:
    config: Config
    watchers: Watchers
    platforms: Platforms
    environments: Environments
    session_hooks: AllSessionHooks
    intake_hooks: Sequence[IntakeHooks]
    binding: BindingCommands
    questions: Questions
    poster: CardPoster
    turns: Turns

    def stop(self, arrival: Arrival, _message: Message, _words: str) -> None:
        session = arrival.session
        if session is None or (turn := self._running(arrival, session)) is None:
            raise Refused("commands.nothing_running")
        side = side_turn(arrival.tx, session)
        is_theirs = side is not None and side.start.author.key == arrival.person.key
        if not is_theirs or rights.may_control_turn(arrival.person, turn.start.author):
            self._stop(arrival, session, turn)
        if side and is_theirs:  # anyone else's question still gets its answer
            self._stop(arrival, session, side)
        arrival.receipt()

    def tap_stop(self, arrival: Arrival, tap: Tap, turn_id: str) -> None:
        row = arrival.tx.get(InboxMessage, turn_id)
        if not (
            row and row.session_id and self.poster.is_shown_in(arrival.tx, row.session_id, turn_id, tap.place)
        ):
            raise Refused("commands.unknown_button")
        session = arrival.session = sessions.lock(arrival.tx, row.session_id)
        turn = self._running(arrival, session) if row.state == "queued" else open_turn(arrival.tx, session)
        turn = side_turn(arrival.tx, session) if turn_id == session.side_turn_id else turn
        if turn is None or turn.id != turn_id:
            raise Refused("commands.turn_over")
        self._stop(arrival, session, turn)

    def steer(self, arrival: Arrival, message: Message, text: str) -> None:
        if not text:
            raise Refused("commands.steer_what")
        session = arrival.session
        if session is None or (turn := self._running(arrival, session)) is None:
            # The turn ended while they typed, and they still want it heard.
            self.questions.put(arrival, message.model_copy(update={"text": text}))
            return
        _require_control(arrival, turn)
        for hooks in self.intake_hooks:
            hooks.steering(arrival, turn)
        turn = self.turns.record(arrival.tx, session, turn, [Steered(text=text, author=arrival.person)])
        if ended := [
            AskResolved(ask=each.id, outcome="steered", by=arrival.person) for each in turn.open_approvals
        ]:
            self.turns.resolve_asks(arrival.tx, session, turn, *ended)
        arrival.say("commands.steered")

    def compact(self, arrival: Arrival, message: Message, argument: str) -> None:
        """A turn of its own, so it waits for the running one."""
        if argument:
            raise Invalid("commands.takes_nothing", name="compact")
        if arrival.session is None or not arrival.session.last_seq:
            raise Refused("compaction.nothing")
        bare = {"purpose": "compact", "quote": None, "has_context": False, "files": ()}
        self.questions.put(arrival, message.model_copy(update=bare))

    def show_queue(self, arrival: Arrival) -> None:
        lines = [
            f"{number}. {literal(_author(row).name)}: {literal(one_line(row.message.text, 80))}"
            for number, row in enumerate(self._queue(arrival), 1)
        ]
        arrival.reply(
            "\n".join([arrival.text("commands.queue"), "", *lines])
            if lines
            else arrival.text("commands.queue_empty")
        )

    def cancel(self, arrival: Arrival, _: Message, argument: str) -> None:
        queue = self._queue(arrival)
        if not queue:
            raise Refused("commands.queue_empty")
        if argument:
            row = {str(number): row for number, row in enumerate(queue, 1)}.get(
                fold(argument).lstrip("#").rstrip(".")
            )
            if row is None:
                raise Refused("commands.cancel_which", most=len(queue))
        else:
            row = next((row for row in reversed(queue) if _author(row).key == arrival.person.key), queue[-1])
        if row.message.purpose == "news":
            raise Forbidden("commands.cancel_own", name="Sitrep")
        if _author(row).key != arrival.person.key:
            raise Forbidden("commands.cancel_own", name=_author(row).name)
        arrival.tx.change(InboxMessage, {"id": row.id}, state="cancelled")
        arrival.tx.after_commit(self.watchers.wake, row.session_id)
        arrival.say("commands.cancelled", text=one_line(row.message.text, 80))

    def new(self, arrival: Arrival, message: Message, text: str) -> None:
        if self.platforms.is_page(arrival.place):
            raise Refused("commands.page_stays")
        old = arrival.session
        if old and not self.session_hooks.profile(old).protected and self._running(arrival, old):
            raise Refused("commands.new_busy")
        if not arrival.place.direct:
            self.binding.require_rebinding(arrival)
        session, person = arrival.begin_session(), arrival.person
        owner = self.environments.owner_of(session.environment)
        if not (rights.may_bind_environment(person, owner) and rights.may_bind_team(person, session.team)):
            session.environment, session.team, session.first_team = (
                self.config.default_environment,
                None,
                None,
            )
        session.context_since = message.sent_at or time.time()
        arrival.reply(arrival.text("commands.new") + "\n\n" + binding.described(arrival))
        if text:
            self.questions.put(arrival, message.model_copy(update={"text": text}))

    def _running(self, arrival: Arrival, session: Session) -> Turn | None:
        return self.turns.current_turn(arrival.tx, session)

    def _stop(self, arrival: Arrival, session: Session, turn: Turn) -> None:
        _require_control(arrival, turn)
        self.turns.cut_short(arrival.tx, session, turn, [TurnEnded(outcome="stopped", by=arrival.person)])

    def _queue(self, arrival: Arrival) -> list[InboxMessage]:
        session = arrival.session
        return (
            list(sessions.queued(arrival.tx, session)) if session and self._running(arrival, session) else []
        )


def _require_control(arrival: Arrival, turn: Turn) -> None:
    if not rights.may_control_turn(arrival.person, turn.start.author):
        raise NeedsResponder("commands.not_your_turn", name=turn.start.author.name)


def _author(row: InboxMessage) -> Person:
    return row.person
