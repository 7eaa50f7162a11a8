"""The agent beside NVIDIA's device plugin, where the kubelet picks the GPUs."""

import pytest

from harness import faults
from harness.agents import STRAY, Agent, pid_on_node
from harness.fences import wait_for_evidence
from harness.placing import needs, waits
from harness.waiting import eventually

SHOW = 'echo "$NVIDIA_VISIBLE_DEVICES"'


@pytest.fixture
def agent(cluster, namespace, controller):
    agent = Agent(cluster, "n1")
    yield agent
    agent.show()
    agent.stop()
    cluster.api.delete(agent.path)


def test_status_names_the_gpus_and_no_worker_starts_on_a_sick_one(namespace, agent):
    agent.start()
    for sick, well in (0, 1), (1, 0):  # The kubelet prefers the same one both times.
        agent.show(f"{sick} process {STRAY}")
        eventually(lambda: agent.faults[sick] and not agent.faults[well], "the fault")  # noqa: B023
        agent.inventory.wait_for("GPUsUnhealthy", total=str(well))

        task = namespace.submit(f"task-{sick}", SHOW, node="n1", retries=0)

        attempts = task.wait_for("Succeeded")["attempts"]
        assert attempts[-1]["gpuUUIDs"] == task.output.split() == [agent.uuids[well]]
        assert len(task.runs) == 1
    stops = [
        each.get("stop") for task in namespace.taskworkers for each in task["status"]["attempts"]
    ]
    assert "GPURefused" in {stop["reason"] for stop in stops if stop}


def test_a_node_with_two_models_serves_by_memory(cluster, namespace, agent):
    cluster.run("gpus", "n1", "t4", "a100")
    agent.start()

    large = namespace.submit("large", SHOW, retries=0, **needs(1, mem_per_gpu_in_GiB=40))

    large.wait_for("Succeeded")
    assert large.output.split() == agent.uuids[1:]
    assert len(large.runs) == 1
    waits(namespace.submit("pair", **needs(2, mem_per_gpu_in_GiB=40)), "FitsNowhere")


def test_the_gpu_of_a_vanished_pod_goes_to_no_worker_while_it_lives(cluster, namespace, agent):
    cluster.run("gpus", "n1", "t4", "t4", "t4")
    agent.start()
    ghost = namespace.submit("ghost", node="n1")
    ghost.wait_until_alive()
    [held] = eventually(lambda: ghost.attempts[0].get("gpuUUIDs"), "its GPU")
    agent.show(f"{agent.uuids.index(held)} process {pid_on_node(ghost)}")  # It is slow to let go.

    faults.strip_and_force_delete(namespace.api, ghost.pods[0])
    ghost.wait_for("Fenced")
    other = namespace.submit("other", SHOW, node="n1", owner="other", retries=0)

    other.wait_for("Succeeded")
    assert ghost.phase == "Fenced", "the fence covers one GPU"
    assert held not in other.output
    agent.show()
    assert wait_for_evidence(ghost)["kind"] == "AgentReport"
