"""Alertmanager's API, and Grafana's copy of it."""

import asyncio
import time
from base64 import b64encode
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, TypeVar
from urllib.parse import quote

import aiohttp
from pydantic import AwareDatetime, BaseModel, Field, TypeAdapter, ValidationError

from adapters.alerts.grafana import RULE_UID
from adapters.alerts.reading import Redact, redacted_value
from adapters.alerts.settings import AlertSourceSettings
from core.contracts.alerts import Alert
from core.contracts.platform import OutcomeUnknown, PlatformError
from core.contracts.silences import ListedAlert, ListedSilence, SilencerFailed, SilencerUnsure
from core.runtime.network import CALL_SECONDS, CONNECT_SECONDS, Json, calling, proxy_for
from core.text.formats import one_line

T = TypeVar("T")

MOST_BYTES = 32 << 20
RESEND_SECONDS = 300  # a restart loses all alerts, and by then Prometheus has sent them again
CLOCK_SLACK_SECONDS = 60


class _Status(BaseModel):
    state: str
    silenced_by: list[str] | None = Field(None, alias="silencedBy")


class _Alert(BaseModel):
    fingerprint: str
    labels: dict[str, str]
    starts_at: AwareDatetime = Field(alias="startsAt")
    status: _Status


class _Matcher(BaseModel):
    name: str
    value: str
    is_regex: bool = Field(False, alias="isRegex")
    is_equal: bool = Field(True, alias="isEqual")


class _Silence(BaseModel):
    matchers: list[_Matcher]
    id: str
    comment: str = ""
    ends_at: AwareDatetime = Field(alias="endsAt")
    status: _Status


class _Server(BaseModel):
    started_at: AwareDatetime = Field(alias="uptime")


class _Instance(BaseModel):
    labels: dict[str, str]
    state: str


class _Instances(BaseModel):
    alerts: list[_Instance]


class _States(BaseModel):
    data: _Instances


class Alertmanager:
    product, api = "Alertmanager", "/api/v2"

    def __init__(self, name: str, settings: AlertSourceSettings, redact: Redact) -> None:
        self._table, self._url, self._redact = f"alert_sources.{name}", settings.url or "", redact
        self._headers: dict[str, str] = {}
        if settings.api_token:
            self._headers["Authorization"] = f"Bearer {settings.api_token.get_secret_value()}"
        if settings.password:
            pair = f"{settings.username}:{settings.password.get_secret_value()}"
            self._headers["Authorization"] = f"Basic {b64encode(pair.encode()).decode()}"

    def fingerprint(self, alert: Alert) -> str:
        return alert.key

    def redacted(self, labels: Mapping[str, str]) -> dict[str, str]:
        redact = self._redact
        return {redact(name): redact(redacted_value(name, each, redact)) for name, each in labels.items()}

    async def alerts(self) -> dict[str, ListedAlert]:
        return {
            each.fingerprint: ListedAlert(
                each.fingerprint,
                self._own(each.labels),
                each.starts_at.timestamp(),
                bool(each.status.silenced_by),
            )
            for each in await self._call(list[_Alert], "GET", f"{self.api}/alerts")
        }

    async def recovered(self, gone: Sequence[Alert], listed_at: float) -> list[Alert]:
        started_at = (await self._call(_Server, "GET", f"{self.api}/status")).started_at.timestamp()
        return list(gone) if started_at < max(listed_at, time.time() - RESEND_SECONDS) else []

    async def silences(self) -> list[ListedSilence]:
        return [
            ListedSilence(each.id, each.comment, each.ends_at.timestamp(), _exact(each.matchers))
            for each in await self._call(list[_Silence], "GET", f"{self.api}/silences")
            if each.status.state != "expired"
        ]

    async def create(
        self, matchers: Mapping[str, str], ends_at: float, author: str, comment: str, replaces: str = ""
    ) -> None:
        body = {
            "matchers": [
                {"name": name, "value": value, "isRegex": False, "isEqual": True}
                for name, value in matchers.items()
            ],
            "startsAt": _written(time.time() - CLOCK_SLACK_SECONDS),  # it takes a past start for now
            "endsAt": _written(ends_at),
            "createdBy": author,
            "comment": comment,
        }
        await self._call(
            dict[str, Any], "POST", f"{self.api}/silences", body | ({"id": replaces} if replaces else {})
        )

    async def expire(self, id: str) -> None:
        await self._request("DELETE", f"{self.api}/silence/{quote(id, safe='')}")

    def _own(self, labels: dict[str, str]) -> dict[str, str]:
        return labels

    async def _call(self, shape: type[T], method: str, path: str, body: Json | None = None) -> T:
        answer = await self._request(method, path, body)
        try:
            return await asyncio.to_thread(TypeAdapter(shape).validate_json, answer)
        except ValidationError:
            raise SilencerUnsure(f"that is no answer of {self.product}; check {self._table}.url") from None

    async def _request(self, method: str, path: str, body: Json | None = None) -> bytearray:
        url, answer = self._url + path, bytearray()
        try:
            with calling(self.product, f"{method} {path}"):
                async with aiohttp.request(
                    method,
                    url,
                    json=body,
                    headers=self._headers,
                    # A plain address is one inside the network, where the proxy does not reach.
                    proxy=proxy_for(url) if url.startswith("https:") else None,
                    timeout=aiohttp.ClientTimeout(total=CALL_SECONDS, sock_connect=CONNECT_SECONDS),
                    allow_redirects=False,
                ) as response:
                    async for piece in response.content.iter_any():
                        answer += piece
                        if len(answer) > MOST_BYTES:
                            raise SilencerUnsure(f"{self.product}'s answer is over {MOST_BYTES >> 20} MiB")
        except OutcomeUnknown as error:
            raise SilencerUnsure(str(error)) from None
        except PlatformError as error:
            raise SilencerFailed(str(error)) from None
        if response.status >= 300:
            raise self._failure(response.status, answer)
        return answer

    def _failure(self, status: int, answer: bytearray) -> SilencerFailed:
        text = f"{self.product} answered HTTP {status}"
        if status in (401, 403):
            return SilencerFailed(f"{text}; check the api_token, or username and password, of {self._table}")
        if status < 400 or status in (404, 405):
            return SilencerFailed(f"{text}; check {self._table}.url")
        text += ": " + one_line(self._redact(answer[:65_536].decode(errors="replace")), 200)
        return SilencerFailed(text) if status < 500 else SilencerUnsure(text)


class Grafana(Alertmanager):
    product, api = "Grafana", "/api/alertmanager/grafana/api/v2"

    def fingerprint(self, alert: Alert) -> str:
        return alert.key.rpartition(":")[2]

    async def recovered(self, gone: Sequence[Alert], listed_at: float) -> list[Alert]:
        """An alert also leaves the list when its rule is paused or deleted, or its series goes missing."""
        path = "/api/prometheus/grafana/api/v1/alerts?includeInternalLabels=true"
        instances = (await self._call(_States, "GET", path)).data.alerts
        normal = [each.labels.items() for each in instances if each.state == "Normal"]
        known = (alert for alert in gone if alert.exact_labels)
        return [alert for alert in known if any(alert.exact_labels.items() <= each for each in normal)]

    def _own(self, labels: dict[str, str]) -> dict[str, str]:
        """Grafana checks the right to silence by the rule's id. Its other private labels only route."""
        return {name: each for name, each in labels.items() if name == RULE_UID or not name.startswith("__")}


def silencer(name: str, settings: AlertSourceSettings, redact: Redact) -> Alertmanager:
    return (Grafana if settings.kind == "grafana" else Alertmanager)(name, settings, redact)


def _exact(matchers: list[_Matcher]) -> dict[str, str]:
    exact = {each.name: each.value for each in matchers if each.is_equal and not each.is_regex}
    return exact if len(exact) == len(matchers) else {}


def _written(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds")
