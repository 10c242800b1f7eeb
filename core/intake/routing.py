"""Deciding what a stored message or tap is, and dealing with it in the same transaction."""

import itertools
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from cachetools import TTLCache

from core.contracts.config import Config
from core.contracts.messages import Message, Tap, is_overheard
from core.contracts.people import Directory
from core.contracts.values import Invalid, Refused, TooLarge, TooMany
from core.delivery.outbox import Outbox
from core.delivery.platforms import Platforms
from core.intake import pasted_keys
from core.intake.arrival import Arrival, SlowReply
from core.intake.ask_replies import AskReplies
from core.intake.commands.about import AboutCommands
from core.intake.gaps import GapNotices
from core.intake.hooks import CommandSpec, IntakeHooks, TapHandler
from core.intake.overhearing import Overhearing
from core.intake.questions import Questions
from core.runtime.background import Background
from core.sessions import records as sessions
from core.store.database import Store, Transaction
from core.store.tables import InboxMessage
from core.text import syntax
from core.text.formats import duration, one_line

LATEST_SECONDS = 3600


class Rates:
    def __init__(self) -> None:
        self._minutes: TTLCache[str, Iterator[int]] = TTLCache(50_000, 60)
        self._lock = threading.Lock()  # transactions run in several threads

    def count(self, key: str) -> int:
        """Count one message, and return its number in the minute that the key's first one opened."""
        with self._lock:
            return next(self._minutes.setdefault(key, itertools.count(1)))


@dataclass(frozen=True, eq=False)
class Router:
    config: Config
    store: Store
    background: Background
    directory: Directory
    platforms: Platforms
    outbox: Outbox
    intake_hooks: Sequence[IntakeHooks]
    command_table: Mapping[str, CommandSpec]
    taps: Mapping[str, TapHandler]
    rates: Rates
    ask_replies: AskReplies
    about: AboutCommands
    gap_notices: GapNotices
    questions: Questions
    overhearing: Overhearing

    def route(
        self,
        tx: Transaction,
        row: InboxMessage,
        inbound: Message | Tap,
        *,
        may_toast: bool = False,
        is_question: bool = False,
    ) -> str:
        """Returns the toast, if there is one."""
        arrival = self._arrival(tx, row, inbound, may_toast=may_toast, is_question=is_question)
        arrival.row.state = "handled"
        if is_overheard(inbound) and self.overhearing.take(arrival, inbound):
            return ""
        is_reply = isinstance(inbound, Message) and inbound.place.thread not in ("", inbound.id)
        if is_reply and arrival.session:
            arrival.session.note_writer(inbound.sender.id)
        try:
            if self._over_rate(arrival):
                return arrival.toast
            arrival.row.author = arrival.person
            if isinstance(inbound, Tap):
                self._route_tap(arrival, inbound)
            else:
                self.gap_notices.tell_if_missed(arrival.tx, inbound)
                self._route_message(arrival, inbound)
        except Refused as refusal:
            arrival.refuse(refusal)
        for hooks in self.intake_hooks:
            hooks.routed(arrival)
        if make := arrival.slow_reply:
            arrival.tx.after_commit(
                lambda: self.background.start(self._reply_later(arrival.row.id, arrival.inbound, make))
            )
        if arrival.row.state in ("handled", "refused") and (session := arrival.session_dealt_with):
            arrival.row.session_id = session.id  # so that its words go when the session is deleted
        for id in arrival.released:
            held = tx.get_one(InboxMessage, id)
            self.route(tx, held, held.message)
        return arrival.toast

    def _arrival(
        self,
        tx: Transaction,
        row: InboxMessage,
        inbound: Message | Tap,
        *,
        may_toast: bool = False,
        is_question: bool = False,
    ) -> Arrival:
        self.directory.refresh(tx)
        parts = self.config, self.directory, self.platforms, self.outbox, self.intake_hooks
        return Arrival(*parts, tx, row, inbound, may_toast, is_question)

    async def _reply_later(self, id: str, inbound: Message | Tap, make: SlowReply) -> None:
        reply = await make()

        def finish(tx: Transaction) -> None:
            sessions.lock_chat(tx, inbound.place.platform, inbound.place.chat)
            row = tx.get_one(InboxMessage, id)
            row.state = "handled"
            reply(self._arrival(tx, row, inbound))

        await self.store.run_persistently(finish)

    def _route_tap(self, arrival: Arrival, tap: Tap) -> None:
        verb, _, subject = tap.action.partition(":")
        if verb not in self.taps:
            raise Refused("commands.unknown_button")
        self.taps[verb](arrival, tap, subject)

    def _route_message(self, arrival: Arrival, message: Message) -> None:
        pasted_keys.guard(arrival, message.text)
        late = arrival.row.received_at - (message.sent_at or arrival.row.received_at)
        if late > LATEST_SECONDS:
            raise Refused("intake.late", late=duration(late, arrival.language))
        if len(message.text) > (most := self.config.limits.message_chars):
            raise TooLarge("intake.too_long", most=f"{most:,}")
        command = None if arrival.is_question else syntax.parse(message.text)
        spec = command and self.command_table.get(command.name)
        if (not spec or spec.needs_session) and arrival.ask_which:
            arrival.ask_which(arrival)
        elif command and spec:
            spec.run(arrival, message, command.argument)
        elif not arrival.is_question and self.about.calls_skill(arrival, message.text):
            self.questions.put(arrival, message)
        elif message.text.strip("\u200b\ufeff \t\r\n") or message.quote or message.attached or message.files:
            if not self.ask_replies.take(arrival, message):
                self.questions.put(arrival, message)
        elif message.unreadable:
            raise Refused("intake.unreadable", parts=one_line(", ".join(message.unreadable), 300))
        else:
            raise Invalid("intake.empty")

    def _over_rate(self, arrival: Arrival) -> bool:
        """Others' chatter must not keep anyone from stopping a turn or deciding on a change."""
        inbound, place, limits = arrival.inbound, arrival.place, self.config.limits
        command = syntax.parse(inbound.text) if isinstance(inbound, Message) else None
        if (
            command
            and command.name in ("stop", "allow", "deny")
            and arrival.session
            and arrival.session.turn_id
        ):
            return False
        counted = [("person", inbound.sender.id, limits.person_per_minute)]
        if isinstance(inbound, Message):
            counted.append(("chat", place.chat, limits.chat_per_minute))
        for what, who, most in counted:
            excess = self.rates.count(f"{what}:{place.platform}:{who}") - most
            if excess > 0:
                arrival.refuse(TooMany(f"intake.{what}_rate", most=most), quietly=excess > 1)
                return True
        return False
