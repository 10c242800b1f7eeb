"""Telling a repeat from a look-alike, and reading a responder's corrections."""

import pytest

from core.contracts.alerts import Alert
from core.contracts.findings import Finding, Move, Moved, Suspect
from core.contracts.questions import Change
from core.contracts.values import Invalid
from core.features.history.cause_command import corrected, corrections_in
from core.features.history.proposal import uncited
from core.features.history.signs import Signs, key_of, likeness
from core.features.history.similar import Repeat
from core.features.history.tables import Outcome, PastIncident


def alert(name="Errors", **labels):
    return Alert(key="k", name=name, state="firing", labels={"service": "web"} | labels)


def signs(*lines, kind="log", signal="", gone=False, name="Errors", **labels):
    findings = [Finding(component="db", kind=kind, text=x, quote=x, weight=0.5, is_gone=gone) for x in lines]
    moves = [Move(signal=signal, before=1, after=5, query="")] * bool(signal)
    suspects = [Suspect(name="db", score=1, moves=moves, findings=findings)] * bool(lines or signal)
    return Signs.of([alert(name, **labels)], Moved(at=0, suspects=suspects))


def bash(command):
    return Change(tool="bash", arguments={"command": command}, environment="prod")


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        (signs("timed out after <N> ms"), signs("timed out after <N> ms", "slow probe"), "log"),
        (signs("no answer from <*> in time"), signs("no answer from bank in time"), "log"),
        (signs("pod db-7f9c-x2 OOM", kind="cause"), signs("pod db-55d4-k8 OOM", kind="cause"), "cause"),
        (signs(signal="latency"), signs(signal="latency"), "signal"),
        (*[signs("only db-1", kind="instance", signal="latency")] * 2, "signal"),
        (*[signs("deploy 1.5.0", kind="change", signal="latency")] * 2, "signal"),
        (signs(), signs(), "alert"),
        (signs("refused by redis"), signs("refused by postgres"), None),
        (signs("status 502"), signs("status 429"), None),
        (signs("数据库连接超时"), signs("消息队连接超时"), None),
        (signs("<*> <*> failed"), signs("disk write failed"), None),
        (signs("request failed", "disk full"), signs("request failed", "bad certificate"), None),
        (signs("disk full", "request failed"), signs("request failed"), None),
        (signs("disk full", signal="errors"), signs(signal="errors"), None),
        (signs("disk full"), signs("disk full", name="Slow"), None),
        (signs("served", gone=True, signal="cpu"), signs("served", gone=True, signal="memory"), None),
        (signs(signal="latency"), signs(), None),
        (signs(mountpoint="/var"), signs(mountpoint="/home"), None),
    ],
)
def test_any_conflict_rules_a_match_out(one, other, expected):
    assert likeness(one, other) == likeness(other, one) == expected


def test_another_cluster_is_never_compared():
    assert key_of(alert(cluster="prod")) != key_of(alert(cluster="staging"))
    assert key_of(alert(pod="web-1")) == key_of(alert(pod="web-2"))


@pytest.mark.parametrize(("pod", "stale"), [("web-1", []), ("web-2", ["web-1"])])
def test_a_fix_that_aimed_at_another_instance_is_stale(pod, stale):
    outcome = Outcome(changes=[bash("k8s-ctl delete pod/web-1")])
    old = PastIncident(incident_id=1, signs=signs("full", pod="web-1"), outcome=outcome)
    new = PastIncident(incident_id=2, signs=signs("full", pod=pod))
    assert Repeat(new, old, None, False).stale_names == stale


PROPOSED = Outcome(culprit="web", cause="web is slow", changes=[bash("restart web"), bash("flush  cache")])


@pytest.mark.parametrize(
    ("typed", "changed"),
    [
        ("OK.", {}),
        ("a full disk", {"cause": "a full disk"}),
        ("Culprit: db, cause: error: no space", {"culprit": "db", "cause": "error: no space"}),
        ("故障源：db；修复：扩容", {"culprit": "db", "cause": "", "fix": "扩容", "changes": ()}),
        ("culprit: db cause: … fix: …", {"culprit": "db", "cause": ""}),
        ("culprit: unknown", {"culprit": "", "cause": ""}),
        ("fix: last", {"changes": PROPOSED.changes[1:]}),
        ("fix: `restart web`", {"changes": PROPOSED.changes[:1]}),
        ("fix: rm -rf cache", {"fix": "rm -rf cache", "changes": ()}),
        ("fix: none", {"changes": ()}),
    ],
)
def test_corrections_as_people_type_them(typed, changed):
    assert corrected(PROPOSED, corrections_in(typed), []) == PROPOSED.model_copy(update=changed)


@pytest.mark.parametrize("typed", ["fix:", "cause: " + "x" * 501])
def test_an_empty_or_overlong_correction_is_refused(typed):
    with pytest.raises(Invalid):
        corrected(PROPOSED, corrections_in(typed), [])


def test_a_cause_loses_its_citations():
    assert uncited(r"A **leak** [\[T1\]](http://x/incidents/1#T1), in `db` [T2-T3].") == "A leak, in db."
