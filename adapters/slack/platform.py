"""Slack as the core sees it."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from aiohttp import web

from adapters.slack import files, history, inbound, render, rooms, scopes
from adapters.slack.api import AlreadyReacted, Api, NotInChat, TooManyPages
from adapters.slack.connection import SocketMode
from adapters.slack.people import People
from adapters.slack.settings import SlackSettings
from core.contracts.cards import Card, marked
from core.contracts.files import EarlierFiles
from core.contracts.messages import Inbox, Message, NotStored, Place, Quote, Sender, Upload
from core.contracts.platform import (
    BadCredentials,
    Capabilities,
    Check,
    Download,
    MadeRoom,
    NewRoom,
    NotEditable,
    Outgoing,
    Platform,
    PlatformError,
    Posted,
    Rate,
)
from core.runtime.network import Json

if TYPE_CHECKING:
    from adapters.slack.http_events import HttpEvents

log = logging.getLogger(__name__)

_AS_WRITTEN = {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
_UNTRACKED = Posted(ref="", editable=False)  # Slack names no message that could be edited


class Slack(Platform):
    name = "slack"
    capabilities = Capabilities(
        threads=True,
        slash_command="/sitrep",
        overhears=True,
        receipts=True,
        pings=True,
        buttons=True,
        rooms=True,
        images=True,
        pins=True,
        inputs=frozenset({"text", "one", "many", "switch"}),
        posts_per_chat=Rate(60, burst=5),
        edits=Rate(50, burst=20),
        receipt_rate=Rate(50, burst=50),
        progress_seconds=1.5,
    )

    def __init__(self, settings: SlackSettings) -> None:
        self._api = Api(settings)
        self._people = People(self._api)
        self._earlier = EarlierFiles()
        self._inbox: Inbox | None = None
        self._connection: HttpEvents | SocketMode
        if settings.signing_secret and not settings.app_token:
            from adapters.slack import http_events  # loads slack-bolt

            secret = settings.signing_secret.get_secret_value()
            self._connection = http_events.HttpEvents(self._api, self._receive, self, secret)
        else:
            self._connection = SocketMode(self._api, self._receive, self)

    async def verify(self) -> None:
        await self._api.identity()
        if isinstance(self._connection, SocketMode):
            await self._api.socket_url()

    async def inspect(self) -> list[Check]:
        how = (
            "Slack does not list an app's events; it needs message.channels, message.groups and message.mpim"
        )
        return [
            Check("ok", "credentials"),
            *await scopes.findings(self._api),
            Check("untested", "messages without a mention", how),
        ]

    def routes(self) -> Sequence[web.AbstractRouteDef]:
        if not isinstance(self._connection, SocketMode):
            return [web.post("/hooks/slack", self._connection.handle)]
        return ()

    async def listen(self, inbox: Inbox) -> None:
        self._inbox = inbox
        try:
            await self._connection.run()
        finally:
            self._inbox = None

    async def close(self) -> None:
        await self._api.close()

    def fits(self, card: Card) -> bool:
        return render.fits(card)

    async def post(self, outgoing: Outgoing) -> Posted:
        try:
            if outgoing.only_for and not outgoing.place.direct:
                return await self._post_privately(outgoing)
            return await self._post(outgoing)
        except NotInChat:
            # A slash command works in any chat. Its few answers cannot be edited, so none goes on progress.
            if not outgoing.reply_token or outgoing.card.kind == "progress":
                raise
        text = render.message(_marked_if_maybe_duplicate(outgoing), plain=True)["text"]
        await self._api.respond(
            outgoing.reply_token, {"text": text, "response_type": "ephemeral", **_AS_WRITTEN}
        )
        return _UNTRACKED

    async def edit(self, posted: Posted, outgoing: Outgoing) -> Posted:
        if not posted.editable:
            raise NotEditable("Slack cannot edit a private message or a chart")
        body = render.message(outgoing.card)
        channel, ts = posted.ref.split(":")
        await self._api.write("chat.update", channel=channel, ts=ts, parse="none", **body)
        return posted

    async def post_image(self, outgoing: Outgoing, png: bytes) -> Posted:
        if not outgoing.unsure:
            await files.post_image(self._api, outgoing, png)
        return _UNTRACKED

    async def pin(self, posted: Posted, *, pinned: bool) -> None:
        channel, ts = posted.ref.split(":")
        await self._api.write("pins.add" if pinned else "pins.remove", channel=channel, timestamp=ts)

    async def make_room(self, room: NewRoom) -> MadeRoom:
        return await rooms.make(self._api, room)

    async def describe(self, chat: str) -> tuple[str, list[Quote]]:
        return await asyncio.gather(
            history.room_name(self._api, chat), history.room_context(self._api, self._people, chat)
        )

    async def receipt(self, message: Message) -> None:
        if message.id.startswith(inbound.SLASH_ID):
            return
        with suppress(AlreadyReacted):
            await self._api.write(
                "reactions.add", channel=message.place.chat, timestamp=message.id, name="eyes"
            )

    async def identify(self, sender: Sender) -> Sender:
        known = await self._people.look_up(sender.id)
        return sender.model_copy(update={"name": known.name, "standing": sender.standing or known.standing})

    async def context(self, message: Message, since: float | None) -> list[Quote]:
        if not message.has_context:
            return []
        quotes, uploads = await history.thread(self._api, self._people, message, since)
        self._earlier.note(message, uploads)
        return quotes

    async def quoted_files(self, message: Message, since: float | None) -> tuple[Upload, ...]:
        return await self._earlier.of(message, lambda: self.context(message, since))

    async def download(self, upload: Upload, most_bytes: int) -> Download:
        return await files.download(self._api, upload, most_bytes)

    def direct_place(self, user: str) -> Place:
        return Place(platform=self.name, chat=user, direct=True)

    async def _receive(self, payload: Json) -> bool:
        inbox = self._inbox
        if inbox is None:
            return False
        try:
            if parsed := inbound.parse(payload, await self._api.identity(), self._people):
                await inbox.accept(parsed)
        except (NotStored, PlatformError):
            return False
        except Exception:  # one odd payload must not end the connection
            log.exception("Could not take a Slack payload of type %s", payload.get("type"))
            return False
        return True

    async def _post(self, outgoing: Outgoing) -> Posted:
        channel, thread = outgoing.place.chat, outgoing.place.thread
        body = render.message(outgoing.card, plain=outgoing.plain)
        if outgoing.unsure:
            try:
                if channel.startswith(("U", "W")):  # from `direct_place`: history takes no user id
                    channel = (await self._api.write("conversations.open", users=channel))["channel"]["id"]
                if ts := await history.find_post(self._api, channel, outgoing, body["text"]):
                    return _posted(outgoing.place, channel, ts)
            except (BadCredentials, TooManyPages):  # no way to tell, so mark it as a possible duplicate
                body = render.message(marked(outgoing.card), plain=outgoing.plain)
        sent = await self._api.write(
            "chat.postMessage",
            channel=channel,
            thread_ts=thread or None,
            metadata=history.metadata(outgoing.key),
            **body,
            **_AS_WRITTEN,
        )
        return _posted(outgoing.place, sent["channel"], sent["ts"])

    async def _post_privately(self, outgoing: Outgoing) -> Posted:
        channel, thread = outgoing.place.chat, outgoing.place.thread
        if thread:  # in a thread with no replies yet, Slack would accept it and show nobody
            page = await self._api.read("conversations.replies", channel=channel, ts=thread, limit=2)
            thread = thread if len(page["messages"]) > 1 else ""
        body = render.message(_marked_if_maybe_duplicate(outgoing), plain=outgoing.plain)
        await self._api.write(
            "chat.postEphemeral", channel=channel, thread_ts=thread or None, user=outgoing.only_for, **body
        )
        return _UNTRACKED


def _posted(place: Place, channel: str, ts: str) -> Posted:
    return Posted(ref=f"{channel}:{ts}", thread=place.thread or ts)


def _marked_if_maybe_duplicate(outgoing: Outgoing) -> Card:
    """For a private message, which cannot be read back."""
    return marked(outgoing.card) if outgoing.unsure else outgoing.card
