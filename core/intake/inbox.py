"""Store, then acknowledge: the one way in for every platform."""

import asyncio
import logging
import time
from functools import partial
from weakref import WeakValueDictionary

from cachetools import TTLCache
from sqlalchemy import bindparam
from sqlmodel import col, select

from core.contracts import metrics
from core.contracts.cards import Card
from core.contracts.config import Config
from core.contracts.messages import Message, NotStored, Sender, Tap, is_overheard
from core.contracts.platform import PlatformError
from core.contracts.retry import Outage, with_retries
from core.delivery.outbox import Outbox
from core.delivery.platforms import Platforms
from core.intake.parking import Chat, is_new, origin_id, redacted, row_of
from core.intake.routing import LATEST_SECONDS, Router
from core.runtime.background import Background
from core.sessions.records import lock_chat
from core.store.database import Store, StoreError, Transaction
from core.store.tables import InboxMessage
from core.text.redaction import Redactor
from core.text.strings import strings

log = logging.getLogger(__name__)

IDENTIFY_SECONDS = 10
OVERHEARD_SECONDS = 3  # to learn who wrote a remark, while the chat's later messages wait
FORGOTTEN_SECONDS = 10


# Joined, so that the state's index is used and not the chat's.
_PARKED = select(InboxMessage.id).where(
    InboxMessage.state == "parked",
    col(InboxMessage.platform) + ":" + col(InboxMessage.chat) == bindparam("chat"),
)


def _unidentified(tx: Transaction, chat: Chat) -> list[InboxMessage]:
    ids = tx.connection().execute(_PARKED, {"chat": ":".join(chat)}).scalars().all()
    return [row for id in ids for row in tx.readable_rows(InboxMessage, id=id) if not row.author]


def _needs_look_up(inbound: Message | Tap) -> bool:
    return inbound.sender.standing is None or (is_overheard(inbound) and not inbound.sender.name)


def _refuse(id: str, tx: Transaction) -> None:
    tx.change(InboxMessage, {"id": id}, state="refused")


class Intake:
    """Where finding out who sent a message takes a call to the platform, the message is parked:
    stored and acknowledged first, and dealt with afterwards, in its chat's order."""

    def __init__(
        self,
        config: Config,
        store: Store,
        background: Background,
        redactor: Redactor,
        platforms: Platforms,
        outbox: Outbox,
        router: Router,
    ) -> None:
        self._config = config
        self._store = store
        self._background = background
        self._redactor = redactor
        self._platforms = platforms
        self._outbox = outbox
        self._router = router
        self._storing: WeakValueDictionary[Chat, asyncio.Lock] = WeakValueDictionary()
        self._stored: TTLCache[tuple[Chat, str], bool] = TTLCache(10_000, 600)  # False: the sender was told

    async def accept(self, inbound: Message | Tap) -> str:
        chat = (inbound.place.platform, inbound.place.chat)
        async with self._storing.setdefault(chat, asyncio.Lock()):
            if self._stored.get((chat, origin_id(inbound))):
                metrics.received.labels(chat[0], "duplicate").inc()
                return ""
            try:
                if is_overheard(inbound) and not await self._store.read(
                    partial(self._router.overhearing.may_matter, inbound)
                ):
                    return ""
                toast = await self._store.run(partial(self._keep, inbound), urgent=True)
            except Exception as error:
                self.report_unstored(inbound, error)
                raise NotStored from error
            self._stored[chat, origin_id(inbound)] = True
            return toast

    def submit(
        self, tx: Transaction, inbound: Message | Tap, *, may_toast: bool, is_question: bool = False
    ) -> tuple[InboxMessage, str]:
        """For a page, in its request's own transaction. Raises `Refused`."""
        inbound = self._redacted(inbound)
        row = row_of(inbound)
        toast = self._route(tx, row, inbound, may_toast, is_question)
        tx.add(row)
        return row, toast

    def unpark(self, chat: Chat) -> None:
        if chat[0] in self._platforms:
            self._schedule(chat)

    def resume(self, tx: Transaction) -> None:
        for row in tx.readable_rows(InboxMessage, state="parked"):
            if row.platform in self._platforms:
                tx.after_commit(self._schedule, (row.platform, row.chat), row.id if row.author else "")

    def resume_forgotten(self, tx: Transaction) -> None:
        """Whoever parked it may never have heard of its commit, or died before the leader saw it live."""
        before = time.time() - FORGOTTEN_SECONDS
        for row in tx.readable_rows(InboxMessage, state="parked"):
            if row.platform in self._platforms and not row.author and row.received_at < before:
                tx.after_commit(self._schedule, (row.platform, row.chat))

    def _keep(self, inbound: Message | Tap, tx: Transaction) -> str:
        chat = (inbound.place.platform, inbound.place.chat)
        if not is_new(tx, inbound):
            return ""
        inbound = self._redacted(inbound)
        row, toast = row_of(inbound), ""
        if _needs_look_up(inbound) or (isinstance(inbound, Message) and _unidentified(tx, chat)):
            tx.after_commit(self._schedule, chat)
        else:
            toasts = self._platforms[row.platform].capabilities.toasts
            toast = self._route(tx, row, inbound, toasts and isinstance(inbound, Tap))
        tx.add(row)
        return toast

    def _route(
        self,
        tx: Transaction,
        row: InboxMessage,
        inbound: Message | Tap,
        may_toast: bool,
        is_question: bool = False,
    ) -> str:
        toast = self._router.route(tx, row, inbound, may_toast=may_toast, is_question=is_question)
        tx.after_commit(metrics.received.labels(row.platform, row.state).inc)
        return toast

    def _schedule(self, chat: Chat, again: str = "") -> None:
        self._background.run_coalesced(f"unpark:{chat}:{again}", partial(self._unpark, chat, again))

    async def _unpark(self, chat: Chat, again: str) -> None:
        """All that any replica has parked in the chat; or `again`, a command whose reply was cut off."""

        def first(tx: Transaction) -> InboxMessage | None:
            rows = tx.rows(InboxMessage, id=again) if again else _unidentified(tx, chat)
            return min(rows, key=lambda row: row.received_at, default=None)

        while row := await self._store.read_persistently(first):
            inbound = row.inbound
            assert inbound
            sender = await self._identify(row, inbound) if _needs_look_up(inbound) else inbound.sender
            inbound = self._redacted(inbound.model_copy(update={"sender": sender}))
            try:
                await self._store.run_persistently(partial(self._deal_with, row, inbound))
            except Exception as error:  # it must not hold up the chat for good
                await self._store.run_persistently(partial(_refuse, row.id))
                self._stored.pop((chat, origin_id(inbound)), None)
                self.report_unstored(inbound, error)
            if again:
                return

    def _deal_with(self, seen: InboxMessage, inbound: Message | Tap, tx: Transaction) -> None:
        lock_chat(tx, seen.platform, seen.chat)
        row = tx.get_one(InboxMessage, seen.id, with_for_update=True)
        if (row.state, row.author) == ("parked", seen.author):
            self._route(tx, row, inbound, False)

    async def _identify(self, row: InboxMessage, inbound: Message | Tap) -> Sender:
        """Still without a standing if the platform was down until the message was too old to act on."""
        sender = inbound.sender
        look_up = partial(self._platforms[row.platform].identify, sender)
        left = row.received_at + LATEST_SECONDS - time.time()
        each, left = (OVERHEARD_SECONDS,) * 2 if is_overheard(inbound) else (IDENTIFY_SECONDS, left)
        try:
            return await with_retries(look_up, attempt_seconds=each, seconds=left)
        except PlatformError as error:
            log.warning("%s: could not look up %s: %r", row.platform, sender.id, error)
            return sender if isinstance(error, Outage) else sender.model_copy(update={"standing": "unknown"})

    def _redacted(self, inbound: Message | Tap) -> Message | Tap:
        return redacted(inbound, self._redactor, self._config.limits)

    def report_unstored(self, inbound: Message | Tap, error: Exception) -> None:
        chat = (inbound.place.platform, inbound.place.chat)
        log.error(
            "%s: a message was not stored: %s", chat[0], error, exc_info=not isinstance(error, StoreError)
        )
        metrics.received.labels(chat[0], "not_stored").inc()
        if (chat, inbound.id) not in self._stored and not is_overheard(inbound):
            self._stored[chat, inbound.id] = False
            language = self._config.language
            card = Card(language=language, tone="bad", body=strings.markdown(language, "intake.not_stored"))
            self._outbox.say_unstored(inbound.place, card, inbound.reply_token)
