"""However a task ends, none of its processes is left and the next task gets its GPUs."""

import pytest

from harness.grants import devices
from harness.waiting import eventually

pytestmark = pytest.mark.usefixtures("controller")

WHOLE_NODE = {"gpus": 2, "node": "n1"}
ITS_GPUS = {("n1", 0), ("n1", 1)}


def contend(namespace, script="await_release", **options):
    """Returns a live task that holds all of n1, and another that waits for it."""
    holder = namespace.submit("holder", script, **WHOLE_NODE, **options)
    successor = namespace.submit("successor", "true", **WHOLE_NODE)
    successor.wait_for("Queued")
    holder.wait_until_alive()
    eventually(lambda: any("grandchild" in each for each in holder.processes.values()), "its child")
    return holder, successor


def assert_settled(task, phase):
    status = task.wait_for(phase)
    assert not task.processes
    assert task.conditions["Settled"] == "True"
    assert task.conditions["Completed"] == str(phase == "Succeeded")
    [attempt] = status["attempts"]
    assert devices(attempt) == ITS_GPUS
    assert attempt["evidence"]["kind"] == "KubeletReport"
    return attempt


def assert_took_over(successor):
    assert devices(successor.wait_for("Succeeded")["allocation"]) == ITS_GPUS
    assert len(successor.runs) == 1
    assert not successor.journal.overlaps()


def test_success(namespace):
    holder, successor = contend(namespace)
    holder.release()
    assert assert_settled(holder, "Succeeded")["exitCode"] == 0
    assert_took_over(successor)


def test_failure(namespace):
    holder, successor = contend(namespace, "await_release; exit 7")
    holder.release()
    assert assert_settled(holder, "Failed")["exitCode"] == 7
    assert "7" in holder.status["message"]
    assert_took_over(successor)


def test_kill_at_the_memory_limit(namespace):
    hog = "await_release; exec dd if=/dev/zero of=/dev/null bs=256M count=1"
    holder, successor = contend(namespace, hog, memory="32Mi")
    holder.release()
    attempt = assert_settled(holder, "Failed")
    assert (attempt["exitCode"], attempt["signal"]) == (137, 9)
    assert_took_over(successor)


def test_run_timeout(namespace):
    holder = namespace.submit("holder", **WHOLE_NODE, timeouts={"runSeconds": 2})
    successor = namespace.submit("successor", "true", **WHOLE_NODE)
    assert assert_settled(holder, "Failed")["stop"]["reason"] == "RunTimeout"
    assert len(holder.runs) == 1
    assert_took_over(successor)


def test_cancel_waits_out_a_worker_that_ignores_sigterm(namespace):
    stubborn = "trap '' TERM; await_release"
    holder, successor = contend(namespace, stubborn, pod={"terminationGracePeriodSeconds": 2})
    holder.cancel()
    assert assert_settled(holder, "Cancelled")["signal"] == 9
    assert_took_over(successor)


def test_delete(namespace):
    holder, successor = contend(namespace)
    holder.delete()
    holder.wait_until_gone()
    assert not holder.processes
    assert_took_over(successor)
    assert not holder.pods


@pytest.mark.parametrize(
    ("policy", "options"),
    [("Never", {}), ("Always", {"timeouts": {"startSeconds": 4}})],
    ids=["absent from the node", "cannot be pulled"],
)
def test_missing_image(namespace, policy, options):
    image = {"image": "localhost:1/missing:dev", "imagePullPolicy": policy}
    holder = namespace.submit("holder", **WHOLE_NODE, container=image, **options)
    successor = namespace.submit("successor", "true", **WHOLE_NODE)
    assert_settled(holder, "Failed")
    assert "localhost:1/missing:dev" in holder.status["message"]
    assert not holder.runs
    assert_took_over(successor)


def test_deleting_a_busy_namespace_finishes(cluster, namespace):
    tasks = [namespace.submit(f"task-{number}", gpus=2) for number in range(4)]
    for running in tasks[:2]:
        running.wait_until_alive()
    tasks[-1].wait_for("Queued")

    cluster.api.delete(namespace.path)

    eventually(lambda: not cluster.api.find(namespace.path), "the namespace to go", seconds=120)
    assert not namespace.processes
    assert sorted(namespace.journal.order()) == ["task-0", "task-1"]
