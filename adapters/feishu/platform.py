"""Feishu and Lark as the core sees them."""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from aiohttp import web

from adapters.feishu import files, inbound, render, rooms, scopes
from adapters.feishu.api import Api, MessageGone, NoThreads, to_json
from adapters.feishu.connection import LongConnection
from adapters.feishu.history import History
from adapters.feishu.people import People
from adapters.feishu.settings import PROGRESS_SECONDS, FeishuSettings
from adapters.feishu.taps import Taps
from adapters.feishu.webhook import Webhook
from core.contracts.cards import Card, marked
from core.contracts.messages import Inbox, Message, NotStored, Place, Quote, Sender, Upload, is_overheard
from core.contracts.platform import (
    Capabilities,
    CardRefused,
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
    RateLimited,
)
from core.runtime.network import Json
from core.text.markdown import literal

log = logging.getLogger(__name__)

UUID_SECONDS = 3500  # Feishu remembers one for an hour


class Feishu(Platform):
    name = "feishu"
    capabilities = Capabilities(
        threads=True,
        overhears=True,  # until its scopes say otherwise
        receipts=True,
        toasts=True,
        pings=True,
        buttons=True,
        rooms=True,
        images=True,
        pins=True,
        inputs=frozenset({"text", "one", "many", "switch"}),
        posts_per_chat=Rate(120, burst=3),  # never over 5 in a second
        edits=Rate(900, burst=30),
        edit_seconds=0.3,  # one message takes 5 calls a second
        receipt_rate=Rate(900, burst=30),
        progress_seconds=PROGRESS_SECONDS,
    )
    metered_calls: int = 0

    def __init__(self, settings: FeishuSettings) -> None:
        self.capabilities = replace(self.capabilities, progress_seconds=settings.progress_seconds)
        self._api = Api(settings, self._count_call)
        self._people = People(self._api)
        self._history = History(self._api, self._people, settings.app_id)
        self._taps = Taps()
        self._link_host = "applink.larksuite.com" if "larksuite" in settings.api_url else "applink.feishu.cn"
        self._inbox: Inbox | None = None
        self._connection: LongConnection | Webhook
        if settings.verification_token and settings.encrypt_key:
            token, key = (
                settings.verification_token.get_secret_value(),
                settings.encrypt_key.get_secret_value(),
            )
            self._connection = Webhook(self, self._api, self._receive, token=token, key=key)
        else:
            self._connection = LongConnection(self, self._api, self._receive)

    async def verify(self) -> None:
        await self._api.bot()

    async def inspect(self) -> list[Check]:
        how = "only `sitrep doctor --live feishu:CHAT` shows whether they arrive"
        return [
            Check("ok", "credentials"),
            *await scopes.findings(self._api),
            Check("untested", "events and callbacks", how),
        ]

    def routes(self) -> Sequence[web.AbstractRouteDef]:
        if isinstance(self._connection, Webhook):
            return [web.post("/hooks/feishu", self._connection.handle)]
        return ()

    async def listen(self, inbox: Inbox) -> None:
        self._inbox = inbox
        chores = [
            asyncio.create_task(self._api.keep_token_fresh()),
            asyncio.create_task(self._people.look_up_forever()),
            asyncio.create_task(self._check_overhearing()),
        ]
        try:
            await self._connection.run()
        finally:
            self._inbox = None
            for chore in chores:
                chore.cancel()

    async def close(self) -> None:
        await self._api.close()

    def fits(self, card: Card) -> bool:
        return render.fits(card)

    async def post(self, outgoing: Outgoing) -> Posted:
        card = marked(outgoing.card) if _may_repeat(outgoing) else outgoing.card
        if outgoing.plain:
            return await self._post(outgoing, "text", render.text(card))
        try:
            return await self._post(outgoing, "interactive", render.interactive(card, outgoing.place))
        except CardRefused:
            if not card.pings:
                raise
        # One id that Feishu does not know gets a whole card refused, so the pings go apart.
        pings = Card(body=literal(card.summary or card.title), pings=card.pings)
        quiet = render.interactive(card.model_copy(update={"pings": ()}), outgoing.place)
        posted = await self._post(outgoing, "interactive", quiet)
        with suppress(PlatformError):
            await self._post(replace(outgoing, key=f"{outgoing.key}-ping"), "text", render.text(pings))
        return posted

    async def post_image(self, outgoing: Outgoing, png: bytes) -> Posted:
        if _may_repeat(outgoing):
            return Posted(ref="", editable=False)
        try:
            key = (await self._api.call("POST", "/im/v1/images", png))["image_key"]
        except RateLimited:
            raise
        except PlatformError as error:  # retries for a chart would hold up the chat's other messages
            raise CardRefused(str(error)) from None
        content = render.with_image(outgoing.card, outgoing.place, key)
        return (await self._post(outgoing, "interactive", content)).model_copy(update={"editable": False})

    async def pin(self, posted: Posted, *, pinned: bool) -> None:
        if pinned:
            await self._api.call("POST", "/im/v1/pins", {"message_id": posted.ref})
        else:
            await self._api.call("DELETE", f"/im/v1/pins/{posted.ref}")

    async def make_room(self, room: NewRoom) -> MadeRoom:
        made = await rooms.make(self._api, room)
        return replace(made, url=f"https://{self._link_host}/client/chat/open?openChatId={made.chat}")

    async def describe(self, chat: str) -> tuple[str, list[Quote]]:
        name, said = await asyncio.gather(self._history.room_name(chat), self._history.room_context(chat))
        return name, said

    async def edit(self, posted: Posted, outgoing: Outgoing) -> Posted:
        if not posted.editable or outgoing.plain:
            raise NotEditable("only a card can be edited, and only into a card")
        # An edit notifies nobody, and a ping could get it refused.
        card = render.interactive(outgoing.card.model_copy(update={"pings": ()}), outgoing.place)
        async with self._taps.editing(posted.ref, card):
            await self._api.call("PATCH", f"/im/v1/messages/{posted.ref}", {"content": to_json(card)})
        return posted

    async def receipt(self, message: Message) -> None:
        reaction = {"reaction_type": {"emoji_type": "OnIt"}}
        await self._api.call("POST", f"/im/v1/messages/{message.id}/reactions", reaction)

    async def identify(self, sender: Sender) -> Sender:
        name = await self._people.find_name(sender.id) if sender.standing == "internal" else ""
        return sender.model_copy(update={"name": name})

    async def context(self, message: Message, since: float | None) -> list[Quote]:
        return await self._history.context(message, since)

    async def quoted_files(self, message: Message, since: float | None) -> tuple[Upload, ...]:
        return await self._history.quoted_files(message, since)

    async def download(self, upload: Upload, most_bytes: int) -> Download:
        return await files.download(self._api, upload, most_bytes)

    def direct_place(self, user: str) -> Place:
        return Place(platform=self.name, chat=user, direct=True)

    async def _check_overhearing(self) -> None:
        with suppress(PlatformError):
            overhears = scopes.EVERY_MESSAGE in await scopes.granted_to(self._api)
            self.capabilities = replace(self.capabilities, overhears=overhears)

    async def _post(self, outgoing: Outgoing, kind: str, content: Json) -> Posted:
        body = {"msg_type": kind, "content": to_json(content), "uuid": outgoing.key}
        ref = (await self._send(outgoing, body)).get("message_id", "")
        return Posted(ref=ref, editable=bool(ref) and not outgoing.plain, thread=outgoing.place.thread or ref)

    async def _send(self, outgoing: Outgoing, body: Json) -> Json:
        """Prefer a reply: in a topic group, a plain send would open a new topic."""
        place, origin = outgoing.place, inbound.Origin.of(outgoing.reply_token)
        # A quote is answered by a quote. That keeps the chain's root, and so the session.
        in_thread = bool(origin.thread_id) or not origin.quoted
        for anchor in dict.fromkeys([origin.message or place.thread, place.thread] if place.thread else []):
            with suppress(MessageGone):
                return await self._reply(anchor, body, in_thread)
        id_type = "open_id" if place.chat.startswith("ou_") else "chat_id"
        body = body | {"receive_id": place.chat}
        return await self._api.call("POST", "/im/v1/messages", body, receive_id_type=id_type)

    async def _reply(self, anchor: str, body: Json, in_thread: bool) -> Json:
        path = f"/im/v1/messages/{anchor}/reply"
        if in_thread:
            with suppress(NoThreads):
                return await self._api.call("POST", path, body | {"reply_in_thread": True})
        return await self._api.call("POST", path, body)

    async def _receive(self, payload: Json) -> Json | None:
        if (inbox := self._inbox) is None:
            return None
        try:
            kind = header.get("event_type") if isinstance(header := payload.get("header"), dict) else None
            if kind == inbound.TAP and (tap := inbound.tap(payload, self._people)):
                return await self._taps.answer(
                    payload["event"]["context"]["open_message_id"], inbox.accept(tap)
                )
            if kind == inbound.MESSAGE and (
                said := inbound.message(payload, await self._api.bot(), self._people)
            ):
                if is_overheard(said) and not self.capabilities.overhears:  # the scope was added since
                    self.capabilities = replace(self.capabilities, overhears=True)
                await inbox.accept(said)
        except (NotStored, PlatformError):
            return None
        except Exception:  # one odd event must not end the connection
            log.exception("Could not take an event from Feishu")
            return None
        return {}

    def _count_call(self) -> None:
        self.metered_calls += 1


def _may_repeat(outgoing: Outgoing) -> bool:
    return outgoing.unsure and time.time() - outgoing.wanted_at > UUID_SECONDS
