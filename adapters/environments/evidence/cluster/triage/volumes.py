"""Claims that are missing or not bound, and why no volume fits."""

from collections.abc import Iterator

from adapters.environments.evidence.cluster.triage import quotas
from adapters.environments.evidence.cluster.triage.objects import (
    Json,
    dig,
    labels_of,
    message_of,
    name_of,
    quantity,
    selector_text,
    selects,
)
from adapters.environments.evidence.cluster.triage.problems import PROVEN, Problem
from adapters.environments.evidence.cluster.triage.snapshot import Snapshot
from core.text.formats import sentences

CLAIM = "PersistentVolumeClaim"


def claim_problems(snapshot: Snapshot, component: str, pod: Json) -> Iterator[Problem]:
    if not snapshot.sees(CLAIM):
        return
    for volume in dig(pod, "spec.volumes", []):
        name = dig(volume, "persistentVolumeClaim.claimName")
        if "ephemeral" in volume:
            name = f"{name_of(pod)}-{volume['name']}"
        if name and (said := _fault(snapshot, name)):
            text, quote = said
            yield Problem(component, text, PROVEN, quote, check=snapshot.describe("pvc", name), cause=name)


def _fault(snapshot: Snapshot, name: str) -> tuple[str, str] | None:
    if not (claim := snapshot.get(CLAIM, name)):
        _, quota, usage = quotas.fullest(snapshot, "requests.storage", "persistentvolumeclaims")
        hint = snapshot.say("quota_may_refuse", quota=quota, usage=usage)
        missing = snapshot.say("claim_missing", claim=name)
        return sentences(missing, hint if quota else ""), ""
    if dig(claim, "metadata.deletionTimestamp"):
        return snapshot.say("claim_deleted", claim=name), ""
    if dig(claim, "status.phase") == "Lost":
        return snapshot.say("claim_lost", claim=name, volume=dig(claim, "spec.volumeName", "")), ""
    if dig(claim, "status.phase") != "Pending":
        return None
    failures = snapshot.events(CLAIM, claim, "ProvisioningFailed", "FailedBinding", "VolumeMismatch")
    if not failures and snapshot.events(CLAIM, claim, "WaitForFirstConsumer", "WaitForPodScheduled"):
        return None  # it waits for the pod, so the pod's own trouble is the cause
    event = next(iter(failures or snapshot.events(CLAIM, claim, "ExternalProvisioning")), {})
    is_provisioned = "Provisioning" in event.get("reason", "")
    nearest = "" if is_provisioned else _nearest_volume(snapshot, claim)
    return sentences(snapshot.say("claim_unbound", claim=name), nearest), message_of(event)


def _nearest_volume(snapshot: Snapshot, claim: Json) -> str:
    """What keeps the claim from the volume that fits it best."""
    wanted = dig(claim, "spec.volumeName")
    ours = [
        volume
        for volume in snapshot.all("PersistentVolume")
        if wanted in (None, name_of(volume))
        and (wanted or dig(volume, "spec.claimRef.namespace", snapshot.namespace) == snapshot.namespace)
    ]
    compared = [(list(_mismatches(snapshot, claim, volume)), volume) for volume in ours]
    if not compared:
        return ""
    reasons, volume = min(compared, key=lambda each: (len(each[0]), bool(dig(each[1], "spec.claimRef"))))
    return snapshot.say(
        "nearest_volume",
        volume=name_of(volume),
        size=dig(volume, "spec.capacity.storage", "?"),
        modes=", ".join(dig(volume, "spec.accessModes", [])),
        reasons=snapshot.names(reasons) or snapshot.say("volume_unmatched"),
    )


def _mismatches(snapshot: Snapshot, claim: Json, volume: Json) -> Iterator[str]:
    holder = dig(volume, "spec.claimRef.name")
    if dig(volume, "status.phase") == "Released":
        yield snapshot.say("volume_released")
    elif holder not in (None, name_of(claim)):
        yield snapshot.say("volume_taken", claim=holder)
    if (wanted := dig(claim, "spec.storageClassName", "")) != dig(volume, "spec.storageClassName", ""):
        yield snapshot.say("volume_class", wanted=wanted or '""')
    size = dig(claim, "spec.resources.requests.storage", 0)
    if quantity(size) > quantity(dig(volume, "spec.capacity.storage", 0)):
        yield snapshot.say("volume_small", wanted=size)
    if modes := set(dig(claim, "spec.accessModes", [])) - set(dig(volume, "spec.accessModes", [])):
        yield snapshot.say("volume_modes", wanted=", ".join(sorted(modes)))
    if not selects(selector := dig(claim, "spec.selector", {}), labels_of(volume)):
        yield snapshot.say("volume_labels", wanted=selector_text(selector))
    if (mode := dig(claim, "spec.volumeMode", "Filesystem")) != dig(volume, "spec.volumeMode", "Filesystem"):
        yield snapshot.say("volume_mode", wanted=mode)
