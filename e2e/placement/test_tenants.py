"""What one namespace can do, and that it stops no other."""

import json
import time
from datetime import datetime

import pytest

from harness import faults
from harness.accounts import RBAC, Account, refusal
from harness.admission import denying_policy, webhook
from harness.fences import wait_for_reason
from harness.manifests import IMAGE
from harness.placing import add_neighbour, give_template, reserve, run, stop, submit, waits
from harness.waiting import eventually


def test_a_hanging_hook_fences_only_its_own_gpu_and_is_reported(namespace, neighbours, start):
    start()
    wait = "until [ -e /journal/hog.released ]; do sleep 0.2; done"
    hook = {"lifecycle": {"postStart": {"exec": {"command": ["sh", "-c", wait]}}}}
    grace = {"terminationGracePeriodSeconds": 1}
    hog = namespace.submit(
        "hog", node="n1", container=hook, pod=grace, timeouts={"startSeconds": 3}
    )
    try:
        assert "hook" in wait_for_reason(hog, "Fenced", "ReportOverdue")["message"]

        beside = neighbours.submit("beside", "true", node="n1").wait_for("Succeeded")

        assert (hog.phase, hog.status["allocation"]["gpus"]) == ("Fenced", "0")
        assert beside["allocation"]["gpus"] == "1"
    finally:
        hog.release()


def test_a_workers_grace_is_capped(namespace, start):
    start("--max-grace-seconds", "2")
    task = namespace.submit(
        "task",
        "trap '' TERM; await_release",
        container={"lifecycle": {"preStop": {"sleep": {"seconds": 86_400}}}},
        pod={"terminationGracePeriodSeconds": 86_400},
        timeouts={"runSeconds": 1},
    )
    assert task.wait_for("Failed")["reason"] == "RunTimeout"
    assert task.pods[0]["spec"]["terminationGracePeriodSeconds"] == 2


@pytest.fixture
def tenant(cluster, namespace, tmp_path):
    """May create and change pods in its namespace."""
    roles = f"{RBAC}/namespaces/{namespace.name}"
    rule = {"apiGroups": [""], "resources": ["pods"], "verbs": ["create", "patch"]}
    binding = {
        "roleRef": {"kind": "Role", "name": "pods"},
        "subjects": [{"kind": "ServiceAccount", "name": "default", "namespace": namespace.name}],
    }
    cluster.api.create(f"{roles}/roles", {"metadata": {"name": "pods"}, "rules": [rule]})
    cluster.api.create(f"{roles}/rolebindings", {"metadata": {"name": "pods"}, **binding})
    account = Account(cluster, namespace.name, "default", tmp_path)
    eventually(lambda: account.may("create", "pods", namespace.name), "the binding")
    return account.api


def test_only_the_controller_makes_a_pod_that_counts_as_a_worker(namespace, nodes, start, tenant):
    nodes.add()
    start()
    [worker] = run(namespace, "task").pods
    labels, annotations = worker["metadata"]["labels"], worker["metadata"]["annotations"]
    pods = f"{namespace.path}/pods"
    spec = {
        "containers": [{"name": "worker", "image": IMAGE}],
        "schedulingGates": [{"name": "taskworker.dev/settlement"}],
    }
    tenant.create(pods, {"metadata": {"name": "plain"}, "spec": spec})
    elsewhere = {**json.loads(annotations["taskworker.dev/assignment"]), "node": "n1"}
    edit = {"metadata": {"annotations": {"taskworker.dev/assignment": json.dumps(elsewhere)}}}

    for marks in {"labels": labels}, {"annotations": annotations}:
        forged = {"metadata": {"name": "forged", **marks}, "spec": spec}
        assert "only the TaskWorker controller" in refusal(tenant, "POST", pods, forged)
        assert "only the" in refusal(tenant, "PATCH", f"{pods}/plain", {"metadata": marks})
    assert "only the" in refusal(tenant, "PATCH", faults.path_of(worker), edit)
    assert not refusal(
        tenant, "PATCH", faults.path_of(worker), {"metadata": {"labels": {"a": "b"}}}
    )
    restored = {"metadata": {"name": "restored", "labels": labels}, "spec": worker["spec"]}
    assert "copied or restored" in refusal(namespace.api, "POST", pods, restored)


def test_a_hanging_webhook_stops_only_its_namespace(cluster, namespace, neighbours, nodes, start):
    nodes.add(gpus=4)
    with webhook(cluster, namespace, "hang"):
        stuck = [submit(namespace, f"stuck-{number}", gpus=number % 2) for number in range(40)]
        start()

        run(neighbours, "whole-node", gpus=4)

        assert "webhook" in waits(stuck[-1], "PodNotCreated")
    stuck[0].wait_for("Running")


def test_a_tenants_priority_counts_against_others_only_as_far_as_allowed(
    namespace, neighbours, nodes, shares, start
):
    nodes.add(gpus=1)
    shares.set(namespace.name)
    start()
    first = run(namespace, "first")
    urgent = submit(namespace, "urgent", priority=1000)
    modest, later = submit(neighbours, "modest"), submit(neighbours, "later")
    for task in urgent, modest, later:
        waits(task, "Busy")

    stop(first)
    modest.wait_for("Running", seconds=30)

    shares.set(neighbours.name, weight=1_000_000)
    shares.set(namespace.name, maxPriority=1)
    stop(modest)
    urgent.wait_for("Running", seconds=30)


def test_reservations_and_pods_keep_to_the_quota_together(namespace, nodes, start):
    nodes.add(gpus=8)
    namespace.set_quota({"requests.nvidia.com/gpu": "2"})
    start()

    greedy = reserve(namespace, "greedy", gpus=3)
    assert "ResourceQuota" in wait_for_reason(greedy, "Failed", "PodForbidden")["message"]
    held = reserve(namespace, "held", gpus=2)
    held.wait_for("Reserved")
    wait_for_reason(reserve(namespace, "one-more"), "Failed", "PodForbidden")
    waits(submit(namespace, "plain"), "PodForbidden")

    give_template(namespace, held)
    held.wait_for("Running")


def test_a_reservation_ends_on_time_whatever_it_asks_or_its_pod_meets(
    cluster, namespace, nodes, start
):
    nodes.add()
    start("--max-reservation-seconds", "4")
    with denying_policy(cluster, namespace):
        idle, refused = (reserve(namespace, name, seconds=10**8) for name in ("idle", "refused"))
        status = refused.wait_for("Reserved")
        give_template(namespace, refused)

        granted, expires = (
            datetime.strptime(each, "%Y-%m-%dT%H:%M:%SZ")
            for each in (status["allocation"]["grantedAt"], status["reservation"]["expiresAt"])
        )
        assert (expires - granted).total_seconds() == 5
        assert "as long as this cluster allows" in status["message"]
        wait_for_reason(idle, "Failed", "ReservationExpired")
        assert "reservation" not in refused.wait_for("Queued")
    refused.wait_for("Running")


def test_a_neighbour_that_may_still_be_dying_keeps_its_gpu_up_to_the_cap(namespace, nodes, start):
    node = nodes.add(gpus=1)
    path = add_neighbour(namespace, node, {"nvidia.com/gpu": "1"})
    eventually(lambda: namespace.api.get(path)["status"]["phase"] == "Running", "it to run")
    start("--max-grace-seconds", "3")
    task = submit(namespace, "task")
    waits(task, "Busy")

    deleted_at = time.monotonic()
    namespace.api.delete(path, gracePeriodSeconds=0)

    task.wait_for("Running")
    assert time.monotonic() - deleted_at > 3
