import re
from contextlib import suppress
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, field_validator, model_validator
from yarl import URL

from core.contracts.config import Secret, Section

Kind = Literal["alertmanager", "grafana", "pagerduty", "flashduty", "nightingale"]
Header = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")]

SILENCING = ("alertmanager", "grafana")
_GRAFANA_SIGNING = {"signature_header", "timestamp_header", "replay_seconds"}


class AlertSourceSettings(Section):
    kind: Annotated[Kind, BeforeValidator(lambda value: str(value).strip().lower())]
    token: Secret | None = None
    secret: Secret | None = None
    signature_header: Header = "X-Grafana-Alerting-Signature"
    timestamp_header: Header | None = None
    replay_seconds: PositiveInt = 300
    url: str | None = None  # of its API. `token` is the webhook's, and is never sent there
    api_token: Secret | None = None
    username: str | None = None
    password: Secret | None = None

    @model_validator(mode="before")
    @classmethod
    def _credentials_in_url(cls, table: object) -> object:
        """A password in the address becomes a secret, so that the address can be shown."""
        if not isinstance(table, dict) or not isinstance(table.get("url"), str):
            return table
        url = _address(table["url"])
        return {
            key: each for key, each in (("username", url.user), ("password", url.password)) if each
        } | table

    @field_validator("url")
    @classmethod
    def _base_address(cls, text: str) -> str:
        url = _address(text).with_user(None).with_query(None).with_fragment(None)
        return re.sub(r"(/api/alertmanager/grafana)?/api/v2(/.*)?$", "", str(url)).rstrip("/")

    @model_validator(mode="after")
    def _can_call(self) -> Self:
        if self.url and self.kind not in SILENCING:
            raise ValueError(f"url is for silences, which Sitrep cannot make in {self.kind}; remove it")
        if not self.url and (self.api_token or self.username or self.password):
            raise ValueError("api_token, username and password are for url, which is not set")
        if self.api_token and (self.username or self.password):
            raise ValueError("takes an api_token, or a username and password, but not both")
        if bool(self.username) != bool(self.password) or ":" in (self.username or ""):
            raise ValueError("needs both a username, without a colon, and a password")
        if self.api_token and not self.api_token.get_secret_value().isprintable():
            raise ValueError("its api_token must be one line")
        return self

    @model_validator(mode="after")
    def _can_authenticate(self) -> Self:
        signs = self.kind in ("grafana", "pagerduty")
        if self.secret and not signs:
            raise ValueError(f"{self.kind} does not sign its webhooks; set token instead of secret")
        if not (self.token or self.secret):
            raise ValueError("token or secret is required" if signs else "token is required")
        if (idle := _GRAFANA_SIGNING & self.model_fields_set) and not (
            self.kind == "grafana" and self.secret
        ):
            raise ValueError(f"{min(idle)} applies only to a grafana source with a secret")
        if "replay_seconds" in self.model_fields_set and not self.timestamp_header:
            raise ValueError("replay_seconds needs timestamp_header")
        return self


def _address(text: str) -> URL:
    with suppress(ValueError):  # its text may hold a password
        if (url := URL(text.strip())).scheme in ("http", "https") and url.host:
            return url
    raise ValueError("url must be the server's address, starting with http:// or https://")
