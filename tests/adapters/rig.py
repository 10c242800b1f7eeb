"""An adapter, its platform's stand-in and an inbox that records, with no core between them."""

import asyncio
import time
import uuid
from contextlib import AsyncExitStack, asynccontextmanager

from core.contracts.messages import Message, NotStored, Tap, is_overheard
from core.contracts.platform import Outgoing
from tests.standins.base import until


class RecordingInbox:
    def __init__(self):
        self.accepted = []  # duplicates too
        self.overheard = []
        self.offered = 0
        self.failing = False
        self.open = asyncio.Event()  # cleared, storing takes until it is set
        self.open.set()

    async def accept(self, inbound):
        if is_overheard(inbound):
            self.overheard.append(inbound)
            return ""
        self.offered += 1
        await self.open.wait()
        if self.failing:
            raise NotStored
        self.accepted.append(inbound)
        return ""

    @property
    def messages(self):
        """As the core would keep them: the first delivery of each."""
        first = {}
        for each in self.accepted:
            if isinstance(each, Message):
                first.setdefault((each.place.chat, each.id), each)
        return list(first.values())

    @property
    def taps(self):
        return [each for each in self.accepted if isinstance(each, Tap)]


class Rig:
    def __init__(self, im, platform):
        self.im, self.platform, self.inbox = im, platform, RecordingInbox()
        self.listening = None

    def listen(self):
        self.listening = asyncio.create_task(self.platform.listen(self.inbox))

    async def up(self):
        await until(lambda: self.platform.health.connected, what="the adapter to connect")

    async def stop_listening(self):
        if self.listening:
            self.listening.cancel()
            await asyncio.wait([self.listening])
            assert self.listening.cancelled()

    async def hear(self, text="is it down?", **where):
        """Say something, and return the message that the adapter makes of it."""
        before = len(self.inbox.messages)
        await self.im.say(text, **where)
        return (await until(lambda: self.inbox.messages[before:], what="a message in the inbox"))[0]

    async def show(self, card, to=None, **more):
        """Post the card in answer to a message, and return it as the chat shows it."""
        await self.platform.post(reply(to or await self.hear(), card, **more))
        return self.im.shown[-1]


def reply(message, card, **more):
    return Outgoing(uuid.uuid4().hex, message.place, card, time.time(), message.reply_token, **more)


@asynccontextmanager
async def rig_of(standin, build, *, listen=True):
    """`build` makes the adapter from the running stand-in."""
    async with AsyncExitStack() as stack:
        await standin.start()
        stack.push_async_callback(standin.stop)
        rig = Rig(standin, build(standin))
        stack.push_async_callback(rig.platform.close)
        stack.push_async_callback(rig.stop_listening)
        if listen:
            rig.listen()
            await rig.up()
        yield rig
        assert not standin.violations
        assert not standin.unmodelled
