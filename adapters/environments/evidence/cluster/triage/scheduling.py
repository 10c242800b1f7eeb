"""Why a pod has no node. The scheduler counts the nodes that each rule shut out; this names the rule."""

import re
from collections.abc import Iterator
from itertools import takewhile

from adapters.environments.evidence.cluster.triage import volumes
from adapters.environments.evidence.cluster.triage.objects import (
    Json,
    condition,
    created,
    dig,
    has_labels,
    is_ready,
    labels_of,
    message_of,
    name_of,
    quantity,
    selector_text,
    selects,
)
from adapters.environments.evidence.cluster.triage.problems import LIKELY, PROVEN, WEAK, Problem
from adapters.environments.evidence.cluster.triage.snapshot import Snapshot
from core.text.formats import sentences

SCHEDULER_ANSWERS_WITHIN = 20
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_AFTERTHOUGHTS = re.compile(r"\.? (?:no new claims to deallocate|preemption:).*", re.S)


def unscheduled(snapshot: Snapshot, component: str, pod: Json) -> Iterator[Problem]:
    said = [condition(pod, "PodScheduled", "False"), *snapshot.events("Pod", pod, "FailedScheduling")]
    message = _AFTERTHOUGHTS.sub("", next(filter(None, map(message_of, said)), ""))
    is_waiting = snapshot.age(created(pod)) > SCHEDULER_ANSWERS_WITHIN
    if gates := dig(pod, "spec.schedulingGates"):
        if is_waiting:
            text = snapshot.say("gated", gates=snapshot.names(gate["name"] for gate in gates))
            yield Problem(component, text, LIKELY)
    elif not any(said):
        if is_waiting:
            scheduler = dig(pod, "spec.schedulerName", "default-scheduler")
            text = snapshot.say("no_scheduler", scheduler=scheduler)
            yield Problem(component, text, LIKELY, cause=scheduler)
    elif claims := list(volumes.claim_problems(snapshot, component, pod)):
        yield from claims
    else:
        reason, node = _reason(snapshot, pod, message)
        text = sentences(snapshot.say("unschedulable"), reason)
        is_scaling_up = snapshot.events("Pod", pod, "TriggeredScaleUp", "Nominated")
        weight = WEAK if is_scaling_up and snapshot.age(created(pod)) < 300 else PROVEN
        yield Problem(component, text, weight, message, cause=reason or message, blocked_by=node)


def _reason(snapshot: Snapshot, pod: Json, message: str) -> tuple[str, str]:
    """A sentence, and the node if the only one that the pod may use is closed to it."""
    spec = pod.get("spec") or {}
    if short := re.findall(r"Insufficient ([\w./-]*\w)", message):
        asked = snapshot.names(f"{resource} {_request(spec, resource)}" for resource in short)
        return snapshot.say("insufficient", requests=asked), ""
    for words, key, path in (
        ("anti-affinity", "anti_affinity", "podAntiAffinity"),
        ("pod affinity", "pod_affinity", "podAffinity"),
    ):
        if words in message and (terms := dig(spec, f"affinity.{path}.{_REQUIRED}")):
            pods = snapshot.names(selector_text(dig(term, "labelSelector", {})) for term in terms)
            return snapshot.say(key, pods=pods), ""
    nodes = list(snapshot.all("Node"))
    if not nodes or not snapshot.sees("Node"):
        return "", ""
    selector = dig(spec, "nodeSelector", {})
    if selector and not (nodes := [node for node in nodes if has_labels(selector, labels_of(node))]):
        return snapshot.say("node_selector", selector=selector_text({"matchLabels": selector})), ""
    terms = dig(spec, f"affinity.nodeAffinity.{_REQUIRED}.nodeSelectorTerms", [])
    if terms and not (nodes := [node for node in nodes if any(_fits(term, node) for term in terms)]):
        return snapshot.say("node_affinity", terms=snapshot.names(map(_term_text, terms))), ""
    closed = list(takewhile(bool, (_closed(snapshot, spec, node) for node in nodes)))
    if len(closed) < len(nodes):
        return "", ""
    only = name_of(nodes[0]) if len(nodes) == 1 else ""
    if terms:
        rule = snapshot.say("by_affinity", terms=snapshot.names(map(_term_text, terms)))
    elif selector:
        rule = snapshot.say("by_selector", selector=selector_text({"matchLabels": selector}))
    else:
        return snapshot.say("nodes_closed", reasons=snapshot.names(closed)), only
    return snapshot.say("pinned", rule=rule, reasons=snapshot.names(closed)), only


def _term_text(term: Json) -> str:
    return selector_text(
        {"matchExpressions": [*dig(term, "matchExpressions", []), *dig(term, "matchFields", [])]}
    )


def _fits(term: Json, node: Json) -> bool:
    by_field = {"matchExpressions": term.get("matchFields")}
    return selects(term, labels_of(node)) and selects(by_field, {"metadata.name": name_of(node)})


def _closed(snapshot: Snapshot, spec: Json, node: Json) -> str:
    taints = [
        taint
        for taint in dig(node, "spec.taints", [])
        if taint.get("effect") != "PreferNoSchedule"
        and not any(_tolerates(each, taint) for each in dig(spec, "tolerations", []))
    ]
    if not is_ready(node):
        return snapshot.say("node_is_down", node=name_of(node))
    if dig(node, "spec.unschedulable"):
        return snapshot.say("node_is_cordoned", node=name_of(node))
    if not taints:
        return ""
    taint = f"{taints[0]['key']}={taints[0].get('value', '')}".removesuffix("=") + f":{taints[0]['effect']}"
    return snapshot.say("node_is_tainted", node=name_of(node), taint=taint)


def _tolerates(toleration: Json, taint: Json) -> bool:
    return (
        dig(toleration, "effect", "") in ("", taint.get("effect"))
        and dig(toleration, "key", "") in ("", taint["key"])
        and (toleration.get("operator") == "Exists" or toleration.get("value", "") == taint.get("value", ""))
    )


def _request(spec: Json, resource: str) -> str:
    """The containers' requests as they were written, or that of an init container which asks for more."""

    def asked(kind: str) -> list[str]:
        requests = (dig(each, "resources.requests", {}).get(resource) for each in dig(spec, kind, []))
        return [str(each) for each in requests if each]

    running, first = asked("containers"), max(asked("initContainers"), key=quantity, default="0")
    return " + ".join(running) if sum(map(quantity, running)) >= quantity(first) and running else first
