"""Sick GPUs and measured use, through the stand-in NVML."""

import subprocess

import pytest

from harness import ROOT, metrics
from harness.agents import STRAY, pid_on_node
from harness.fences import run_bystander
from harness.machines import on_one_of
from harness.placing import waits
from harness.waiting import eventually

pytestmark = pytest.mark.usefixtures("exact")

DOUBLE_BIT_ERROR = 48
APPLICATIONS_OWN = 13, 31, 43


def test_a_fatal_xid_fails_its_worker_and_keeps_the_gpu_out(
    cluster, start, namespace, agent, submit
):
    controller = start(*metrics.LISTEN)
    cluster.api.patch("/api/v1/nodes/n1", {"spec": {"unschedulable": True}})
    try:
        task = namespace.submit("task", retries=1, pod=on_one_of(agent.node, "n1"))
        task.wait_until_alive()
    finally:
        cluster.api.patch("/api/v1/nodes/n1", {"spec": {"unschedulable": False}})
    sick = agent.uuids[0]
    for code in APPLICATIONS_OWN:
        agent.raise_xid(1, code)

    agent.raise_xid(0, DOUBLE_BIT_ERROR)

    eventually(lambda: len(task.runs) == 2, "the retry")
    first, second = task.attempts
    assert (first["failure"]["reason"], first["gpuUUIDs"]) == ("GPUFailed", [sick])
    assert "Xid 48" in first["failure"]["message"]
    assert second["node"] == "n1"
    assert agent.faults[1] == ""

    agent.kill()
    agent.start()
    assert "Xid 48" in agent.inventory.wait_for("GPUsUnhealthy", total="1")["message"]
    plugin = [
        ROOT / "build/bin/kubectl-taskworker",
        "top",
        "-A",
        "--kubeconfig",
        cluster.kubeconfig,
    ]
    assert "Xid 48" in subprocess.check_output(plugin, text=True)
    events = cluster.api.items("/api/v1/events", fieldSelector=f"involvedObject.name={agent.node}")
    assert any(each["reason"] == "GPUsUnhealthy" and sick in each["message"] for each in events)
    eventually(lambda: metrics.scrape(controller)['gpus{state="unhealthy"}'] == 1, "the gauge")
    pair = submit("pair", "true", gpus=2)
    assert "unhealthy" in waits(pair, "FitsNowhere")

    agent.mark_repaired(sick)
    pair.wait_for("Succeeded")


@pytest.mark.parametrize(
    ("condition", "why"), [("remap 1", "rows to remap"), (f"process {STRAY}", "process 1,")]
)
def test_a_gpu_is_not_granted_until_it_is_well(controller, agent, submit, condition, why):
    agent.show(f"0 {condition}")
    assert why in agent.inventory.wait_for("GPUsUnhealthy", total="1")["message"]

    [attempt] = submit("task", "true").wait_for("Succeeded")["attempts"]
    assert attempt["gpuUUIDs"] == agent.uuids[1:]

    agent.show()
    agent.inventory.wait_for(total="0-1")


def test_use_is_measured_and_a_workers_own_process_is_no_stray(start, namespace, agent, submit):
    controller = start(*metrics.LISTEN)
    agent.show("0 busy 80", "1 busy 40", "1 used 3000")
    task = submit("task", gpus=2)
    task.wait_until_alive()

    agent.show(
        "0 busy 80",
        "1 busy 40",
        f"0 process {pid_on_node(task)}",
        f"1 process {STRAY}",
        "1 used 3000",
    )
    eventually(lambda: agent.faults[1], "a stray to be noticed")
    assert agent.faults[0] == ""
    agent.show("0 busy 80", "1 busy 40", "1 used 10")
    run_bystander(namespace)
    task.release()

    [attempt] = task.wait_for("Succeeded")["attempts"]
    assert attempt["use"] == {"utilisationPercent": 60, "peakMemoryMiB": 3000}
    served = metrics.scrape(controller)
    assert served["attempt_gpu_utilisation_ratio_sum"] == pytest.approx(0.6)
    assert served["attempt_gpu_peak_memory_bytes_sum"] == 3000 * 2**20
