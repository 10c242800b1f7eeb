"""Which of an alert's labels identify what is failing."""

import re
from collections.abc import Mapping

from core.contracts.alerts import Alert
from core.text.formats import listed, one_line

MOST_SHOWN = 8

# The most specific first. Any other label comes after these, and before the general ones.
_OBJECTS = (
    *("job_name", "cronjob", "deployment", "statefulset", "daemonset", "horizontalpodautoscaler"),
    *("poddisruptionbudget", "persistentvolumeclaim", "persistentvolume", "resourcequota", "ingress"),
    *("target", "service", "app", "pod", "container", "node", "host", "hostname", "ident", "instance"),
    *("mountpoint", "device", "name", "namespace", "env", "cluster"),
)
_GENERAL = ("job", "team", "condition", "grafana_folder")
_ROUTING = {"receiver", "prometheus", "prometheus_replica", "metrics_path", "uid", "datasource_uid", "ref_id"}
_IN_HEADING = {"alertname", "rulename", "severity"}
_EXPORTER = re.compile(r"exporter|kube-state-metrics|kubelet|cadvisor|pushgateway")
_REPORTS_ON_PODS = re.compile(r"kube-state-metrics|kubelet|cadvisor")
# Labels that name a service, the surest first. A mesh's `app` is that of whoever reports the call.
_SERVICES = (
    *("destination_canonical_service", "destination_service_name", "destination_workload"),
    *("service", "service_name", "deployment", "statefulset", "daemonset", "cronjob", "workload"),
    *("app", "app_kubernetes_io_name", "app_name", "application", "horizontalpodautoscaler"),
    *("pod", "job_name", "container", "job", "node"),
)
_NAMESPACES = ("destination_workload_namespace", "destination_service_namespace", "namespace")
# Scrape jobs that cover many services.
_SHARED_JOB = re.compile(
    r"kubernetes[-_].*|(service|pod)Monitor/.*|nodes?|blackbox.*|federate|integrations/.*"
)
# What a controller adds to its own name. Kubernetes makes its random parts with no vowel and no 0, 1 or 3.
_RANDOM = "[bcdfghjklmnpqrstvwxz24-9]"
_POD_SUFFIX = re.compile(rf"(-{_RANDOM}{{6,10}}|-\d{{8}})?-{_RANDOM}{{5}}$|-\d+$")


def of_exporter(labels: Mapping[str, str]) -> set[str]:
    """The labels that Prometheus added to say where it scraped the series."""
    found = {
        name for name in ("job", "service", "pod", "container") if _EXPORTER.search(labels.get(name, ""))
    }
    if _REPORTS_ON_PODS.search(labels.get("job", "")):  # the pod that fails may well be an exporter
        found -= {name for name in ("pod", "container") if not _REPORTS_ON_PODS.search(labels.get(name, ""))}
    if any("kube-state-metrics" in labels[name] for name in found):
        found.add("instance")  # for other exporters, it is the host or the probed address
    elif "pod" in found:
        found.add("namespace")
    elif "node" in labels and labels.get("job") == "kubelet":
        found.add("instance")
    if (found or "prometheus" in labels) and not labels.get("endpoint", "").startswith("/"):
        found.add("endpoint")  # the name of the scraped port
    # Prometheus renames a series' own label when the scrape has one of the same name.
    found |= {name for name in labels if f"exported_{name}" in labels}
    return found & labels.keys()


def identifying(alert: Alert) -> dict[str, str]:
    """Its labels for people, the most telling first. A rule's text names what its author cares about."""
    labels, text = {k: v for k, v in alert.labels.items() if k not in _IN_HEADING}, alert.text
    named = {name for name, value in labels.items() if name != "endpoint" and _mentions(text, value)}
    hidden = (of_exporter(labels) - named) | _ROUTING
    if "job" in named and "job" in of_exporter(labels):  # the exporter itself is what fails
        hidden = _ROUTING | {"endpoint"}

    def order(name: str) -> tuple[bool, int]:
        own = name.removeprefix("exported_")
        place = _OBJECTS.index(own) if own in _OBJECTS else len(_OBJECTS) + (name in _GENERAL)
        return name not in named, place

    kept = [name for name in labels if name not in hidden] or [
        name for name in labels if name not in _ROUTING
    ]
    return {name: labels[name] for name in sorted(kept, key=order)}


def service_of(alert: Alert, label: str = "") -> str:
    """The service, workload or node that it is about, or nothing. The settings' `label` comes first."""
    own = _own_labels(alert)
    if label not in ("", "service") and (chosen := own.get(_plain_name(label))):
        return chosen
    for name in _SERVICES:
        if not (value := own.get(name, "")) or (name == "job" and _SHARED_JOB.fullmatch(value)):
            continue
        if name in ("pod", "job_name"):
            return _POD_SUFFIX.sub("", value)
        return value.rpartition("/")[2] if name == "job" else value  # a job may be NAMESPACE/NAME
    return ""


def namespace_of(alert: Alert) -> str:
    own = _own_labels(alert)
    return next((own[name] for name in _NAMESPACES if name in own), "")


def _own_labels(alert: Alert) -> dict[str, str]:
    """Without the exporter's, and under one name however they are spelt."""
    exporters = of_exporter(alert.labels) - identifying(alert).keys()
    exported_last = sorted(alert.labels.items(), key=lambda each: each[0].startswith("exported_"))
    return {
        _plain_name(name): value.strip()
        for name, value in exported_last
        if name not in exporters and value.strip() not in ("", "unknown", "POD")
    }


def _plain_name(label: str) -> str:
    """`k8s.pod.name`, `kubernetes_pod_name` and `exported_pod` are all `pod`."""
    name = re.sub(r"\W", "_", label.casefold()).removeprefix("exported_").removeprefix("label_")
    name = re.sub(r"^(k8s|kubernetes|kube)_", "", name)
    return re.sub(
        r"^(pod|container|namespace|node|deployment|statefulset|daemonset|cronjob)_name$", r"\1", name
    )


def where(labels: Mapping[str, str], most: int = MOST_SHOWN) -> str:
    pairs = [f"{one_line(name, 40)}={one_line(value, 120)}" for name, value in labels.items()]
    return listed(pairs, most)


def _mentions(text: str, value: str) -> bool:
    # Some rules print all their labels, which singles out none.
    prose = text.partition("map[")[0]
    at = prose.find(value) if len(value) > 1 else -1
    while at >= 0:
        around = prose[max(at - 1, 0) : at] + prose[at + len(value) : at + len(value) + 1]
        if not re.search(r"[A-Za-z0-9_-]", around):
            return True
        at = prose.find(value, at + 1)
    return False
