"""DingTalk as a `Platform`."""

import asyncio
import logging
from contextlib import suppress
from functools import partial

from cachetools import LRUCache, TTLCache

from adapters.dingtalk import checks, inbound, render
from adapters.dingtalk.addresses import Origin, TrackId, is_staff_id
from adapters.dingtalk.api import EDIT_CARD, EMOTION, QUOTA_SPENT, Api, Closed
from adapters.dingtalk.connection import TAPS, Stream
from adapters.dingtalk.posting import Poster
from adapters.dingtalk.rooms import Rooms
from adapters.dingtalk.settings import DingTalkSettings
from core.contracts.cards import Card
from core.contracts.messages import Inbox, Message, Place, Quote, Upload
from core.contracts.platform import (
    Capabilities,
    CardRefused,
    Check,
    Download,
    Health,
    MadeRoom,
    NewRoom,
    NotEditable,
    OutcomeUnknown,
    Outgoing,
    Platform,
    PlatformError,
    Posted,
    Rate,
    Sockets,
    Undeliverable,
)
from core.contracts.retry import retry
from core.runtime.background import Background
from core.runtime.network import Json
from core.runtime.reconnect import stay_connected

log = logging.getLogger(__name__)

RECEIPT = "👀"
RECEIPT_PAUSES = (0.4, 1.2)  # just after a message arrives, DingTalk may not find it yet
EDIT_TRIES = 3
TOKEN_CHECK_SECONDS = 60
MESSAGES_WITHHELD = (
    "the organisation's DingTalk quota for Stream messages is spent (20001), so messages arrive "
    "without their text: raise it in the developer console"
)


class DingTalk(Platform):
    name = inbound.PLATFORM
    # At most 15 calls a turn: 3 tries at a receipt, the live card, 9 edits, its fold and the answer.
    # The edits come about 4, 10, 21, 42 and 78 s after the card, and the last after 14 minutes.
    capabilities = Capabilities(
        redelivers=False,
        receipts=True,
        pings=True,
        buttons=True,
        rooms=True,
        images=True,
        edits=Rate(per_minute=600, burst=10),
        receipt_rate=Rate(per_minute=600, burst=40),
        progress_seconds=3.5,
        progress_slowdown=1.8,
        progress_edits=9,
    )
    metered_calls: int = 0

    def __init__(self, settings: DingTalkSettings) -> None:
        self._settings = settings
        self.sockets = Sockets()
        self._storing = Background()  # outlives the sockets
        self._api = Api(settings, self._count, partial(self._note_quota, QUOTA_SPENT))
        self._poster = Poster(self._api, settings)
        self._rooms = Rooms(self._api, settings)
        self._titles: LRUCache[str, str] = LRUCache(10_000)  # by chat
        self._corp = settings.corp_id  # the robot's organisation; each message names it too
        self._socket_is_open = False
        self._spent: set[str] = set()
        self._receipted: TTLCache[str, bool] = TTLCache(10_000, 600)
        self._failed_edits: TTLCache[str, int] = TTLCache(10_000, 600)
        self._unacknowledged: dict[asyncio.Task[object], str] = {}  # taps, with their cards' ids

    async def verify(self) -> None:
        await self._api.token.get()

    async def inspect(self) -> list[Check]:
        return await checks.findings(self._api, self._settings.client_id)

    async def listen(self, inbox: Inbox) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._keep_token_fresh())
            stream = Stream(self._api, partial(self._receive, inbox), tasks, self.sockets, self._storing)
            await stay_connected(self, partial(self._connect, stream))

    async def close(self) -> None:
        await self._storing.close(grace_seconds=0.5)  # DingTalk may not deliver them again
        await self._api.close()

    def fits(self, card: Card) -> bool:
        return render.fits(card)

    async def post(self, outgoing: Outgoing) -> Posted:
        return await self._poster.post(outgoing)

    async def post_image(self, outgoing: Outgoing, png: bytes) -> Posted:
        return await self._poster.post_image(outgoing, png)

    async def make_room(self, room: NewRoom) -> MadeRoom:
        made = await self._rooms.make(room)
        self._poster.remember_room(made)
        return made

    async def describe(self, chat: str) -> tuple[str, list[Quote]]:
        return self._titles.get(chat, ""), []

    async def download(self, upload: Upload, most_bytes: int) -> Download:
        return Download(await self._api.download(upload.ref, most_bytes))

    async def edit(self, posted: Posted, outgoing: Outgoing) -> Posted:
        if (track := TrackId.of(posted.ref)) is None:
            raise NotEditable("only a card can be edited")
        if not render.fits_a_card(outgoing.card):
            raise CardRefused("too long for a card")
        # DingTalk forbids an edit while it waits for the answer to a tap on that card.
        if taps := [task for task, card in self._unacknowledged.items() if card == posted.ref]:
            await asyncio.wait(taps)
        body = {
            "outTrackId": posted.ref,
            "cardData": {"cardParamMap": render.variables(outgoing.card, track.template)},
            "cardUpdateOptions": {"updateCardDataByKey": True},
        }
        try:
            await self._api.call("PUT", EDIT_CARD, body)
        except (Closed, Undeliverable) as error:
            raise NotEditable(str(error)) from None
        except (CardRefused, OutcomeUnknown) as error:
            if outgoing.card.kind == "progress":
                # It cost a call like any other edit, so it is paced and budgeted like one.
                log.warning("DingTalk did not take an update of a live card: %s", error)
                return posted
            self._failed_edits[posted.ref] = failures = self._failed_edits.get(posted.ref, 0) + 1
            if failures >= EDIT_TRIES:  # an answer must not wait on a broken card
                raise NotEditable(str(error)) from None
            raise
        self._failed_edits.pop(posted.ref, None)  # a facts card is edited for hours
        return posted

    async def receipt(self, message: Message) -> None:
        if message.id in self._receipted:
            return
        self._receipted[message.id] = True
        emotion = {"emotionId": "2659900", "emotionName": RECEIPT, "text": RECEIPT, "backgroundId": "im_bg_1"}
        body = {
            "robotCode": self._settings.client_id,
            "openMsgId": message.id,
            "openConversationId": Origin.of(message.reply_token).conversation or message.place.chat,
            "emotionType": 2,
            "emotionName": RECEIPT,
            "textEmotion": emotion,
        }
        await retry(
            lambda: self._api.call("POST", EMOTION, body),
            when=lambda error: isinstance(error, OutcomeUnknown),
            pauses=RECEIPT_PAUSES,
            attempts=len(RECEIPT_PAUSES) + 1,
        )

    def can_post_unasked(self, place: Place) -> bool:
        return not place.direct or is_staff_id(place.chat)

    def direct_place(self, user: str) -> Place | None:
        return Place(platform=self.name, chat=user, direct=True) if is_staff_id(user) else None

    async def _connect(self, stream: Stream) -> None:
        ending = await stream.open()
        self._socket_is_open = True
        try:
            self._report_state()
            await ending.wait()
        finally:
            self._socket_is_open = False

    async def _keep_token_fresh(self) -> None:
        """Refresh the token in the background, so that a receipt never waits for it."""
        while True:
            with suppress(PlatformError):  # the call that needs it will say why
                await self._api.token.get()
            await asyncio.sleep(TOKEN_CHECK_SECONDS)

    async def _receive(self, inbox: Inbox, topic: str, frame_id: str, data: Json) -> None:
        if topic == TAPS:
            if (tap := inbound.tap(data, frame_id, self._corp)) and (task := asyncio.current_task()):
                self._unacknowledged[task] = data["outTrackId"]
                task.add_done_callback(self._unacknowledged.pop)
                await inbox.accept(tap)
            return
        withheld = inbound.is_over_quota(data)
        if withheld and MESSAGES_WITHHELD not in self._spent:
            log.error("DingTalk: %s", MESSAGES_WITHHELD)
        self._note_quota(MESSAGES_WITHHELD, withheld)
        if "msgId" in data and (message := inbound.message(data, self._settings.robot_name)):
            self._corp = data.get("chatbotCorpId") or self._corp
            self._poster.remember_chat(message)
            self._titles[message.place.chat] = str(data.get("conversationTitle") or "")
            await inbox.accept(message)

    def _count(self) -> None:
        self.metered_calls += 1

    def _note_quota(self, warning: str, spent: bool) -> None:
        if spent != (warning in self._spent):
            self._spent ^= {warning}
            self._report_state()

    def _report_state(self) -> None:
        if self._socket_is_open:
            hears = MESSAGES_WITHHELD not in self._spent
            self.report(Health(hears, "; ".join(sorted(self._spent)) or "Stream mode"))
