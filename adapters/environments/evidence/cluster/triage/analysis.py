"""From a snapshot to findings: run every check, then tell causes from their victims."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from adapters.environments.evidence.cluster.triage import (
    addresses,
    nodes,
    policies,
    rollouts,
    services,
    workloads,
)
from adapters.environments.evidence.cluster.triage.calls import Calls
from adapters.environments.evidence.cluster.triage.objects import name_of
from adapters.environments.evidence.cluster.triage.problems import (
    LIKELY,
    POSSIBLE,
    PROVEN,
    SHARED,
    WEAK,
    Problem,
)
from adapters.environments.evidence.cluster.triage.quotes import shorten
from adapters.environments.evidence.cluster.triage.snapshot import Snapshot
from core.contracts.evidence import Evidence
from core.contracts.findings import Finding, NotSeen
from core.text.formats import sentences

SOURCE = "Kubernetes"
MOST_COMPONENTS = 50
FINDINGS_EACH = 3
LONGEST_TEXT, LONGEST_QUOTE = 240, 220  # a card cuts a longer text
VICTIM = 0.4  # scales the weight of what follows another's fault

ByComponent = dict[str, list[Problem]]


def analyse(snapshot: Snapshot) -> Evidence:
    calls = Calls(snapshot)
    found: ByComponent = defaultdict(list)
    for problem in sorted(_aged(snapshot, _problems(snapshot, calls)), key=lambda each: -each.weight):
        if all(problem.text != each.text for each in found[problem.component]):
            found[problem.component].append(problem)
    _blame_closed_nodes(snapshot, found)
    follows = _follows(snapshot, calls, found)
    for name in follows.keys() & found.keys():
        found[name] = [replace(each, weight=each.weight * VICTIM) for each in found[name]]
    # Of equals, the first to fail comes first.
    ranked = sorted(found, key=lambda name: (-found[name][0].weight, found[name][0].at, name))
    not_seen = []
    if len(ranked) > MOST_COMPONENTS:
        reason = snapshot.say("too_many", shown=MOST_COMPONENTS, count=len(ranked))
        not_seen.append(NotSeen(source=SOURCE, reason=reason))
    findings = [each for name in ranked[:MOST_COMPONENTS] for each in _findings(snapshot, name, found)]
    return Evidence(
        findings=(*findings, *rollouts.changes(snapshot)),
        follows=follows,
        examined=len(snapshot.workloads),
        not_seen=tuple(not_seen),
    )


def _problems(snapshot: Snapshot, calls: Calls) -> Iterator[Problem]:
    of_nodes, explained = nodes.problems(snapshot)
    yield from of_nodes
    # Only so many logs are read, and the first to be asked for come first.
    for workload in sorted(
        snapshot.workloads, key=lambda each: (not snapshot.alerts(each), bool(each.ready))
    ):
        yield from workloads.problems(snapshot, workload, explained)
    yield from workloads.autoscalers(snapshot)
    yield from services.scaled_to_zero(snapshot, calls)
    yield from services.problems(snapshot, calls)
    yield from addresses.problems(snapshot, calls)
    yield from policies.problems(snapshot, calls)


def _aged(snapshot: Snapshot, problems: Iterator[Problem]) -> Iterator[Problem]:
    """A fault of long standing is not what just went wrong, unless the alert is about it."""
    found = list(problems)
    alerting = {workload.name for workload in snapshot.workloads if snapshot.alerts(workload)}
    alerting |= {snapshot.alerting, *(each.follows for each in found if each.component in alerting)}
    for problem in found:
        if snapshot.is_old(problem.at) and problem.component not in alerting:
            since = snapshot.say("since", time=snapshot.inquiry.clock(problem.at))
            text = sentences(since, problem.text)
            problem = replace(problem, text=text, weight=problem.weight * WEAK)
        yield problem


def _blame_closed_nodes(snapshot: Snapshot, found: ByComponent) -> None:
    """One workload that insists on a closed node is at fault itself. If several do, the node is."""
    waiting: dict[str, list[str]] = defaultdict(list)
    for name, problems in found.items():
        if problems[0].blocked_by:
            waiting[problems[0].blocked_by].append(name)
    for node, names in waiting.items():
        if len(names) > 1 or node in found:
            first = found[names[0]][0]
            text = sentences(snapshot.say("node_closed", workloads=snapshot.names(names)), first.cause)
            weight = first.weight * SHARED / PROVEN
            found[node].append(
                Problem(node, text, weight, at=first.at, check=snapshot.describe("Node", node))
            )
            found[node].sort(key=lambda each: -each.weight)
            for name in names:
                found[name][0] = replace(found[name][0], follows=node)


def _follows(snapshot: Snapshot, calls: Calls, found: ByComponent) -> dict[str, str]:
    follows = {name: problems[0].follows for name, problems in found.items() if problems[0].follows}
    # A quota may have the name of the workload that it stops.
    follows = {name: leader for name, leader in follows.items() if name != leader}
    down = {
        name: workload.name
        for workload in snapshot.workloads
        if workload.name in found
        and found[workload.name][0].weight >= (LIKELY if workload.ready else POSSIBLE)
        for name in map(name_of, snapshot.services(workload) or [workload.item])
    }
    for workload in snapshot.workloads:
        problems = [each for each in found.get(workload.name, []) if each.weight]
        if workload.name in follows or not all(each.is_symptom or each.weight <= WEAK for each in problems):
            continue
        named = [word for each in problems for word in re.findall(r"[\w-]+", each.quote)]
        for service in (*named, *(call.service for call in calls.by_caller[workload])):
            if service in down and _root(follows, down[service]) != workload.name:
                follows[workload.name] = down[service]
                break
    return {name: _root(follows, name) for name in follows}


def _root(follows: dict[str, str], name: str) -> str:
    passed = set()
    while name in follows and name not in passed:
        passed.add(name)
        name = follows[name]
    return name


def _findings(snapshot: Snapshot, name: str, found: ByComponent) -> Iterator[Finding]:
    for place, problem in enumerate(found[name][:FINDINGS_EACH]):
        text = sentences("" if place else _readiness(snapshot, name), problem.text)
        quote = shorten(problem.quote, LONGEST_QUOTE)
        quoted = sentences(snapshot.say(problem.quoting), quote) if quote else ""
        parts = [(sentences(text, quoted), quote)]
        if text and quote and len(parts[0][0]) > LONGEST_TEXT:
            parts = [(text, ""), (quoted, quote)]
        for text, quote in parts:
            yield Finding(
                component=name,
                kind="cause",
                text=text,
                quote=quote,
                at=problem.at or None,
                check=problem.check,
                weight=round(problem.weight, 3),
            )
    first = found[name][0]
    alike = [other for other in found if other != name and found[other][0].cause == first.cause]
    if first.cause and alike and not first.follows:
        text = snapshot.say("same_reason", workloads=snapshot.names(alike))
        yield Finding(component=name, kind="cause", text=text, weight=round(first.weight, 3))


def _readiness(snapshot: Snapshot, name: str) -> str:
    for workload in snapshot.workloads:
        if workload.name == name and not workload.is_batch and snapshot.sees("Pod"):
            if len(workload.ready) < workload.desired:
                return snapshot.say("ready", ready=len(workload.ready), desired=workload.desired)
            if workload.ready and len(workload.ready) < len(workload.live):
                return snapshot.say("others_serve")
    return ""
