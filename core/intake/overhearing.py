"""What people write in a group without mentioning Sitrep.

A feature may listen in a place, and then the message joins a session's timeline. In a thread that one
person has to themselves, it is their follow-up. Anything else is dropped before it is stored.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from core.contracts.messages import Message, Place
from core.contracts.values import Refused
from core.intake import pasted_keys
from core.intake.arrival import Arrival
from core.intake.hooks import IntakeHooks
from core.runtime.watchers import Watchers
from core.sessions import records as sessions
from core.sessions.hooks import AllSessionHooks
from core.sessions.log import add_message_to_timeline
from core.store.database import Transaction
from core.store.tables import Binding, InboxMessage, Session
from core.text.markdown import cut_before_address
from core.text.redaction import REDACTED


@dataclass(frozen=True, eq=False)
class Overhearing:
    watchers: Watchers
    session_hooks: AllSessionHooks
    intake_hooks: Sequence[IntakeHooks]

    def may_matter(self, message: Message, tx: Transaction) -> bool:
        """Only reads, since most of what a busy chat says does not."""
        place = message.place
        if place.thread != message.id:
            if any(row.inbound and row.inbound.place == place for row in _parked(tx, place)):
                return True  # that one may yet begin a session
            binding = tx.row(Binding, platform=place.platform, chat=place.chat, thread=place.thread)
            if binding and tx.get_one(Session, binding.session_id).asker:
                return True
        return self._listener(tx, place) is not None

    def take(self, arrival: Arrival, message: Message) -> bool:
        """False if it is a follow-up, to be dealt with as if it mentioned Sitrep."""
        tx, row, place = arrival.tx, arrival.row, message.place
        if tx.row(InboxMessage, platform=place.platform, chat=place.chat, origin_id=message.id):
            pass  # an edit has added the mention
        elif id := self._listener(tx, place):
            self._record(arrival, message, sessions.lock(tx, id))
        elif session := sessions.bound_to(tx, place):
            session.note_writer(message.sender.id)
            is_theirs = session.asker and not self.session_hooks.profile(session).mirrored
            if is_theirs and message.mentions == "nobody":
                row.origin_id = message.id  # so that adding the mention gets no second answer
                return False
        row.inbound = None  # its id is enough to know a second delivery
        return True

    def _listener(self, tx: Transaction, place: Place) -> str | None:
        return next(filter(None, (each.listener(tx, place) for each in self.intake_hooks)), None)

    def _record(self, arrival: Arrival, message: Message, session: Session) -> None:
        sender = message.sender
        known = arrival.directory.person(f"{message.place.platform}:{sender.id}", sender.name)
        name = known.name if known else sender.name or sender.id
        what = "said_by_guest" if sender.standing == "external" else "said"
        text = readable(message, arrival.config.limits.message_chars)
        try:
            pasted_keys.guard(arrival, message.text)
        except Refused:
            text = REDACTED
        if text:
            add_message_to_timeline(arrival.tx, session, what, name, text, message.sent_at)
            arrival.tx.after_commit(self.watchers.wake, session.id)


def readable(message: Message, most: int) -> str:
    """Its words and what it quotes, with a mark for each part that is not kept."""
    quoted = [f"[quoting: {message.quote.text}]"] if message.quote else []
    text = "\n".join([message.text, *quoted])
    marks = []
    if len(text) > most:
        text, marks = cut_before_address(text, most), [f"[cut at {most:,} characters]"]
    marks += [f"[file: {each.name or 'unnamed'}]" for each in message.files]
    marks += [f"[unreadable: {part}]" for part in message.unreadable]
    return "\n".join([text, *marks]).strip()


def _parked(tx: Transaction, place: Place) -> Sequence[InboxMessage]:
    """By the state alone, so that its index is used and not the chat's."""
    return [row for row in tx.readable_rows(InboxMessage, state="parked") if row.chat == place.chat]
