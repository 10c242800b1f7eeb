"""Turning push on and off. These are for a signed-in browser, so they are no part of the API."""

from dataclasses import dataclass
from pathlib import Path

from aiohttp import web
from pydantic import BaseModel, Field

from bot.web.api import answer, endpoint, read_body
from bot.web.auth import COOKIE, Auth
from bot.web.language import language_of
from core.contracts.people import Person
from core.contracts.push import Address, PushService
from core.contracts.values import Forbidden, Invalid
from core.features.push.subscriptions import Subscriptions
from core.sessions.signin import SignIns
from core.store.database import Store

WORKER = Path(__file__).with_name("static") / "service-worker.js"


class Keys(BaseModel):
    p256dh: str = Field(pattern=r"^[A-Za-z0-9_=-]{1,100}$")
    auth: str = Field(pattern=r"^[A-Za-z0-9_=-]{1,100}$")


class Subscription(BaseModel):
    """As the browser's `PushSubscription.toJSON` gives it."""

    endpoint: str = Field(max_length=4096)
    keys: Keys


@dataclass(frozen=True)
class PushRoutes:
    store: Store
    signins: SignIns
    auth: Auth
    service: PushService
    subscriptions: Subscriptions

    def routes(self) -> list[web.RouteDef]:
        return [
            # At a lasting address, since the browser looks there for a newer one.
            web.get("/service-worker.js", _worker),
            web.get("/push/key", endpoint(self.key)),
            web.post("/push/subscribe", endpoint(self.subscribe)),
            web.post("/push/unsubscribe", endpoint(self.unsubscribe)),
        ]

    async def key(self, request: web.Request) -> web.Response:
        await self.auth.require(request)
        return answer({"key": await self.service.public_key()})

    async def subscribe(self, request: web.Request) -> web.Response:
        (person, sign_in), body = await self._browser(request), await read_body(request, Subscription)
        address, language = Address(endpoint=body.endpoint, **body.keys.model_dump()), language_of(request)
        if not self.service.may_call(address):
            raise Invalid("push.unknown_service", host="".join(address.endpoint.split("/")[2:3])[:100])
        if not await self.service.can_encrypt(address):
            raise Invalid("push.bad_keys")
        await self.store.run(lambda tx: self.subscriptions.add(tx, person, sign_in, address, language))
        return answer({})

    async def unsubscribe(self, request: web.Request) -> web.Response:
        _, sign_in = await self._browser(request)
        await self.store.run(lambda tx: self.subscriptions.remove(tx, sign_in=sign_in))
        return answer({})

    async def _browser(self, request: web.Request) -> tuple[Person, str]:
        person = await self.auth.require(request)
        if request.headers.get("Authorization", "").lower().startswith("bearer"):
            raise Forbidden("push.needs_browser")
        return person, self.signins.id_of(request.cookies[COOKIE])


async def _worker(_: web.Request) -> web.FileResponse:
    return web.FileResponse(WORKER)
