"""Pods that run nothing: they ask kube-scheduler where a task fits, and show autoscalers demand."""

import pytest

from harness.placing import needs, placeholders, run, stop, submit, waits
from harness.waiting import eventually

POOL = {"pool": "autoscaled"}
IN_POOL = {"pod": {"nodeSelector": POOL}, "constraints": None}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def unschedulable(namespace, count=1):
    """The placeholders, once there are so many that an autoscaler would add a node for."""

    def refused():
        pods = placeholders(namespace)
        return pods if sum("Unschedulable" in str(pod["status"]) for pod in pods) == count else None

    return eventually(refused, f"{count} placeholders that find no node")


def test_a_task_that_fits_nowhere_shows_demand_until_a_node_comes(namespace, nodes, start):
    start()
    task = submit(namespace, "task", **IN_POOL, **needs(4, num_of_cpus=2))

    [pod] = unschedulable(namespace)

    [container] = pod["spec"]["containers"]
    assert container["resources"]["limits"] == {"cpu": "2", "nvidia.com/gpu": "4"}
    assert (container["command"], pod["spec"]["priority"]) == (["/dev/null"], -10)
    assert "affinity" not in pod["spec"], "Karpenter ignores a pod that names nodes"

    nodes.add(gpus=4, labels=POOL)

    assert len(task.wait_for("Running")["attempts"]) == 1
    eventually(lambda: not placeholders(namespace), "the placeholder to go")
    annotations = task.pods[0]["metadata"]["annotations"]
    assert annotations["karpenter.sh/do-not-disrupt"] == "true"
    assert annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"] == "false"


def test_demand_is_bounded_and_a_new_leader_leaves_none_behind(namespace, start):
    leader = start()
    tasks = [submit(namespace, f"task-{number}", **IN_POOL) for number in range(20)]
    before = {pod["metadata"]["uid"] for pod in unschedulable(namespace, 16)}

    assert leader.terminate() == 0
    for task in tasks[2:]:
        task.cancel()
    start()

    assert not before & {pod["metadata"]["uid"] for pod in unschedulable(namespace, 2)}


@pytest.mark.parametrize("karpenter", [False, True])
def test_demand_keeps_out_of_a_moving_queues_way_unless_that_would_hide_it(
    namespace, nodes, start, karpenter
):
    node = nodes.add(
        gpus=1, labels={**POOL, **({"karpenter.sh/nodepool": "a"} if karpenter else {})}
    )
    leader = start()
    first = run(namespace, "first", **IN_POOL)
    second = submit(namespace, "second", **IN_POOL)
    unschedulable(namespace)

    leader.pause()  # So that the placeholder is sure to win the race.
    namespace.api.delete(first.pod_path(first.attempts[0]))
    eventually(lambda: "nodeName" in placeholders(namespace)[0]["spec"], "it to take the GPU")
    leader.resume()

    second.wait_for("Running")
    eventually(lambda: not placeholders(namespace), "the placeholder to go")
    submit(namespace, "third", **IN_POOL)
    [pod] = unschedulable(namespace)
    assert (node.name in str(pod["spec"])) != karpenter


def test_under_passthrough_a_pod_that_keeps_off_a_fence_shows_demand_too(namespace, nodes, start):
    node = nodes.add(labels=POOL)
    start("--admission", "passthrough")
    lost = namespace.submit("lost", **IN_POOL)
    lost.wait_for("Running")
    node.report_ready(False)
    lost.wait_for("Fenced")
    eventually(lambda: namespace.api.get(node.path)["spec"].get("taints"), "the node's taint")

    task = namespace.submit("task", **IN_POOL)

    [placeholder] = unschedulable(namespace)
    assert "matchFields" in str(task.pods[0]["spec"])
    assert "affinity" not in placeholder["spec"]
    node.report_ready(True)
    task.wait_for("Running")


def test_a_placeholder_gives_way_under_a_quota(namespace, nodes, start):
    nodes.add(gpus=1)
    namespace.set_quota({"requests.nvidia.com/gpu": "4"})
    start()
    submit(namespace, "large", gpus=4, **IN_POOL)
    unschedulable(namespace)

    run(namespace, "small")


def test_the_schedulers_own_words_say_why_a_task_waits(namespace, nodes, start):
    for _ in range(3):
        nodes.add()
    start()
    ports = {"container": {"ports": [{"containerPort": 80, "hostPort": 8080}]}}
    holders = [submit(namespace, f"holder-{number}", **ports) for number in range(3)]
    assert len({task.wait_for("Running")["allocation"]["node"] for task in holders}) == 3

    task = submit(namespace, "task", **ports)

    assert "free ports" in waits(task, "Unschedulable")
    freed = holders[2].status["allocation"]["node"]
    stop(holders[2])
    status = task.wait_for("Running")
    assert (status["allocation"]["node"], len(status["attempts"])) == (freed, 2)


def test_a_placeholder_that_is_bound_runs_nothing_of_the_task(namespace, start):
    start()
    namespace.submit("rival", node="n1").wait_until_alive()
    rival = {
        "labelSelector": {"matchLabels": {"taskworker.dev/task": "rival"}},
        "topologyKey": "kubernetes.io/hostname",
    }
    apart = {"affinity": {"podAntiAffinity": {REQUIRED: [rival]}}}

    # The controller packs tasks together, and knows nothing of anti-affinity.
    task = namespace.submit("task", "true", retries=0, pod=apart)

    refused, placed = task.wait_for("Succeeded")["attempts"]
    assert (refused["node"], refused["stop"]["reason"]) == ("n1", "Unschedulable")
    assert refused["evidence"]["kind"] == "NeverBound"
    assert [(run.node, run.pod) for run in task.runs] == [("n2", placed["podName"])]
