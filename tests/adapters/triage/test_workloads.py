import pytest

from tests.adapters.triage.cluster import (
    DAY,
    NOW,
    condition,
    crash,
    ended,
    fail,
    running,
    unschedule,
    waiting,
)


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet"])
@pytest.mark.parametrize(
    ("message", "words"),
    [
        ('error looking up service account shop/a: serviceaccount "a" not found', "ServiceAccount"),
        ("maximum memory usage per Container is 1Gi, but limit is 2Gi", "LimitRange"),
        ('violates PodSecurity "restricted:latest": privileged', "Pod Security"),
        ("failed quota: q: must specify limits.cpu", "a quota requires"),
        ('admission webhook "images.test" denied the request', "admission webhook or policy"),
        ("no PriorityClass with name high was found", "are refused"),
    ],
)
def test_says_what_refuses_the_pods(shop, kind, message, words):
    shop.app("api", pods=0, kind=kind)
    owner = shop.get("ReplicaSet", "api-r1") if kind == "Deployment" else shop.get(kind, "api")
    shop.event(owner, "FailedCreate", f'Error creating: pods "api-x" is forbidden: {message}')
    shop.blames("api", words, message)


def test_workloads_follow_the_quota_that_stops_them(shop):
    for name in ("api", "web"):
        shop.app(name, 2, pods=1)
        failure = condition(
            "ReplicaFailure", "True", message="exceeded quota: team, requested: pods=1, used: pods=4"
        )
        shop.get("ReplicaSet", f"{name}-r1")["status"]["conditions"] = [failure]
    shop.blames("team", "Quota exceeded", "api", "web")
    assert shop.analyse().follows == {"api": "team", "web": "team"}


def test_workloads_follow_their_node_but_keep_a_fault_of_their_own(shop):
    shop.nodes[0]["status"]["conditions"] = [condition("Ready", "Unknown", message="Kubelet stopped posting")]
    fail(*shop.app("api"), running())
    crash(shop.app("web", 2)[1], 137, "OOMKilled")
    shop.blames("n1", "not ready", "Kubelet stopped posting")
    assert shop.analyse().follows == {"api": "n1", "bystander": "n1"}


def test_evictions_name_the_node_under_pressure(shop):
    (pod,) = shop.app("api")
    pod["status"] = {
        "phase": "Failed",
        "reason": "Evicted",
        "message": "The node was low on resource: memory.",
    }
    shop.blames("api", "evicted from n1", "low on resource: memory")
    shop.nodes[0]["status"]["conditions"].append(condition("MemoryPressure", "True"))
    shop.blames("n1", "MemoryPressure", "api")


def test_a_ready_node_is_named_when_pods_fail_only_there(shop):
    pods = [shop.app(name, 2)[0] for name in ("api", "web")]
    for pod in pods:
        fail(pod, running())
    shop.blames("n1", "ready on others")
    for pod in pods:
        fail(pod, waiting("ContainerCreating"), phase="Pending")
        shop.event(pod, "FailedCreatePodSandBox", "failed to assign an IP address")
    shop.blames("n1", "failed to assign an IP address")


def test_a_cordoned_node_is_named_when_several_wait_for_it(shop):
    shop.nodes[0]["spec"]["unschedulable"] = True
    for name in ("api", "web"):
        unschedule(*shop.app(name, spec={"nodeSelector": {"host": "n1"}}), "1 node(s) were unschedulable")
    shop.blames("n1", "api, web", "cordoned")


def test_names_those_that_fail_for_the_same_reason(shop):
    for name in ("api", "web"):
        fail(*shop.app(name), waiting("CreateContainerConfigError", 'secret "db" not found'), phase="Pending")
    shop.blames("api", "same reason: web")


def test_callers_follow_a_workload_with_no_replicas(shop):
    shop.app("db", 0, kind="StatefulSet")
    shop.edit("StatefulSet", "db")
    crash(*shop.app("api", env={"DATABASE_URL": "postgres://u:p/w@db.shop.svc.cluster.local:80/x"}))
    shop.logs["api-r1-0", True] = "Error: connect ECONNREFUSED 10.0.0.9:80"
    shop.app("web", env={"API_URL": "http://api"})
    shop.blames("db", "0 replicas", "called by api")
    assert shop.analyse().follows == {"api": "db", "web": "db"}


def test_workloads_that_call_each_other_do_not_both_follow(shop):
    crash(*shop.app("a", env={"PEER_ADDR": "b:80"}))
    crash(*shop.app("b", env={"PEER_ADDR": "a:80"}))
    assert len(shop.analyse().follows) == 1


def test_a_stuck_rollout_gives_its_cause_and_its_change(shop):
    shop.app("api", 2)
    shop.get("Deployment", "api")["status"]["conditions"] = [condition("Progressing", "False")]
    new = shop.revision("api", 2, 700, 1, image="r.test/api:2")
    fail(shop.pod(new), waiting("ErrImagePull", "manifest unknown"), phase="Pending")
    shop.blames("api", "other pods still serve", "tag does not exist", "rollout is stuck")
    (change,) = (each for each in shop.analyse().findings if each.kind == "change")
    assert (change.text, change.at) == ("rollout to revision 2: image api:1 → api:2", NOW - 700)


def changes(shop, **inquiry):
    return {each.key: each for each in shop.analyse(**inquiry).findings if each.kind == "change"}


@pytest.mark.parametrize(
    ("container", "words"),
    [
        ({"env": [{"name": "POOL", "value": "5"}]}, "env POOL 50 → 5"),
        ({"env": [{"name": "DB_PASSWORD", "value": "hunter2new"}]}, "env DB_PASSWORD changed"),
        ({"env": [{"name": "OSS_SK", "value": "hunter2newQ7xK9mZ4pL8"}]}, "env OSS_SK set to [redacted]"),
        ({"env": [{"name": "DB_LOGIN", "value": "hunter2!New"}]}, "env DB_LOGIN set to [redacted]"),
        ({"env": [{"name": "GIT_SHA", "value": "9f3a" * 10}]}, "env GIT_SHA set to " + "9f3a" * 10),
        ({"env": [{"name": "DB", "value": "mysql://u:hunter2new@db/x"}]}, "env DB set to mysql://u:"),
        (
            {"env": [{"name": "POOL", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}}]},
            "secretKeyRef",
        ),
        ({"args": ["serve", "--password", "hunter2new", "--workers=1"]}, "--workers=8 → --workers=1"),
        (
            {"command": ["redis-server", "--requirepass"], "args": ["hunter2new"]},
            "redis-server --requirepass",
        ),
        ({"resources": {"limits": {"memory": "64Mi"}}}, "resources.limits.memory set to 64Mi"),
        ({"image": "r.test/api@sha256:" + "ab" * 32}, "api:1 → api@sha256:abababababab"),
    ],
)
def test_shows_what_a_rollout_changed_and_no_secret(shop, container, words):
    args = ["serve", "--password", "hunter2old", "--workers=8"]
    shop.app("api", env={"POOL": "50", "DB_PASSWORD": "hunter2old"}, args=args)
    shop.revision("api", 2, 100, **container)
    (change,) = changes(shop).values()
    assert words in change.text
    assert "hunter2" not in change.text


def test_a_rollback_does_not_erase_the_rollout_that_it_undid(shop):
    shop.app("api")
    shop.revision("api", 2, 900, image="r.test/api:2")
    before = changes(shop)
    history = {"deployment.kubernetes.io/revision": "3", "deployment.kubernetes.io/revision-history": "1"}
    shop.get("ReplicaSet", "api-r1")["metadata"]["annotations"] = history
    after = changes(shop)
    assert before.items() < after.items()
    (rollback,) = (after[key] for key in after.keys() - before.keys())
    assert (rollback.text, rollback.at) == ("rollback, as revision 3: image api:2 → api:1", NOW - 600)


def test_a_rollback_to_pods_that_never_stopped_comes_after_the_rollout(shop):
    shop.app("api")
    shop.revision("api", 2, 300, image="r.test/api:2")
    history = {"deployment.kubernetes.io/revision": "3", "deployment.kubernetes.io/revision-history": "1"}
    shop.edit("ReplicaSet", "api-r1", 60)["metadata"]["annotations"] = history
    assert [each.at for each in changes(shop).values()] == [NOW - 60, NOW - 300]


def test_shows_a_stateful_sets_rollout_and_an_edited_config_map(shop):
    shop.app("db", kind="StatefulSet", envFrom=[{"configMapRef": {"name": "tuning"}}])
    for number, age in ((1, 9 * DAY), (2, DAY)):
        data = {"spec": {"template": {"spec": {"containers": [{"name": "app", "image": f"pg:{number}"}]}}}}
        shop.add(
            "ControllerRevision",
            f"db-{number}",
            age,
            owner=shop.get("StatefulSet", "db"),
            revision=number,
            data=data,
        )
    shop.add("ConfigMap", "tuning")
    shop.edit("ConfigMap", "tuning")
    assert [each.text for each in changes(shop).values()] == ["ConfigMap tuning edited"]
    assert "pg:1 → pg:2" in next(iter(changes(shop, changes_since=NOW - 2 * DAY).values())).text


@pytest.mark.parametrize("state", ["Failed", "FailureTarget"])
def test_a_cron_job_is_judged_by_its_last_run(shop, state):
    cron = {"kind": "CronJob", "metadata": {"name": "report"}}
    template = {
        "metadata": {"labels": {}},
        "spec": {"containers": [{"name": "app"}], "restartPolicy": "Never"},
    }
    status = {"conditions": [condition(state, "True", reason="BackoffLimitExceeded")]}
    job = shop.add("Job", "report-1", 900, owner=cron, spec={"template": template}, status=status)
    fail(shop.pod(job), ended(2), phase="Failed")
    shop.logs["report-1-0", False] = "error: bucket not found"
    shop.blames("report", "bucket not found", "BackoffLimitExceeded")
    shop.add("Job", "report-2", 60, owner=cron, status={"conditions": [condition("Complete", "True")]})
    assert shop.suspects() == {}


def test_an_autoscaler_at_its_limit(shop):
    limited = condition("ScalingLimited", "True", reason="TooFewReplicas")
    spec = {"scaleTargetRef": {"name": "bystander"}, "maxReplicas": 2}
    shop.add("HorizontalPodAutoscaler", "h", spec=spec, status={"conditions": [limited]})
    assert shop.suspects() == {}
    limited["reason"] = "TooManyReplicas"
    shop.blames("bystander", "maximum of 2 replicas")
