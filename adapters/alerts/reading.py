"""From any source's body to notifications that are safe to store: redacted, and bounded in size."""

from collections.abc import Callable
from functools import cache
from urllib.parse import unquote_plus

from pydantic import ValidationError

from adapters.alerts import alertmanager, flashduty, grafana, nightingale, pagerduty
from adapters.alerts.settings import Kind
from adapters.alerts.wire import digest
from core.contracts.alerts import Alert, Link, Notification
from core.contracts.webhooks import Malformed as Malformed
from core.contracts.webhooks import first_problem, parse_json
from core.text.formats import shorten
from core.text.redaction import REDACTED

Redact = Callable[[str], str]

PARSERS: dict[Kind, Callable[[object], list[Notification]]] = {
    "alertmanager": alertmanager.parse,
    "grafana": grafana.parse,
    "pagerduty": pagerduty.parse,
    "flashduty": flashduty.parse,
    "nightingale": nightingale.parse,
}

MOST_LABELS = 200  # and as many annotations
KEY_CHARS, NAME_CHARS, LABEL_CHARS, SUMMARY_CHARS, URL_CHARS, QUERY_CHARS = 200, 250, 2000, 8000, 2000, 8000
_KEPT_FIRST = (
    "alertname",
    "severity",
    "team",
    "service",
    "env",
    "cluster",
    "namespace",
    "receiver",
    "description",
)


def read(kind: Kind, body: bytes, redact: Redact) -> list[Notification]:
    try:
        notifications = PARSERS[kind](parse_json(body))
    except ValidationError as error:
        raise Malformed(f"not in {kind}'s format: {first_problem(error, redact)}") from None
    redact = cache(redact)  # the alerts of one body share most of their text
    return [_notification(each, redact) for each in notifications]


def _notification(notification: Notification, redact: Redact) -> Notification:
    return Notification(
        group=_key(notification.group, redact),
        alerts=tuple(_alert(alert, redact) for alert in notification.alerts),
        left_out=notification.left_out,
        delivery_id=notification.delivery_id and _key(notification.delivery_id, redact),
    )


def _alert(alert: Alert, redact: Redact) -> Alert:
    def text(whole: str, most: int = NAME_CHARS) -> str:
        return shorten(redact(whole), most)  # in this order, because half a secret is not recognised

    def fields(every: dict[str, str], most: int) -> dict[str, str]:
        kept = sorted(every, key=lambda name: name not in _KEPT_FIRST)[:MOST_LABELS]
        return {text(name): text(redacted_value(name, every[name], redact), most) for name in kept}

    name = text(alert.name)
    labels = fields(alert.labels, LABEL_CHARS) | {"alertname": name}
    annotations = fields(alert.annotations, SUMMARY_CHARS)
    is_exact = fields(alert.exact_labels, LABEL_CHARS) == alert.exact_labels
    links = tuple(link for each in alert.links if (link := _link(each, redact)))
    cuts = {
        "labels_left_out": len(alert.labels) - len(labels),
        "annotations_left_out": len(alert.annotations) - len(annotations),
        "links_left_out": len(alert.links) - len(links),
    }
    return alert.model_copy(
        update={
            "key": _key(alert.key, redact),
            "name": name,
            "severity": text(alert.severity),
            "labels": labels | {name: str(count) for name, count in cuts.items() if count},
            "exact_labels": alert.exact_labels if is_exact else {},
            "summary": text(alert.summary, SUMMARY_CHARS),
            "annotations": annotations,
            "reading": text(alert.reading, LABEL_CHARS),
            "query": text(alert.query, QUERY_CHARS),
            "links": links,
        }
    )


def redacted_value(name: str, value: str, redact: Redact) -> str:
    """Hidden whole if its name is a secret's, or if it is an address whose percent-encoding hides one."""
    if value.startswith(("http://", "https://")) and redact(url := unquote_plus(redact(value))) != url:
        return REDACTED
    return value if redact(f"{name}={value}") == f"{redact(name)}={redact(value)}" else REDACTED


def _key(key: str, redact: Redact) -> str:
    """Hashed where cutting or redacting it could make two keys one."""
    return key if len(key) <= KEY_CHARS and redact(key) == key else digest(key)


def _link(link: Link, redact: Redact) -> Link | None:
    """None if it is too long, or if its percent-encoding hides a secret."""
    url = redact(link.url)
    decoded = unquote_plus(url)
    return Link(kind=link.kind, url=url) if len(url) <= URL_CHARS and redact(decoded) == decoded else None
