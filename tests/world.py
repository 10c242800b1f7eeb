"""One test's surroundings: platform stand-ins, a scripted model and a gateway."""

import asyncio
import secrets
import time
from contextlib import AsyncExitStack, asynccontextmanager
from unittest.mock import patch

import pytest
from dbos import DBOS
from sqlalchemy import bindparam
from sqlmodel import select

from core.delivery.tables import OutboxMessage
from core.features.incidents.tables import AlertDelivery, Incident
from core.sessions import records as sessions
from core.store.tables import InboxMessage
from tests.gateway import Gateway
from tests.standins.base import until
from tests.standins.dingtalk import DingTalk
from tests.standins.feishu import Feishu
from tests.standins.model import Model
from tests.standins.slack import Slack
from tests.standins.wecom import WeCom

STANDINS = {standin.name: standin for standin in (Slack, Feishu, DingTalk, WeCom)}
QUICK_CARD = {"card_after_seconds": 0.05}
_OPEN_WORK = select(
    select(OutboxMessage.id).filter_by(state="pending").exists()
    | select(InboxMessage.id).filter_by(state="parked").exists()
    | select(AlertDelivery.id).filter_by(state="pending").exists()
    | select(Incident.id).where(Incident.due_at <= bindparam("now")).exists()
)

on_every_platform = pytest.mark.parametrize("world", list(STANDINS), indirect=True)
with_and_without_threads = pytest.mark.parametrize("world", ["slack", "wecom"], indirect=True)


def word():
    """Text that no renderer changes and no redactor takes for a secret."""
    return "zq" + "".join(secrets.choice("bcdfghjkmnprstvw") for _ in range(8))


class World:
    """Ann is a responder of the payments team. Bob is in the chat and has no role."""

    def __init__(self, folder, platforms, model):
        self.folder, self.platforms, self.model = folder, platforms, model
        self.im = platforms[0] if platforms else None
        self.gateway = None

    def member(self, name, role, *teams):
        return {"role": role, "teams": list(teams)} | {
            each.name: each.user_id(name) for each in self.platforms
        }

    async def start(self, *, child=False, **settings):
        """Tables given here replace the usual ones; None leaves one out."""
        usual = {each.name: each.config() for each in self.platforms}
        usual |= {
            "model": self.model.config(),
            "members": {"ann": self.member("ann", "responder", "payments")},
        }
        usual |= {"teams": {"payments": {}, "search": {}}}
        self.gateway = Gateway(self.folder / "gateway", usual | settings, child=child)
        await self._run()
        return self.gateway

    async def restart(self, *, child=False, **settings):
        """After kill -9, if the gateway is a child. The next one runs in this process, unless `child`."""
        await self.gateway.stop()
        self.gateway.child = child
        for each in self.platforms:
            await each.disconnect()
            each.forget_rates()  # a real restart takes seconds
        self.gateway.settings |= settings
        await self._run()

    async def _run(self):
        await self.gateway.start()
        for each in self.platforms:
            await each.connected()

    async def ask(self, *steps, **where):
        """Put a question to the agent, which will take these steps."""
        return await self.im.say(f"look into {self.model.script(*steps)}", **where)

    async def asked_model(self, times=1):
        await until(lambda: len(self.model.requests) >= times, 30, f"request {times} to the model")

    def showing(self, text, im=None):
        return [message for message in (im or self.im).shown if text in message.text]

    async def seen(self, text, timeout=30, im=None):
        return (await until(lambda: self.showing(text, im), timeout, f"a message with {text!r}"))[-1]

    async def seen_once(self, text, timeout=30, im=None):
        """The one message that holds `text` once the chat has settled."""
        await self.seen(text, timeout, im)
        await self.settled()
        await until(lambda: len(self.showing(text, im)) == 1, timeout, f"{text!r} to stand only once")
        (message,) = self.showing(text, im)
        assert message.text.count(text) == 1, message.text
        return message

    async def settled(self, *, turns=True):
        """Wait until the gateway has nothing left to send and, with `turns`, nothing to work on."""

        def busy(tx):
            is_open = tx.connection().scalar(_OPEN_WORK, {"now": time.time()})
            return is_open or (turns and sessions.with_work(tx))

        async with asyncio.timeout(60):
            await asyncio.sleep(0.05)
            with self.gateway.reader() as read:
                while await read(busy):
                    await asyncio.sleep(0.04)

    async def time_passes(self, seconds, backdate=lambda tx: None):
        """Run the jobs that would fall due in that time. `backdate` moves the rows' times back by as much."""
        core, now = self.gateway.core, time.time()
        timers = [each.input["args"] for each in await DBOS.list_workflows_async(status="DELAYED")]
        schedule = core.engine.schedule

        def not_in_the_past(*job, at):
            """Two timers for the same moment are one, so the job runs once."""
            schedule(*job, at=max(at, now))

        def move(tx):
            backdate(tx)
            tx.flush()
            with patch.object(core.engine, "schedule", not_in_the_past):
                for hooks in core.lifecycle_hooks:
                    hooks.resume(tx)
            for name, key, at, *_ in timers:
                if at <= now + seconds:
                    core.engine.schedule(tx, name, key, at=now)

        await core.store.run(move)
        async with asyncio.timeout(30):
            await asyncio.sleep(0.05)
            while await DBOS.list_workflows_async(status=["ENQUEUED", "PENDING"], load_input=False, limit=1):
                await asyncio.sleep(0.05)

    async def command(self, text, **where):
        """Send a message and return what the bot posted in answer."""
        await self.settled(turns=False)
        before = {message.id for message in self.im.shown}
        await self.im.say(text, **where)

        def fresh():
            posted = [m for m in self.im.shown if m.id not in before and "Stop" not in m.buttons]
            return "\n".join(message.text for message in posted if message not in self.im.spinning()).strip()

        await until(fresh, 30, f"an answer to {text[:50]}")
        await self.settled(turns=False)
        return fresh()

    async def card_with(self, button, im=None):
        def cards():
            return [m for m in (im or self.im).shown if any(button in label for label in m.buttons)]

        return (await until(cards, 30, f"a card with the button {button!r}"))[-1]

    async def live_card(self):
        """It has a Stop button, or says how to stop."""

        def cards():
            return [m for m in self.im.shown if "Stop" in m.buttons or "`/stop`" in m.text]

        return (await until(cards, 30, "a live card"))[-1]

    def ever_shown(self):
        """Every version of every message."""
        shown = [message for each in self.platforms for message in each.shown]
        return "\n".join(text for message in shown for _, text in [*message.history, (0, message.text)])


@asynccontextmanager
async def world_of(folder, *names):
    world = World(folder, [STANDINS[name]() for name in names], Model())
    async with AsyncExitStack() as stack:
        for server in (*world.platforms, world.model):
            await server.start()
            stack.push_async_callback(server.stop)
        try:
            yield world
        finally:
            if world.gateway:
                await world.gateway.stop()
                print(world.gateway.log[-3000:])
            for each in world.platforms:
                for message in each.shown[-15:]:
                    print(f"[{each.name} {message.chat}] {message.text[:300]!r} {message.buttons}")
        for each in world.platforms:
            assert not each.violations, f"{each.name} would refuse: {each.violations}"
