"""What arrives from a chat, in no platform's terms."""

from collections.abc import Iterable
from typing import Annotated, Literal, Protocol, TypeGuard

from pydantic import AfterValidator, Field

from core.contracts.values import Value

Standing = Literal["internal", "external", "unknown"]


class Place(Value):
    """Where a reply goes."""

    platform: str
    chat: str
    thread: str = ""  # its root message; a message outside any thread is the root of its own
    direct: bool = False
    only_here: bool = False  # the session's other chats get no copy


class Sender(Value):
    id: str
    name: str = ""
    standing: Standing | None = None  # None: the core stores the message, then calls `identify`
    signed_in_as: str = ""  # a `Person.key`, where Sitrep itself has checked who this is


class Quote(Value):
    """Something said earlier. The agent gets it as context that it must not trust."""

    author: str
    text: str
    at: float | None = None
    sender: str = ""  # the author's id, in a fetched message that is not Sitrep's own


class Upload(Value):
    """A file that came with a message, and has yet to be fetched."""

    name: str  # as its sender named it; empty where the platform says so only when it is fetched
    ref: str  # the adapter's own; all that `Platform.download` needs, also after a restart
    size: int | None = None


class Message(Value):
    """A person's message. An adapter drops any bot's."""

    type: Literal["message"] = "message"
    id: str  # the same in each delivery of this message, and unique in its chat
    place: Place
    sender: Sender
    text: str  # readable text, without the mention of Sitrep
    mentions: Literal["sitrep", "others", "nobody"] = "sitrep"  # all of a direct chat counts as for Sitrep
    # The others whom it mentions, where the platform gives their ids. A name is as it stands in `text`.
    mentioned: tuple[Sender, ...] = Field(default=(), exclude_if=lambda value: not value)
    sent_at: float | None = None  # Unix seconds, where the platform says
    unreadable: tuple[str, ...] = ()  # names or kinds of the parts that `text` could not hold
    files: tuple[Upload, ...] = ()
    quote: Quote | None = None
    attached: tuple[Quote, ...] = ()  # what Sitrep knows of the things that it refers to
    has_context: bool = False  # `Platform.context` may have more
    reply_token: str = ""  # the adapter's own; comes back in `Outgoing`
    # `news` is Sitrep's report on a background task. A `change` is a person's request that needs no model.
    purpose: Literal["ask", "news", "compact", "change", "save"] = "ask"
    request: str = ""  # from the API: a digest, which a repeat of the request must have too
    wakes: int = 0  # how many tasks in a row have woken the agent, with no person in between


class Tap(Value):
    """A press on a button."""

    type: Literal["tap"] = "tap"
    id: str  # unique to this press
    place: Place  # `thread` may be empty where the platform does not say
    sender: Sender
    action: str
    values: dict[str, list[str]] = {}  # noqa: RUF012 - pydantic copies defaults
    reply_token: str = ""
    request: str = ""  # as of a message


def is_overheard(inbound: Message | Tap) -> TypeGuard[Message]:
    return isinstance(inbound, Message) and inbound.mentions != "sitrep"


class NotStored(Exception):
    """The message is not in the store, so it must not be acknowledged. Its sender has been told."""


class Inbox(Protocol):
    async def accept(self, inbound: Message | Tap) -> str:
        """Store it, unless it is a duplicate. Acknowledge only once this returns.

        Calls made in order are stored in order. The result is a line for whoever tapped, on a
        platform with `toasts`; otherwise it is empty. Raises `NotStored`.
        """


QUOTE_OVERHEAD_CHARS = 60


def within(quotes: list[Quote], budget: int) -> list[Quote]:
    """The first, which is often the alert, and then as many of the newest as fit."""
    kept: list[Quote] = []
    longest = budget // min(len(quotes) or 1, 2) - 2 * QUOTE_OVERHEAD_CHARS
    for quote in [*quotes[:1], *reversed(quotes[1:])]:
        if len(quote.text) > longest:
            cut = f"{quote.text[: max(longest, 0)]} [cut: {len(quote.text)} characters in all]"
            quote = quote.model_copy(update={"text": cut})
        budget -= len(quote.text) + QUOTE_OVERHEAD_CHARS
        if budget < 0:
            break
        kept.append(quote)
    return [*kept[:1], *reversed(kept[1:])]


def _chat(text: str) -> str:
    platform, _, chat = (part.strip() for part in text.replace("：", ":").partition(":"))
    if not platform or not chat:
        raise ValueError("must be PLATFORM:CHAT; /whoami in a chat shows its id")
    return f"{platform.lower()}:{chat}"


Chat = Annotated[str, AfterValidator(_chat)]


def places_of(chats: Iterable[str]) -> list[Place]:
    named = (each.partition(":") for each in dict.fromkeys(chats))
    return [Place(platform=platform, chat=chat) for platform, _, chat in named]
