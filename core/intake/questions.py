"""A message for the agent joins its session's queue."""

from collections.abc import Sequence
from dataclasses import dataclass

from core.contracts.config import Config
from core.contracts.messages import Message
from core.contracts.model import Model
from core.contracts.values import Refused, TooMany
from core.delivery.platforms import Platforms
from core.intake.arrival import Arrival
from core.intake.hooks import IntakeHooks
from core.intake.switch_offer import SwitchOffer
from core.runtime.watchers import Watchers
from core.sessions import records as sessions
from core.sessions import turn_cards
from core.sessions.hooks import AllSessionHooks
from core.sessions.log import open_turn
from core.sessions.turns import Turns
from core.sessions.workers import Workers
from core.text.formats import one_line

TITLE_CHARS = 60


@dataclass(frozen=True, eq=False)
class Questions:
    config: Config
    workers: Workers
    watchers: Watchers
    platforms: Platforms
    model: Model | None
    session_hooks: AllSessionHooks
    intake_hooks: Sequence[IntakeHooks]
    turns: Turns
    switch_offer: SwitchOffer

    def put(
        self, arrival: Arrival, message: Message, *, first: bool = False, needs_model: bool = True
    ) -> bool:
        """False if the queue is full. `first` is for a message that has just ended the open turn."""
        tx, row = (arrival.tx, arrival.row)
        if needs_model and self.model is None and not (arrival.session and arrival.session.agent):
            raise Refused("intake.no_model")
        queue = sessions.queued(tx, arrival.session) if arrival.session else []
        is_new = arrival.session is None
        session = arrival.session or arrival.begin_session()
        if len(queue) >= self.config.limits.queue_length and not first:
            full = TooMany("intake.queue_full", most=self.config.limits.queue_length)
            arrival.refuse(full, name=f"full:{queue[-1].id}:{arrival.person.key}")
            return False
        if self.session_hooks.profile(session).mirrored and arrival.place.thread and not arrival.place.direct:
            sessions.bind(tx, arrival.place, session)  # follow-ups stay with it, whatever opens later
        row.state, row.session_id, row.author = "queued", session.id, arrival.person
        row.inbound = message
        if session.asker is None and arrival.place.thread and not arrival.place.direct:
            session.asker = message.sender.id  # until the thread's history shows someone else
        row.position = 0 if not queue else queue[0].position - 1 if first else queue[-1].position + 1
        subject = message.text or " ".join(each.name for each in message.files)
        if not (session.title and (session.titled or session.news_seq or session.turn_id or queue)):
            session.title = one_line(subject, TITLE_CHARS) or "…"  # also in place of a command's name
        for hooks in self.intake_hooks:
            hooks.queued(arrival, session, message)
        session.archived = False
        tx.after_commit(self.watchers.wake, session.id)
        ahead = 0 if first else len(queue) + bool(session.turn_id)
        if (
            sessions.suits_side_turn(session, row)
            and (turn := open_turn(tx, session))
            and turn.open_approvals
        ):
            session.waiting = False
            ahead = sum(sessions.suits_side_turn(session, each) for each in queue)
            ahead += bool(session.side_turn_id or turn.running_calls)
        self.turns.wake(tx, session)
        if self.platforms.is_page(arrival.place):  # it draws the queue
            return True

        acknowledge(arrival)
        if ahead:
            arrival.reply(arrival.text("intake.queued", ahead=ahead), name=f"queued:{row.id}")
        elif self.workers.admission.is_behind and not self.session_hooks.profile(session).urgent:
            arrival.reply(arrival.text("intake.busy"), name=f"queued:{row.id}")
        elif not arrival.platform.capabilities.receipts and isinstance(arrival.inbound, Message):
            arrival.show(turn_cards.heard(row.id, session.language), name=f"turn:{row.id}")
        if is_new and needs_model and isinstance(arrival.inbound, Message):
            self.switch_offer.make(arrival, session)
        return True


def acknowledge(arrival: Arrival) -> None:
    """Show that the agent will get the message, and say which parts it will not."""
    arrival.receipt()
    if isinstance(message := arrival.inbound, Message) and message.unreadable:
        body = arrival.text("intake.partly_unreadable", parts=one_line(", ".join(message.unreadable), 300))
        arrival.reply(body, name=f"unreadable:{arrival.row.id}")
