"""What each label of a metric stands for, told from its name and from a sample of its series."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from core.diagnosis.metrics.discovery.names import words

Sample = Sequence[Mapping[str, str]]
Role = Literal["instance", "route", "version", "zone", "other"]

MOST_DIMENSIONS = 7

# Each list has the surest name first.
_SERVICES = (
    *("destination_workload", "destination_canonical_service", "destination_app", "destination_service_name"),
    *("destination_service", "envoy_cluster_name", "service_name", "service", "application", "app"),
    *("app_kubernetes_io_name", "k8s_app", "app_name", "application_name", "appname", "app_id", "svc"),
    *("microservice", "deployment", "k8s_deployment_name", "workload", "statefulset", "daemonset"),
    *("container_label_com_docker_compose_service", "container_label_com_docker_swarm_service_name"),
)
_BACKENDS = ("backend", "upstream", "proxy", "ingress", "router", "server_zone", "vhost")
_CALLEES = (
    *_SERVICES[:5],
    *("dst_deployment", "dst_statefulset", "dst_service", "server", "peer_service", "target_service"),
    *("server_address", "net_peer_name", "client_name", "callee", "dependency", "destination", "upstream"),
    *("downstream", "target", "peer", "backend", "remote", "to"),
)
_CALLERS = ("source_workload", "source_canonical_service", "source_app", "client", "caller", "source_service")
_PODS = ("pod", "k8s_pod_name", "pod_name", "kubernetes_pod_name")
_ROUTES = (
    *("http_route", "route", "handler", "uri", "path", "url", "http_target", "grpc_method", "rpc_method"),
    *("request_operation", "operation", "span_name", "rt_route", "view", "action", "op"),
)
_ROLES: dict[Role, tuple[str, ...]] = {
    "instance": (
        *_PODS,
        *("service_instance_id", "instance_id", "replica", "instance", "hostname", "host_name", "host"),
    ),
    "route": (*_ROUTES, "endpoint"),  # the Prometheus Operator gives every series an `endpoint`
    "version": (
        *("service_version", "destination_version", "destination_canonical_revision", "version"),
        *("app_version", "app_kubernetes_io_version", "revision", "release", "build"),
    ),
    "zone": (
        *("zone", "availability_zone", "cloud_availability_zone", "topology_kubernetes_io_zone", "az"),
        *("region", "cloud_region", "datacenter", "dc"),
    ),
}
# A label with one of these words divides a service or groups several, and names none.
_GROUPINGS = {
    *("namespace", "cluster", "env", "environment", "stage", "team", "owner", "tenant", "shard", "node"),
    *("method", "verb", "protocol", "scheme", "type", "kind", "le", "quantile", "hash", "port"),
    *("version", "zone", "region", "prometheus", "scope", "sdk", "source", "client", "caller", "image"),
}
_SCRAPE_JOB = re.compile(
    r"(.*[-_/])?(otel(col)?|opentelemetry|collector|kubernetes|k8s|pods|endpoints|federat\w+|pushgateway"
    r"|exporter|kubelet|cadvisor|prometheus|vmagent|alloy|statsd|telegraf|consul|envoy-stats)([-_/].*)?"
)
_SERVING = re.compile(r"(span_kind_)?(server|consumer)|destination|inbound|incoming|ingress", re.I)
_CALLING = re.compile(r"(span_kind_)?(client|producer)|source|outbound|outgoing|egress", re.I)
_ADDRESS = re.compile(r".*:\d+|[\d.]+")


class Dimension(NamedTuple):
    role: Role
    label: str


class Sides(NamedTuple):
    """A label that tells the requests which a service took from those which it made."""

    label: str
    serving: set[str]
    calling: set[str]


class Labels:
    def __init__(self, sample: Sample, ignored: Iterable[str] = ()) -> None:
        self._sample = sample
        names = {name for series in sample for name in series} - {"__name__", "le", "quantile", *ignored}
        self.values = {name: {series.get(name, "") for series in sample} for name in sorted(names)}

    def service(self) -> str:
        """The label that names a service, or nothing if only the scrape's own labels are left."""
        known = self.named(_SERVICES)
        if {"client", "server"} <= self.values.keys():  # a service graph
            known.insert(0, "server")
        jobs = [job for job in self.named(["job"]) if not all(map(is_scrape_job, self.values[job]))]
        others = [name for name in self._unknown() if self._varies(name)]
        choices = (
            (name for name in known if self._varies(name) and not self._names_code(name)),
            filter(self._begins_instances, others),
            (
                name
                for name in self.named(_BACKENDS)
                if self._varies(name) and not any(map(self._varies, jobs))
            ),
            filter(self._begins_instances, [*known, *jobs]),
            filter(self._varies, jobs),
            sorted(filter(self._groups_instances, others), key=lambda name: -len(self.values[name])),
            itertools.filterfalse(self._names_code, known),
            jobs,
            known,
            [] if self.pod() else others,
        )
        return next((name for choice in choices for name in choice), "")

    def callee(self) -> str:
        return next(iter(self.named(_CALLEES)), "")

    def caller(self) -> str:
        return next(iter(self.named(_CALLERS)), "")

    def pod(self) -> str:
        return next(iter(self.named(_PODS)), "")

    def has_route(self) -> bool:
        return any(map(self._is_path, self.values)) or bool(self.named(_ROUTES))

    def sides(self) -> Sides | None:
        for name, values in self.values.items():
            serving, calling = (set(filter(side.fullmatch, values)) for side in (_SERVING, _CALLING))
            is_named = {"reporter", "direction", "kind", "side"} & {*words(name)}
            if (serving or calling) and (is_named or (serving and calling and serving | calling == values)):
                return Sides(name, serving, calling)
        return None

    def dimensions(self, service: str) -> tuple[Dimension, ...]:
        """The labels that divide a service: one for each role, then those with the fewest values."""
        dividing = [name for name in self.values if name != service and self._divides(name, service)]
        found = []
        for role, names in _ROLES.items():
            own = [name for name in self.named(names) if name in dividing]
            if role == "route":
                own = [*filter(self._is_path, dividing), *own]
            elif role == "instance":
                own = [*filter(self._is_instance, own), *(n for n in dividing if self._extends(n, service))]
            elif role == "version":  # a second one may come with the next release
                own = own or self.named(names)
            found += [Dimension(role, name) for name in own[:1]]
        taken = {each.label for each in found} | {*self.named(["instance", "job", *_CALLERS])}
        rest = sorted(set(dividing) - taken, key=lambda name: (len(self.values[name]), name))
        return (*found, *(Dimension("other", name) for name in rest))[:MOST_DIMENSIONS]

    def named(self, names: Iterable[str]) -> list[str]:
        """Where a scrape's label has displaced the program's own, the latter begins with `exported_`."""
        spelled = {"_".join(words(name)): name for name in self.values}
        return [spelled[each] for name in names for each in (f"exported_{name}", name) if each in spelled]

    def _unknown(self) -> list[str]:
        known = self.named(["job", *_SERVICES, *(name for names in _ROLES.values() for name in names)])
        return [
            name
            for name, values in self.values.items()
            if name not in known
            and _GROUPINGS.isdisjoint(words(name))
            and not self._is_path(name)
            and not any(map(_ADDRESS.fullmatch, values))
            and not any(self._extends(name, other) for other in self.values)
        ]

    def _varies(self, name: str) -> bool:
        return len(self.values[name]) > 1

    def _is_path(self, name: str) -> bool:
        paths = [value for value in self.values[name] if re.match(r"([A-Z]+ )?/", value)]
        return (
            name not in ("id", "mountpoint", "device", "metrics_path")
            and len(paths) > len(self.values[name]) / 2
        )

    def _names_code(self, name: str) -> bool:
        """RPC libraries give `service` the name of an interface, such as shop.v1.Cart."""
        code = [value for value in self.values[name] if re.match(r"/|[\w.]+\.[A-Z]|[A-Z][a-z]+[A-Z]", value)]
        return len(code) > len(self.values[name]) / 2

    def _is_instance(self, name: str) -> bool:
        """At a proxy, `host` is the site that was asked for."""
        return name != "host" or not self.named([*_BACKENDS, "controller_pod"])

    def _divides(self, name: str, service: str) -> bool:
        own = defaultdict(set)
        for series in self._sample:
            own[series.get(service)].add(series.get(name))
        return any(len(values) > 1 for values in own.values())

    def _extends(self, long: str, short: str) -> bool:
        """As payments-2 extends payments."""
        pairs = ((series.get(long, ""), series.get(short, "")) for series in self._sample)
        return all(b and re.match(r"[-_.:\d]", a[len(b) :]) and a.startswith(b) for a, b in pairs)

    def _begins_instances(self, name: str) -> bool:
        return any(self._extends(other, name) for other in self.values)

    def _groups_instances(self, name: str) -> bool:
        """Each instance belongs to one value of it, and some value has several."""
        finer = self.named(_ROLES["instance"])
        if not any(map(self._varies, finer)):
            finer = [other for other in self.values if not self._is_path(other)]
        return any(self._divides(other, name) and not self._divides(name, other) for other in finer)


def is_scrape_job(value: str) -> bool:
    """It names a way of collecting metrics, and no service."""
    return not value or bool(_SCRAPE_JOB.fullmatch(value))


def service_labels(labels: Mapping[str, str]) -> list[str]:
    """Those of an alert's labels that may name its service, the surest first."""
    names = [*_SERVICES, *_BACKENDS, "server", "job", "container", *_PODS, "node", "instance"]
    return Labels([labels]).named(names)


def component(value: str) -> str:
    """A service's name, without what proxies and scrapes add to it."""
    name = re.sub(r"^(?:default-)?(.+)-\d+@kubernetes$", r"\1", value)  # Traefik's namespace and port
    name = re.sub(r"^(in|out)bound\|\d*\|[^|]*\||@[a-z]+$", "", name)
    name = re.sub(r"(?<=[^:]):\d+$", "", name)
    return re.sub(r"\.[\w-]+\.svc(\.cluster\.local)?\.?$", "", name) or value
