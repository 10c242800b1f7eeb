"""Why one pod is unwell."""

import re
from collections.abc import Iterator
from dataclasses import replace

from adapters.environments.evidence.cluster.triage import scheduling
from adapters.environments.evidence.cluster.triage.containers import (
    OUT_OF_MEMORY,
    STARTING,
    Container,
    innermost,
)
from adapters.environments.evidence.cluster.triage.objects import (
    Json,
    condition,
    created,
    dig,
    is_ready,
    last_seen,
    message_of,
    name_of,
    time_of,
)
from adapters.environments.evidence.cluster.triage.problems import LIKELY, POSSIBLE, PROVEN, SYMPTOM, Problem
from adapters.environments.evidence.cluster.triage.snapshot import Snapshot, Workload
from core.text.formats import sentences

SANDBOX_EVENTS = ("FailedCreatePodSandBox", "NetworkNotReady")
_VOLUME_EVENTS = ("FailedMount", "FailedAttachVolume", "FailedMapVolume")


def problems(snapshot: Snapshot, workload: Workload, pod: Json) -> Iterator[Problem]:
    is_pending = dig(pod, "status.phase") == "Pending"
    since = created(pod) if is_pending else time_of(condition(pod, "Ready"), "lastTransitionTime")
    for problem in _problems(snapshot, workload, pod):
        check = problem.check or snapshot.describe("Pod", name_of(pod))
        yield replace(problem, at=problem.at or (ended_at(pod) if is_ready(pod) else since), check=check)


def statuses(pod: Json) -> list[Json]:
    return [*dig(pod, "status.initContainerStatuses", []), *dig(pod, "status.containerStatuses", [])]


def ended_at(pod: Json) -> float:
    """When one of its containers last ended, or 0."""
    paths = ("state.terminated.finishedAt", "lastState.terminated.finishedAt")
    return max((time_of(status, *paths) for status in statuses(pod)), default=0)


def was_evicted(snapshot: Snapshot, pod: Json) -> bool:
    """Lately, by its node: under pressure, or on arrival for want of room."""
    reason = dig(pod, "status.reason", "")
    is_eviction = reason in ("Evicted", "UnexpectedAdmissionError") or reason.startswith("OutOf")
    return is_eviction and snapshot.is_recent(_evicted_at(snapshot, pod))


def _evicted_at(snapshot: Snapshot, pod: Json) -> float:
    disrupted = time_of(condition(pod, "DisruptionTarget"), "lastTransitionTime")
    events = map(last_seen, snapshot.events("Pod", pod, "Evicted"))
    return disrupted or max(created(pod), ended_at(pod), *events)


def _problems(snapshot: Snapshot, workload: Workload, pod: Json) -> Iterator[Problem]:
    if was_evicted(snapshot, pod):
        text = snapshot.say("evicted", node=dig(pod, "spec.nodeName", "?"), reason=pod["status"]["reason"])
        weight = LIKELY if len(workload.ready) < workload.desired else POSSIBLE
        yield Problem(workload.name, text, weight, message_of(pod["status"]), _evicted_at(snapshot, pod))
    elif dig(pod, "metadata.deletionTimestamp"):
        held = snapshot.names(dig(pod, "metadata.finalizers", []))
        text = snapshot.say("terminating", pod=name_of(pod))
        text = sentences(text, snapshot.say("finalizers", names=held) if held else "")
        yield Problem(workload.name, text, LIKELY, at=time_of(pod, "metadata.deletionTimestamp"))
    elif not dig(pod, "spec.nodeName"):
        yield from scheduling.unscheduled(snapshot, workload.name, pod)
    else:
        containers = (Container(snapshot, workload, pod, status) for status in statuses(pod))
        found = [problem for container in containers for problem in container.problems()]
        yield from found or _not_set_up(snapshot, workload.name, pod)


def _not_set_up(snapshot: Snapshot, component: str, pod: Json) -> Iterator[Problem]:
    """What stops a pod while none of its containers is at fault."""
    is_late = snapshot.age(created(pod)) > 2 * STARTING
    if dig(pod, "status.phase") != "Pending":
        gates = (gate["conditionType"] for gate in dig(pod, "spec.readinessGates", []))
        if is_late and (closed := [gate for gate in gates if not condition(pod, gate, "True")]):
            text = snapshot.say("readiness_gate", gates=snapshot.names(closed))
            yield Problem(component, text, SYMPTOM, message_of(condition(pod, closed[0])))
        return
    if any("waiting" not in dig(status, "state", {}) for status in statuses(pod)):
        return  # an init container has run, so the sandbox and the volumes are there
    # The kubelet follows each real error with one that says only that it timed out.
    volumes = sorted(snapshot.events("Pod", pod, *_VOLUME_EVENTS), key=lambda e: "timed out" in message_of(e))
    if sandbox := snapshot.events("Pod", pod, *SANDBOX_EVENTS):
        message = innermost(message_of(sandbox[0]))
        if OUT_OF_MEMORY.search(message):
            limits = (dig(each, "resources.limits.memory", "?") for each in dig(pod, "spec.containers", []))
            yield Problem(component, snapshot.say("oom_at_start", limit=" + ".join(limits)), PROVEN, message)
        else:
            message = re.sub(r'^failed to setup network for sandbox "\w+": ', "", message)
            yield Problem(component, snapshot.say("no_sandbox"), LIKELY, message, cause="sandbox")
    elif volumes:
        message = message_of(volumes[0])
        cause = message.rpartition(" : ")[2]
        yield Problem(component, snapshot.say("not_mounted"), PROVEN, message, cause=cause)
    elif is_late:
        latest = snapshot.events("Pod", pod) or snapshot.events("Pod", pod, "Pulling")
        text = snapshot.say("not_created", node=pod["spec"]["nodeName"])
        yield Problem(component, text, POSSIBLE, message_of(latest[0]) if latest else "")
