"""One namespace at one moment, indexed for the checks."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from adapters.environments.evidence.cluster.triage.objects import (
    Json,
    created,
    dig,
    edited,
    has_labels,
    is_live,
    is_ready,
    labels_of,
    last_seen,
    name_of,
    owner_of,
)
from core.contracts.evidence import Inquiry
from core.text.formats import listed
from core.text.strings import Catalog

RECENT = 3600  # before the onset, for what has happened and passed. Kubernetes keeps events as long
OLD = 86400  # what has been so for longer does not explain a new alert
NAMES_SHOWN = 3

wording = Catalog(Path(__file__).with_name("wording"))


class LogRequest(NamedTuple):
    pod: str
    container: str
    previous: bool


@dataclass(eq=False)
class Workload:
    """What owns pods: a controller of any kind, or a pod that has none."""

    kind: str
    name: str
    item: Json = field(default_factory=dict)  # empty for a kind that is not listed
    pods: list[Json] = field(default_factory=list)  # the newest first
    children: list[Json] = field(default_factory=list)  # its ReplicaSets or Jobs, the newest first

    @cached_property
    def live(self) -> list[Json]:
        return [pod for pod in self.pods if is_live(pod)]

    @cached_property
    def ready(self) -> list[Json]:
        return [pod for pod in self.live if is_ready(pod)]

    @cached_property
    def ready_on(self) -> dict[tuple[str, str] | None, set[str]]:
        """The nodes that have a ready pod, by the pods' owner."""
        nodes: dict[tuple[str, str] | None, set[str]] = {}
        for pod in self.ready:
            nodes.setdefault(owner_of(pod), set()).add(dig(pod, "spec.nodeName", ""))
        return nodes

    @property
    def is_batch(self) -> bool:
        return self.kind in ("Job", "CronJob")

    @cached_property
    def desired(self) -> int:
        if self.is_batch:
            return len(self.live)
        if self.item and self.kind == "DaemonSet":
            return int(dig(self.item, "status.desiredNumberScheduled", 0))
        if scaled := [self.item] if self.item else self.children:
            return sum(dig(each, "spec.replicas", 1) for each in scaled)
        return len(self.live)

    @cached_property
    def template(self) -> Json:
        """Its pods' labels and spec, without the sidecars that admission adds."""
        templates = (dig(each, "spec.template") for each in (self.item, *self.children))
        return next(filter(None, (*templates, *self.pods[:1])), {})

    @property
    def spec(self) -> Json:
        return self.template.get("spec") or {}

    @property
    def labels(self) -> dict[str, str]:
        return labels_of(self.live[0] if self.live else self.template)


class Snapshot:
    """A kind that is absent from `objects` could not be listed, which is not the same as having none."""

    def __init__(
        self,
        objects: Mapping[str, Sequence[Json]],
        namespace: str,
        inquiry: Inquiry,
        cut: Container[str] = (),
    ) -> None:
        self.namespace, self.inquiry, self._cut = namespace, inquiry, cut
        self.alerting = inquiry.service.rpartition("/")[2].lower()
        self._objects = {kind: {name_of(each): each for each in items} for kind, items in objects.items()}
        self._events: dict[tuple[str, str], list[Json]] = defaultdict(list)
        for event in sorted(objects.get("Event", ()), key=last_seen, reverse=True):
            self._events[dig(event, "involvedObject.kind"), dig(event, "involvedObject.name")].append(event)
        self.workloads = self._find_workloads()
        # A check that asks for a log leaves its request here. The caller reads it, and runs the checks again.
        self.logs: dict[LogRequest, str] = {}

    def sees(self, kind: str) -> bool:
        """Whether an object that is not here does not exist."""
        return kind in self._objects and kind not in self._cut

    def all(self, kind: str) -> Iterable[Json]:
        return self._objects.get(kind, {}).values()

    def get(self, kind: str, name: str) -> Json:
        return self._objects.get(kind, {}).get(name, {})

    def events(self, kind: str, item: Json, *reasons: str) -> list[Json]:
        """The latest first, and none about an earlier object of the same name."""
        uid = dig(item, "metadata.uid")
        return [
            event
            for event in self._events.get((kind, name_of(item)), ())
            if (event.get("reason") in reasons if reasons else event.get("type") == "Warning")
            and (not uid or dig(event, "involvedObject.uid", uid) == uid)
        ]

    def log(self, pod: Json, container: str, *, previous: bool = False) -> str:
        return self.logs.setdefault(LogRequest(name_of(pod), container, previous), "")

    def backends(self, service: Json) -> list[Workload]:
        """The workloads whose pods it selects, or would if they ran."""
        return self._backends.get(name_of(service), [])

    def services(self, workload: Workload) -> list[Json]:
        return self._services.get(workload, [])

    def alerts(self, workload: Workload) -> bool:
        """Whether the inquiry is about it."""
        labels = (workload.labels.get(key) for key in ("app", "app.kubernetes.io/name"))
        names = (workload.name, *filter(None, labels), *map(name_of, self.services(workload)))
        return self.alerting in names

    def is_recent(self, at: float) -> bool:
        return at >= self.inquiry.at - RECENT

    def is_old(self, at: float) -> bool:
        """An unknown time is not old."""
        return 0 < at < self.inquiry.at - OLD

    def is_unchanged(self, *items: Json) -> bool:
        """None of them has been edited for long, so a flaw in how they fit together is nothing new."""
        return all(self.is_old(edited(item)) for item in items if item)

    def age(self, at: float) -> float:
        return self.inquiry.now - at

    def say(self, key: str, /, **values: object) -> str:
        return wording.plain(self.inquiry.language, f"triage.{key}", **values)

    def names(self, names: Iterable[object]) -> str:
        return listed(list(dict.fromkeys(map(str, names))), NAMES_SHOWN, self.inquiry.language)

    def describe(self, kind: str, name: str) -> str:
        scope = "" if kind == "Node" else f"-n {self.namespace} "
        return f"kubectl {scope}describe {kind.lower()} {name}"

    @cached_property
    def _backends(self) -> dict[str, list[Workload]]:
        by_label: dict[tuple[str, str], list[tuple[Workload, dict[str, str]]]] = defaultdict(list)
        for workload in self.workloads:
            for labels in map(labels_of, (workload.template, *workload.live)):
                for pair in labels.items():
                    by_label[pair].append((workload, labels))
        found = {}
        for service in self.all("Service"):
            if selector := dig(service, "spec.selector"):
                candidates = min((by_label[pair] for pair in selector.items()), key=len)
                selected = (workload for workload, labels in candidates if has_labels(selector, labels))
                found[name_of(service)] = list(dict.fromkeys(selected))
        return found

    @cached_property
    def _services(self) -> dict[Workload, list[Json]]:
        found: dict[Workload, list[Json]] = defaultdict(list)
        for service in self.all("Service"):
            for workload in self.backends(service):
                found[workload].append(service)
        return found

    def _find_workloads(self) -> list[Workload]:
        found: dict[tuple[str, str], Workload] = {}

        def workload(kind: str, name: str) -> Workload:
            return found.setdefault((kind, name), Workload(kind, name, self.get(kind, name)))

        for kind in ("Deployment", "StatefulSet", "DaemonSet"):
            for item in self.all(kind):
                workload(kind, name_of(item))
        for kind in ("ReplicaSet", "Job"):
            for item in sorted(self.all(kind), key=created, reverse=True):
                workload(*self._top(kind, name_of(item))).children.append(item)
        for pod in sorted(self.all("Pod"), key=created, reverse=True):
            kind, name = owner_of(pod) or ("Node", "")
            suffix = f"-{labels_of(pod).get('pod-template-hash')}"
            if kind == "Node":  # a static pod, or one with no controller
                found["Pod", name_of(pod)] = Workload("Pod", name_of(pod), pods=[pod])
            elif kind == "ReplicaSet" and not self.get(kind, name) and name.endswith(suffix):
                workload("Deployment", name.removesuffix(suffix)).pods.append(pod)
            else:
                workload(*self._top(kind, name)).pods.append(pod)
        return list(found.values())

    def _top(self, kind: str, name: str) -> tuple[str, str]:
        owner = owner_of(self.get(kind, name))
        return owner if owner and (kind == "ReplicaSet" or owner[0] == "CronJob") else (kind, name)
