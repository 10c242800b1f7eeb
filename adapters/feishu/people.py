"""People's names. Events carry none, and no message to Sitrep waits for one."""

import asyncio
import logging
from contextlib import suppress
from functools import partial
from typing import NoReturn

from cachetools import LRUCache, TTLCache

from adapters.feishu.api import Api
from core.contracts.platform import PlatformError
from core.contracts.retry import Outage, with_retries

log = logging.getLogger(__name__)

MOST_PEOPLE = 5000
MOST_WAITING = 100
ASK_AGAIN_SECONDS = 6 * 3600


class People:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._names: LRUCache[str, str] = LRUCache(MOST_PEOPLE)
        self._asked: TTLCache[str, bool] = TTLCache(MOST_PEOPLE, ASK_AGAIN_SECONDS)
        self._waiting: asyncio.Queue[str] = asyncio.Queue(MOST_WAITING)

    def name(self, user: str) -> str:
        """Empty until a look-up, which this starts, has found it."""
        if user not in self._asked:
            with suppress(asyncio.QueueFull):
                self._waiting.put_nowait(user)
                self._asked[user] = True
        return self.known_name(user)

    def known_name(self, user: str) -> str:
        return self._names.get(user, "")

    async def find_name(self, user: str) -> str:
        """Empty if Feishu does not tell it at once."""
        if user not in self._asked:
            self._asked[user] = True
            await self._look_up(user, seconds=0)
        return self.known_name(user)

    async def look_up_forever(self) -> NoReturn:
        while True:
            await self._look_up(await self._waiting.get())

    async def _look_up(self, user: str, seconds: float | None = None) -> None:
        call = partial(self._api.call, "GET", f"/contact/v3/users/{user}", user_id_type="open_id")
        try:
            found = await with_retries(call, seconds=seconds)
            self._names[user] = (found.get("user") or {}).get("name") or ""
        except PlatformError as error:
            if isinstance(error, Outage):
                self._asked.pop(user, None)
            log.info("feishu: found no name for %s: %s", user, error)
