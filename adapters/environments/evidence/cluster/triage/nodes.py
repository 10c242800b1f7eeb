"""Nodes whose trouble explains that of the pods on them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from adapters.environments.evidence.cluster.triage import pods
from adapters.environments.evidence.cluster.triage.containers import OUT_OF_MEMORY, STARTING, innermost
from adapters.environments.evidence.cluster.triage.objects import (
    Json,
    condition,
    created,
    dig,
    is_live,
    is_ready,
    message_of,
    name_of,
    owner_of,
    time_of,
)
from adapters.environments.evidence.cluster.triage.problems import (
    LIKELY,
    POSSIBLE,
    SHARED,
    SUSPECTED,
    Problem,
)
from adapters.environments.evidence.cluster.triage.snapshot import Snapshot, Workload
from core.text.formats import sentences

_PRESSURES = ("DiskPressure", "MemoryPressure", "PIDPressure")

Placed = list[tuple[Workload, Json]]


@dataclass(frozen=True)
class _Fault:
    text: str
    weight: float
    victims: Placed
    quote: str = ""
    at: float = 0


def problems(snapshot: Snapshot) -> tuple[list[Problem], set[str]]:
    """Those of nodes and of their victims, and the names of the pods that they explain."""
    placed: dict[str, Placed] = defaultdict(list)
    for workload in snapshot.workloads:
        for pod in workload.pods:
            placed[dig(pod, "spec.nodeName", "")].append((workload, pod))
    is_short_of_nodes = any(is_live(pod) for _, pod in placed.pop("", []))
    found: list[Problem] = []
    explained: set[str] = set()
    for name in sorted({*placed, *map(name_of, snapshot.all("Node"))}):
        faults = _faults(snapshot, snapshot.get("Node", name), placed[name], is_short_of_nodes)
        if fault := next(faults, None):
            found += _reported(snapshot, name, fault)
            explained |= {name_of(pod) for _, pod in fault.victims}
    return found, explained


def _reported(snapshot: Snapshot, node: str, fault: _Fault) -> Iterator[Problem]:
    victims, check = (
        dict.fromkeys(workload.name for workload, _ in fault.victims),
        snapshot.describe("Node", node),
    )
    affected = snapshot.say("affects", workloads=snapshot.names(victims)) if victims else ""
    yield Problem(node, sentences(fault.text, affected), fault.weight, fault.quote, fault.at, check)
    for name in victims if fault.weight else ():
        text = snapshot.say("on_bad_node", node=node)
        yield Problem(name, text, min(fault.weight, SUSPECTED), at=fault.at, check=check, follows=node)


def _faults(snapshot: Snapshot, node: Json, placed: Placed, is_short_of_nodes: bool) -> Iterator[_Fault]:
    """The plainest first."""
    present = [(w, pod) for w, pod in placed if dig(pod, "status.phase") not in ("Succeeded", "Failed")]
    unready = [(w, pod) for w, pod in present if is_live(pod) and not is_ready(pod)]
    evicted = [(w, pod) for w, pod in placed if pods.was_evicted(snapshot, pod)]
    ready = condition(node, "Ready")
    if ready and ready.get("status") != "True":
        since = time_of(ready, "lastTransitionTime")
        text = snapshot.say("node_down")
        # Every node that joins or leaves is not ready for a while, with only DaemonSets' pods on it.
        is_passing = snapshot.age(created(node)) < 5 * STARTING or dig(node, "spec.unschedulable")
        if any(workload.kind != "DaemonSet" for workload, _ in present):
            yield _Fault(text, _weight(present), present, message_of(ready), since)
        elif present:
            yield _Fault(text, 0 if is_passing else LIKELY, present, message_of(ready), since)
        elif name_of(node) == snapshot.alerting or (
            is_short_of_nodes and not is_passing and snapshot.is_recent(since)
        ):
            yield _Fault(text, LIKELY, [], message_of(ready), since)
    if (cut_off := condition(node, "NetworkUnavailable", "True")) and present:
        text, since = (
            snapshot.say("node_condition", name=cut_off["type"]),
            time_of(cut_off, "lastTransitionTime"),
        )
        yield _Fault(text, SHARED, present, message_of(cut_off), since)
    for kind in _PRESSURES:
        if (pressure := condition(node, kind, "True")) and (evicted or present):
            text, since = snapshot.say("node_condition", name=kind), time_of(pressure, "lastTransitionTime")
            quote = message_of(evicted[0][1]["status"] if evicted else pressure)
            yield _Fault(text, _weight(evicted), evicted, quote, since)
    by_node = [(w, pod) for w, pod in evicted if "The node " in message_of(pod["status"])]
    if _are_several(by_node):
        quote = message_of(by_node[0][1]["status"])
        yield _Fault(snapshot.say("node_evicts"), _weight(by_node), by_node, quote)
    stuck = [(w, pod) for w, pod in unready if _sandbox_error(snapshot, pod)]
    if _are_several(stuck):
        yield _Fault(snapshot.say("node_no_sandbox"), SHARED, stuck, _sandbox_error(snapshot, stuck[0][1]))
    only_here = [(w, pod) for w, pod in unready if _fails_only_there(snapshot, w, pod)]
    if _are_several(only_here) and 2 * len(only_here) >= len(present):
        yield _Fault(snapshot.say("node_in_common"), LIKELY, only_here)


def _weight(victims: Placed) -> float:
    """Less once every workload has its pods again."""
    return SHARED if any(len(workload.ready) < workload.desired for workload, _ in victims) else POSSIBLE


def _are_several(placed: Placed) -> bool:
    return len({workload for workload, _ in placed}) > 1


def _sandbox_error(snapshot: Snapshot, pod: Json) -> str:
    events = snapshot.events("Pod", pod, *pods.SANDBOX_EVENTS)
    has_run = any("waiting" not in dig(status, "state", {}) for status in pods.statuses(pod))
    if not events or has_run or dig(pod, "status.phase") != "Pending":
        return ""
    return "" if OUT_OF_MEMORY.search(message := message_of(events[0])) else innermost(message)


def _fails_only_there(snapshot: Snapshot, workload: Workload, pod: Json) -> bool:
    """Pods of the same template are ready, and all of them on other nodes."""
    elsewhere, node = workload.ready_on.get(owner_of(pod), ()), dig(pod, "spec.nodeName")
    return bool(elsewhere) and node not in elsewhere and snapshot.age(created(pod)) > 2 * STARTING
