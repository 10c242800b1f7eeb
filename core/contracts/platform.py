"""What an adapter gives the core."""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from aiohttp import web

from core.contracts.cards import Card
from core.contracts.messages import Inbox, Message, Place, Quote, Sender, Upload
from core.contracts.values import Value
from core.text.formats import new_id

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Rate:
    """A token bucket: any minute sees at most `per_minute + burst` calls."""

    per_minute: float
    burst: int = 1


@dataclass(frozen=True)
class Capabilities:
    redelivers: bool = True
    """False: a message that finds no socket is lost. The adapter then keeps `Platform.sockets` current."""
    threads: bool = False
    overhears: bool = False  # gets a group's messages that do not mention Sitrep
    receipts: bool = False  # can mark a message as heard; otherwise the live card opens at once
    toasts: bool = False  # can answer a tap to the tapper alone, in its acknowledgement
    pings: bool = False
    buttons: bool = False
    rooms: bool = False  # can make a chat and invite people to it
    images: bool = False
    pins: bool = False
    slash_command: str = ""  # takes a command for a whole channel, outside its threads
    session_pages: bool = False
    """Has a chat for each session, named by the session's id, and draws its turns and drafts from the log."""
    inputs: frozenset[str] = frozenset()  # the kinds of `Input` that it draws
    posts_per_chat: Rate | None = None
    edits: Rate | None = None  # shared by all chats
    edit_seconds: float = 0  # between two edits of one notice
    receipt_rate: Rate | None = None
    progress_seconds: float = 1  # before the first edit of a live card
    progress_slowdown: float = 1  # each later gap is this many times the one before
    progress_edits: int | None = None  # the most that one live card gets


@dataclass(frozen=True)
class Outgoing:
    """One message to post or edit. Its card passes `Platform.fits`."""

    key: str  # 32 hex digits, stored before the call, and the same in each attempt at one message
    place: Place
    card: Card
    wanted_at: float  # Unix seconds, no later than the first attempt
    reply_token: str = ""  # of the message or tap that this answers, if any
    plain: bool = False  # a card was refused: this is its text form, for the simplest kind of message
    only_for: str = ""  # a user id: nobody else needs to see this, where the platform can hide it
    unsure: bool = False
    """An earlier attempt with this key and card may have landed. Settle that by idempotency key or
    by reading back; with neither, post `core.chat.repeats.marked(card)`."""


class Posted(Value):
    ref: str  # the adapter's own; all that it needs to edit the message, also after a restart
    editable: bool = True
    thread: str = ""  # the `Place.thread` that replies to this message will have, where there are threads


@dataclass(frozen=True)
class Download:
    content: bytes
    name: str = ""  # where the `Upload` had none


class TooLarge(Exception):
    """The download was given up once it passed its limit."""


@dataclass(frozen=True)
class NewRoom:
    key: str  # 32 hex digits, the same in each attempt at one room
    name: str  # the adapter makes it legal and short enough, keeping its start
    invite: tuple[str, ...]  # user ids


@dataclass(frozen=True)
class MadeRoom:
    chat: str
    name: str  # as people will find it
    not_invited: tuple[str, ...] = ()
    hears: bool = True  # False: Sitrep can post there, and gets no messages or taps from it
    url: str = ""  # opens it, where the platform has such links


@dataclass(frozen=True)
class Health:
    connected: bool
    detail: str = ""


@dataclass(frozen=True)
class Check:
    state: Literal["ok", "failed", "untested"]
    subject: str
    detail: str = ""  # of a failure: its cause and the fix


class Sockets:
    """When a platform could reach Sitrep, for those that drop a message which finds no open socket.

    A connection lasts for as long as any socket is open, so replacing one with an overlap ends none.
    """

    def __init__(self) -> None:
        self.connection = ""  # its id, while there is one
        self.opened_at = 0.0
        self.heard_at = 0.0  # a dead socket looks open for a while, and only a frame proves otherwise
        self._open = 0

    @contextmanager
    def holding(self) -> Iterator[None]:
        if not self._open:
            self.connection = new_id("c")
            self.opened_at = self.heard_at = time.time()
        self._open += 1
        try:
            yield
        finally:
            self._open -= 1
            if not self._open:
                self.connection = ""

    def heard(self) -> None:
        if self._open:
            self.heard_at = time.time()


class Platform(ABC):
    """Each call has its own time-out, is tried once, and fails only with a `PlatformError`."""

    name: str
    capabilities: Capabilities
    sockets: Sockets  # only where it does not redeliver
    health = Health(False, "starting")
    connections = 0  # how often it has been reported as connected
    metered_calls: int | None = None
    """Calls made so far that count against a monthly quota, if there is one. The core adds them up."""

    has_one_connection = False
    """The platform allows no second one, so only the leading replica calls `listen`."""

    def report(self, health: Health) -> None:
        if health != self.health:
            level = logging.INFO if health.connected else logging.WARNING
            log.log(level, "%s is %s: %s", self.name, "up" if health.connected else "down", health.detail)
        self.health = health
        self.connections += health.connected

    async def verify(self) -> None:  # noqa: B027 - optional
        """Try the credentials, without taking events from a running gateway."""

    async def inspect(self) -> list[Check]:
        """For `sitrep doctor`, after `verify`: permissions and set-up, as far as they can be tried
        without posting anything or disturbing a running gateway."""
        return []

    def routes(self) -> Sequence[web.AbstractRouteDef]:
        """What the platform needs from Sitrep's HTTP server."""
        return ()

    def receive_by_routes(self, inbox: Inbox) -> None:  # noqa: B027 - optional
        """With `has_one_connection`: every replica's routes take messages, whether or not it listens."""

    @abstractmethod
    async def listen(self, inbox: Inbox) -> None:
        """Hand over what arrives until cancelled, reconnecting and keeping `health` current."""

    async def close(self) -> None:  # noqa: B027 - optional
        """Release clients. No call follows."""

    @abstractmethod
    def fits(self, card: Card) -> bool:
        """Whether one message holds the card, and one plain message its text form. Pure."""

    @abstractmethod
    async def post(self, outgoing: Outgoing) -> Posted: ...

    @abstractmethod
    async def edit(self, posted: Posted, outgoing: Outgoing) -> Posted:
        """Replace the whole message. Safe to repeat."""

    async def receipt(self, message: Message) -> None:  # noqa: B027 - optional
        """Mark the message as heard."""

    async def identify(self, sender: Sender) -> Sender:
        """Fill in the standing and name of a sender that arrived without them."""
        return sender

    async def context(self, message: Message, since: float | None) -> list[Quote]:
        """What it quotes and what came before it in its thread, oldest first.

        With `since`, the session knows the thread up to that time and all that was said to or by
        Sitrep, so those are left out.
        """
        return []

    async def quoted_files(self, message: Message, since: float | None) -> tuple[Upload, ...]:
        """Those of the message that it quotes, where it takes a call to learn of them."""
        return ()

    async def download(self, upload: Upload, most_bytes: int) -> Download:
        """Also raises `TooLarge`. A `PlatformError` says why in one line, and holds no credential."""
        raise Undeliverable(f"{self.name} hands over no files")

    async def post_image(self, outgoing: Outgoing, png: bytes) -> Posted:
        """With `images`. An image can be spared, so an `unsure` one that cannot be settled is not resent."""
        raise CardRefused(f"{self.name} takes no images")

    async def pin(self, posted: Posted, *, pinned: bool) -> None:  # noqa: B027 - optional
        """With `pins`: pin the message in its chat, or unpin it."""

    async def make_room(self, room: NewRoom) -> MadeRoom:
        """Safe to repeat, as far as the platform allows. `Undeliverable` says why it never will work."""
        raise Undeliverable(f"{self.name} cannot make rooms")

    async def describe(self, chat: str) -> tuple[str, list[Quote]]:
        """A chat's name and its recent messages, oldest first, as far as the platform tells them."""
        return "", []

    def can_post_unasked(self, place: Place) -> bool:
        """In a chat where someone has written to Sitrep. False if it can only reply there."""
        return True

    def direct_place(self, user: str) -> Place | None:
        """A chat with this user alone, if Sitrep can write there first."""
        return None


class PlatformError(Exception):
    """Nothing happened, and the same call may work later."""


class RateLimited(PlatformError):
    """Nothing happened. Try again after `seconds`."""

    def __init__(self, seconds: float, why: str = "") -> None:
        super().__init__(why or f"rate limited for {seconds:g} s")
        self.seconds = seconds


class OutcomeUnknown(PlatformError):
    """A time-out, a cut connection or a 5xx: the call may have taken effect."""


class CardRefused(PlatformError):
    """The platform will not take this content. Try its text form."""


class NotEditable(PlatformError):
    """The message is gone or can no longer change. Say it in a new one."""


class Undeliverable(PlatformError):
    """No retry will help: the chat is gone, or Sitrep is not in it."""


class BadCredentials(PlatformError):
    """The platform rejects a setting. The message names it, as in `section.key`, and the fix."""
