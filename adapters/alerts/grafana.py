"""Grafana's webhook: Alertmanager's, with states that are not what they seem."""

import re
from typing import Any

from pydantic import Field

from adapters.alerts.alertmanager import Group, Member
from adapters.alerts.wire import MOST_ALERTS, annotated, as_text, labelled, links_of
from core.contracts.alerts import Alert, Notification

RULE_UID = "__alert_rule_uid__"  # a label that webhooks leave out
_BLIND_NAMES = ("DatasourceNoData", "DatasourceError")
_BLIND_REASONS = {"NoData", "Error"}  # of a rule that is set to fire, or to count as normal, without data
_NO_RECOVERY = {"MissingSeries", "Paused", "RuleDeleted", "Updated", *_BLIND_REASONS}


class _Member(Member):
    rule_uid: str = Field("", alias="ruleUID")
    dashboard_url: str = Field("", alias="dashboardURL")
    panel_url: str = Field("", alias="panelURL")
    values: dict[str, Any] = Field(default_factory=dict)
    value_string: str = Field("", alias="valueString")  # also has the labels of each value


class _Body(Group):
    organisation: str = Field("", alias="orgId")
    alerts: list[_Member] = Field(max_length=MOST_ALERTS)


def parse(document: object) -> list[Notification]:
    body = _Body.model_validate(document)
    alerts = tuple(_alert(member, body) for member in body.alerts)
    return [Notification(group=f"{body.organisation}:{body.key}", alerts=alerts, left_out=body.truncated)]


def _alert(member: _Member, body: _Body) -> Alert:
    alert = member.alert(body.receiver)
    reasons = set(re.findall(r"\w+", member.annotations.get("grafana_state_reason", "").replace(" ", "")))
    dashboard = member.panel_url or member.dashboard_url
    named = re.search(r"/alerting/grafana/([\w-]+)/view", member.generator_url)
    uid = member.rule_uid or (named and named[1])
    changes = {
        "exact_labels": member.labels | {RULE_UID: uid} if uid else {},
        "key": f"{body.organisation}:{alert.key}",
        "state": "unsure" if alert.state == "resolved" and reasons & _NO_RECOVERY else alert.state,
        "blind": alert.name in _BLIND_NAMES or bool(reasons & _BLIND_REASONS),
        "annotations": annotated(member.annotations, valueString=member.value_string),
        "reading": as_text(member.values),
        "links": links_of(member.annotations, dashboard=dashboard, source=member.generator_url),
    }
    if alert.name in _BLIND_NAMES:
        rule = alert.labels.get("rulename", alert.name)
        changes |= labelled(alert.labels, rule, alert.severity, grafana_state=alert.name)
    return alert.model_copy(update=changes)
