"""One `helm install`, with the default values, gives an operator that works."""

from contextlib import closing

import pytest

from chart.release import NAMESPACE
from chart.tools import CHART, ToolError
from harness import faults
from harness.api import ApiError
from harness.controller import Controllers
from harness.dra import Slices, claims_path, gpu, running_driver
from harness.hollow_nodes import HollowNodes
from harness.inventory import Inventory
from harness.manifests import IMAGE
from harness.staging import claim_on
from harness.waiting import eventually
from taskworker import Client, Staging


def test_a_coordinator_runs_a_staged_round(release, namespace, account, tmp_path):
    volume = tmp_path / "volume"
    volume.mkdir()
    volume.chmod(0o777)
    kubeconfig = account("coordinator").kubeconfig
    client = Client(namespace.name, Staging("results", volume), kubeconfig=kubeconfig)

    with claim_on(volume, namespace):
        task = client.submit(
            "round 1",
            image=IMAGE,
            command=["sh", "-c", 'tr a-z A-Z <"$TASKWORKER_INPUT" >"$TASKWORKER_OUTPUT"; echo ok'],
            resource_spec={"@default": {"num_of_gpus": 1}},
            input=b"weights",
        )
        assert task.wait(timeout=120).read() == b"WEIGHTS"

    assert task.logs() == "ok\n"
    [pod] = namespace.pods
    operator = release.pods[release.leader]["spec"]["containers"][0]["image"]
    assert [each["image"] for each in pod["spec"]["initContainers"]] == [operator]
    assert namespace.api.items(
        f"{namespace.path}/events", fieldSelector="involvedObject.kind=TaskWorker"
    )
    task.receipt("Received", accepted=True)
    task.delete()
    eventually(lambda: not client.tasks(), "the task to go")
    assert 'code="403"' not in release.metrics(release.leader)


def test_the_controller_may_claim_dra_devices(cluster, release, namespace, tmp_path):
    inventory = Inventory(cluster.api, "n1")
    with (
        closing(Slices(cluster.api)) as slices,
        running_driver(cluster, "n1", tmp_path / "log") as driver,
    ):
        slices.publish("n1", gpu("GPU-a"))
        inventory.override(binding="DRA")
        try:
            eventually(lambda: "GPU-a" in str(inventory.status), "the inventory to follow")

            namespace.submit("task", "true", node="n1").wait_for("Succeeded")

            assert [call["uuids"] for call in driver.of("prepare")] == [["GPU-a"]]
            claims = claims_path(namespace.name)
            eventually(lambda: not cluster.api.items(claims), "the claim to go")
        finally:
            inventory.override(binding=None)
            eventually(lambda: inventory.status["binding"] == "DevicePlugin", "the override to end")
    assert 'code="403"' not in release.metrics(release.leader)


def test_with_the_value_on_the_controller_may_attest_a_deleted_node(cluster, release, namespace):
    try:
        release.roll_out(attest={"deletedNodes": True})
        with closing(HollowNodes(cluster.kubeconfig)) as nodes:
            node = nodes.add()
            task = namespace.submit("task", constraints=node.only)
            task.wait_for("Running")
            node.reports_pods = False

            node.delete()

            [attempt] = task.wait_for("Failed")["attempts"]
        assert attempt["evidence"]["kind"] == "Attestation"
        assert 'code="403"' not in release.metrics(release.leader)
    finally:
        release.roll_out()


def test_a_drain_takes_one_replica_at_a_time(cluster, release, namespace):
    budget = f"/apis/policy/v1/namespaces/{NAMESPACE}/poddisruptionbudgets/taskworker-controller"
    pods = release.pods
    assert {pod["spec"]["nodeName"] for pod in pods.values()} == {"n1", "n2"}
    eventually(lambda: cluster.api.get(budget)["status"]["disruptionsAllowed"], "the budget")

    for node in "n1", "n2":  # so that no replacement can become ready in between
        cluster.api.patch(f"/api/v1/nodes/{node}", {"spec": {"unschedulable": True}})
    try:
        faults.evict(cluster.api, pods.pop(release.leader))
        [(name, standby)] = pods.items()
        with pytest.raises(ApiError, match="disruption budget"):
            faults.evict(cluster.api, standby)
        eventually(lambda: release.leader == name, "the standby to take over")
    finally:
        for node in "n1", "n2":
            cluster.api.patch(f"/api/v1/nodes/{node}", {"spec": {"unschedulable": False}})

    namespace.submit("task", "true").wait_for("Succeeded")
    release.wait_for_rollout()


def test_a_second_release_is_refused(release):
    with pytest.raises(ToolError, match="invalid ownership metadata"):
        release.helm("install", "second", str(CHART), "--set", "manageCRDs=false")


def test_the_lease_stays_in_the_namespace_of_the_install(cluster, release, tmp_path):
    ours = {"labelSelector": "app.kubernetes.io/name=taskworker"}
    roles = cluster.api.items("/apis/rbac.authorization.k8s.io/v1/roles", **ours)
    assert {role["metadata"]["namespace"] for role in roles} == {NAMESPACE}
    with pytest.raises(ToolError, match="cannot change after the install"):
        release.set_values(leaseNamespace="kube-system")

    by_hand = Controllers(cluster.kubeconfig, tmp_path)
    try:
        replica = by_hand.launch()
        eventually(lambda: "standing for election" in replica.log, "it to stand by")
        assert f"its Lease is {NAMESPACE}/" in replica.log
        assert not replica.leads
    finally:
        by_hand.stop_all()
