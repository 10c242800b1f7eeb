"""Serves the API's routes: checks who is calling, and runs each in its transaction."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from aiohttp import web
from pydantic import BaseModel

from bot.api.bodies import Send
from bot.api.table import Call, Mode, Route, routes_of
from bot.web.api import answer, endpoint, read_body
from bot.web.auth import Auth
from bot.web.language import language_of
from core.contracts.people import Directory, Person
from core.runtime.watchers import Watchers
from core.sessions.signin import SignIns
from core.store.database import Store, Transaction
from core.text import syntax

T = TypeVar("T")

SHARE_HEADER = "X-Share-Token"
URGENT_COMMANDS = ("allow", "deny", "stop")


@dataclass(frozen=True)
class Api:
    store: Store
    watchers: Watchers
    directory: Directory
    signins: SignIns
    auth: Auth

    def routes(self, handlers: object) -> list[web.RouteDef]:
        """For the object's methods that are marked with `route`."""
        return [
            web.post(route.path, endpoint(partial(self._serve, handlers, route)))
            for route in routes_of(type(handlers))
        ]

    async def run(
        self,
        request: web.Request,
        person: Person,
        work: Callable[[Call], T],
        mode: Mode,
        *,
        share_token: str = "",
    ) -> T:
        token, language = request.headers.get(SHARE_HEADER, share_token).strip(), language_of(request)

        def as_caller(tx: Transaction) -> T:
            self.directory.refresh(tx)  # a slow body or a long export may outlast a role
            caller = self.directory.current(person)
            return work(Call(self.watchers, self.directory, self.signins, tx, caller, token, language))

        if mode == "read":
            return await self.store.read(as_caller)
        return await self.store.run(as_caller, urgent=mode == "urgent")

    async def _serve(self, handlers: object, route: Route, request: web.Request) -> web.Response:
        assert route.handler
        person, body = await self.auth.require(request), await read_body(request, route.body)
        mode = "urgent" if _is_urgent_command(body) else route.mode
        result = await self.run(request, person, partial(route.handler, handlers, body=body), mode)
        if callable(result):
            result = await asyncio.to_thread(result)
        return answer(result.model_dump(mode="json"), route.status)


def _is_urgent_command(body: BaseModel) -> bool:
    """An approval or Stop that was typed, not pressed. Only its start is parsed, as this runs on the loop."""
    command = syntax.parse(body.content[:200]) if isinstance(body, Send) else None
    return command is not None and command.name in URGENT_COMMANDS
