"""Alertmanager's webhook: one group, in which each alert has its own state."""

from typing import Literal
from urllib.parse import parse_qs

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, field_validator

from adapters.alerts.wire import (
    MOST_ALERTS,
    Id,
    Moment,
    Wire,
    annotated,
    digest,
    labelled,
    links_of,
    summary_of,
)
from core.contracts.alerts import Alert, Notification


class Member(Wire):
    status: Literal["firing", "resolved"]
    labels: dict[str, str]
    annotations: dict[str, str] = Field(default_factory=dict)
    starts_at: Moment | None = Field(None, alias="startsAt")
    ends_at: Moment | None = Field(None, alias="endsAt")
    generator_url: str = Field("", alias="generatorURL")
    fingerprint: str = ""

    @field_validator("ends_at", mode="wrap")
    @classmethod
    def _or_unknown(cls, value: object, read: ValidatorFunctionWrapHandler) -> object:
        """Senders that imitate Alertmanager write "no end yet" in many ways, and none may cost the alert."""
        try:
            return read(value)
        except ValidationError:
            return None

    def alert(self, receiver: str) -> Alert:
        key, summary = self.fingerprint or digest(self.labels), summary_of(self.annotations)
        name = self.labels.get("alertname") or summary or key
        return Alert(
            key=key,
            state=self.status,
            summary=summary,
            exact_labels=self.labels,
            started_at=self.starts_at.timestamp() if self.starts_at else None,
            ended_at=self.ends_at.timestamp() if self.ends_at and self.status == "resolved" else None,
            annotations=annotated(self.annotations),
            links=links_of(self.annotations, source=self.generator_url),
            query=parse_qs(self.generator_url.partition("?")[2]).get("g0.expr", [""])[0],
            **labelled(self.labels, name, self.labels.get("severity", ""), receiver=receiver),
        )


class Group(Wire):
    key: Id = Field(alias="groupKey")
    receiver: str = ""
    truncated: int = Field(0, alias="truncatedAlerts", ge=0, lt=2**31)


class _Body(Group):
    alerts: list[Member] = Field(max_length=MOST_ALERTS)


def parse(document: object) -> list[Notification]:
    body = _Body.model_validate(document)
    alerts = tuple(member.alert(body.receiver) for member in body.alerts)
    return [Notification(group=body.key, alerts=alerts, left_out=body.truncated)]
