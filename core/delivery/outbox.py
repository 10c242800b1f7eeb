"""The outbox holds what each message should say. Whoever wants a chat to change writes here."""

import asyncio
import logging
import secrets
import time
from contextlib import suppress
from dataclasses import replace

from sqlmodel import col, func, select

from core.contracts import metrics
from core.contracts.cards import Card
from core.contracts.messages import Message, Place
from core.contracts.platform import (
    CardRefused,
    OutcomeUnknown,
    Outgoing,
    Platform,
    PlatformError,
    RateLimited,
    Undeliverable,
)
from core.contracts.retry import retry
from core.contracts.values import Json
from core.delivery.lane import CALL_SECONDS, Lane
from core.delivery.pacing import Pacer
from core.delivery.tables import OutboxMessage
from core.runtime.background import Background
from core.runtime.fence import NotLeader
from core.runtime.replicas import Replicas
from core.store.database import Store, Transaction
from core.text.redaction import Redactor
from core.text.strings import strings

log = logging.getLogger(__name__)

UNSTORED_PAUSES = (0.5, 1, 2, 4, 8)

_IS_PENDING = col(OutboxMessage.state) == "pending"
_PENDING_COUNT = select(func.count()).select_from(OutboxMessage).where(_IS_PENDING)
_PENDING_PLACES = (
    select(OutboxMessage.platform, OutboxMessage.chat, OutboxMessage.thread, OutboxMessage.direct)
    .where(_IS_PENDING)
    .distinct()
)


class Outbox:
    def __init__(
        self, store: Store, platforms: dict[str, Platform], redactor: Redactor, replicas: Replicas
    ) -> None:
        self._store = store
        self._platforms = platforms
        self._redactor = redactor
        self._pacers = {name: Pacer(platform.capabilities) for name, platform in platforms.items()}
        self._lanes: dict[tuple[str, str, str], Lane] = {}
        self._background = Background()
        self._replicas = replicas
        store.signals.share("outbox", self._wake)
        store.signals.share("receipt", self._start_receipt)

    def put(
        self,
        tx: Transaction,
        place: Place,
        name: str,
        card: Card,
        *,
        reply_token: str = "",
        only_for: str = "",
        confidential: bool = False,
        thread_for: str | None = None,
        opens_thread: bool = False,
        once: bool = False,
    ) -> None:
        """Have the message called `name` in this place say `card`: posted once, edited after that.

        `opens_thread`: the later messages to this place with the same `thread_for` go into its thread.
        """
        where: Json = {"platform": place.platform, "chat": place.chat, "thread": place.thread, "name": name}
        if not (id := tx.value(OutboxMessage, "id", **where)):
            options = {
                "reply_token": reply_token,
                "only_for": only_for,
                "confidential": confidential,
                "thread_for": thread_for,
                "opens_thread_of": thread_for if opens_thread else None,
            }
            tx.insert(OutboxMessage, where | options | {"direct": place.direct, "card": card})
        elif once or (row := tx.rows(OutboxMessage, id=id)[0]).card == card:
            return
        else:
            newer = {"card": card, "version": row.version + 1, "updated_at": time.time()}
            tx.change(OutboxMessage, {"id": id}, state="pending", **newer)
        tx.after_commit(self._wake, place.platform, place.chat, place.thread, place.direct)

    def resume(self, tx: Transaction) -> None:
        """Pick up whatever is pending and has no lane, as after a restart."""
        metrics.outbox_pending.set(pending := tx.exec(_PENDING_COUNT).one())
        for place in tx.exec(_PENDING_PLACES) if pending and self._replicas.term else ():
            tx.after_commit(lambda place=place: self._wake(*place))  # here alone

    def receipt(self, tx: Transaction, message: Message) -> None:
        """Best effort: a late receipt is worth nothing, so none is stored, queued or retried."""
        bare = message.model_dump(include={"id", "place", "sender", "reply_token"}) | {"text": ""}
        tx.after_commit(self._start_receipt, bare)

    def _start_receipt(self, bare: Json) -> None:
        if not self._replicas.term or bare["place"]["platform"] not in self._platforms:
            return
        message = Message.model_validate(bare)
        if self._pacers[message.place.platform].receipts.take():
            metrics.receipts_dropped.labels(message.place.platform).inc()
        else:
            self._background.start(self._receipt(message))

    def say_unstored(self, place: Place, card: Card, reply_token: str) -> None:
        """A few attempts that bypass the store, to report that the store has failed."""
        self._background.start(
            self._post(Outgoing(secrets.token_hex(16), place, card, time.time(), reply_token))
        )

    async def close(self) -> None:
        # A call that is cut off has to be settled after the restart, so let quick ones finish.
        await self._background.close(grace_seconds=0.5)

    async def _receipt(self, message: Message) -> None:
        name = message.place.platform
        try:
            async with asyncio.timeout(CALL_SECONDS):
                await self._platforms[name].receipt(message)
        except (PlatformError, TimeoutError) as error:
            log.warning("%s: no receipt: %s", name, error)
            metrics.receipts_dropped.labels(name).inc()
            if isinstance(error, RateLimited):
                self._pacers[name].receipts.close_for(error.seconds)

    async def _post(self, outgoing: Outgoing) -> None:
        name = outgoing.place.platform

        async def attempt() -> None:
            nonlocal outgoing
            try:
                async with asyncio.timeout(CALL_SECONDS):
                    await self._platforms[name].post(outgoing)
            except (OutcomeUnknown, TimeoutError):
                outgoing = replace(outgoing, unsure=True)
                raise

        failures = (PlatformError, NotLeader, TimeoutError)
        with suppress(*failures):
            await retry(
                attempt,
                when=lambda error: (
                    isinstance(error, failures) and not isinstance(error, CardRefused | Undeliverable)
                ),
                pauses=UNSTORED_PAUSES,
                attempts=len(UNSTORED_PAUSES) + 1,
                asked_pause=lambda error: min(getattr(error, "seconds", 0), CALL_SECONDS),
            )
            return
        log.error("%s: could not tell %s that the store has failed", name, outgoing.place.chat)
        metrics.undelivered.labels(name).inc()

    def _wake(self, name: str, chat: str, thread: str, direct: bool) -> None:
        if name not in self._platforms or not self._replicas.term:
            return  # it stays pending until that platform is configured again, or it is the leader's to send
        key = (name, chat, thread)
        if key not in self._lanes:
            place = Place(platform=name, chat=chat, thread=thread, direct=direct)
            platform, pacer, blocked = self._platforms[name], self._pacers[name], self._report_blocked
            self._lanes[key] = Lane(
                self._store, platform, pacer, place, blocked, self._redactor, self._replicas
            )
            self._background.start(self._drain(key))
        self._lanes[key].woken.set()

    async def _drain(self, key: tuple[str, str, str]) -> None:
        try:
            with suppress(NotLeader):  # whoever leads picks it up at the next check
                await self._lanes[key].drain()
        finally:
            del self._lanes[key]

    def _report_blocked(self, tx: Transaction, row: OutboxMessage, card: Card, reason: str) -> None:
        if not row.name.startswith("blocked:"):
            place = Place(platform=row.platform, chat=row.chat, thread=row.thread, direct=row.direct)
            body = strings.markdown(card.language, "delivery.blocked", reason=reason)
            notice = Card(language=card.language, tone="bad", body=body)
            self.put(tx, place, f"blocked:{row.name}", notice, reply_token=row.reply_token)
