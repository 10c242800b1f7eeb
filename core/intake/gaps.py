"""Telling chats when Sitrep could not hear them, on platforms that do not deliver a message again.

All of it is stored as keys and values, so a gap is told once, whichever process sees it end:

    listening:PLATFORM:REPLICA:CONNECTION   that connection was alive at this time
    lost:PLATFORM                           a connection failed after this time
    left:PLATFORM                           a replica that stopped in good order listened until this time
    gap:PLATFORM:START                      the end of a recent gap that has been told
"""

import asyncio
import logging
import time
from dataclasses import dataclass
from functools import partial

from sqlmodel import col, delete, select

from core.contracts.cards import Card
from core.contracts.config import Config
from core.contracts.messages import Message, Place
from core.contracts.platform import Platform
from core.delivery.outbox import Outbox
from core.delivery.platforms import Platforms
from core.delivery.tables import OutboxMessage
from core.runtime.replicas import Replicas
from core.store.database import Store, StoreError, Transaction
from core.store.tables import InboxMessage, KeyValue
from core.text.formats import local_time
from core.text.strings import strings

log = logging.getLogger(__name__)

CHECK_SECONDS = 1
ACTIVE_SECONDS = 3600  # a chat that was active this long before a gap is told
LATER_SECONDS = 600  # and so is one that first writes this long after it
# A connection that keeps failing must not flood the chats: past so many recent gaps, several share a notice.
MANY_GAPS, SHARED_SECONDS = 5, 60
NOTICE = "away:"


@dataclass(frozen=True)
class _Seen:
    connection: str = ""
    opened_at: float = 0
    heard_at: float = 0


@dataclass(frozen=True, eq=False)
class GapNotices:
    config: Config
    platforms: Platforms
    outbox: Outbox

    def tell_if_missed(self, tx: Transaction, message: Message) -> None:
        """For a chat that was quiet before a gap, since its first message may have fallen into it."""
        place = message.place
        if self.platforms[place.platform].capabilities.redelivers:
            return
        if gaps := _recent(tx, place.platform):
            notices = select(OutboxMessage.name).filter_by(platform=place.platform, chat=place.chat)
            if not tx.exec(
                notices.where(col(OutboxMessage.name) == _notice_name(max(gaps.values())))
            ).first():
                self.post(tx, place, message.reply_token, min(gaps), max(gaps.values()))

    def post(self, tx: Transaction, place: Place, reply_token: str, start: float, end: float) -> None:
        language, zone = self.config.language, self.config.timezone
        since, until = (
            local_time(at, zone, "%Y-%m-%d %H:%M:%S") for at in (start, end + 1)
        )  # rounded outward
        card = Card(
            language=language, body=strings.markdown(language, "intake.away", since=since, until=until)
        )
        self.outbox.put(tx, place, _notice_name(end), card, reply_token=reply_token, once=True)


class Gaps:
    def __init__(
        self, store: Store, replicas: Replicas, platforms: Platforms, gap_notices: GapNotices
    ) -> None:
        self._store = store
        self._replicas = replicas
        self._gap_notices = gap_notices
        self._platforms = [each for each in platforms.values() if not each.capabilities.redelivers]
        self._seen = {each.name: _Seen() for each in self._platforms}

    def leave(self, tx: Transaction, *, staying_seconds: float) -> None:
        """At an orderly stop. A platform's one connection stays open that much longer, for a successor."""
        for platform in self._platforms:
            if connection := platform.sockets.connection:
                name, own = platform.name, self._own_key(platform.name, connection)
                tx.advisory_lock(f"gaps:{name}")
                tx.exec(delete(KeyValue).filter_by(name=own))
                left = _value(tx, f"left:{name}")
                if left is None or platform.sockets.opened_at <= left:  # or an earlier gap is yet to be told
                    until = time.time() + (staying_seconds if platform.has_one_connection else 0)
                    tx.put(KeyValue, {"name": f"left:{name}"}, value=max(until, left or 0))

    async def watch(self) -> None:
        while self._platforms:
            for platform in self._platforms:
                try:
                    await self._check(platform)
                except StoreError as error:
                    log.debug("Could not check for a gap: %s", error)
                except Exception:
                    log.exception("Could not check for a gap")
            await asyncio.sleep(CHECK_SECONDS)

    async def _check(self, platform: Platform) -> None:
        sockets, before = platform.sockets, self._seen[platform.name]
        now = _Seen(sockets.connection, sockets.opened_at, sockets.heard_at)
        # One check behind, since a frame that was read just now may be old, or not yet stored.
        alive_at = before.heard_at if before.connection == now.connection else now.opened_at
        if now.connection or before.connection:
            await self._store.run(partial(self._update, platform, now, alive_at))
        self._seen[platform.name] = now

    def _update(self, platform: Platform, now: _Seen, alive_at: float, tx: Transaction) -> None:
        name, own = platform.name, self._own_key(platform.name, now.connection)
        tx.advisory_lock(f"gaps:{name}")
        listening = _values(tx, f"listening:{name}:")
        if now.connection and listening.get(own) != alive_at:
            tx.put(KeyValue, {"name": own}, value=alive_at)
        others = self._replicas.living(tx) - {self._replicas.id}
        for key, at in listening.items():
            if key != own and key.split(":")[2] not in others:
                tx.exec(delete(KeyValue).filter_by(name=key))
                tx.put(KeyValue, {"name": f"lost:{name}"}, value=min(at, _value(tx, f"lost:{name}") or at))
        if now.connection:
            self._end_gap(tx, platform, now.opened_at)

    def _end_gap(self, tx: Transaction, platform: Platform, opened_at: float) -> None:
        name, now = platform.name, time.time()
        lost, left = _value(tx, f"lost:{name}"), _value(tx, f"left:{name}")
        if lost is None and left is None:
            return
        recent = _recent(tx, name)
        reported_until = max(recent.values(), default=0)
        if len(recent) >= MANY_GAPS and now < reported_until + SHARED_SECONDS:
            return
        tx.exec(delete(KeyValue).where(col(KeyValue.name).in_([f"lost:{name}", f"left:{name}"])))
        start = max(min(each for each in (lost, left) if each is not None), reported_until)
        # Where each replica has a socket, one that failed took its share of the messages with it.
        failed_beside = lost is not None and not platform.has_one_connection and opened_at <= lost
        end = now if failed_beside else opened_at
        if end <= start:
            return
        log.warning("%s: messages may have been missed for %.1f s; telling the chats", name, end - start)
        old = col(KeyValue.name).startswith(f"gap:{name}:"), col(KeyValue.value) < now - LATER_SECONDS
        tx.exec(delete(KeyValue).where(*old))
        tx.put(KeyValue, {"name": f"gap:{name}:{start:.3f}"}, value=end)
        for place, reply_token in _active_chats(tx, name, start - ACTIVE_SECONDS).items():
            self._gap_notices.post(tx, place, reply_token, start, end)

    def _own_key(self, platform: str, connection: str) -> str:
        return f"listening:{platform}:{self._replicas.id}:{connection}"


def _notice_name(end: float) -> str:
    return f"{NOTICE}{end:.3f}"


def _active_chats(tx: Transaction, platform: str, since: float) -> dict[Place, str]:
    """Where people wrote, or Sitrep posted what they may answer. Each with its newest reply token."""
    posted = select(OutboxMessage.chat, OutboxMessage.direct).where(
        OutboxMessage.platform == platform,
        OutboxMessage.updated_at >= since,
        OutboxMessage.state != "failed",
        ~col(OutboxMessage.name).startswith(NOTICE),
        ~col(OutboxMessage.name).startswith("reply:"),  # such as the refusal of an outsider
    )
    chats = {
        Place(platform=platform, chat=id, direct=direct): "" for id, direct in tx.exec(posted.distinct())
    }
    inbound = col(InboxMessage.inbound)
    heard = select(
        InboxMessage.chat, inbound["place"]["direct"].as_boolean(), inbound["reply_token"].as_string()
    )
    heard = heard.where(
        InboxMessage.platform == platform, InboxMessage.received_at >= since, InboxMessage.state != "refused"
    )
    for id, direct, reply_token in tx.exec(heard.order_by(col(InboxMessage.received_at))):
        if direct is not None:  # a deleted session's messages are blank
            place = Place(platform=platform, chat=id, direct=direct)
            chats[place] = reply_token or chats.get(place, "")
    return chats


def _recent(tx: Transaction, platform: str) -> dict[float, float]:
    """The ends of the gaps that were told lately, by their starts."""
    ends, since = _values(tx, f"gap:{platform}:"), time.time() - LATER_SECONDS
    return {float(name.rpartition(":")[2]): end for name, end in ends.items() if end >= since}


def _values(tx: Transaction, prefix: str) -> dict[str, float]:
    return dict(
        tx.exec(select(KeyValue.name, KeyValue.value).where(col(KeyValue.name).startswith(prefix))).all()
    )


def _value(tx: Transaction, name: str) -> float | None:
    return next((row.value for row in tx.rows(KeyValue, name=name)), None)
