"""Services and Ingresses that lead to no pod or port, and workloads that are scaled to nothing."""

import json
import re
from collections.abc import Iterator

from adapters.environments.evidence.cluster.triage import probes
from adapters.environments.evidence.cluster.triage.calls import Calls
from adapters.environments.evidence.cluster.triage.objects import (
    Json,
    containers_of,
    created,
    dig,
    edited,
    last_seen,
    message_of,
    name_of,
    selector_text,
)
from adapters.environments.evidence.cluster.triage.problems import (
    EVIDENT,
    LIKELY,
    POSSIBLE,
    PROVEN,
    SUSPECTED,
    SYMPTOM,
    Problem,
)
from adapters.environments.evidence.cluster.triage.snapshot import Snapshot, Workload
from core.text.formats import sentences


def problems(snapshot: Snapshot, calls: Calls) -> Iterator[Problem]:
    if not snapshot.sees("Service"):
        return
    for service in snapshot.all("Service"):
        if dig(service, "spec.selector") and dig(service, "spec.type") != "ExternalName":
            if running := [workload for workload in snapshot.backends(service) if workload.live]:
                yield from _ports(snapshot, calls, service, running)
            elif snapshot.sees("Pod") and not any(each.desired for each in snapshot.backends(service)):
                yield from _selector(snapshot, calls, service)
        if dig(service, "spec.type") == "LoadBalancer" and not dig(service, "status.loadBalancer.ingress"):
            for event in snapshot.events("Service", service)[:1]:
                text = snapshot.say("no_load_balancer", service=name_of(service))
                check = snapshot.describe("Service", name_of(service))
                yield Problem(name_of(service), text, SYMPTOM, message_of(event), created(service), check)
    yield from _ingresses(snapshot, calls)


def scaled_to_zero(snapshot: Snapshot, calls: Calls) -> Iterator[Problem]:
    scalers = {dig(each, "spec.scaleTargetRef.name") for each in snapshot.all("HorizontalPodAutoscaler")}
    for workload in snapshot.workloads:
        item, services = workload.item, snapshot.services(workload)
        if workload.kind not in ("Deployment", "StatefulSet") or not item or workload.desired:
            continue
        empty = [each for each in services if not any(other.live for other in snapshot.backends(each))]
        if services and not empty:
            continue  # another workload serves in its place, as in a blue-green release
        users = [user for service in empty for user in calls.users(name_of(service))]
        events = snapshot.events(workload.kind, item, "ScalingReplicaSet", "SuccessfulDelete")
        at = max(map(last_seen, events), default=0)
        is_new = snapshot.is_recent(at or edited(item) or created(item))
        is_automatic = workload.name in scalers or dig(item, "metadata.ownerReferences")
        if snapshot.alerts(workload) or (is_new and users and not is_automatic):
            weight = PROVEN
        elif is_new and not is_automatic:
            weight = LIKELY if empty else POSSIBLE
        elif users and not is_automatic and not snapshot.is_unchanged(item):
            weight = POSSIBLE
        else:
            continue
        text = snapshot.say("no_replicas", kind=workload.kind)
        used = snapshot.say("used_by", users=snapshot.names(users)) if users else ""
        check = snapshot.describe(workload.kind, workload.name)
        yield Problem(workload.name, sentences(text, used), weight, at=at, check=check)


def _selector(snapshot: Snapshot, calls: Calls, service: Json) -> Iterator[Problem]:
    name, selector = name_of(service), service["spec"]["selector"]
    users, meant = calls.users(name), _meant(snapshot, service)
    if snapshot.backends(service) and not (meant and meant.name == name):
        return  # its workload is scaled to zero, which is reported by itself
    is_alerting = name == snapshot.alerting or bool(meant and snapshot.alerts(meant))
    is_new = not snapshot.is_unchanged(service, meant.item if meant else {})
    if not (is_alerting or (meant and is_new) or (users and (meant or is_new))):
        return  # left behind by something that was removed
    text = snapshot.say("selector", service=name, selector=selector_text({"matchLabels": selector}))
    if meant:
        near = {k: v for k, v in meant.labels.items() if k in selector or v in selector.values()}
        labels = selector_text({"matchLabels": near or dig(meant.item, "spec.selector.matchLabels", {})})
        text = sentences(text, snapshot.say("pod_labels", workload=meant.name, labels=labels))
    weight = PROVEN if meant and (users or is_alerting) else LIKELY if meant or is_alerting else SYMPTOM
    yield Problem(meant.name if meant else name, text, weight, check=snapshot.describe("Service", name))


def _meant(snapshot: Snapshot, service: Json) -> Workload | None:
    """The running workload that the Service was evidently made for."""
    running = [workload for workload in snapshot.workloads if workload.live and not workload.is_batch]
    stem = re.sub(r"-(?:svc|service)$", "", name_of(service))
    if named := [workload for workload in running if workload.name in (name_of(service), stem)]:
        return named[0]
    values = set(service["spec"]["selector"].values()) | {stem}
    alike = [each for each in running if not snapshot.services(each) and values & set(each.labels.values())]
    return alike[0] if len(alike) == 1 else None


def _ports(snapshot: Snapshot, calls: Calls, service: Json, running: list[Workload]) -> Iterator[Problem]:
    name, ports, workload = name_of(service), dig(service, "spec.ports", []), running[0]
    if snapshot.is_unchanged(service, *(each.item for each in running)) and not snapshot.alerts(workload):
        return
    faults = [(port, [_port_fault(snapshot, name, port, each) for each in running]) for port in ports]
    wrong = [(port, texts[0]) for port, texts in faults if all(texts)]
    for port, text in wrong:
        is_used = calls.uses_port(name, port)
        # A spare port, such as one for metrics, often leads nowhere. A headless Service maps no ports.
        if (is_used or len(wrong) == len(ports)) and dig(service, "spec.clusterIP") != "None":
            weight = EVIDENT if is_used else SUSPECTED
            yield Problem(workload.name, text, weight, check=snapshot.describe("Service", name))


def _port_fault(snapshot: Snapshot, service: str, port: Json, workload: Workload) -> str:
    target, protocol = port.get("targetPort") or port.get("port"), port.get("protocol", "TCP")
    containers = containers_of(workload.live[0].get("spec") or {})
    declared = [each for container in containers for each in dig(container, "ports", [])]
    if matching := [each for each in declared if target in (each.get("containerPort"), each.get("name"))]:
        actual = [each.get("protocol", "TCP") for each in matching]
        if protocol in actual:
            return ""
        return snapshot.say("protocol", service=service, port=target, protocol=protocol, actual=actual[0])
    own = [p.get("containerPort") for each in containers_of(workload.spec) for p in dig(each, "ports", [])]
    if isinstance(target, str):
        return snapshot.say("target_port_name", service=service, target=target)
    # A program may listen on a port that it does not declare.
    settings = json.dumps([[each.get(key) for key in ("env", "args", "command")] for each in containers])
    probed = [port for each in containers for port in probes.ports_of(each)]
    if not own or target in probed or re.search(rf'(?:"|=|[" =\d\]]:| ){target}\b', settings):
        return ""
    return snapshot.say("target_port", service=service, target=target, ports=snapshot.names(own))


def _ingresses(snapshot: Snapshot, calls: Calls) -> Iterator[Problem]:
    for name, routes in calls.routes.items():
        service = snapshot.get("Service", name)
        ports = dig(service, "spec.ports", [])
        for route in routes:
            ingress = name_of(route.ingress)
            fits = any(route.port in (each.get("port"), each.get("name")) for each in ports)
            if fits or dig(service, "spec.type") == "ExternalName":
                continue
            is_alerting = snapshot.alerting in (name, ingress)
            if snapshot.is_unchanged(route.ingress, service) and not is_alerting:
                continue
            if service:
                listed = snapshot.names(each.get("port") for each in ports)
                text = snapshot.say(
                    "ingress_port", ingress=ingress, service=name, port=route.port, ports=listed
                )
            else:
                text = snapshot.say("ingress_service", ingress=ingress, service=name)
            component = next((each.name for each in snapshot.backends(service)), name if service else ingress)
            yield Problem(component, text, LIKELY, check=snapshot.describe("Ingress", ingress))
