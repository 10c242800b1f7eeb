"""Storing what arrives while the rest of the gateway is starting or has stopped.

This module imports little, so that a socket can open early.
"""

import asyncio
import logging
from collections import deque
from functools import partial
from typing import Protocol

from core.contracts import metrics
from core.contracts.config import Limits
from core.contracts.messages import Inbox, Message, NotStored, Quote, Tap, is_overheard
from core.sessions.records import lock_chat
from core.store.database import Store, Transaction
from core.store.tables import InboxMessage
from core.text.formats import new_id
from core.text.redaction import Redactor

log = logging.getLogger(__name__)

Chat = tuple[str, str]

LONGEST_SECRET_CHARS = 20_000
MOST_UNSTORED = 1000


class RunningInbox(Inbox, Protocol):
    def unpark(self, chat: Chat) -> None: ...

    def report_unstored(self, inbound: Message | Tap, error: Exception) -> None: ...


class ParkingInbox:
    """What the platforms listen with. It parks each message until it has an intake to pass it to."""

    def __init__(self, store: Store, redactor: Redactor, limits: Limits) -> None:
        self._store, self._redactor, self._limits = store, redactor, limits
        self._intake: RunningInbox | None = None
        self._order = asyncio.Lock()
        self._waiting = 0
        self._unstored: deque[tuple[Message | Tap, Exception]] = deque(maxlen=MOST_UNSTORED)
        store.signals.share("parked", self._parked)

    def open(self, intake: RunningInbox) -> None:
        self._intake = intake
        self._report_unstored()

    def close(self) -> None:
        self._intake = None

    async def accept(self, inbound: Message | Tap) -> str:
        if self._intake and not self._waiting:  # or it would overtake those that wait
            return await self._intake.accept(inbound)
        self._waiting += 1
        try:
            async with self._order:
                await self._store.run(partial(self._park, inbound), urgent=True)
        except Exception as error:
            log.error("%s: a message was not parked: %s", inbound.place.platform, error)
            self._unstored.append((inbound, error))
            self._report_unstored()
            raise NotStored from error
        finally:
            self._waiting -= 1
        return ""

    def _park(self, inbound: Message | Tap, tx: Transaction) -> None:
        if is_new(tx, inbound):
            tx.add(row_of(redacted(inbound, self._redactor, self._limits)))
            tx.after_commit(self._parked, inbound.place.platform, inbound.place.chat)

    def _parked(self, platform: str, chat: str) -> None:
        if self._intake:
            self._intake.unpark((platform, chat))

    def _report_unstored(self) -> None:
        while self._intake and self._unstored:
            self._intake.report_unstored(*self._unstored.popleft())


def origin_id(inbound: Message | Tap) -> str:
    """An edit that adds a forgotten mention keeps the message's id, and must not be taken for a duplicate."""
    return f"overheard:{inbound.id}" if is_overheard(inbound) else inbound.id


def is_new(tx: Transaction, inbound: Message | Tap) -> bool:
    """Takes its chat's lock."""
    place = inbound.place
    lock_chat(tx, place.platform, place.chat)
    here = {"platform": place.platform, "chat": place.chat}
    if any(tx.value(InboxMessage, "id", **here, origin_id=id) for id in {inbound.id, origin_id(inbound)}):
        metrics.received.labels(place.platform, "duplicate").inc()
        return False
    return True


def row_of(inbound: Message | Tap) -> InboxMessage:
    return InboxMessage(
        id=new_id("m"),
        platform=inbound.place.platform,
        chat=inbound.place.chat,
        origin_id=origin_id(inbound),
        state="parked",
        inbound=inbound,
    )


def redacted(inbound: Message | Tap, redactor: Redactor, limits: Limits) -> Message | Tap:
    # Just over the limit is enough for a refusal. The margin keeps a cut from splitting a secret.
    most = max(limits.message_chars, limits.context_chars) + 1

    def clean(text: str) -> str:
        hidden = redactor.redact(text[: most + LONGEST_SECRET_CHARS])
        return hidden[:most].ljust(most, "…") if len(text) > most else hidden

    def clean_quote(quote: Quote) -> Quote:
        return Quote(author=clean(quote.author), text=clean(quote.text), at=quote.at)

    changes: dict[str, object] = {
        "sender": inbound.sender.model_copy(update={"name": clean(inbound.sender.name)})
    }
    if isinstance(inbound, Tap):
        changes["values"] = {name: [clean(v) for v in values] for name, values in inbound.values.items()}
    else:
        changes["mentioned"] = tuple(
            each.model_copy(update={"name": clean(each.name), "id": clean(each.id)})
            for each in inbound.mentioned
        )
        changes |= {
            "text": clean(inbound.text).strip(),
            "unreadable": tuple(map(clean, inbound.unreadable)),
            "files": tuple(each.model_copy(update={"name": clean(each.name)}) for each in inbound.files),
        }
        changes["quote"] = inbound.quote and clean_quote(inbound.quote)
        changes["attached"] = tuple(map(clean_quote, inbound.attached))
    return inbound.model_copy(update=changes)
