"""One Kubernetes object as a short outline, with its secrets hidden."""

import re
from collections.abc import Iterator
from typing import Any

from core.runtime.network import Json
from core.text.redaction import REDACTED, Redactor, blank_likely_passwords, names

_SHAPES = Redactor(())
_RANDOM = re.compile(r"\b(?=\w*\d)(?=\w*[a-z])(?=\w*[A-Z])[A-Za-z0-9]{24,}[\w+/=-]*", re.ASCII)
_ONE_LINE = 160
_USERS_OWN = {  # maps in which any key can occur, and matter
    *("labels", "annotations", "selector", "matchLabels", "nodeSelector"),
    *("parameters", "volumeAttributes", "options"),
}
_NOISE = {
    *("apiVersion", "uid", "resourceVersion", "generateName", "blockOwnerDeletion", "controller"),
    "managedFields",
    *("terminationMessagePath", "terminationMessagePolicy", "imageID", "containerID", "hostIPs", "podIPs"),
    *("images", "daemonEndpoints", "runtimeHandlers", "machineID", "systemUUID", "serviceAccount"),
}
_DEFAULTS: Json = {
    "dnsPolicy": "ClusterFirst",
    "schedulerName": "default-scheduler",
    "preemptionPolicy": "PreemptLowerPriority",
    "enableServiceLinks": True,
    "priority": 0,
    "protocol": "TCP",
    "securityContext": {},
    "resources": {},
    "lastState": {},
}


def describe(item: Json) -> list[str]:
    """Its status comes before its spec, since a long description loses its middle or end."""
    rest = {key: item[key] for key in item if key not in ("kind", "metadata", "status")}
    ordered = {"kind": item["kind"], **item["metadata"], "status": item.get("status") or None, **rest}
    # Secrets are found by their keys first, and then in the text, where a value may be a whole file.
    text = "\n".join(_outline(_SHAPES.redact_value(_shortened(ordered), keys=False)))
    # A variable's name can be anything, and no evidence here looks random.
    return _RANDOM.sub(REDACTED, _SHAPES.redact(text)).splitlines()


def _shortened(value: Any) -> Any:
    if isinstance(value, list):
        return [_shortened(each) for each in value if not _is_token_volume(each)]
    if not isinstance(value, dict):
        return value
    kept = {
        key: _field(key, each)
        for key, each in value.items()
        if key not in _NOISE and each is not None and each != _DEFAULTS.get(key)
    }
    if "command" in kept or "args" in kept:  # as one line, so that a flag stays beside its value
        label = "command" if "command" in kept else "args"
        words = [*kept.pop("command", ()), *kept.pop("args", ())]
        kept[label] = blank_likely_passwords(_SHAPES.redact_command(words))
    return {
        key: kept[key] for key in sorted(kept, key=lambda key: key not in ("kind", "name")) if kept[key] != []
    }


def _field(key: str, value: Any) -> Any:
    if key in _USERS_OWN:
        return value
    if key == "data":
        return {name: REDACTED if names.secrecy(name.removesuffix(".txt")) else value[name] for name in value}
    if key == "binaryData":
        return [f"{name} ({len(data.rstrip('=')) * 3 // 4} bytes)" for name, data in value.items()]
    if key == "env":
        return [_variable(each) for each in value]
    if key == "conditions" and isinstance(value, list):
        return [_condition(each) for each in value]
    return _shortened(value)


def _is_token_volume(value: Any) -> bool:
    """Every pod is given one."""
    return isinstance(value, dict) and str(value.get("name")).startswith("kube-api-access-")


def _variable(variable: Json) -> Json | str:
    for source, reference in (variable.get("valueFrom") or {}).items():
        if "key" in reference and "name" in reference:
            kind = source.removesuffix("KeyRef")
            return f"{variable['name']} is from key '{reference['key']}' in {kind} '{reference['name']}'"
        return (
            f"{variable['name']} is from {reference.get('fieldPath') or reference.get('resource') or source}"
        )
    return {variable["name"]: blank_likely_passwords(_SHAPES.redact(variable.get("value", "")))}


def _condition(condition: Json) -> str:
    since = condition.get("lastTransitionTime")
    words = [
        f"{condition['type']}={condition['status']}",
        since and f"since {since}",
        condition.get("reason"),
    ]
    return " ".join(filter(None, [*words, condition.get("message") and f"({condition['message']})"]))


def _outline(value: Json | list[Any], indent: str = "") -> Iterator[str]:
    """Like YAML, with whatever is short on one line."""
    entries = (
        [(f"{key}:", value[key]) for key in value] if isinstance(value, dict) else [("-", v) for v in value]
    )
    for label, each in entries:
        line = _inline(each)
        if "\n" not in line and (len(line) <= _ONE_LINE or not isinstance(each, dict | list)):
            yield f"{indent}{label} {line}"
        elif isinstance(each, str):
            yield f"{indent}{label} |"
            yield from (f"{indent}  {part}" for part in each.splitlines() if part.strip())
        elif label == "-":
            first, *others = _outline(each, f"{indent}  ")
            yield from (f"{indent}- {first.lstrip()}", *others)
        else:
            yield f"{indent}{label}"
            yield from _outline(each, f"{indent}  ")


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_inline(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    return str(value).lower() if isinstance(value, bool) else str(value) or '""'
