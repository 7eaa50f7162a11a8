"""The DRA binding, with the real scheduler and a real kubelet."""

import pytest

from harness.dra import DRIVER, allocated_uuids, claims_path, gpu, running_driver
from harness.inventory import Inventory
from harness.manifests import IMAGE
from harness.placing import device_names, granted, needs, probe, run, stop, submit, waits
from harness.waiting import eventually

A, B, C, D = (gpu(f"GPU-{letter}") for letter in "abcd")


@pytest.fixture
def driver(cluster, tmp_path):
    """List it before `namespace`: a pod cannot end without its driver."""
    with running_driver(cluster, "n1", tmp_path / "driver.log") as log:
        yield log


def claims(namespace):
    return namespace.api.items(claims_path(namespace.name))


def allocated(task):
    claim = task.api.get(f"{claims_path(task.namespace)}/{task.attempts[-1]['podName']}")
    return allocated_uuids(task.api, claim)


def test_a_kubelet_runs_the_worker_on_exactly_the_granted_uuids(driver, slices, namespace, start):
    # Left to itself, the scheduler would start from the first device of the slice.
    slices.publish("n1", A, B, C, D)
    order = ["GPU-d", "GPU-b", "GPU-c"]
    Inventory(namespace.api, "n1").override(binding="DRA", gpu_devices=order)
    start()

    pair = namespace.submit(
        "pair", 'echo "$NVIDIA_VISIBLE_DEVICES"; await_release', gpus=2, node="n1"
    )
    single = namespace.submit("single", node="n1")
    successor = namespace.submit("successor", "true", node="n1")
    pair.wait_until_alive()
    single.wait_until_alive()

    assert device_names(pair.status) == ["GPU-d", "GPU-b"]
    assert (allocated(pair), allocated(single)) == (["GPU-b", "GPU-d"], ["GPU-c"])
    assert "nvidia.com/gpu" not in str(pair.pods[0]["spec"]["containers"][0]["resources"])
    waits(successor, "Busy")

    pair.release()
    pair.wait_for("Succeeded")
    assert len(successor.wait_for("Succeeded")["attempts"]) == 1
    stop(single)

    assert pair.output == "void\n"
    pods = [task.attempts[0]["podName"] for task in (pair, single, successor)]
    prepared = {call["claim"]: call["uuids"] for call in driver.of("prepare")}
    assert prepared == dict(zip(pods, [["GPU-b", "GPU-d"], ["GPU-c"], ["GPU-d"]], strict=True))
    assert {call["claim"] for call in driver.of("unprepare")} == set(pods)
    eventually(lambda: not claims(namespace), "the claims to go")
    assert pair.pods, "the claim must go with the worker, and not only with its pod"


def test_ownership_follows_uuids_when_indices_change(slices, namespace, nodes, start):
    node = nodes.add(gpus=0)
    slices.publish(node.name, A, B, C)
    leader = start()
    before = node.inventory.wait_for(total="0-2")
    assert before["binding"] == "DRA"
    holder = run(namespace, "holder")
    assert (allocated(holder), granted(holder)[1]) == (["GPU-a"], "0")

    # The holder's claim still names gpu-0, so to Kubernetes GPU-a now looks free.
    leader.terminate()
    slices.publish(node.name, D, C, A, B)
    start()

    status = node.inventory.wait_for(total="0-3", held="0", free="1-2")
    ids = {device["name"]: device["id"] for device in status["devices"]}
    assert ids == {"GPU-a": 0, "GPU-b": 1, "GPU-c": 2, "GPU-d": 3}
    assert allocated(run(namespace, "rest", gpus=2)) == ["GPU-b", "GPU-c"]
    waiter = submit(namespace, "waiter")
    waits(waiter, "Busy")

    stop(holder)

    waiter.wait_for("Running")
    assert allocated(waiter) == device_names(waiter.status)


def test_other_peoples_claims_are_left_alone(slices, namespace, nodes, start):
    node = nodes.add(gpus=0)
    slices.publish(node.name, A, B)
    request = {"name": "gpu", "exactly": {"deviceClassName": DRIVER}}
    claim = {"metadata": {"name": "theirs"}, "spec": {"devices": {"requests": [request]}}}
    namespace.api.create(claims_path(namespace.name), claim)
    pod = {
        "containers": [{"name": "main", "image": IMAGE}],
        "resourceClaims": [{"name": "gpu", "resourceClaimName": "theirs"}],
    }
    namespace.api.create(f"{namespace.path}/pods", {"metadata": {"name": "theirs"}, "spec": pod})
    eventually(lambda: claims(namespace)[0]["status"].get("allocation"), "their claim's GPU")
    [theirs] = allocated_uuids(namespace.api, claims(namespace)[0])
    start()

    assert node.inventory.wait_for()["gpus"] == {"total": 2, "free": 1, "held": 0, "fenced": 0}
    assert {theirs, *allocated(run(namespace, "ours"))} == {"GPU-a", "GPU-b"}
    waiter = submit(namespace, "waiter")
    waits(waiter, "Busy")

    namespace.api.delete(f"{namespace.path}/pods/theirs")

    waiter.wait_for("Running")
    assert allocated(waiter) == [theirs]


def test_devices_are_told_apart_by_memory_and_kind(slices, namespace, nodes, start):
    node = nodes.add(gpus=0)
    large = gpu("GPU-large", "NVIDIA A100 80GB PCIe", "80Gi")
    slices.publish(node.name, gpu("MIG-part", kind="mig"), A, large)
    start()

    node.inventory.wait_for(total="0-1")
    assert not {"t4", "a100"} & node.inventory.properties, "either GPU may be granted"
    assert device_names(probe(namespace)) == ["GPU-a"]
    assert allocated(run(namespace, "large", **needs(mem_per_gpu_in_GiB=40))) == ["GPU-large"]
    assert probe(namespace, **needs(2, mem_per_gpu_in_GiB=40))["reason"] == "FitsNowhere"
