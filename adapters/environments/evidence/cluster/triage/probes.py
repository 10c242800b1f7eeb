"""Probes that fail, and what in their settings explains it."""

import re
from dataclasses import dataclass

from adapters.environments.evidence.cluster.triage.objects import (
    Json,
    containers_of,
    dig,
    last_seen,
    message_of,
    owner_of,
    times_seen,
)
from adapters.environments.evidence.cluster.triage.snapshot import Snapshot, Workload
from core.text.formats import sentences

HASTY = 10  # seconds in which few programs start
_HANDLERS = ("httpGet", "grpc", "tcpSocket")
_WRONG_PROTOCOL = re.compile(
    r"malformed HTTP|HTTP response to HTTPS|HTTP request to an HTTPS|first record does not look like a TLS"
    r"|does not implement the grpc health|server preface"
)
_NO_CONNECTION = re.compile(r"refused|failed to connect|dial tcp|no route|strconv\.Atoi")


@dataclass(frozen=True)
class Failure:
    text: str
    message: str
    is_misconfigured: bool
    is_repeated: bool  # often enough for Kubernetes to act
    at: float


def failure(snapshot: Snapshot, workload: Workload, pod: Json, container: str, kind: str) -> Failure | None:
    """`kind` is liveness, readiness or startup."""
    # A service mesh rewrites a pod's probes to go through its sidecar, so the template's are the real ones.
    template = dig(snapshot.get(*owner_of(pod) or ("", "")), "spec.template.spec", {})
    containers = [*containers_of(template), *containers_of(pod.get("spec") or {})]
    spec = next((each for each in containers if each.get("name") == container), {})
    events = [
        event
        for event in snapshot.events("Pod", pod, "Unhealthy")
        if message_of(event).lower().startswith(kind) and is_about(event, container)
    ]
    if not (probe := spec.get(f"{kind}Probe")) or not events:
        return None
    message = re.sub(r"^\w+ probe (?:failed|errored)[^:]*:\s*", "", message_of(events[0]))
    # Settings that work in another pod of the same template are not the cause.
    works = kind != "liveness" and owner_of(pod) in workload.ready_on
    mistake = "" if works else _mistake(snapshot, spec, probe, message)
    text = snapshot.say(f"{kind}_fails", probe=_target(probe), container=container)
    is_repeated = sum(map(times_seen, events)) >= probe.get("failureThreshold", 3)
    hint = mistake or (_timing(snapshot, spec, probe) if kind != "readiness" else "")
    return Failure(sentences(text, hint), message, bool(mistake), is_repeated, last_seen(events[0]))


def is_about(event: Json, container: str) -> bool:
    path = dig(event, "involvedObject.fieldPath", "")
    return not path or path.endswith(f"{{{container}}}")


def allowance(probe: Json) -> int:
    """The seconds from a container's start until this probe has failed for good."""
    tries = probe.get("failureThreshold", 3) * probe.get("periodSeconds", 10)
    return int(probe.get("initialDelaySeconds", 0) + tries)


def ports_of(container: Json) -> list[int | str]:
    probes = (container.get(f"{kind}Probe") or {} for kind in ("readiness", "liveness", "startup"))
    return [port for probe in probes if (port := _port(probe))]


def _port(probe: Json) -> int | str:
    return next(filter(None, (dig(probe, f"{handler}.port") for handler in _HANDLERS)), "")


def _target(probe: Json) -> str:
    if http := probe.get("httpGet"):
        return f"{http.get('scheme', 'HTTP')} :{http.get('port')}{http.get('path', '/')}"
    if "exec" in probe:
        return " ".join(["exec", *dig(probe, "exec.command", [])[:1]])
    return f"{'gRPC' if 'grpc' in probe else 'TCP'} :{_port(probe)}"


def _mistake(snapshot: Snapshot, container: Json, probe: Json, message: str) -> str:
    declared = dig(container, "ports", [])
    known = [each.get(key) for each in declared for key in ("containerPort", "name")]
    if _WRONG_PROTOCOL.search(message):
        return snapshot.say("probe_protocol")
    if declared and _port(probe) not in ("", *known) and _NO_CONNECTION.search(message):
        ports = snapshot.names(each.get("containerPort") for each in declared)
        return snapshot.say("probe_port", port=_port(probe), ports=ports)
    if re.search(r"statuscode: 40[45]\b", message):
        return snapshot.say("probe_path")
    if re.search(r"statuscode: 40[13]\b", message):
        return snapshot.say("probe_refused")
    if "exec" in probe and re.search(r"executable file not found|command not found", message):
        return snapshot.say("probe_command")
    return ""


def _timing(snapshot: Snapshot, container: Json, probe: Json) -> str:
    if allowance(container.get("startupProbe") or probe) > HASTY:
        return ""
    return snapshot.say(
        "probe_timing",
        delay=probe.get("initialDelaySeconds", 0),
        period=probe.get("periodSeconds", 10),
        failures=probe.get("failureThreshold", 3),
    )
