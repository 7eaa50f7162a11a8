"""What each role may do, asked with its own token."""

import re

from chart.release import NAMESPACE
from harness import ROOT
from harness.accounts import refusal
from harness.api import GROUP
from harness.fences import ATTESTATIONS, TOMBSTONES, wait_for_reason
from harness.inventory import INVENTORIES
from harness.manifests import IMAGE
from taskworker import Client

WRITES = ("create", "update", "patch", "delete", "deletecollection")
OURS = [
    f"{plural}.taskworker.dev{part}"
    for plural in (file.stem for file in (ROOT / "crds").glob("*s.yaml"))
    if plural not in ("policies", "priorityclass")
    for part in ("", "/status")
]
ATTESTATION = {
    "apiVersion": "taskworker.dev/v1alpha1",
    "kind": "Attestation",
    "metadata": {"name": "mine"},
    "spec": {"attemptUID": "00000000-0000-0000-0000-000000000000", "reason": "Trust me."},
}

SHARE = {
    "apiVersion": "taskworker.dev/v1alpha1",
    "kind": "GPUShare",
    "metadata": {"name": "a-rival"},
    "spec": {"limit": 0},
}


def writes_of(account, namespace):
    resources = [*OURS, "pods", "pods/status", "pods/exec", "nodes", "secrets"]
    return {
        (verb, resource.replace(".taskworker.dev", ""))
        for resource in resources
        for verb in WRITES
        if account.may(verb, resource, namespace.name)
    }


def test_a_coordinator_cannot_forge_proof_or_capacity(namespace, account, share):
    coordinator = account("coordinator")
    api = coordinator.api
    api.create(namespace.taskworkers_path, namespace.manifest("task", gpus=99))
    task = f"{namespace.taskworkers_path}/task"
    assert not refusal(api, "PATCH", task, {"spec": {"cancel": True}})

    for method, path, body in [
        ("PATCH", f"{task}/status", {"status": {"phase": "Succeeded"}}),
        ("PATCH", f"{INVENTORIES}/n1", {"spec": {"gpu_devices": [0, 1, 2]}}),
        ("PATCH", f"{INVENTORIES}/n1/status", {"status": {"reason": "Ready"}}),
        ("POST", ATTESTATIONS, ATTESTATION),
        ("DELETE", TOMBSTONES, None),
        ("POST", f"{GROUP}/gpushares", SHARE),
        ("PATCH", share, {"spec": {"limit": 99}}),
        ("DELETE", share, None),
        ("POST", f"{GROUP}/namespaces/default/taskworkers", namespace.manifest("elsewhere")),
    ]:
        assert refusal(api, method, path, body).startswith("403"), (method, path)

    forged = api.patch(task, {"status": {"phase": "Succeeded"}})
    assert forged.get("status", {}).get("phase") != "Succeeded"
    assert writes_of(coordinator, namespace) == {
        (verb, "taskworkers") for verb in ("create", "patch", "delete")
    }


def test_the_plugin_needs_no_more_than_these_roles(namespace, account, share):
    coordinator, viewer = account("coordinator"), account("viewer")
    task = ["hello", "-n", namespace.name]
    gang = ["--nodes", "2", "--image", IMAGE, "--", "sh", "-c", "echo member $PET_NODE_RANK"]

    assert coordinator.plugin("run", *task, *gang) == "member 0\n"
    assert coordinator.plugin("logs", *task, "--member", "1") == "member 1\n"
    assert "Succeeded" in coordinator.plugin("why", *task)
    assert "n2" in viewer.plugin("top", "-A")
    assert re.search(rf"{namespace.name} +0 +4 +3 ", viewer.plugin("top", "-A"))

    wait_for_reason(namespace.submit("vast", gpus=5), "Queued", "OverNamespaceLimit")
    assert "a weight of 3" in viewer.plugin("why", "vast", "-n", namespace.name)
    assert "may hold 4 GPUs" in coordinator.plugin("why", "vast", "-n", namespace.name)
    assert namespace.name in viewer.plugin("evidence", "-A")


def test_viewers_write_nothing_and_attesters_only_attest(namespace, account):
    viewer, attester, counter = map(account, ("viewer", "attester", "inventory-viewer"))

    assert writes_of(viewer, namespace) == writes_of(counter, namespace) == set()
    assert writes_of(attester, namespace) == {("create", "attestations")}
    assert all(viewer.may("watch", each) for each in OURS if "/" not in each)
    assert not viewer.may("get", "pods/log", namespace.name)
    assert len(Client(namespace.name, kubeconfig=counter.kubeconfig).inventories()) == 2
    assert not counter.may("list", "taskworkers.taskworker.dev", namespace.name)


def test_the_controller_has_no_more_than_it_needs(namespace, controller_account):
    may = controller_account.may
    leases = "leases.coordination.k8s.io"

    assert may("patch", leases, NAMESPACE, "taskworker-controller")
    assert not may("patch", leases, NAMESPACE, "another")
    assert not may("patch", leases, "kube-system", "kube-scheduler")
    for verb in "get", "list", "watch":
        assert not may(verb, "secrets", namespace.name)
    assert not writes_of(controller_account, namespace) & {
        ("create", "attestations"),
        ("create", "taskworkers"),
        ("patch", "nodeinventories"),
        *(
            (verb, each)
            for verb in WRITES
            for each in ("gpushares", "nodereports", "pods/status", "pods/exec", "nodes", "secrets")
        ),
    }
