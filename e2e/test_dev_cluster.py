"""The faults that `./dev cluster` injects are real, and it leaves nothing behind."""

import os
from pathlib import Path

import pytest

from harness.cluster import Cluster
from harness.leftovers import leftovers
from harness.namespace import Namespace
from harness.waiting import eventually

KERNEL_SETTINGS = [
    "vm/overcommit_memory",
    "kernel/panic",
    "kernel/panic_on_oops",
    "kernel/hostname",
]


def kernel_settings():
    return [Path("/proc/sys", name).read_text() for name in KERNEL_SETTINGS]


# Read during collection, before any test's cluster could have changed them.
ORIGINAL_SETTINGS = kernel_settings()


@pytest.fixture
def spare():
    spare = Cluster(f"spare-{os.getpid()}")
    yield spare
    spare.run("down")


def test_a_node_through_each_fault_and_the_clusters_removal(spare, tmp_path):
    spare.run("up", "--nodes", "1", "--gpus", "3")
    namespace = Namespace(spare.api, tmp_path)

    def identity():
        status = spare.api.get("/api/v1/nodes/n1")["status"]
        assert status["allocatable"]["nvidia.com/gpu"] == "3"
        return status["nodeInfo"]["systemUUID"], status["nodeInfo"]["bootID"]

    def run_pod(name):
        spec = {**namespace.manifest(name)["spec"]["template"]["spec"], "restartPolicy": "Never"}
        spare.api.create(f"{namespace.path}/pods", {"metadata": {"name": name}, "spec": spec})
        path = f"{namespace.path}/pods/{name}"
        eventually(lambda: spare.api.get(path)["status"]["phase"] == "Running", f"{name} to run")
        return min(eventually(lambda: namespace.processes, f"the processes of {name}"))

    machine, boot = identity()
    worker = run_pod("first")
    spare.run("restart-kubelet", "n1")
    assert identity() == (machine, boot)
    assert worker in namespace.processes

    spare.run("reboot", "n1")
    assert identity()[0] == machine
    assert identity()[1] != boot
    assert worker not in namespace.processes

    worker = run_pod("second")
    spare.run("replace", "n1")
    assert identity()[0] != machine
    assert worker in namespace.processes

    assert leftovers(spare.name)
    spare.run("down")
    assert not leftovers(spare.name)
    assert not namespace.processes
    assert kernel_settings() == ORIGINAL_SETTINGS
