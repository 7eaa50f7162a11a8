"""What happens to a cluster every week needs no person, and never runs a task twice at once."""

import pytest

from harness import faults
from harness.fences import wait_for_evidence
from harness.waiting import PATIENCE_SECONDS

pytestmark = pytest.mark.usefixtures("controller")


def assert_retried_on_the_kubelets_word(task):
    assert wait_for_evidence(task)["kind"] == "KubeletReport"
    task.release()
    assert len(task.wait_for("Succeeded")["attempts"]) == len(task.runs) == 2
    assert not task.journal.overlaps()


def test_a_drain_finishes_and_the_retry_runs_elsewhere(cluster, namespace):
    # It outlives SIGTERM, so a retry that started at the eviction would overlap it.
    stubborn = "trap '' TERM; await_release"
    task = namespace.submit("task", stubborn, retries=1, pod={"terminationGracePeriodSeconds": 2})
    task.wait_until_alive()
    node = task.runs[0].node

    try:
        cluster.kubectl(
            "drain",
            node,
            "--delete-emptydir-data",
            f"--pod-selector=taskworker.dev/task-uid={task.uid}",
        )
        assert_retried_on_the_kubelets_word(task)
    finally:
        cluster.kubectl("uncordon", node)

    assert task.runs[1].node != node


def test_a_reboot_costs_one_retry(namespace, machines):
    machine = machines.start("rebooted")
    task = namespace.submit("task", retries=1, node=machine.name)
    task.wait_until_alive()

    machine.run("reboot")

    assert_retried_on_the_kubelets_word(task)


def test_a_kubelet_restart_costs_nothing(namespace, machines):
    machine = machines.start("restarted")
    survivor, finisher = (namespace.submit(n, node=machine.name) for n in ("survivor", "finisher"))
    for task in survivor, finisher:
        task.wait_until_alive()
    successor = namespace.submit("successor", "true", node=machine.name)
    machine.run("freeze")
    finisher.release()

    machine.run("restart-kubelet")

    successor.wait_for("Succeeded")
    assert survivor.processes
    survivor.release()
    for task in survivor, finisher:
        assert len(task.wait_for("Succeeded")["attempts"]) == len(task.runs) == 1
    assert not namespace.journal.overlaps("finisher", "successor")


def test_evicting_every_pod_at_sight_creates_one_pod_for_each_attempt(namespace):
    api, pods = namespace.api, f"{namespace.path}/pods"
    since = api.get(pods)["metadata"]["resourceVersion"]
    task = namespace.submit("task", retries=2)

    evicted = set()
    for pod in api.watch(pods, since, PATIENCE_SECONDS):
        if pod["metadata"]["uid"] not in evicted:
            evicted.add(pod["metadata"]["uid"])
            faults.evict(api, pod)
        if len(evicted) == 3:
            break

    status = task.wait_for("Failed")
    assert status["reason"] == "Disrupted"
    assert {attempt["podUID"] for attempt in status["attempts"]} == evicted
    assert {pod["metadata"]["uid"] for pod in task.pods} <= evicted
    assert not task.processes
    assert not namespace.journal.overlaps()


@pytest.mark.parametrize("policy", ["Orphan", "Foreground"])
def test_a_cascading_delete_keeps_the_turn_until_the_worker_is_gone(namespace, policy):
    stubborn = "trap '' TERM; await_release"
    task = namespace.submit("task", stubborn, owner="job", pod={"terminationGracePeriodSeconds": 2})
    successor = namespace.submit("successor", "true", owner="job")
    task.wait_until_alive()

    task.delete(propagationPolicy=policy)

    task.wait_until_gone()
    assert not task.processes
    successor.wait_for("Succeeded")
    assert not task.pods
    assert not namespace.journal.overlaps()
