"""The gateway's end of one connection to a runner."""

import asyncio
import itertools
import logging
from contextlib import suppress
from typing import Protocol

from aiohttp import WSMsgType, web
from pydantic import ValidationError

from adapters.environments.runner.wire import Action, Request, Response, Subject

log = logging.getLogger(__name__)

_SEND_SECONDS = 1


class Channel(Protocol):
    """Sends requests to a runner, directly or through the replica that has its connection."""

    tools: list[str]
    description: dict[str, str]

    async def ask(self, action: Action, subject: Subject, seconds: float) -> Response | None: ...


class Link:
    def __init__(
        self, socket: web.WebSocketResponse, instance: str, tools: list[str], description: dict[str, str]
    ) -> None:
        self.socket = socket
        self.instance = instance
        self.tools = tools
        self.description = description
        self._ids = itertools.count()
        self._waiting: dict[int, asyncio.Future[Response | None]] = {}

    @property
    def is_open(self) -> bool:
        return self.socket.prepared and not self.socket.closed

    async def listen(self) -> None:
        """Until the connection ends."""
        try:
            async for message in self.socket:
                if message.type is WSMsgType.TEXT:
                    response = await asyncio.to_thread(Response.model_validate_json, message.data)
                    if waiting := self._waiting.pop(response.id, None):
                        waiting.set_result(response)
        except ValidationError:
            log.warning("A runner sent something unreadable, and was disconnected")
        finally:
            self._give_up()

    async def close(self) -> None:
        self._give_up()
        with suppress(TimeoutError):
            await asyncio.wait_for(self.socket.close(), _SEND_SECONDS)

    def _give_up(self) -> None:
        while self._waiting:
            self._waiting.popitem()[1].set_result(None)

    async def ask(self, action: Action, subject: Subject, seconds: float) -> Response | None:
        """Sends it once. None means that no answer came, whether or not the runner got it."""
        request = Request(id=next(self._ids), action=action, subject=subject)
        answer = self._waiting[request.id] = asyncio.Future[Response | None]()
        try:
            async with asyncio.timeout(seconds):
                await self.socket.send_str(request.model_dump_json())
                return await asyncio.shield(answer)
        except (TimeoutError, ConnectionError):
            return None
        finally:
            if self._waiting.pop(request.id, None):
                cancel = Request(id=request.id, action="cancel").model_dump_json()
                with suppress(TimeoutError, ConnectionError):
                    await asyncio.wait_for(self.socket.send_str(cancel), _SEND_SECONDS)
