"""Feishu's HTTP API, and what its error codes mean. The SDK's own client blocks the event loop."""

import asyncio
import json
from collections.abc import Callable, Mapping
from typing import NoReturn
from urllib.parse import quote

import aiohttp

from adapters.feishu.sdk import const
from adapters.feishu.settings import FeishuSettings
from core.contracts.platform import (
    BadCredentials,
    CardRefused,
    NotEditable,
    OutcomeUnknown,
    PlatformError,
    RateLimited,
    Undeliverable,
)
from core.runtime.network import (
    AccessToken,
    Json,
    TokenRejected,
    calling,
    client_session,
    fetch_file,
    proxy_for,
)
from core.text.formats import shorten

HEARTBEAT_SECONDS = 5
CLOSE_SECONDS = 0.5
TOKEN_CHECK_SECONDS = 30
CROWDED_RETRY_SECONDS = 30

_RATE_LIMITS = (99991400, 230020, 232019)
_STILL_SENDING = 230049
_NO_BOT = "the app in feishu.app_id has no bot: add the Bot feature and publish a new version"


class MessageGone(NotEditable):
    """It was recalled or deleted, or so was its topic."""


class NoThreads(PlatformError):
    """This group does not allow a reply in a thread."""


class ScopeMissing(BadCredentials):
    """The app lacks a permission."""


_ERRORS: dict[int, type[PlatformError]] = {
    **dict.fromkeys((99991661, 99991663), TokenRejected),
    **dict.fromkeys((230011, 231003, 230019), MessageGone),
    **dict.fromkeys((230002, 230013, 230035, 232009), Undeliverable),
    230031: NotEditable,  # over 14 days old
    230071: NoThreads,
}


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


class Api:
    def __init__(self, settings: FeishuSettings, count_call: Callable[[], None]) -> None:
        self._settings = settings
        self._count_call = count_call
        self._session = client_session()
        self._token = AccessToken(self._fetch_token)
        self._bot = ""

    async def close(self) -> None:
        await self._session.close()

    async def call(self, method: str, path: str, body: Json | bytes | None = None, **query: str) -> Json:
        """The `data` of the answer, or the whole of one that has none. Bytes go as an image upload."""

        async def attempt(token: str) -> Json:
            self._count_call()
            answer = await self._request(method, f"/open-apis{path}", body, query, token)
            if answer["code"]:
                raise _error(answer)
            return answer.get("data") or answer

        return await self._token.use(attempt)

    async def resource(self, message_id: str, kind: str, key: str, most_bytes: int) -> bytes:
        """An image or a file of that message."""
        path = f"/open-apis/im/v1/messages/{message_id}/resources/{quote(key, safe='')}?type={kind}"

        async def attempt(token: str) -> bytes:
            self._count_call()
            url = self._settings.api_url + path
            got = await fetch_file(
                self._session, "Feishu", url, most_bytes, token=token, refusal=_download_error
            )
            return got.content

        return await self._token.use(attempt)

    async def bot(self) -> str:
        """Sitrep's own open id."""
        if not self._bot:
            try:
                self._bot = ((await self.call("GET", "/bot/v3/info")).get("bot") or {}).get("open_id", "")
            except CardRefused as error:
                raise BadCredentials(f"{_NO_BOT} ({error})") from None
        if not self._bot:
            raise BadCredentials(_NO_BOT)
        return self._bot

    async def keep_token_fresh(self) -> NoReturn:
        """Refresh the token in the background, so that a receipt never waits for it."""
        while True:
            await asyncio.sleep(TOKEN_CHECK_SECONDS)
            await asyncio.gather(self._token.get(), return_exceptions=True)  # the next call reports it

    async def endpoint(self) -> Json:
        """The address, which is a credential, and the timers of one long connection."""
        secret = self._settings.app_secret.get_secret_value()
        body = {"AppID": self._settings.app_id, "AppSecret": secret}
        answer = await self._request("POST", const.GEN_ENDPOINT_URI, body)
        if answer["code"] in (const.SYSTEM_BUSY, const.INTERNAL_ERROR):
            raise PlatformError(f"Feishu is busy ({_reason(answer)})")
        if answer["code"] == const.EXCEED_CONN_LIMIT:
            raise _too_many_connections()
        if answer["code"]:
            raise _rejected(answer)
        return dict(answer["data"])

    async def open_socket(self, url: str) -> aiohttp.ClientWebSocketResponse:
        with calling("Feishu", "opening the long connection"):
            try:
                return await self._session.ws_connect(
                    url,
                    proxy=proxy_for(url),
                    heartbeat=HEARTBEAT_SECONDS,
                    timeout=aiohttp.ClientWSTimeout(ws_close=CLOSE_SECONDS),
                )
            except aiohttp.WSServerHandshakeError as error:
                headers: Mapping[str, str] = error.headers or {}
                if headers.get(const.HEADER_HANDSHAKE_AUTH_ERRCODE) == str(const.EXCEED_CONN_LIMIT):
                    raise _too_many_connections() from None
                status = headers.get(const.HEADER_HANDSHAKE_STATUS, error.status)
                raise PlatformError(f"Feishu refused the long connection ({status})") from None

    async def _fetch_token(self) -> tuple[str, float]:
        body = {"app_id": self._settings.app_id, "app_secret": self._settings.app_secret.get_secret_value()}
        answer = await self._request("POST", "/open-apis/auth/v3/tenant_access_token/internal", body)
        if answer["code"]:
            raise _rejected(answer)
        return answer["tenant_access_token"], answer["expire"]

    async def _request(
        self,
        method: str,
        path: str,
        body: Json | bytes | None,
        query: dict[str, str] | None = None,
        token: str = "",
    ) -> Json:
        url = self._settings.api_url + path
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        data = None if body is None else _payload(body)
        with calling("Feishu", f"{method} {path}"):
            async with self._session.request(
                method, url, params=query, data=data, headers=headers, proxy=proxy_for(url)
            ) as response:
                try:
                    answer = await response.json(content_type=None)
                except ValueError:
                    answer = None
        code = answer.get("code") if isinstance(answer, dict) else None
        if response.status == 429 or code in _RATE_LIMITS:
            reset = response.headers.get("x-ogw-ratelimit-reset", "")
            raise RateLimited(max(int(reset), 1) if reset.isdecimal() else 1)
        if response.status >= 500 or code == _STILL_SENDING:
            raise OutcomeUnknown(f"{method} {path}: Feishu answered HTTP {response.status}, code {code}")
        if not isinstance(code, int):
            raise PlatformError(f"HTTP {response.status} is no answer of Feishu's: check feishu.api_url")
        return dict(answer)


def missing_scope(scope: str) -> ScopeMissing:
    return ScopeMissing(f"feishu.app_id lacks the scope {scope}: add it and publish a new version")


def _payload(body: Json | bytes) -> aiohttp.FormData | aiohttp.BytesPayload:
    if isinstance(body, bytes):
        form = aiohttp.FormData({"image_type": "message"})
        form.add_field("image", body, filename="chart.png", content_type="image/png")
        return form
    encoded = to_json(body).encode(errors="replace")
    return aiohttp.BytesPayload(encoded, content_type="application/json; charset=utf-8")


def _error(answer: Json) -> PlatformError:
    code, reason = answer["code"], _reason(answer)
    if code in (99991672, 230027):
        return ScopeMissing(f"feishu.app_id lacks a scope: add it and publish a new version ({reason})")
    if code == 230006:
        return BadCredentials(_NO_BOT)
    # Codes that start with 9999 are about the app, such as its quota. Others are about the request.
    return _ERRORS.get(code, PlatformError if code >= 99990000 else CardRefused)(reason)


def _download_error(status: int, body: bytes) -> PlatformError | None:
    try:
        error = _error(json.loads(body))
    except (ValueError, LookupError, TypeError):
        return None
    if isinstance(error, ScopeMissing):
        return missing_scope("im:message:readonly (in a group, also im:message.group_msg)")
    if isinstance(error, CardRefused | MessageGone) and status < 429:
        return Undeliverable(f"Feishu does not hand it over ({error})")
    return error


def _reason(answer: Json) -> str:
    return f"{answer['code']}: {shorten(str(answer.get('msg')), 300)}"


def _rejected(answer: Json) -> BadCredentials:
    return BadCredentials(
        f"Feishu rejects feishu.app_id or feishu.app_secret (code {answer['code']}): copy both from "
        "Credentials & Basic Info. For Lark, set feishu.api_url to https://open.larksuite.com"
    )


def _too_many_connections() -> RateLimited:
    return RateLimited(CROWDED_RETRY_SECONDS, "the app has too many long connections: stop other programs")
