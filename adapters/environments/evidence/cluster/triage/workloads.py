"""What is wrong with one workload: its pods, its controller and its autoscaler."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from adapters.environments.evidence.cluster.triage import pods, quotas
from adapters.environments.evidence.cluster.triage.containers import STARTING
from adapters.environments.evidence.cluster.triage.objects import (
    Json,
    condition,
    created,
    dig,
    edited,
    is_live,
    is_ready,
    message_of,
    name_of,
    owner_of,
    time_of,
)
from adapters.environments.evidence.cluster.triage.problems import POSSIBLE, SYMPTOM, WEAK, Problem
from adapters.environments.evidence.cluster.triage.snapshot import Snapshot, Workload
from core.text.formats import sentences

PODS_EXAMINED = 3  # of each workload, since its pods mostly fail alike
STILL_SERVING = 0.85  # scales the weight of a fault in a workload that has ready pods
BATCH = 0.7  # and in a Job, on which no request waits


def problems(snapshot: Snapshot, workload: Workload, explained: set[str]) -> list[Problem]:
    """`explained` names the pods whose node is at fault."""
    unwell = [pod for pod in workload.pods if _is_unwell(snapshot, workload, pod)]
    examined = sorted((p for p in unwell if name_of(p) not in explained), key=partial(_obscurity, snapshot))[
        :PODS_EXAMINED
    ]
    found = [problem for pod in examined for problem in pods.problems(snapshot, workload, pod)]
    found += _refusals(snapshot, workload)
    if workload.is_batch:
        found += _failed_job(snapshot, workload)
    elif not any(name_of(pod) in explained for pod in unwell):
        found += _controller(snapshot, workload, is_explained=bool(found))
    is_serving = any(pod not in examined for pod in workload.ready)
    scale = BATCH if workload.is_batch else STILL_SERVING if is_serving else 1
    return [replace(problem, weight=problem.weight * scale) for problem in found]


def autoscalers(snapshot: Snapshot) -> Iterator[Problem]:
    for scaler in snapshot.all("HorizontalPodAutoscaler"):
        target, check = dig(scaler, "spec.scaleTargetRef.name", ""), snapshot.describe("hpa", name_of(scaler))
        limited = condition(scaler, "ScalingLimited", "True")
        broken = condition(scaler, "ScalingActive", "False") or condition(scaler, "AbleToScale", "False")
        most = dig(scaler, "spec.maxReplicas")
        if limited.get("reason") == "TooManyReplicas" and most != dig(scaler, "spec.minReplicas", 1):
            since = time_of(limited, "lastTransitionTime")
            text = sentences(snapshot.say("hpa_limit", count=most), *_utilization(snapshot, scaler))
            yield Problem(target, text, 0 if snapshot.is_old(since) else POSSIBLE, at=since, check=check)
        elif broken.get("reason", "").startswith("Failed"):
            weight = WEAK if target == snapshot.alerting else 0
            yield Problem(target, snapshot.say("hpa_broken"), weight, message_of(broken), check=check)


def _utilization(snapshot: Snapshot, scaler: Json) -> Iterator[str]:
    targets = {
        dig(each, "resource.name"): dig(each, "resource.target.averageUtilization")
        for each in dig(scaler, "spec.metrics", [])
    }
    for each in dig(scaler, "status.currentMetrics", []):
        name, now = dig(each, "resource.name"), dig(each, "resource.current.averageUtilization")
        if now and targets.get(name) and now > targets[name]:
            yield snapshot.say("hpa_usage", resource=name, now=now, target=targets[name])


def _obscurity(snapshot: Snapshot, pod: Json) -> tuple[bool, ...]:
    """Sorts first the pods that have most to tell."""
    has_restarted = any(status.get("restartCount") for status in pods.statuses(pod))
    is_quiet = not has_restarted and not snapshot.events("Pod", pod)
    return is_ready(pod) and not has_restarted, is_quiet, not is_live(pod), is_ready(pod)


def _is_unwell(snapshot: Snapshot, workload: Workload, pod: Json) -> bool:
    if is_live(pod):
        # A passing warning does not count against a pod that is ready, but failing probes may soon end it.
        restarted = any(status.get("restartCount") for status in pods.statuses(pod))
        restarted = restarted and snapshot.is_recent(pods.ended_at(pod))
        return not is_ready(pod) or restarted or bool(snapshot.events("Pod", pod, "Unhealthy"))
    if deleted := time_of(pod, "metadata.deletionTimestamp"):
        return len(workload.ready) < workload.desired and snapshot.age(deleted) > STARTING
    if workload.is_batch:
        job = _latest_failure(snapshot, workload)
        return dig(pod, "status.phase") == "Failed" and owner_of(pod) == ("Job", name_of(job))
    return pods.was_evicted(snapshot, pod)


def _refusals(snapshot: Snapshot, workload: Workload) -> Iterator[Problem]:
    """A refusal counts only while the controller still lacks pods."""
    if workload.children:
        kind, controllers = "Job" if workload.is_batch else "ReplicaSet", workload.children
    else:
        kind, controllers = workload.kind, [workload.item]
    for controller in controllers:
        own = [pod for pod in workload.live if owner_of(pod) == (kind, name_of(controller))]
        if kind == "Job":
            is_short = not own and not _has_ended(controller)
        elif kind == "ReplicaSet":
            is_short = max(len(own), dig(controller, "status.replicas", 0)) < dig(
                controller, "spec.replicas", 1
            )
        else:
            counted = dig(controller, "status.replicas") or dig(
                controller, "status.currentNumberScheduled", 0
            )
            is_short = max(len(workload.live), counted) < workload.desired
        failure = condition(controller, "ReplicaFailure", "True")
        events = snapshot.events(kind, controller, "FailedCreate")
        if is_short and (message := next(filter(None, map(message_of, [*events, failure])), "")):
            first = min((time_of(event, "firstTimestamp") for event in events), default=0)
            since = time_of(failure, "lastTransitionTime") or first
            yield from quotas.refusal(snapshot, workload, message, since)
            return


def _failure(job: Json) -> Json:
    """It is not marked as failed until its last pod is gone."""
    return condition(job, "Failed", "True") or condition(job, "FailureTarget", "True")


def _has_ended(job: Json) -> bool:
    return bool(condition(job, "Complete", "True") or _failure(job))


def _latest_failure(snapshot: Snapshot, workload: Workload) -> Json:
    """Its last Job to end, if that failed lately."""
    job = next(filter(_has_ended, workload.children), {})
    failed = _failure(job)
    is_news = snapshot.is_recent(time_of(failed, "lastTransitionTime") or created(job))
    return job if failed and (is_news or snapshot.alerts(workload)) else {}


def _failed_job(snapshot: Snapshot, workload: Workload) -> Iterator[Problem]:
    if job := _latest_failure(snapshot, workload):
        failed = _failure(job)
        text = snapshot.say("job_failed", job=name_of(job), reason=failed.get("reason", "Failed"))
        at, check = time_of(failed, "lastTransitionTime"), snapshot.describe("Job", name_of(job))
        yield Problem(workload.name, text, SYMPTOM, message_of(failed), at, check)


def _controller(snapshot: Snapshot, workload: Workload, *, is_explained: bool) -> Iterator[Problem]:
    item, check = workload.item, snapshot.describe(workload.kind, workload.name)
    is_short = len(workload.ready) < workload.desired
    stuck = condition(item, "Progressing", "False")
    if stuck and (is_short or dig(item, "status.updatedReplicas", 0) < workload.desired or is_explained):
        at = time_of(stuck, "lastTransitionTime")
        weight = WEAK if is_explained else SYMPTOM
        yield Problem(workload.name, snapshot.say("rollout_stuck"), weight, message_of(stuck), at, check)
    if is_explained or not is_short or not item:
        return
    if not snapshot.sees("Pod"):
        ready = dig(item, "status.readyReplicas") or dig(item, "status.numberReady", 0)
        if ready < workload.desired:
            text = snapshot.say("ready", ready=ready, desired=workload.desired)
            yield Problem(workload.name, text, POSSIBLE if ready else SYMPTOM, check=check)
    elif dig(item, "spec.paused"):
        yield Problem(workload.name, snapshot.say("paused"), SYMPTOM, check=check)
    elif not workload.live and snapshot.age(edited(item) or created(item)) > STARTING:
        is_ignored = dig(item, "status.observedGeneration", 0) < dig(item, "metadata.generation", 0)
        key = "controller_silent" if is_ignored else "no_pods"
        yield Problem(workload.name, snapshot.say(key), SYMPTOM, check=check, cause=key)
    elif workload.live and not workload.ready:
        yield Problem(workload.name, snapshot.say("starting"), WEAK, check=check, is_symptom=True)
