"""Sends a push to a browser's push service."""

import asyncio
from functools import cached_property
from typing import TYPE_CHECKING

import aiohttp
from yarl import URL

from adapters.webpush.settings import PushSettings
from core.contracts.push import Address, PushFailed, PushGone, PushLater
from core.runtime.network import client_session, proxy_for

if TYPE_CHECKING:
    from adapters.webpush.sealing import Sealer


class WebPush:
    def __init__(self, settings: PushSettings, secret_key: str, public_url: str) -> None:
        self._settings = settings
        self._secret_key = secret_key
        mail = settings.contact.removeprefix("mailto:")
        self._contact = f"mailto:{mail}" if mail else f"https://{URL(public_url).raw_host}"

    async def public_key(self) -> str:
        return await asyncio.to_thread(lambda: self._sealer.public_key)

    def may_call(self, address: Address) -> bool:
        return self._settings.allowed_url(address.endpoint) is not None

    async def can_encrypt(self, address: Address) -> bool:
        return await asyncio.to_thread(lambda: self._sealer.encrypt(address, b"trial")) is not None

    async def send(self, address: Address, content: bytes, *, keep_seconds: int) -> None:
        """No error holds the endpoint's path, which is a credential."""
        if (url := self._settings.allowed_url(address.endpoint)) is None:
            raise PushGone("its host has left push.hosts")
        body, authorization = await asyncio.to_thread(
            lambda: (self._sealer.encrypt(address, content), self._sealer.authorization(str(url.origin())))
        )
        headers = {
            "Authorization": authorization,
            "Content-Encoding": "aes128gcm",
            "TTL": str(keep_seconds),
            "Urgency": "high",  # or a phone that saves power holds it back
        }
        try:
            async with (
                client_session() as http,
                http.post(
                    url, data=body, headers=headers, allow_redirects=False, proxy=proxy_for(str(url))
                ) as reply,
            ):
                status, pause = reply.status, reply.headers.get("Retry-After", "")
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError):
            raise PushLater(f"cannot reach {url.host}") from None
        except (aiohttp.ClientError, OSError) as error:
            raise PushFailed(f"no answer from {url.host} ({type(error).__name__})") from None
        problem = f"{url.host} answered HTTP {status}"
        if status in (404, 410):
            raise PushGone(problem)
        if status == 429 or status >= 500:
            raise PushLater(problem, float(pause) if pause.isdecimal() else 0)
        if status >= 300:
            raise PushFailed(problem)

    @cached_property
    def _sealer(self) -> "Sealer":
        from adapters.webpush.sealing import Sealer

        return Sealer(self._secret_key, self._contact)
