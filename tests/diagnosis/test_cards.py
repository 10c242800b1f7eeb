"""A diagnosis as people and the model read it."""

from zoneinfo import ZoneInfo

import pytest

from core.contracts.findings import Finding, Moved, NotSeen, Suspect
from core.diagnosis.briefing import brief
from core.diagnosis.cards import SCREEN_BYTES, card, details
from core.features.incidents.incident_jobs import knows_less
from core.text.markdown import plain_text, to_html

ONSET = 1_767_235_320  # 10:42 in Shanghai
ZONE = ZoneInfo("Asia/Shanghai")
QUERY = 'sum(rate(http_requests_total{code=~"5.."}[1m]))'
LINE = "upstream timed out after <N> ms"


def finding(kind, text, component="payments", weight=0.5, **more):
    return Finding(component=component, kind=kind, text=text, weight=weight, **more)


def suspect(name, *findings, score=0.9, **more):
    findings = findings or [finding("metric", "Errors 0% → 20%", name)]
    return Suspect(name=name, score=score, moves=(), findings=findings, **more)


def moved(*suspects, **more):
    usual = {"at": ONSET + 60, "onset": ONSET, "examined": 3, "seen": ("Prometheus", "logs")}
    return Moved(suspects=suspects, **usual | more)


COMMIT = finding("change", 'Changed 3 min before: commit ec40aef "Cut the timeout to 50 ms"', weight=0.3)
STAGED = moved(
    suspect(
        "payments",
        finding("metric", "Errors 0% → 41% since 10:42", check=QUERY),
        finding("log", f"New in its log, 340 times: {LINE}", quote=LINE),
        finding("instance", "instance payments-2 only"),
        COMMIT,
    ),
    suspect("checkout", follows="payments"),
    suspect("web", follows="payments"),
    suspect("search", finding("metric", "Memory 1 GiB → 1.2 GiB", "search"), score=0.1),
    not_seen=[NotSeen(source="Kubernetes", reason="no access")],
)


def text_of(found, language="en"):
    return plain_text(card(found, language, ZONE).body)


def test_the_card_names_the_cause_and_the_page_has_the_rest():
    shown = card(STAGED, "en", ZONE, "INC-1", "https://sitrep.example/incidents/1")
    assert plain_text(shown.body).splitlines() == [
        "payments · instance payments-2 only",
        "Errors 0% → 41% since 10:42",
        COMMIT.text,
        f"New in its log, 340 times: {LINE}",
        "",
        "checkout and web are probably following payments.",
        "Not seen: Kubernetes (no access).",
    ]
    assert f"`{LINE}`" in shown.body
    assert shown.footer == "As of 01-01 10:43 UTC+8, from Prometheus, logs"
    assert shown.summary == "INC-1 · What moved: payments"
    for whole in (plain_text(details(STAGED, "en", ZONE)), brief(STAGED, ZONE)):
        assert all(part in whole for part in (QUERY, "Memory 1 GiB", "no access", "UTC+8"))


def test_the_card_speaks_chinese():
    assert "checkout 和 web 可能都是受 payments 影响。\n未能查到：Kubernetes（no access）。" in text_of(
        STAGED, "zh"
    )


def test_a_close_rival_is_named():
    assert "Also suspected: db." in text_of(moved(suspect("payments"), suspect("db", score=0.6)))


def test_finding_nothing_is_not_health_and_changes_still_show():
    calm = text_of(moved(other_findings=[COMMIT.model_copy(update={"weight": 0})]))
    assert "does not mean that all is well" in calm and f"payments · {COMMIT.text}" in calm
    blind = text_of(moved(examined=0, not_seen=[NotSeen(source="Loki", reason="no answer in 8 s")]))
    assert "cause is unknown" in blind and "Not seen: Loki (no answer in 8 s)" in blind
    assert "Only a change points to it" in text_of(moved(suspect("payments", COMMIT)))


def test_outside_text_stays_text():
    odd = "[x](http://e.example) **b** <img src=x> `y`"
    found = moved(
        suspect(odd, finding("log", f"{odd} {odd}", quote=odd, check=odd, link="javascript:alert(1)")),
        suspect("_a_", follows=odd),
        not_seen=[NotSeen(source="Loki", reason=odd)],
    )
    for markdown in (card(found, "en", ZONE).body, details(found, "en", ZONE)):
        assert plain_text(markdown).count(odd) >= 5
        assert not any(tag in to_html(markdown) for tag in ("<a ", "<img", "<em>"))


@pytest.mark.parametrize(("language", "word"), [("en", "long "), ("zh", "很长")])
def test_a_crowded_card_stays_short_and_names_every_source(language, word):
    kinds = ("instance", "cause", "metric", "change", "log")
    findings = [finding(kind, f"{kind} {word * 200}", quote=word * 200) for kind in kinds * 5]
    sources = ["Prometheus", "Kubernetes", "Loki", "Elasticsearch", "git", "log files"]
    found = moved(
        suspect("payments", *findings),
        *(suspect(f"caller-{n}", follows="payments") for n in range(9)),
        not_seen=[NotSeen(source=name, reason=word * 100) for name in sources],
    )
    text = text_of(found, language)
    assert len(text.encode()) <= 1.25 * SCREEN_BYTES
    assert all(name in text for name in (*kinds, *sources))


def test_what_the_first_release_stored_still_shows():
    move = {"signal": "latency", "before": 0.1, "after": 2, "query": "latency_seconds"}
    change = {"component": "db", "kind": "restart", "at": ONSET}
    stored = {
        "at": ONSET,
        "compared": 2,
        "suspects": [{"name": "db", "score": 1, "moves": [move], "changes": [change]}],
        "gaps": [{"kind": "failed", "subject": "cpu", "detail": "HTTP 503"}],
    }
    found = Moved.model_validate(stored)
    assert text_of(found).startswith("db\nlatency: 0.1 → 2\nA process started by 10:42")
    assert "HTTP 503" in text_of(found)
    assert "latency_seconds" in details(found, "en", ZONE) and "latency_seconds" in brief(found, ZONE)


@pytest.mark.parametrize(
    ("known", "later", "is_less"),
    [
        (STAGED, moved(), True),
        (STAGED, moved(suspect("payments", COMMIT)), True),
        (STAGED, moved(suspect("web", score=0.3), seen=["logs"]), True),
        (moved(other_findings=[COMMIT]), moved(), True),
        (STAGED, moved(suspect("web", score=0.3)), False),
        (STAGED, moved(suspect("web", score=0.95), seen=["logs"]), False),
        (moved(other_findings=[COMMIT]), STAGED, False),
        (moved(), moved(examined=0, seen=[]), False),
    ],
)
def test_a_later_diagnosis_does_not_wipe_what_was_known(known, later, is_less):
    assert knows_less(later, known) == is_less
