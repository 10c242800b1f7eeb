"""The samples are made up, in each source's own shape."""

import json
import random
from functools import cache
from pathlib import Path

import pytest

from adapters.alerts.reading import KEY_CHARS, MOST_LABELS, PARSERS, SUMMARY_CHARS, Malformed, read
from core.contracts.alerts import Notification, rank
from core.text.formats import timestamp
from core.text.markdown import link
from core.text.redaction import Redactor

SAMPLES = Path(__file__).parents[1] / "samples"
SECRET = "hunter2-very-secret"
QUERY = 'index_lag_seconds{service="indexer"} > 120'
redact = cache(Redactor([SECRET]).redact)  # thousands of bodies differ in a few values


def sample(name):
    return json.loads((SAMPLES / f"{name}.json").read_bytes())


def parsed(kind, document):
    return read(kind, json.dumps(document).encode(), redact)


def changed(name, **fields):
    """A sample's notification, after changing fields of its first alert."""
    kind, body = name.partition("-")[0], sample(name)
    match kind:
        case "pagerduty":
            body["event"]["data"] |= fields
        case "flashduty":
            body["incident"] |= fields
        case "nightingale":
            body |= fields
        case _:
            body["alerts"][0] |= fields
    (notification,) = parsed(kind, body)
    return notification


def alert_of(name, **fields):
    return changed(name, **fields).alerts[0]


@pytest.mark.parametrize(
    ("kind", "name", "severity", "started", "owner", "query"),
    [
        ("alertmanager", "IndexIsStale", "critical", "2025-08-19 21:47:05", "team", QUERY),
        ("grafana", "IndexQueueIsLong", "critical", "2025-08-19 21:46:50", "team", ""),
        ("pagerduty", "The search index is over 2 minutes old", "p1", "2025-08-19 21:47:05", "team", ""),
        ("flashduty", "搜索索引落后两分钟以上", "critical", "2025-08-19 21:47:05", "channel_name", ""),
        ("nightingale", "索引延迟过大", "critical", "2025-08-19 21:47:05", "group_name", QUERY),
    ],
)
def test_each_sample_fires_and_resolves_as_one_alert(kind, name, severity, started, owner, query):
    firing, resolved = changed(f"{kind}-firing"), changed(f"{kind}-resolved")
    alert = firing.alerts[0]
    assert (alert.name, alert.severity, rank(alert.severity), alert.query) == (name, severity, 3, query)
    assert timestamp(alert.started_at) == f"{started} UTC"
    labels = {"alertname": name, "severity": severity, "service": "indexer", owner: "search"}
    assert labels.items() <= alert.labels.items()
    assert alert.links
    assert firing.group == resolved.group
    for before, after in zip(firing.alerts, resolved.alerts, strict=True):
        assert (before.state, after.state, before.blind) == ("firing", "resolved", False)
        assert (before.key, before.started_at) == (after.key, after.started_at)
    if kind not in ("alertmanager", "grafana"):
        assert alert.version < resolved.alerts[0].version
        assert None is not firing.delivery_id != resolved.delivery_id


@pytest.mark.parametrize("kind", PARSERS)
def test_unknown_fields_a_bom_and_crlf_change_nothing(kind):
    text = json.dumps(sample(f"{kind}-firing") | {"novel": [{}]}, indent=1).replace("\n", "\r\n")
    assert read(kind, text.encode("utf-8-sig"), redact) == [changed(f"{kind}-firing", novel={"a": 1})]


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("grafana-firing", {"values": {"A": 9}, "valueString": "value=9"}),
        ("pagerduty-firing", {"status": "acknowledged", "assignees": []}),
        ("flashduty-firing", {"progress": "Processing", "last_time": 1755640325, "alert_cnt": 3}),
        (
            "nightingale-firing",
            {"trigger_time": 1755643625, "last_eval_time": 1755643625, "trigger_value": "1"},
        ),
    ],
)
def test_a_repeat_is_the_same_episode_of_the_same_alert(name, fields):
    changing = {"version", "reading", "annotations"}
    assert alert_of(name, **fields).model_dump(exclude=changing) == alert_of(name).model_dump(
        exclude=changing
    )


def test_alertmanager_members_have_their_own_states_and_cut_ones_are_counted():
    body = sample("alertmanager-resolved") | {"truncatedAlerts": 3}
    body["alerts"][1]["status"] = "firing"
    (notification,) = parsed("alertmanager", body)
    assert [alert.state for alert in notification.alerts] == ["resolved", "firing"]
    assert (notification.left_out, notification.delivery_id) == (3, None)
    assert parsed("grafana", sample("grafana-resolved") | {"truncatedAlerts": 2})[0].left_out == 2


def test_a_zero_time_is_none_and_nanoseconds_pass():
    assert alert_of("alertmanager-firing", startsAt="0001-01-01T00:00:00Z").started_at is None
    assert alert_of("alertmanager-firing", startsAt="1970-01-01T08:00:01.500000001+08:00").started_at == 1.5


def test_a_bare_alert_still_has_a_name_and_a_key():
    bare = {"labels": {"job": "a"}, "annotations": None, "fingerprint": None, "generatorURL": ""}
    alert, other = (
        alert_of("alertmanager-firing", **each) for each in (bare, bare | {"labels": {"job": "b"}})
    )
    assert alert.labels == {"alertname": alert.name, "job": "a", "receiver": "sitrep"}
    assert alert.name and alert.key != other.key
    assert (alert.severity, alert.query, alert.links) == ("", "", ())


def test_severity_is_lower_case_and_a_description_stands_in_for_the_summary():
    labels = {"alertname": "A", "severity": " Critical"}
    alert = alert_of("alertmanager-firing", labels=labels, annotations={"description": "Disk is full\n"})
    assert (alert.severity, alert.labels["severity"], alert.summary) == (
        "critical",
        "critical",
        "Disk is full",
    )


@pytest.mark.parametrize("url", ["javascript:alert(1)", "file:///a", "/graph?g0.tab=1", "see the wiki"])
def test_only_web_links_are_kept(url):
    assert alert_of("alertmanager-firing", annotations={"runbook_url": url}, generatorURL=url).links == ()


@pytest.mark.parametrize("state", ["DatasourceNoData", "DatasourceError"])
def test_grafana_says_that_monitoring_broke_under_the_rules_own_name(state):
    alert = alert_of("grafana-firing", labels={"alertname": state, "rulename": "Latency"})
    assert (alert.blind, alert.name, alert.state) == (True, "Latency", "firing")
    assert (alert.labels["alertname"], alert.labels["grafana_state"]) == ("Latency", state)


@pytest.mark.parametrize(
    "reason", ["MissingSeries", "Paused", "RuleDeleted", "Updated", "NoData", "No Data", "Error, KeepLast"]
)
def test_grafana_resolving_for_another_reason_is_no_recovery(reason):
    assert alert_of("grafana-resolved", annotations={"grafana_state_reason": reason}).state == "unsure"


def test_a_grafana_rule_that_fires_for_lack_of_data_is_blind():
    alert = alert_of("grafana-firing", annotations={"grafana_state_reason": "NoData"})
    assert (alert.state, alert.blind) == ("firing", True)


def test_grafana_organisations_stay_apart_and_a_panel_is_linked():
    first, second = (parsed("grafana", sample("grafana-firing") | {"orgId": org})[0] for org in (1, 2))
    assert first.group != second.group and first.alerts[0].key != second.alerts[0].key
    links = alert_of("grafana-firing", panelURL="https://grafana.example/d/a?viewPanel=2").links
    assert {each.kind: each.url for each in links}["dashboard"].endswith("viewPanel=2")


@pytest.mark.parametrize("data", [{"type": "ping"}, {"type": "incident_note"}, {"type": "service"}, None])
def test_pagerdutys_other_events_are_ignored(data):
    assert parsed("pagerduty", {"event": {"id": "1", "data": data}}) == []


@pytest.mark.parametrize(
    ("priority", "severity"), [(None, "high"), ("SEV-1", "sev1"), ("P4", "p4"), ("Drop everything", "high")]
)
def test_pagerdutys_severity_is_its_priority_or_else_its_urgency(priority, severity):
    assert alert_of("pagerduty-firing", priority=priority and {"summary": priority}).severity == severity


def test_merging_or_closing_by_hand_is_no_recovery():
    assert alert_of("pagerduty-resolved", resolve_reason={"type": "merge_resolve_reason"}).state == "unsure"
    assert alert_of("flashduty-resolved", incident_status="Critical").state == "unsure"


def test_a_manual_flashduty_incident_has_no_labels_and_its_event_time_is_in_milliseconds():
    alert = alert_of("flashduty-firing", labels=None, start_time=0)
    assert set(alert.labels) == {"alertname", "severity", "channel_name"}
    assert (alert.started_at, alert.version) == (None, 1755640025.64)


def test_nightingale_sends_an_object_or_an_array_and_tags_in_either_form():
    assert parsed("nightingale", sample("nightingale-firing-array")) == [changed("nightingale-firing")]
    assert alert_of("nightingale-firing", tags_map=None) == alert_of("nightingale-firing", tags=None)


def test_a_nightingale_severity_change_stays_in_its_group():
    warning = changed("nightingale-firing", hash="other", severity=2, prom_ql="index_lag_seconds > 30")
    assert (
        warning.group == changed("nightingale-firing").group != changed("nightingale-firing", rule_id=9).group
    )
    assert (warning.alerts[0].key, warning.alerts[0].severity) == ("other", "warning")


def test_only_promql_is_a_query():
    assert alert_of("nightingale-firing", cate="mysql", prom_ql="select 1").query == ""


def test_sizes_are_bounded_and_cuts_are_marked():
    labels = {f"a{n}": "x" for n in range(MOST_LABELS + 36)}
    labels |= {"a0": "x" * 9999, "alertname": "A", "team": "payments"}
    annotations = {"summary": "y" * 9999, "runbook_url": "https://runbooks.example/" + "z" * 9999}
    alert = alert_of("alertmanager-firing", labels=labels, annotations=annotations)
    assert (alert.labels["labels_left_out"], alert.labels["links_left_out"]) == ("39", "1")
    assert (alert.labels["team"], alert.labels["a0"][-2:]) == ("payments", "x…")
    assert alert.summary == "y" * (SUMMARY_CHARS - 1) + "…"


def test_long_keys_stay_distinct():
    first, second = (changed("flashduty-firing", incident_id="k" * 9999 + end) for end in "ab")
    assert first.group != second.group and first.alerts[0].key != second.alerts[0].key
    assert max(len(first.group), len(first.alerts[0].key)) <= KEY_CHARS


def test_a_secret_survives_in_no_field_cut_or_encoding():
    notification = changed(
        "alertmanager-firing",
        fingerprint=SECRET,
        labels={"alertname": SECRET, "severity": SECRET, SECRET: SECRET},
        annotations={
            "summary": "x" * (SUMMARY_CHARS - 9) + SECRET,
            "runbook_url": f"https://a.example/{SECRET}",
        },
        generatorURL="https://prometheus.example/graph?g0.expr=up%7Bdsn%3D%22password%3Dhunter2abc%22%7D",
    )
    assert "hunter2" not in notification.model_dump_json()


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "not JSON"),
        (b'{"groupKey": "\xff"}', "not UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        (b"[]", "body: must be a JSON object"),
        (b'{"groupKey": "g"}', "alerts: Field required"),
        (b'{"groupKey": "g", "alerts": [{"status": "%s"}]}' % SECRET.encode(), "alerts.0.status"),
        (
            b'{"groupKey": "g", "alerts": [{"status": "firing", "labels": {"%s": []}}]}' % SECRET.encode(),
            "labels",
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refusal_names_its_cause_and_no_secret(body, cause):
    with pytest.raises(Malformed, match=cause) as refusal:
        read("alertmanager", body, redact)
    assert SECRET not in str(refusal.value)


ODD = [None, True, 0, -1, 1e308, 10**40, float("nan"), "", " ", "\0", "\ud800", "é" * 3000, [], [None], {}]
ODD += [
    {"\ud800": "\0"},
    "http://[",
    "https://a b/\n)",
    "9999-12-31T23:59:59-23:00",
    "0001-01-01T00:00:00+08:00",
]


def mutated(value, dice):
    if dice.random() < 0.03:
        return dice.choice(ODD)
    if isinstance(value, dict):
        return {key: mutated(each, dice) for key, each in value.items() if dice.random() > 0.02}
    return [mutated(each, dice) for each in value] if isinstance(value, list) else value


@pytest.mark.parametrize("kind", PARSERS)
def test_any_json_gives_usable_notifications_or_a_clear_refusal(kind):
    dice, accepted, causes = random.Random(kind), 0, []
    own = [sample(path.stem) for path in sorted(SAMPLES.glob(f"{kind}-*.json"))]
    others = [sample(f"{each}-firing") for each in PARSERS]
    for document in [*ODD, *others, *(mutated(dice.choice(own), dice) for _ in range(600))]:
        try:
            notifications = parsed(kind, document)
        except Malformed as refusal:
            causes.append(str(refusal))
            continue
        accepted += 1
        for notification in notifications:
            stored = notification.model_dump_json()
            assert Notification.model_validate_json(stored) == notification and "\\u0000" not in stored
            for alert in notification.alerts:
                assert 0 < len(alert.key) <= KEY_CHARS and alert.labels["alertname"] == alert.name
                assert timestamp(alert.started_at or 0) and all(link("a", each.url) for each in alert.links)
    assert accepted > 100 and causes
    assert all(
        cause.startswith(f"not in {kind}'s format: ") and len(cause.encode()) < 999 for cause in causes
    )
