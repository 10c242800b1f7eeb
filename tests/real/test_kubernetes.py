"""The diagnosis and the agent's tool on a real control plane, under the chart's role."""

import json
import re
from base64 import b64encode

import pytest
import yaml

from adapters.environments.evidence.cluster.client import KINDS, Cluster
from adapters.environments.local import LocalEnvironment
from adapters.environments.settings import EnvironmentSettings
from core.contracts.evidence import SourceFailed
from tests.adapters.test_bash import call
from tests.deploy.test_helm import CHART
from tests.deploy.tools import run
from tests.real.command import run_diagnose
from tests.real.kubernetes import NODE
from tests.real.servers import wait_for

CRASH = "FATAL: POOL_SIZE must be at least 1"


def workload(name, replicas=2, cpu="100m", **container):
    resources = {"requests": {"cpu": cpu, "memory": "64Mi"}}
    containers = [{"name": "app", "image": f"example/{name}:1", "resources": resources, **container}]
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": containers}}
    return {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}


def variables(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


def token_of(plane, namespace, account):
    path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"
    return plane.request("POST", path, {"spec": {}})["status"]["token"]


def wait_for_event(plane, namespace, reason):
    wait_for(lambda: any(each["reason"] == reason for each in plane.list("Event", namespace)), reason)


def wait_until_ready(plane, kind, namespace, count):
    wait_for(lambda: plane.list(kind, namespace)[0]["status"].get("readyReplicas") == count, f"the {kind}")


def stage_healthy(plane):
    plane.create("ConfigMap", "healthy", "settings", data={"db.password": "map-hunter2", "mode": "fast"})
    plane.create("Deployment", "healthy", "web", spec=workload("web"))
    plane.create("StatefulSet", "healthy", "db", spec=workload("db", 1) | {"serviceName": "db"})
    plane.create("Service", "healthy", "web", spec={"selector": {"app": "web"}, "ports": [{"port": 80}]})
    backend = {"service": {"name": "web", "port": {"number": 80}}}
    plane.create("Ingress", "healthy", "shop", spec={"defaultBackend": backend})
    plane.start_pods("healthy", 3)
    wait_until_ready(plane, "Deployment", "healthy", 2)
    wait_until_ready(plane, "StatefulSet", "healthy", 1)


def stage_scheduling(plane):
    plane.create("Deployment", "scheduling", "search", spec=workload("search", cpu="64"))
    wait_for_event(plane, "scheduling", "FailedScheduling")


def stage_quota(plane):
    plane.create("ResourceQuota", "quota", "compute", spec={"hard": {"requests.cpu": "500m"}})
    wait_for(lambda: plane.list("ResourceQuota", "quota")[0]["status"].get("used"), "the quota's count")
    plane.create("Deployment", "quota", "billing", spec=workload("billing", cpu="1"))
    wait_for_event(plane, "quota", "FailedCreate")


def stage_rollout(plane):
    before = workload("payments", env=variables(POOL_SIZE="20", DB_PASSWORD="old-hunter2"))
    after = workload(
        "payments", env=variables(POOL_SIZE="0", DB_PASSWORD="new-hunter2"), image="example/payments:2"
    )
    plane.create("Deployment", "rollout", "payments", spec=before)
    plane.start_pods("rollout", 2)
    wait_until_ready(plane, "Deployment", "rollout", 2)
    plane.patch("Deployment", "rollout", "payments", spec=after)
    (pod,) = plane.start_pods("rollout", 1, crashing=True)
    plane.logs[pod, True] = ["starting", "connecting with password=log-hunter2", CRASH]


@pytest.fixture(scope="module")
def staged(kubernetes, tmp_path_factory):
    """The path of a kubeconfig for the chart's service account."""
    values = "--set=image.repository=example/sitrep,secret.name=keys"
    only_the_role = "--show-only=templates/rbac.yaml"
    home = tmp_path_factory.mktemp("helm")
    text, _ = run("helm", "template", "sitrep", CHART, "--namespace=ops", values, only_the_role, home=home)
    kubernetes.add_namespace("ops")
    kubernetes.install(filter(None, yaml.safe_load_all(text)))
    for stage in (stage_healthy, stage_scheduling, stage_quota, stage_rollout):
        kubernetes.add_namespace(stage.__name__.removeprefix("stage_"))
        stage(kubernetes)
    return kubernetes.kubeconfig("sitrep", token_of(kubernetes, "ops", "sitrep"))


@pytest.fixture(autouse=True)
def as_sitrep(staged, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(staged))


@pytest.fixture
def diagnose(tmp_path):
    def diagnose(namespace):
        settings = '[environments.local]\nkube_context = "real"\n'
        printed, suspects = run_diagnose(tmp_path, settings, f"--namespace={namespace}")
        assert "hunter2" not in str(printed)
        return printed, suspects

    return diagnose


def environment():
    return LocalEnvironment("prod", EnvironmentSettings(kube_context="real", read_only=True), ())


async def kubectl(verb, *, ok=True, **arguments):
    output = await environment().run(call("kubectl", verb=verb, **arguments))
    print(output.text)
    assert output.ok == ok and "hunter2" not in output.text and "not read" not in output.text, output.text
    return output.text


def test_a_healthy_namespace_has_no_suspect(diagnose):
    printed, suspects = diagnose("healthy")
    assert printed["examined"] and not suspects and not printed["not_seen"]


def test_a_pod_that_fits_no_node_is_explained(diagnose):
    _, suspects = diagnose("scheduling")
    assert list(suspects) == ["search"] and "cpu" in suspects["search"].lower()


def test_a_quotas_refusal_is_explained(diagnose):
    _, suspects = diagnose("quota")
    assert set(suspects) == {"billing", "compute"}
    assert all("quota" in text.lower() and "500m" in text for text in suspects.values())


def test_a_bad_rollout_shows_its_change_and_why_it_crashes(diagnose):
    printed, suspects = diagnose("rollout")
    assert list(suspects) == ["payments"] and not printed["not_seen"]
    assert CRASH in suspects["payments"] and re.search(r"POOL_SIZE.*20.*0", suspects["payments"])


def test_an_account_with_no_role_is_not_shown_as_health(kubernetes, diagnose, monkeypatch):
    nobody = kubernetes.kubeconfig("nobody", token_of(kubernetes, "ops", "default"))
    monkeypatch.setenv("KUBECONFIG", str(nobody))
    printed, _ = diagnose("rollout")
    assert not printed["examined"] and "no access" in str(printed["not_seen"])


async def test_the_role_reads_every_kind_and_no_secrets(kubernetes, monkeypatch):
    cluster = Cluster("real")
    for kind in KINDS:
        assert all(each["kind"] == kind for each in await cluster.list(kind))
    assert (await environment().inspect())[0].detail == "can list pods"
    monkeypatch.setenv("KUBECONFIG", str(kubernetes.kubeconfig("admin", kubernetes.token)))
    assert "Secrets too" in (await environment().inspect())[0].detail


async def test_pages_are_joined_and_a_cut_is_told(monkeypatch):
    monkeypatch.setattr("adapters.environments.evidence.cluster.client.PAGE_ITEMS", 2)
    cluster = Cluster("real")
    whole, table, cut = (
        await cluster.list("Pod"),
        await cluster.table("Pod"),
        await cluster.list("Pod", limit=3),
    )
    assert (len(whole), whole.cut, len(table), len(cut), cut.cut) == (8, False, 8, 3, True)


async def test_a_certificate_that_is_not_trusted_is_refused(staged, tmp_path, monkeypatch):
    config = json.loads(staged.read_text())
    del config["clusters"][0]["cluster"]["certificate-authority"]
    (tmp_path / "config").write_text(json.dumps(config))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    with pytest.raises(SourceFailed, match="certificate is not trusted"):
        await Cluster("real").list("Pod")


@pytest.mark.parametrize("form", ["files", "data", "plugin"])
async def test_a_client_certificate_signs_in(kubernetes, staged, tmp_path, monkeypatch, form):
    certificate, key = kubernetes.folder / "client.crt", kubernetes.folder / "client.key"
    status = {"clientCertificateData": certificate.read_text(), "clientKeyData": key.read_text()}
    (tmp_path / "credential").write_text(json.dumps({"status": status}))
    files = {"client-certificate": certificate, "client-key": key}
    plugin = {"command": "cat", "args": [str(tmp_path / "credential")]}
    users = {
        "files": {name: str(path) for name, path in files.items()},
        "data": {f"{name}-data": b64encode(path.read_bytes()).decode() for name, path in files.items()},
        "plugin": {"exec": {"apiVersion": "client.authentication.k8s.io/v1", **plugin}},
    }
    config = json.loads(staged.read_text())
    config["users"][0]["user"] = users[form]
    config["clusters"][0]["cluster"]["tls-server-name"] = "kubernetes.default.svc"
    (tmp_path / "config").write_text(json.dumps(config))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    assert (await Cluster("real").get("Node", NODE))["metadata"]["name"] == NODE


async def test_get_has_kubectls_columns():
    text = await kubectl("get")
    assert "\nNAMESPACE  NAME  READY  STATUS  RESTARTS  AGE\n" in text
    assert text.index("0/1  CrashLoopBackOff  4") < text.index("1/1  Running")
    assert "example/web:1" in await kubectl("get", name="deploy/web", namespace="healthy")
    assert "requests.cpu: 0/500m" in await kubectl("get", kind="quota")
    assert "not found" in await kubectl("get", name="gone", ok=False)
    assert "unable to parse" in await kubectl("get", selector="app in (", ok=False)


@pytest.mark.parametrize(
    ("name", "namespace", "expected"),
    [
        ("deploy/payments", "rollout", ["POOL_SIZE: 0", "CrashLoopBackOff", "ScalingReplicaSet"]),
        ("pod/db-0", "healthy", ["Ready=True", "example/db:1", "Scheduled"]),
        ("sts/db", "healthy", ["db-0  1/1  Running"]),
        ("svc/web", "healthy", ["web  ready  192.0.2."]),
        ("ing/shop", "healthy", ["web  ready  192.0.2."]),
        ("cm/settings", "healthy", ["mode: fast", "db.password: [redacted]"]),
        (f"node/{NODE}", "", ["Ready=True", "6 pods, which request cpu 600m, memory 384.0 MiB"]),
        ("ns/quota", "", ["requests.cpu  0 of 500m"]),
    ],
)
async def test_describe_shows_an_object_and_what_relates_to_it(name, namespace, expected):
    text = await kubectl("describe", name=name, namespace=namespace)
    assert all(each in text for each in expected), text


async def test_events_logs_and_history():
    assert "Insufficient cpu" in await kubectl("events", namespace="scheduling")
    assert CRASH in await kubectl(
        "logs", name="deploy/payments", namespace="rollout", previous=True, since="1h"
    )
    assert "not valid for pod" in await kubectl(
        "logs", name="db-0", namespace="healthy", container="x", ok=False
    )
    history = await kubectl("history", name="payments", namespace="rollout")
    assert re.search(r"\n2 .* 0/1  example/payments:2 .*\n1 .* 2/2  example/payments:1 ", history)
    assert "example/db:1" in await kubectl("history", name="sts/db", namespace="healthy")
