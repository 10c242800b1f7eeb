"""`POST /hooks/schedules/ID`, which starts a run."""

import asyncio
from dataclasses import dataclass

from aiohttp import web

from bot.webhooks import READ_SECONDS
from core.contracts.values import Refused
from core.features.schedules.cards import HOOK_PATH
from core.features.schedules.control import Control
from core.store.database import Store, StoreError
from core.text.strings import strings

MOST_BODY_BYTES = 4096
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "600"}, 503: {"Retry-After": "5"}}


@dataclass(frozen=True)
class Webhook:
    store: Store
    control: Control

    def routes(self) -> list[web.RouteDef]:
        return [web.post(f"{HOOK_PATH}/{{name}}", self.receive)]

    async def receive(self, request: web.Request) -> web.Response:
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        token = given.strip() if scheme.lower() == "bearer" else ""
        try:
            key = await self.store.read(lambda tx: self.control.holder(tx, request.match_info["name"], token))
            async with asyncio.timeout(READ_SECONDS):
                data = await request.clone(client_max_size=MOST_BODY_BYTES).text()
            session_id = await self.store.run(lambda tx: self.control.call(tx, key, token, data.strip()))
        except Refused as refusal:
            return _error(refusal.status, strings.plain("en", refusal.key, **refusal.values))
        except web.HTTPRequestEntityTooLarge:
            return _error(413, f"The body is over {MOST_BODY_BYTES} bytes.")
        except (UnicodeError, LookupError, web.RequestPayloadError, ConnectionError):
            return _error(400, "The body is cut short, or is not text in its charset (UTF-8 by default).")
        except (TimeoutError, StoreError):
            return _error(503, "It could not be read or stored. Send it again.")
        return web.json_response({"session_id": session_id})


def _error(status: int, message: str) -> web.Response:
    return web.json_response({"error": message}, status=status, headers=HEADERS.get(status))
