from core.contracts.evidence import Evidence, Inquiry
from core.contracts.findings import Finding, Move, Moved, NotSeen, Suspect
from core.diagnosis.join import join


def finding(component, kind, weight, text="", **more):
    return Finding(component=component, kind=kind, weight=weight, text=text or kind, **more)


def source(kind, follows=(), **weights):
    findings = tuple(finding(name, kind, weight) for name, weight in weights.items())
    return Evidence(findings=findings, follows=dict(follows), examined=len(weights))


def told(*findings):
    return Evidence(findings=findings)


def joined(*answers, **inquiry):
    return join(answers, Inquiry(at=1000, now=1060, **inquiry))


def order(*answers, **inquiry):
    return [suspect.name for suspect in joined(*answers, **inquiry).suspects]


def test_sources_that_agree_beat_one_alone():
    assert order(source("metric", web=0.7, db=0.5), source("log", db=0.5)) == ["db", "web"]
    assert order(source("metric", web=0.7, db=0.6), source("change", db=0.3)) == ["db", "web"]


def test_many_findings_of_one_source_count_once_and_so_do_many_sources_of_changes():
    talkative = told(*(finding("db", "log", 0.5, f"line {n}") for n in range(9)))
    assert order(source("metric", web=0.7), talkative) == ["web", "db"]
    assert order(source("metric", web=0.7, db=0.3), *[source("change", db=0.3)] * 4) == ["web", "db"]


def test_a_follower_goes_after_the_end_of_its_chain_however_much_speaks_against_it():
    metrics = source("metric", {"web": "api", "api": "db"}, db=0.5, other=0.6, api=0.3, web=0.2)
    suspects = joined(metrics, source("log", web=0.7, api=0.6)).suspects
    assert [(each.name, each.follows) for each in suspects] == [
        ("db", ""),
        ("api", "db"),
        ("web", "db"),
        ("other", ""),
    ]


def test_sources_that_each_blame_the_other_component_make_no_cycle():
    assert order(source("metric", {"a": "b"}, b=0.7, a=0.3), source("log", {"b": "a"}, a=0.7)) == ["b", "a"]


def test_nobody_follows_a_component_with_no_findings():
    assert joined(source("log", {"web": "db"}, web=0.7)).suspects[0].follows == ""


def test_a_proven_cause_beats_victims_that_two_sources_agree_on():
    victims = source("metric", web=0.7), source("log", web=0.7), source("change", web=0.3)
    assert order(*victims, source("cause", db=0.9)) == ["db", "web"]


def test_a_component_with_a_cause_of_its_own_follows_only_what_that_source_names():
    metrics = source("metric", {"api": "db"}, db=0.7, api=0.35)
    first = joined(metrics, source("cause", api=0.9)).suspects[0]
    assert (first.name, first.follows) == ("api", "")
    assert order(metrics, source("cause", {"api": "node"}, api=0.9, node=0.9)) == ["node", "api", "db"]


def test_a_change_or_background_alone_is_carried_but_accuses_nobody():
    found = joined(source("metric", web=0.7), source("log", cron=0), source("change", mailer=0.3))
    assert [each.name for each in found.suspects] == ["web"]
    assert [each.component for each in found.other_findings] == ["mailer", "cron"]


def test_what_concerns_the_alerting_service_is_shown_when_nothing_else_was_found():
    found = joined(source("change", mailer=0.3, web=0.2), service="Web")
    assert [(each.name, len(each.findings)) for each in found.suspects] == [("web", 1)]
    found = joined(source("change", mailer=0.3, web=0), service="web")
    assert (found.suspects, [each.component for each in found.other_findings]) == ((), ["web", "mailer"])


def test_a_change_that_two_sources_saw_appears_once_with_its_link():
    git = told(finding("db", "change", 0.3, "commit ec40aef", key="ec40aef"))
    hook = told(finding("db", "change", 0.2, "pushed", key="ec40aef", link="https://git.example/ec40aef"))
    (change,) = joined(hook, git, service="db").suspects[0].findings
    assert (change.text, change.link) == ("commit ec40aef", "https://git.example/ec40aef")
    assert len(joined(hook, git).other_findings) == 1


def test_names_join_across_case_and_a_namespace_prefix():
    move = Move(signal="errors", before=0, after=0.4, query="q")
    metrics = Evidence(
        findings=(finding("shop/payments", "metric", 0.7), finding("web", "metric", 0.3)),
        follows={"web": "shop/payments"},
        moved=Moved(at=0, suspects=(Suspect(name="shop/payments", score=1, moves=(move,)),)),
    )
    first, second = joined(metrics, source("log", PAYMENTS=0.5)).suspects
    assert (first.name, first.moves, second.follows) == ("payments", (move,), "payments")
    assert [each.component for each in first.findings] == ["payments", "payments"]


def test_namesakes_in_two_namespaces_and_paths_stay_apart():
    metrics = source("metric", **{"test/db": 0.7, "prod/db": 0.6, "path=/a/db": 0.1})
    assert order(metrics, source("log", db=0.5), namespace="prod") == ["db", "test/db", "path=/a/db"]


def test_findings_come_most_telling_first():
    answers = source("change", db=0.3), source("metric", db=0.7), source("log", db=0), source("cause", db=0.9)
    kinds = [each.kind for each in joined(*answers).suspects[0].findings]
    assert kinds == ["cause", "metric", "change", "log"]


def test_a_ranking_from_metrics_alone_keeps_its_order():
    weights = {"z": 0.7, "a": 0.7, "m": 0.2, "b": 0.1}
    metrics = told(*source("metric", **weights).findings, finding("b", "change", 0.3))
    assert order(metrics, Evidence()) == list(weights)


def test_a_healthy_system_has_no_suspect_and_still_says_what_was_not_seen():
    blind = Evidence(not_seen=(NotSeen(source="Loki", reason="no access"),))
    found = joined(Evidence(examined=12), blind, service="web")
    assert (found.suspects, found.examined, found.not_seen) == ((), 12, blind.not_seen)


def test_the_same_log_from_two_sources_counts_and_shows_once():
    files, loki = told(finding("db", "log", 0.5, "340 times")), told(finding("db", "log", 0.6, "338 times"))
    web, db = joined(source("metric", web=0.7), files, loki).suspects
    assert (web.name, [each.text for each in db.findings]) == ("web", ["338 times"])
