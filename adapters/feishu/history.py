"""Content that must be fetched: a quoted message, a merged forward, a card, a thread and a room."""

import asyncio
import logging
from collections.abc import Iterator
from textwrap import indent

from adapters.feishu import files, reading
from adapters.feishu.api import Api, MessageGone, ScopeMissing
from adapters.feishu.inbound import Origin
from adapters.feishu.people import People
from core.contracts.files import EarlierFiles, newest
from core.contracts.messages import Message, Quote, Upload
from core.contracts.platform import CardRefused
from core.contracts.retry import REFUSALS
from core.runtime.network import Json

log = logging.getLogger(__name__)

PAGE_SIZE = 50
MOST_PAGES = 2
MOST_FORWARDS = 5  # in a thread; each takes a call
_WHOLE_CARDS = "user_card_content"  # or a 2.0 card reads "upgrade your client"
_NO_SCOPE = "the Feishu app lacks the scope im:message.group_msg or im:message:readonly"


class History:
    def __init__(self, api: Api, people: People, app_id: str) -> None:
        self._api, self._people, self._app_id = api, people, app_id
        self._earlier = EarlierFiles()

    async def context(self, message: Message, since: float | None) -> list[Quote]:
        origin, place, in_thread = Origin.of(message.reply_token), message.place, _in_thread(message)
        parts = [
            *([self._one(place.thread)] if in_thread and since is None else []),
            *([self._replies(origin.thread_id, message, since)] if in_thread else []),
            *([self._one(origin.quoted)] if origin.quoted else []),
            *([self._one(message.id)] if origin.forwards else []),
        ]
        return [quote for part in await asyncio.gather(*parts) for quote in part]

    async def quoted_files(self, message: Message, since: float | None) -> tuple[Upload, ...]:
        """In a thread, the root and the earlier replies take the place of a quote, the first time only."""
        origin = Origin.of(message.reply_token)
        if not _in_thread(message):
            return await self._files_in(origin.quoted) if origin.quoted else ()
        first = await self._files_in(message.place.thread) if since is None else ()
        later = await self._earlier.of(message, lambda: self._replies(origin.thread_id, message, since))
        return newest(message, (*first, *later))

    async def _files_in(self, message_id: str) -> tuple[Upload, ...]:
        for item in (await self._api.call("GET", f"/im/v1/messages/{message_id}")).get("items") or []:
            if item["message_id"] == message_id and not item.get("deleted"):
                return files.uploads(message_id, _content(item))
        return ()

    async def room_name(self, chat: str) -> str:
        try:
            return (await self._api.call("GET", f"/im/v1/chats/{chat}")).get("name") or ""
        except REFUSALS as error:
            log.warning("feishu: could not read a room's name: %s", error)
            return ""

    async def room_context(self, chat: str) -> list[Quote]:
        """The newest messages outside threads, except Sitrep's own and join notices."""
        try:
            items, _ = await self._newest("chat", chat, None, pages=1)
        except REFUSALS as error:
            return [_note(f"the room's messages could not be read: {_why(error)}")]
        return await self._quotes(
            [
                item
                for item in reversed(items)
                if not item.get("deleted")
                and item["msg_type"] != "system"
                and (item.get("sender") or {}).get("id") != self._app_id
            ]
        )

    async def _one(self, message_id: str) -> list[Quote]:
        try:
            found = await self._api.call(
                "GET", f"/im/v1/messages/{message_id}", card_msg_content_type=_WHOLE_CARDS
            )
        except (ScopeMissing, MessageGone, CardRefused) as error:
            log.warning("feishu: could not read a message: %s", error)
            return [_note(f"a message could not be read: {_why(error)}")]
        items = found.get("items") or []  # a merged forward comes with all that it holds
        return [self._quote(item, items) for item in items if not item.get("upper_message_id")]

    async def _replies(self, thread_id: str, message: Message, since: float | None) -> list[Quote]:
        try:
            items, more = await self._newest("thread", thread_id, since)
        except (ScopeMissing, CardRefused) as error:
            log.info("feishu: could not read a thread: %s", error)
            self._earlier.note(message, ())
            return [_note(f"the thread's replies could not be read: {_why(error)}")] if since is None else []
        bot = await self._api.bot()
        wanted = [
            item
            for item in reversed(items)
            if item["message_id"] not in (message.id, message.place.thread)
            and not item.get("deleted")
            and _time(item) <= (message.sent_at or _time(item))
            and not (since is not None and (_time(item) <= since or self._involves_sitrep(item, bot)))
        ]
        theirs = (item for item in wanted if (item.get("sender") or {}).get("id") != self._app_id)
        self._earlier.note(
            message, (f for item in theirs for f in files.uploads(item["message_id"], _content(item)))
        )
        return [_note("earlier replies are left out")] * more + await self._quotes(wanted)

    async def _quotes(self, wanted: list[Json]) -> list[Quote]:
        forwards = [item["message_id"] for item in wanted if item["msg_type"] == "merge_forward"]
        forwards = forwards[-MOST_FORWARDS:]
        opened = dict(zip(forwards, await asyncio.gather(*map(self._one, forwards)), strict=True))
        return [q for item in wanted for q in opened.get(item["message_id"]) or [self._quote(item, [])]]

    async def _newest(
        self, kind: str, key: str, since: float | None, pages: int = MOST_PAGES
    ) -> tuple[list[Json], bool]:
        """The messages, newest first, and whether relevant ones were left out."""
        items: list[Json] = []
        query = {"container_id_type": kind, "container_id": key, "sort_type": "ByCreateTimeDesc"}
        query |= {"page_size": str(PAGE_SIZE), "card_msg_content_type": _WHOLE_CARDS}
        for _ in range(pages):
            page = await self._api.call("GET", "/im/v1/messages", None, **query)
            items += page.get("items") or []
            if not page.get("has_more") or (since and items and _time(items[-1]) <= since):
                return items, False
            query["page_token"] = page["page_token"]
        return items, True

    def _involves_sitrep(self, item: Json, bot: str) -> bool:
        sender = item.get("sender") or {}
        addressed = any(each.get("id") == bot for each in item.get("mentions") or [])
        return sender.get("id") == self._app_id or (addressed and sender.get("sender_type") == "user")

    def _quote(self, item: Json, family: list[Json]) -> Quote:
        sender = (item.get("sender") or {}).get("id") or ""
        text, theirs = self._text(item, family), sender * (sender != self._app_id)
        return Quote(author=self._author(item), text=text, at=_time(item), sender=theirs)

    def _text(self, item: Json, family: list[Json]) -> str:
        if item.get("deleted"):
            return "[recalled]"
        if item["msg_type"] == "merge_forward":
            return "\n".join(self._forwarded(item, family)) or "[forwarded messages that were not read]"
        content = _content(item)
        notes = [f"[file: {each.name}]" for each in content.resources]
        notes += [f"[unreadable: {part}]" for part in content.unreadable]
        return "\n".join([content.text, *notes]).strip()

    def _forwarded(self, forward: Json, family: list[Json]) -> Iterator[str]:
        others = [item for item in family if item is not forward]
        for child in others:
            if child.get("upper_message_id") == forward["message_id"]:
                yield f"{self._author(child)}: {indent(self._text(child, others), '  ').lstrip()}"

    def _author(self, item: Json) -> str:
        sender = item.get("sender") or {}
        who: str = sender.get("id") or "someone"
        if sender.get("sender_type") == "user":
            return self._people.name(who) or who
        return "Sitrep" if who == self._app_id else f"{who} (bot)"


def _in_thread(message: Message) -> bool:
    place = message.place
    return bool(Origin.of(message.reply_token).thread_id) and not place.direct and place.thread != message.id


def _content(item: Json) -> reading.Content:
    names = {each["key"]: f"@{each.get('name')}" for each in item.get("mentions") or [] if each.get("key")}
    return reading.read(item["msg_type"], (item.get("body") or {}).get("content", ""), names)


def _time(item: Json) -> float:
    return int(item.get("create_time") or 0) / 1000


def _why(error: Exception) -> str:
    return _NO_SCOPE if isinstance(error, ScopeMissing) else str(error)


def _note(text: str) -> Quote:
    return Quote(author="Sitrep", text=f"[{text}]")
