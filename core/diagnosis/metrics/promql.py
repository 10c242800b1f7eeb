"""Writing PromQL. Names and values come from outside, so they are always quoted where they need it."""

import json
import re
from collections.abc import Iterable
from typing import Literal

_PLAIN = re.compile(r"[a-zA-Z_][a-zA-Z0-9_]*")
# A controller's suffix: a ReplicaSet's hash or a CronJob's time, then random letters or an ordinal.
POD = "(.+?)(?:-[b-df-hj-np-tv-z2-9]{6,10}|-[0-9a-f]{8,10})?-(?:[b-df-hj-np-tv-z0-9]{5}|[0-9a-f]{5}|[0-9]+)"


def string(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)


def label(name: str) -> str:
    return name if _PLAIN.fullmatch(name) else string(name)


def matcher(name: str, operator: Literal["=", "!=", "=~", "!~"], value: str) -> str:
    return f"{label(name)}{operator}{string(value)}"


def escape(value: str) -> str:
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", value)


def any_of(values: Iterable[str]) -> str:
    return "|".join(map(escape, sorted(values)))


def selector(metric: str, matchers: Iterable[str] = ()) -> str:
    if not _PLAIN.fullmatch(metric):
        metric, matchers = "", [matcher("__name__", "=", metric), *matchers]
    inside = ", ".join(matchers)
    return f"{metric}{{{inside}}}" if inside else metric


def with_workload(query: str, pod_label: str) -> str:
    """Adds the label `workload`: the pod's name without its suffix."""
    for pattern in ("(.+)", POD):
        query = f'label_replace({query}, "workload", "$1", {string(pod_label)}, "{pattern}")'
    return query


def workload(pod: str) -> str:
    return found[1] if (found := re.fullmatch(POD, pod)) else pod
