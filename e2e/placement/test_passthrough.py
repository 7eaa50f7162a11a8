"""--admission passthrough: Kubernetes places the pods."""

from harness.placing import fenced, give_template, needs, reserve, stop, waits
from harness.waiting import eventually

PASSTHROUGH = ("--admission", "passthrough")
POOL = {"pool": "autoscaled"}
IN_POOL = {"nodeSelector": POOL}


def wait_until_unschedulable(task):
    """In this state its pod is what makes an autoscaler add a node."""
    eventually(lambda: task.status.get("reason") == "Unschedulable", f"{task.name} to find no node")
    assert task.phase == "Starting"


def test_a_task_waits_as_a_pod_for_a_node_that_appears_later(namespace, nodes, start):
    start(*PASSTHROUGH)
    early = namespace.submit("early", gpus=8, owner="job")
    sibling = namespace.submit("sibling", "echo ran", owner="job", node="n1")
    impatient = namespace.submit("impatient", gpus=9, timeouts={"queueSeconds": 6})
    wait_until_unschedulable(early)
    assert not early.status["allocation"].keys() & {"node", "gpus"}
    waits(sibling, "BehindOwner")
    # That outlasts the time for which a pinned pod may stay unschedulable.
    assert impatient.wait_for("Failed")["reason"] == "QueueTimeout"

    node = nodes.add(gpus=8)

    [attempt] = early.wait_for("Running")["attempts"]
    assert attempt["node"] == early.status["allocation"]["node"] == node.name
    stop(early)
    [attempt] = sibling.wait_for("Succeeded")["attempts"]
    assert (attempt["evidence"]["kind"], sibling.output) == ("KubeletReport", "ran\n")


def test_fences_apply_all_the_same(namespace, nodes, start):
    node = nodes.add(labels=POOL)
    start(*PASSTHROUGH)
    lost = namespace.submit("lost", owner="job", pod=IN_POOL)
    lost.wait_for("Running")

    with fenced(lost, node):
        sibling = namespace.submit("sibling", owner="job", pod=IN_POOL)
        stranger = namespace.submit("stranger", pod=IN_POOL)
        waits(sibling, "OwnerFenced")
        wait_until_unschedulable(stranger)
        spare = nodes.add(gpus=1, labels=POOL)
        assert stranger.wait_for("Running")["allocation"]["node"] == spare.name

    assert sibling.wait_for("Running")["allocation"]["node"] == node.name


def test_what_kubernetes_cannot_enforce_is_refused(namespace, nodes, start):
    nodes.add("t4", 8, {**POOL, "nvidia.com/gpu.memory": "15360"})
    start(*PASSTHROUGH)

    constrained = namespace.submit("constrained", constraints={"properties": ["a100"]})
    held = reserve(namespace, "held", constraints=None, **needs(mem_per_gpu_in_GiB=16))
    approved = reserve(namespace, "approved", constraints=None, gpus=100)

    assert "passthrough" in constrained.wait_for("Failed")["message"]
    approved.wait_for("Reserved")
    held.wait_for("Reserved")
    give_template(namespace, held, pod=IN_POOL)
    wait_until_unschedulable(held)
    v100 = nodes.add("v100", 1, {**POOL, "nvidia.com/gpu.memory": "16384"})
    assert held.wait_for("Running")["allocation"]["node"] == v100.name


def test_reservations_that_a_new_leader_finds_are_all_made(namespace, start):
    tasks = [reserve(namespace, f"r{number}", constraints=None) for number in range(30)]
    start(*PASSTHROUGH)
    for task in tasks:
        task.wait_for("Reserved", seconds=30)
