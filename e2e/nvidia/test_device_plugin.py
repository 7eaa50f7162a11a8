"""NVIDIA's own device plugin and feature discovery, with faults from the stand-in NVML."""

import pytest

from harness.inventory import Inventory
from harness.placing import needs, waits
from harness.waiting import eventually

pytestmark = pytest.mark.usefixtures("controller")

SHOW = 'echo "$NVIDIA_VISIBLE_DEVICES"'
FELL_OFF_THE_BUS = "79"


def test_workers_get_gpus_of_their_own_by_model_and_memory(cluster, namespace):
    cluster.run("gpus", "n1", "a100")
    pair = [namespace.submit(name, f"{SHOW}; await_release", **needs(1)) for name in "ab"]
    for task in pair:
        assert task.wait_for("Running")["allocation"]["node"] == "n2", "the smaller GPUs go first"

    large = namespace.submit("large", "true", **needs(1, mem_per_gpu_in_GiB=40))
    named = namespace.submit("named", "true", constraints={"properties": ["a100", "ampere"]})

    assert [each.wait_for("Succeeded")["allocation"]["node"] for each in (large, named)] == [
        "n1"
    ] * 2
    assert sorted(task.output[-2] for task in pair) == ["0", "1"]
    assert all(task.output.startswith("GPU-") for task in pair)


def test_a_node_with_two_models_vouches_for_neither(cluster, namespace):
    inventory = Inventory(cluster.api, "n1")
    inventory.wait_for(total="0-1")
    eventually(lambda: "t4" in inventory.properties, "its model")

    cluster.run("gpus", "n1", "t4", "a100")

    eventually(lambda: not {"t4", "a100"} & inventory.properties, "it to have no one model")
    large = namespace.submit("large", **needs(1, mem_per_gpu_in_GiB=40))
    named = namespace.submit("named", constraints={"properties": ["a100"]})

    namespace.submit("any", "true", gpus=2, node="n1").wait_for("Succeeded")
    assert "several models" in waits(large, "FitsNowhere")
    waits(named, "FitsNowhere")


def test_a_plugin_that_restarts_costs_no_retry(cluster, namespace):
    cluster.run("stop-plugin", "n1")
    task = namespace.submit("task", "true", node="n1", retries=0)

    def refused():
        # The kubelet knows at once, and the Node says so up to 10 s later. This holds that open.
        stale = {"status": {"allocatable": {"nvidia.com/gpu": "2"}}}
        cluster.api.patch("/api/v1/nodes/n1/status", stale)
        return any(each.get("stop", {}).get("reason") == "NodeRefused" for each in task.attempts)

    eventually(refused, "the kubelet to refuse a pod")

    cluster.run("start-plugin", "n1")

    task.wait_for("Succeeded")
    assert len(task.runs) == 1


def test_a_gpu_that_is_lost_under_a_worker_is_reported(cluster, namespace):
    task = namespace.submit("task", gpus=2, node="n1")
    task.wait_until_alive()

    cluster.run("xid", "n1", "0", FELL_OFF_THE_BUS)

    [event] = eventually(lambda: [e for e in task.events if e["reason"] == "GPULost"], "an Event")
    assert event["type"] == "Warning"
    message = waits(namespace.submit("next", gpus=2, node="n1"), "FitsNowhere")
    assert "unhealthy" in message
    assert "asking for less" not in message
