"""Why a container does not start, keeps ending, or is not ready."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from adapters.environments.evidence.cluster.triage import images, log_lines, probes
from adapters.environments.evidence.cluster.triage.objects import (
    Json,
    containers_of,
    dig,
    message_of,
    name_of,
    time_of,
)
from adapters.environments.evidence.cluster.triage.problems import (
    EVIDENT,
    LIKELY,
    POSSIBLE,
    PROVEN,
    SUSPECTED,
    SYMPTOM,
    WEAK,
    Problem,
)
from adapters.environments.evidence.cluster.triage.snapshot import Snapshot, Workload
from core.text.formats import sentences

STARTING = 60  # seconds that any container may take to become ready
STEADY = 600  # one that ran for this long had started well
LOOP = 3  # restarts
OUT_OF_MEMORY = re.compile(r"OOM-?killed|memory limit too low|minimum memory limit", re.I)
_SIGNALS = {132: "SIGILL", 134: "SIGABRT", 137: "SIGKILL", 139: "SIGSEGV", 143: "SIGTERM"}


@dataclass(frozen=True)
class Container:
    snapshot: Snapshot
    workload: Workload
    pod: Json
    status: Json

    @property
    def name(self) -> str:
        return str(self.status.get("name", ""))

    @property
    def spec(self) -> Json:
        return next((each for each in containers_of(self.pod["spec"]) if each.get("name") == self.name), {})

    @property
    def is_init(self) -> bool:
        """It must end before the others start, unlike a sidecar that is listed with them."""
        return self.spec in dig(self.pod, "spec.initContainers", []) and "restartPolicy" not in self.spec

    @property
    def restarts(self) -> int:
        return int(self.status.get("restartCount", 0))

    @property
    def uptime(self) -> float:
        started = time_of(self.status, "state.running.startedAt")
        return self.snapshot.age(started) if started else 0

    def problems(self) -> Iterator[Problem]:
        waiting = dig(self.status, "state.waiting", {})
        reason, ended = waiting.get("reason", ""), dig(self.status, "state.terminated")
        if reason in images.WAITING_REASONS:
            yield images.pull_failure(self.snapshot, self.workload.name, self.pod, self.spec, waiting)
        elif reason.endswith("Error"):
            failed = [waiting, *self.snapshot.events("Pod", self.pod, "Failed")]
            yield self._not_started(reason, next(filter(None, map(message_of, failed)), ""))
        elif ended and not ended.get("exitCode") and (self.is_init or not self._always_restarts):
            return
        elif ended := ended or dig(self.status, "lastState.terminated"):
            yield from list(self._ended(ended)) or self._unready()
        else:
            yield from self._unready()

    @property
    def _always_restarts(self) -> bool:
        return bool(dig(self.pod, "spec.restartPolicy", "Always") == "Always")

    def _problem(self, text: str, weight: float, quote: str = "", *, is_symptom: bool = False) -> Problem:
        return Problem(self.workload.name, text, weight, quote, is_symptom=is_symptom)

    def _say(self, key: str, **values: object) -> str:
        subject = self.snapshot.say("init_container" if self.is_init else "container", name=self.name)
        return self.snapshot.say(key, container=subject, **values)

    def _probe(self, kind: str) -> probes.Failure | None:
        return probes.failure(self.snapshot, self.workload, self.pod, self.name, kind)

    def _not_started(self, reason: str, message: str) -> Problem:
        if OUT_OF_MEMORY.search(message):
            return self._problem(self._out_of_memory(), PROVEN, innermost(message))
        problem = self._problem(self._say("not_started", reason=reason), PROVEN, innermost(message))
        return replace(problem, cause=problem.quote)

    def _out_of_memory(self) -> str:
        limit = dig(self.spec, "resources.limits.memory")
        return self._say("oom", limit=limit) if limit else self._say("oom_no_limit")

    def _ended(self, ended: Json) -> Iterator[Problem]:
        snapshot, finished = self.snapshot, time_of(ended, "finishedAt")
        is_running = "running" in dig(self.status, "state", {})
        if is_running and not snapshot.is_recent(finished):
            return
        restarts = ""
        if self.restarts:
            key = "restarted_once" if self.restarts == 1 else "restarted"
            restarts = snapshot.say(key, count=self.restarts, time=snapshot.inquiry.clock(finished))
        is_back = bool(self.status.get("ready"))
        is_looping = not is_back or (self.restarts >= LOOP and self.uptime < STEADY)
        if ended.get("reason") == "OOMKilled":
            weight = PROVEN if is_looping else LIKELY if self.uptime < STEADY else SYMPTOM
            yield self._problem(sentences(self._out_of_memory(), restarts), weight)
            return
        if ended.get("reason") in ("StartError", "ContainerCannotRun"):
            if not is_running:
                yield self._not_started(ended["reason"], message_of(ended))
            return
        killer = self._killer(ended)
        if killer and killer.is_misconfigured:
            yield self._problem(sentences(killer.text, restarts), PROVEN, killer.message)
            return
        if not is_looping and finished - time_of(ended, "startedAt") < STEADY:
            return  # it stumbled as it started, as when a database comes up later, and is well now
        if killer:
            text, weight = sentences(killer.text, restarts), LIKELY if is_looping else WEAK
            yield self._problem(text, weight, killer.message, is_symptom=True)
            yield from self._complaint(previous=True, weight=weight)
        else:
            yield self._crash(ended, restarts, is_looping)

    def _killer(self, ended: Json) -> probes.Failure | None:
        """The probe for which the kubelet ended it."""
        kills = [message_of(event) for event in self.snapshot.events("Pod", self.pod, "Killing")]
        for kind in ("liveness", "startup"):
            is_named = any(f"{self.name} failed {kind} probe" in message for message in kills)
            was_signalled = ended.get("exitCode") in (0, 137, 143)
            failure = self._probe(kind)
            if failure and (
                is_named or (failure.is_repeated and (was_signalled or failure.is_misconfigured))
            ):
                return failure if ended.get("exitCode") != 1 or is_named else None
        return None

    def _crash(self, ended: Json, restarts: str, is_looping: bool) -> Problem:
        previous = "terminated" not in dig(self.status, "state", {})
        log = self.snapshot.log(self.pod, self.name, previous=previous)
        line = log_lines.why(log) or log_lines.why(message_of(ended)) or message_of(ended)
        code = ended.get("exitCode", 0)
        shown = f"{code}, {_SIGNALS[code]}" if code in _SIGNALS else code
        key = "exits" if not code else "crashes" if is_looping and self.restarts else "crashed"
        text = sentences(self._say(key, code=shown), restarts, self._port_clash())
        # A program that cannot reach another is more often its victim than the cause.
        is_symptom = not line or log_lines.is_about_network(line)
        weight = WEAK if not is_looping else SUSPECTED if is_symptom else EVIDENT
        problem = self._problem(text, weight, line or log_lines.last_line(log), is_symptom=is_symptom)
        return replace(
            problem, check=self._logs_command(previous), quoting="log_says" if line else "log_ends"
        )

    def _port_clash(self) -> str:
        def ports(container: Json) -> set[tuple[int, str]]:
            return {(p.get("containerPort"), p.get("protocol", "TCP")) for p in dig(container, "ports", [])}

        for other in dig(self.pod, "spec.containers", []):
            if other.get("name") != self.name and (both := ports(other) & ports(self.spec)):
                return self.snapshot.say("port_clash", other=other["name"], port=min(both)[0])
        return ""

    def _unready(self) -> Iterator[Problem]:
        if "running" not in dig(self.status, "state", {}):
            return
        if self.status.get("ready"):
            doomed = self._probe("liveness")
            if doomed and doomed.is_misconfigured and self.snapshot.age(doomed.at) < STARTING <= self.uptime:
                yield self._problem(doomed.text, LIKELY, doomed.message)
            return
        kind = "startup" if self.status.get("started") is False else "readiness"
        failure = self._probe(kind) or self._probe("startup")
        allowed = max(STARTING, probes.allowance(self.spec.get(f"{kind}Probe") or {}))
        if failure and failure.is_misconfigured and failure.is_repeated:
            yield self._problem(failure.text, PROVEN, failure.message)
        elif self.uptime > allowed:
            text = failure.text if failure else self._say("init_waits" if self.is_init else "not_ready")
            yield self._problem(text, SYMPTOM, failure.message if failure else "", is_symptom=True)
            yield from self._complaint(previous=False, weight=SYMPTOM)
        elif failure and failure.is_repeated and not self.workload.ready:
            yield self._problem(failure.text, POSSIBLE, failure.message, is_symptom=True)
            yield from self._complaint(previous=False, weight=POSSIBLE)

    def _complaint(self, *, previous: bool, weight: float) -> Iterator[Problem]:
        log = self.snapshot.log(self.pod, self.name, previous=previous)
        line = log_lines.why(log)
        if quote := line or (log_lines.last_line(log) if self.is_init else ""):
            problem = self._problem("", weight, quote, is_symptom=True)
            yield replace(
                problem, check=self._logs_command(previous), quoting="log_says" if line else "log_ends"
            )

    def _logs_command(self, previous: bool) -> str:
        command = f"kubectl -n {self.snapshot.namespace} logs {name_of(self.pod)} -c {self.name}"
        return f"{command} --previous" if previous else command


def innermost(message: str) -> str:
    """The runtime's message without the layers that only passed it on."""
    layers = r"^.*(?:rpc error: code = \w+ desc = |(?:runc|OCI runtime) create failed: |container process: )"
    return re.sub(layers, "", message).removeprefix("Error: ").removesuffix(": unknown")
