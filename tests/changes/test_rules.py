"""Times, commands and weights."""

from zoneinfo import ZoneInfo

import pytest

from core.contracts.changes import dated
from core.contracts.evidence import Evidence, Inquiry
from core.contracts.findings import Finding
from core.text import shell
from core.text.times import moment

NOW = 1_767_225_600  # 2026-01-01 08:00 in Shanghai


@pytest.mark.parametrize(
    ("typed", "hours_ago"),
    [
        *(("today", 8), (" Yesterday", 32), ("7:30", 0.5), ("23:00", 9), ("yesterday 08:00", 24)),
        *(("2026-01-01", 8), ("2026-01-01 06:00", 2), ("2025-12-31T23:00Z", 1), ("2h ago", 2), ("", 0)),
        ("2026-01-01 07:00 UTC+8", 1),
    ],
)
def test_a_time_without_an_offset_is_in_the_zone(typed, hours_ago):
    assert moment(typed, NOW, ZoneInfo("Asia/Shanghai")) == NOW - hours_ago * 3600


@pytest.mark.parametrize("typed", ["soon", "25:00", "2026-13-01"])
def test_what_is_no_time_says_so(typed):
    with pytest.raises(ValueError, match="is not a time"):
        moment(typed, NOW)


@pytest.mark.parametrize(
    ("command", "target"),
    [
        ("sudo systemctl restart payments.service 2>&1", "payments"),
        ("systemctl --user reload payments@2 && sleep 1", "payments"),
        ("service nginx restart", "nginx"),
        ("kubectl -n shop rollout undo deployment/payments", "payments"),
        ("kubectl scale --replicas 3 deploy payments", "payments"),
        ("kubectl set image deploy/payments app=shop:2", "payments"),
        ("cd /srv\ndocker compose -f prod.yml up -d payments", "payments"),
        ("helm rollback payments 4", "payments"),
        ("kubectl apply -f all.yaml", ""),
        ("echo 50 > /etc/timeout", ""),
        ("sed -i s/50/500/ timeout", ""),
        ("curl -sX POST localhost/flush", ""),
        ("cat $(./fix.sh)", ""),
        ("echo it's", ""),
    ],
)
def test_a_command_that_may_change_something(command, target):
    assert not shell.only_reads(command) and shell.target(command) == target


@pytest.mark.parametrize(
    "command",
    [
        "sudo systemctl status payments 2>/dev/null | head",
        "kubectl -n shop logs deploy/payments | grep restart",
        "kubectl rollout status deploy/payments; curl -s localhost/health",
    ],
)
def test_a_command_that_only_reads(command):
    assert shell.only_reads(command)


def test_a_replica_names_its_component_and_a_longer_name_does_not():
    known = ["payments", "cart"]
    for text in ("payments-2", "payments-7d9f8b6c5d-x2x4z", "./restart.sh Payments", "vi /srv/payments.conf"):
        assert shell.named(text, known) == "payments"
    assert shell.named("payments-db", known) == ""


def weighed(seconds_before, *others, service=""):
    change = Finding(component="shop", kind="change", text="x", at=NOW - seconds_before, weight=0.3)
    (answer,) = dated([Evidence(findings=(change, *others))], Inquiry(at=NOW, now=NOW + 900, service=service))
    return answer.findings[0].text, round(answer.findings[0].weight, 2)


def test_a_change_weighs_less_with_distance_and_nothing_after_the_onset():
    assert weighed(180) == ("Changed 3 min before: x", 0.28)
    assert weighed(3599) == ("Changed 1 h 0 min before: x", 0.08)
    assert weighed(-20) == ("Changed 20 s after it began: x", 0)
    assert weighed(5 * 3600)[1] == 0 < weighed(5 * 3600, service="shop")[1]


def test_the_onset_is_when_the_metrics_moved_though_the_alert_came_later():
    moved = Finding(component="shop", kind="metric", text="", at=NOW - 600, weight=0.7)
    assert weighed(180, moved) == ("Changed 7 min after it began: x", 0)
    assert weighed(580, moved) == ("Changed as it began: x", 0.3)
    assert weighed(780, moved)[0] == "Changed 3 min before: x"


def test_with_no_metric_the_onset_is_that_of_the_most_telling_log_line():
    stray = Finding(component="shop", kind="log", text="", at=NOW - 590, weight=0.2)
    new = Finding(component="shop", kind="log", text="", at=NOW - 300, weight=0.7)
    assert weighed(480, stray, new)[0] == "Changed 3 min before: x"


@pytest.mark.parametrize("kind", ["metric", "log"])
def test_a_change_elsewhere_between_the_onset_and_the_alert_came_after(kind):
    moved = Finding(component="payments", kind=kind, text="", at=NOW - 300, weight=0.7)
    assert weighed(120, moved) == ("Changed 3 min after it began: x", 0)
