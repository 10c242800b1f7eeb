"""Addresses in environment variables that lead to no Service or port.

Many such addresses are never used, so one counts only with a sign that it matters.
"""

from collections.abc import Iterator
from difflib import get_close_matches

from adapters.environments.evidence.cluster.triage import log_lines, quotas
from adapters.environments.evidence.cluster.triage.calls import Call, Calls
from adapters.environments.evidence.cluster.triage.objects import created, dig, edited, name_of
from adapters.environments.evidence.cluster.triage.pods import statuses
from adapters.environments.evidence.cluster.triage.problems import (
    LIKELY,
    PROVEN,
    SHARED,
    SUSPECTED,
    SYMPTOM,
    Problem,
)
from adapters.environments.evidence.cluster.triage.snapshot import Snapshot, Workload
from core.text.formats import sentences

TYPO = 0.85  # how alike two names are, as difflib measures it


def problems(snapshot: Snapshot, calls: Calls) -> Iterator[Problem]:
    if not snapshot.sees("Service"):
        return
    workloads = {workload.name: workload for workload in snapshot.workloads if workload.live}
    names = list(map(name_of, snapshot.all("Service")))
    for name, made in calls.by_service.items():
        if service := snapshot.get("Service", name):
            ports = [each.get("port") for each in dig(service, "spec.ports", [])]
            # These resolve straight to their targets, so any port may work.
            if dig(service, "spec.clusterIP") != "None" and dig(service, "spec.type") != "ExternalName":
                for call in made:
                    if call.port and call.port not in ports:
                        yield from _wrong_port(snapshot, call, snapshot.names(ports))
        elif made and name in workloads and not snapshot.services(workloads[name]):
            yield from _missing_service(snapshot, workloads[name], made)
        elif made:
            # Comparing every name with every other is slow, and one typo leaves one end intact.
            alike = [each for each in names if each[:3] == name[:3] or each[-3:] == name[-3:]]
            nearest = get_close_matches(name, alike, n=1, cutoff=TYPO)
            for call in made:
                yield from _wrong_host(snapshot, call, "".join(nearest))
    for workload, made in calls.by_caller.items():
        yield from _outside_dns(snapshot, workload, [call for call in made if call.service in names])


def _log(snapshot: Snapshot, workload: Workload, container: str) -> str:
    pod = workload.live[0]
    status = next((each for each in statuses(pod) if each.get("name") == container), {})
    is_waiting = not status or "waiting" in dig(status, "state", {})
    if is_waiting and not status.get("restartCount"):
        return ""
    return snapshot.log(pod, container, previous=is_waiting)


def _is_new(snapshot: Snapshot, call: Call) -> bool:
    """Whether the address may have been set in the last day."""
    caller = call.caller
    rolled = created(caller.children[0]) if caller.children else edited(caller.item)
    return not snapshot.is_old(max(rolled, edited(call.config))) or snapshot.alerts(caller)


def _reported(snapshot: Snapshot, call: Call, text: str, line: str, unproven: float) -> Iterator[Problem]:
    check = snapshot.describe(call.caller.kind, call.caller.name)
    if line:
        yield Problem(
            call.caller.name, text, PROVEN, line, check=check, quoting="log_says", cause=call.address
        )
    elif unproven:
        yield Problem(call.caller.name, text, unproven, check=check, cause=call.address)


def _wrong_port(snapshot: Snapshot, call: Call, ports: str) -> Iterator[Problem]:
    text = snapshot.say(
        "address_port", variable=call.variable, address=call.address, service=call.service, ports=ports
    )
    line = log_lines.failure_about(_log(snapshot, call.caller, call.container), str(call.port))
    is_new = _is_new(snapshot, call) or snapshot.is_recent(edited(snapshot.get("Service", call.service)))
    yield from _reported(snapshot, call, text, line, SUSPECTED if is_new else 0)


def _wrong_host(snapshot: Snapshot, call: Call, nearest: str) -> Iterator[Problem]:
    text = snapshot.say("address_host", variable=call.variable, address=call.address)
    text = sentences(text, snapshot.say("nearest_service", service=nearest) if nearest else "")
    line = log_lines.failure_about(_log(snapshot, call.caller, call.container), call.service)
    # A name may resolve outside the cluster, so only a failed lookup proves that it does not.
    line = line if log_lines.UNRESOLVED.search(line) else ""
    yield from _reported(snapshot, call, text, line, SYMPTOM if nearest and _is_new(snapshot, call) else 0)


def _missing_service(snapshot: Snapshot, workload: Workload, made: list[Call]) -> Iterator[Problem]:
    if not (callers := [call.caller.name for call in made if call.caller is not workload]):
        return
    text = snapshot.say("service_missing", service=workload.name, callers=snapshot.names(callers))
    check = f"kubectl -n {snapshot.namespace} get services"
    share, quota, usage = quotas.fullest(snapshot, "services")
    if share >= 1:
        full = snapshot.say("quota_full", usage=usage, service=workload.name)
        yield Problem(quota, full, SHARED, check=snapshot.describe("ResourceQuota", quota))
    yield Problem(workload.name, text, PROVEN, check=check, follows=quota if share >= 1 else "")


def _outside_dns(snapshot: Snapshot, workload: Workload, made: list[Call]) -> Iterator[Problem]:
    """A pod that does not ask the cluster's DNS cannot find any Service by name."""
    policy = dig(workload.spec, "dnsPolicy", "ClusterFirst")
    uses_the_node = policy == "Default" or (policy == "ClusterFirst" and workload.spec.get("hostNetwork"))
    if not workload.live or not (uses_the_node or policy == "None"):
        return
    container = made[0].container if made else dig(workload.spec, "containers", [{}])[0].get("name", "")
    line = log_lines.failed_lookup(_log(snapshot, workload, container)) if made or not uses_the_node else ""
    if line or (made and uses_the_node and _is_new(snapshot, made[0])):
        text = snapshot.say("dns_policy", policy=policy)
        check = snapshot.describe(workload.kind, workload.name)
        yield Problem(workload.name, text, PROVEN if line else LIKELY, line, check=check, quoting="log_says")
