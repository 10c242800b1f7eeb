"""What each recent rollout changed in a workload's pod template, and edits of its ConfigMaps."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from adapters.environments.evidence.cluster.triage.objects import (
    Json,
    containers_of,
    created,
    dig,
    edited,
    name_of,
    owner_of,
)
from adapters.environments.evidence.cluster.triage.quotes import shorten
from adapters.environments.evidence.cluster.triage.snapshot import Snapshot, Workload
from core.contracts.changes import WEIGHT, period
from core.contracts.findings import Finding
from core.text.redaction import REDACTED, Redactor, blank_likely_passwords
from core.text.redaction.names import secrecy
from core.text.redaction.values import looks_generated

LONGEST_VALUE = 60
_RESTARTED = "annotations.kubectl.kubernetes.io/restartedAt"
_GENERATED = ("pod-template-hash", "controller-revision-hash")
_WORD = re.compile(r"[\w+/-]+")
_KEY = re.compile(r"[A-Za-z\d+/]{16,}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
_NAMES_A_COMMIT = re.compile(r"(?i)(?:sha|commit(?:_id|_hash)?|revision|version|release|digest)$")
_HASH = re.compile(r"(?:sha256:)?[\da-f]+")

Field = tuple[str, str]  # a container's name, or none for the pod, and a path


def changes(snapshot: Snapshot) -> Iterator[Finding]:
    """Every revision that Kubernetes still keeps, so that a fix does not hide the rollout that it undid."""
    start, end = period(snapshot.inquiry)
    revisions: dict[tuple[str, str] | None, list[Json]] = defaultdict(list)
    for each in snapshot.all("ControllerRevision"):
        revisions[owner_of(each)].append(each)
    for workload in snapshot.workloads:
        items = revisions[workload.kind, workload.name] or ([] if workload.is_batch else workload.children)
        history = {number: item for item in items for number in _numbers(item)}
        numbers = sorted(history, reverse=True)
        for number, before in pairwise(numbers):
            item = history[number]
            is_rollback = min(_numbers(item)) < number or created(item) < created(history[before])
            if is_rollback and number != numbers[0]:
                continue  # its pods are gone, and its time with them
            at = _returned_at(workload, item, history[before]) if is_rollback else created(item)
            if not start <= at <= end:
                continue
            what = _difference(snapshot, _template(history[before]), _template(item))
            history_of = f"rollout history {workload.kind.lower()}/{workload.name}"
            yield Finding(
                component=workload.name,
                kind="change",
                text=snapshot.say("rollback" if is_rollback else "rollout", revision=number, changes=what),
                at=at,
                check=f"kubectl -n {snapshot.namespace} {history_of} --revision={number}",
                weight=WEIGHT,
                key=f"kubernetes/{snapshot.namespace}/{name_of(item)}/{number}",
            )
        for config in _config_maps(snapshot, workload):
            if start <= (at := edited(config)) <= end and at > created(config):
                yield Finding(
                    component=workload.name,
                    kind="change",
                    text=snapshot.say("config_edited", name=name_of(config)),
                    at=at,
                    check=snapshot.describe("ConfigMap", name_of(config)),
                    weight=WEIGHT,
                    key=f"kubernetes/{snapshot.namespace}/{workload.name}/{name_of(config)}/{at:.0f}",
                )


def _config_maps(snapshot: Snapshot, workload: Workload) -> list[Json]:
    """Those that it reads. Editing one starts no rollout."""
    ends = ("configMap.name", "configMapRef.name", "configMapKeyRef.name")
    names = {value for path, value in _leaves(workload.spec, "") if path.endswith(ends)}
    return [snapshot.get("ConfigMap", name) for name in sorted(names)]


def _numbers(item: Json) -> list[int]:
    """Its revisions. A rollback uses an old ReplicaSet again, under a new number."""
    annotations = dig(item, "metadata.annotations", {})
    written = [
        value for key, value in annotations.items() if key.endswith(("/revision", "/revision-history"))
    ]
    numbers = ",".join([*written, str(item.get("revision", ""))]).split(",")
    return [int(each) for each in numbers if each.isdecimal()]


def _returned_at(workload: Workload, item: Json, undone: Json) -> float:
    """A rollback leaves no time of its own. Its first new pod's is close, as is that of its renumbering."""
    hashes = {dig(item, "metadata.labels", {}).get(key) for key in _GENERATED} - {None} | {name_of(item)}
    own = (pod for pod in workload.live if hashes & set(dig(pod, "metadata.labels", {}).values()))
    return min((at for at in (*map(created, own), edited(item)) if at > created(undone)), default=0)


def _template(item: Json) -> Json:
    return dig(item, "spec.template") or dig(item, "data.spec.template") or {}


def _difference(snapshot: Snapshot, before: Json, after: Json) -> str:
    old, new = _fields(before), _fields(after)
    changed = [field for field in {**new, **old} if old.get(field) != new.get(field)]
    if changed == [("", _RESTARTED)]:
        return snapshot.say("restart_only")
    were, are = ({each["name"] for each in containers_of(dig(t, "spec", {}))} for t in (before, after))
    said = [snapshot.say("container_added", name=name) for name in sorted(are - were)]
    said += [snapshot.say("container_removed", name=name) for name in sorted(were - are)]
    # Labels and annotations come last, since they mostly repeat the version.
    for container, path in sorted(changed, key=lambda field: (not field[0], field[1] != "image")):
        if container not in were ^ are:
            label = f"{container} {path}" if container and len(are) > 1 else path
            said.append(_change(snapshot, label, old.get((container, path)), new.get((container, path))))
    return snapshot.names(said) or snapshot.say("no_difference")


def _change(snapshot: Snapshot, label: str, old: Any, new: Any) -> str:
    name = label.rpartition("env ")[2]
    if new is None:
        return snapshot.say("field_removed", field=label)
    # Annotations can hold whole files, and headers a token under any name.
    if "annotations." in label or "httpHeaders" in label or ("env " in label and secrecy(name)):
        return snapshot.say("field_added" if old is None else "field_changed", field=label)
    is_commit = _NAMES_A_COMMIT.search(name) and all(_HASH.fullmatch(str(each)) for each in (old or new, new))
    if ("env " in label and not is_commit) or label.endswith("command"):
        old, new = _without_keys(old), _without_keys(new)
    if old is None:
        return snapshot.say("field_set", field=label, new=_shown(new))
    if label == "image" or label.endswith(" image"):
        old, new = (re.sub(r"(@sha256:\w{12})\w+", r"\1", str(each)) for each in (old, new))
        if old.rpartition("/")[0] == new.rpartition("/")[0]:
            old, new = old.rpartition("/")[2], new.rpartition("/")[2]
    elif isinstance(old, list) and isinstance(new, list):
        were, are = (Redactor(()).redact_command(list(map(str, each))).split() for each in (old, new))
        old, new = (" ".join(w for w in a if w not in b) for a, b in ((were, are), (are, were)))
    if (was := _shown(old)) == (now := _shown(new)):
        return snapshot.say("field_changed", field=label)
    return f"{label} {was} → {now}"


def _without_keys(value: Any) -> Any:
    """A variable or flag of any name may hold a key, so nothing that looks random is shown."""
    if isinstance(value, list):
        return [_without_keys(each) for each in value]
    if not isinstance(value, str):
        return value
    text = blank_likely_passwords(Redactor(()).redact(value))
    return _WORD.sub(lambda w: REDACTED if any(map(looks_generated, _KEY.findall(w[0]))) else w[0], text)


def _shown(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        value = Redactor(()).redact_command(value)
    return shorten(value if isinstance(value, str) else json.dumps(value), LONGEST_VALUE) or '""'


def _fields(template: Json) -> dict[Field, Any]:
    spec = dig(template, "spec", {})
    found: dict[Field, Any] = {}
    for container in containers_of(spec):
        name = container["name"]
        for each in dig(container, "env", []):
            source = " ".join(f"{value}" for _, value in _leaves(each.get("valueFrom"), ""))
            kind = "".join(each.get("valueFrom") or ())
            found[name, f"env {each['name']}"] = f"{kind}({source})" if kind else each.get("value", "")
        # As one list, since a flag in one may name a secret in the other.
        if words := [*dig(container, "command", []), *dig(container, "args", [])]:
            found[name, "command"] = words
        rest = {k: v for k, v in container.items() if k not in ("name", "env", "command", "args")}
        found |= {(name, path): value for path, value in _leaves(rest, "")}
    pod = {key: value for key, value in spec.items() if not key.endswith("ontainers")}
    pod.pop("serviceAccount", None)  # the old name of serviceAccountName, which the API fills in
    pod |= {key: dig(template, f"metadata.{key}") for key in ("labels", "annotations")}
    return found | {("", path): value for path, value in _leaves(pod, "") if not path.endswith(_GENERATED)}


def _leaves(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list) and all(isinstance(each, dict) for each in value):
        keys = [each.get("mountPath") or each.get("name") or str(n) for n, each in enumerate(value)]
        value = {
            key: {k: v for k, v in each.items() if v != key or k not in ("name", "mountPath")}
            for key, each in zip(keys, value, strict=True)
        }
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _leaves(each, f"{path}.{key}" if path else key)
    elif value is not None:
        yield path, value
