"""People who ask and decide, platforms that deliver again, and a source of alerts."""

import asyncio
import re
import time
from contextlib import suppress
from random import Random

import aiohttp

from chaos.evidence import Sent
from chaos.plan import BYSTANDER, CHANGES, SECRET, Plan, Question
from tests.flows import alerting
from tests.standins.base import Said, Standin

RETRY_SPEED_UP = 10  # a platform's retries take minutes or hours; here they come sooner, and no more often
UNHEARD_SECONDS = 3  # a person's pause after a message that got no acknowledgement
PATIENCE_SECONDS = 15  # for an answer, before its sender goes on
DECIDE_AGAIN_SECONDS = 5
ALERT_SECONDS, ALERT_ATTEMPTS = 3, 40
LOOK_SECONDS = 0.2

_CODE = re.compile(r"/allow ([A-Z]\d[A-Z]{2})")


class Traffic:
    def __init__(self, seed: int, platforms: dict[str, Standin], urls: list[str]) -> None:
        self.allowed_at: dict[int, float] = {}  # when a responder first allowed it, in Unix seconds
        self.accepted_alerts: set[int] = set()
        self.calm = asyncio.Event()  # the faults are over: nobody pauses, and what is open is denied
        self._random = Random(f"traffic {seed}")
        self._platforms, self._urls = platforms, urls
        self._said: list[tuple[Question, Said, bool]] = []
        self._roots: dict[str, Said] = {}
        self._deliveries: set[asyncio.Task[None]] = set()

    @property
    def is_delivering(self) -> bool:
        return bool(self._deliveries)

    @property
    def sent(self) -> list[Sent]:
        return [
            Sent(each.platform, each.chat, said.id, each.number if asks else None, said.at, said.acked_at)
            for each, said, asks in self._said
        ]

    async def play(self, plan: Plan, tasks: asyncio.TaskGroup) -> None:
        """Returns once all is said. Redeliveries and decisions go on in `tasks`."""
        self._tasks = tasks
        await asyncio.gather(*map(self._converse, plan.conversations), *map(self._fire, plan.alerts))

    async def _pause(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.calm.wait(), seconds)

    async def _converse(self, questions: list[Question]) -> None:
        for question in questions:
            await self._pause(question.pause)
            text = f"look into {question.word}" + f" with the key {SECRET}" * (question.kind == "secret")
            said = await self._say(question, text, question.user, asks=True)
            if question.kind in CHANGES:
                deciding = self._tasks.create_task(self._decide(question))
                if question.is_awaited and said.acked_at:
                    await asyncio.wait([deciding], timeout=PATIENCE_SECONDS)
            if not said.acked_at:
                await self._pause(UNHEARD_SECONDS)

    async def _say(self, question: Question, text: str, user: str, *, asks: bool = False) -> Said:
        platform, is_direct = self._platforms[question.platform], question.chat.startswith("dm-")
        has_threads = platform.name in ("slack", "feishu") and not is_direct
        root = self._roots.get(question.chat) if has_threads else None
        said = await platform.say(text, chat=question.chat, user=user, direct=is_direct, reply_to=root)
        if has_threads:
            self._roots.setdefault(question.chat, said)
        self._said.append((question, said, asks))
        delivery = self._tasks.create_task(self._deliver_again(platform, said, question.is_repeated))
        self._deliveries.add(delivery)
        delivery.add_done_callback(self._deliveries.discard)
        return said

    async def _deliver_again(self, platform: Standin, said: Said, is_repeated: bool) -> None:
        for pause in platform.retries(said):
            if not said.acked_at:
                await self._pause(pause / RETRY_SPEED_UP)
                await platform.redeliver(said)
        if said.acked_at and is_repeated and platform.repeats_acknowledged:
            await asyncio.sleep(self._random.uniform(0, 2))
            await platform.redeliver(said)

    async def _decide(self, question: Question) -> None:
        """Decides again for as long as no answer shows, as a person would."""
        platform, due_at, is_first = self._platforms[question.platform], 0.0, True
        while not any(question.answer in each.text for each in platform.chat(question.chat)):
            await asyncio.sleep(LOOK_SECONDS)
            shown = platform.chat(question.chat)
            cards = [each for each in shown if question.change in each.text and _CODE.search(each.text)]
            if (
                not cards
                or time.monotonic() < due_at
                or (question.kind == "leave" and not self.calm.is_set())
            ):
                continue
            (code,) = set(_CODE.findall(cards[-1].text))
            # WeCom's buttons are a message of their own, after the words.
            buttons = [each for each in shown[shown.index(cards[-1]) :][:2] if "Deny" in each.buttons]
            choice = "allow" if question.kind == "allow" else "deny"
            if choice == "allow":
                self.allowed_at.setdefault(question.number, time.time())
            elif is_first and not question.chat.startswith("dm-"):
                await self._say(question, f"/allow {code}", BYSTANDER)
            if is_first and question.by_button and buttons and "Deny" in buttons[0].buttons:
                await platform.click(buttons[0], choice, user=question.user)
            else:
                await self._say(question, f"/{choice} {code}", question.user)
            due_at, is_first = time.monotonic() + DECIDE_AGAIN_SECONDS, False

    async def _fire(self, alert: Question) -> None:
        """To any replica, and again until it gets a 200."""
        await asyncio.sleep(alert.pause)
        body = alerting.body(alerting.alert(alert.word, summary=f"it logged {SECRET}", chat=alert.chat))
        headers, timeout = {"Authorization": f"Bearer {alerting.TOKEN}"}, aiohttp.ClientTimeout(ALERT_SECONDS)
        wanted = 1 + alert.is_repeated
        for _ in range(ALERT_ATTEMPTS):
            url = f"{self._random.choice(self._urls)}/hooks/alerts/am"
            with suppress(aiohttp.ClientError, TimeoutError):
                async with aiohttp.request("POST", url, json=body, headers=headers, timeout=timeout) as reply:
                    if reply.status == 200:
                        self.accepted_alerts.add(alert.number)
                        wanted -= 1
            if not wanted:
                return
            await asyncio.sleep(1)
