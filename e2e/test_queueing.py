"""Who runs when: GPUs, owners' turns and tasks that have to wait."""

import re

import pytest

from harness.grants import devices, double_holdings
from harness.task import NEVER_STARTED

pytestmark = pytest.mark.usefixtures("controller")


def peak_gpus(journal, gpus, node):
    """The most GPUs that workers alive together on the node had asked for."""
    runs = [run for run in journal.runs() if run.node == node]
    return max(
        sum(gpus[other.task] for other in runs if other.first <= run.first <= other.last)
        for run in runs
    )


def test_tasks_fill_the_nodes_but_never_exceed_their_gpus(namespace):
    gpus = {"a": 2, "b": 1, "c": 1, "d": 1, "e": 2, "f": 1, "g": 1, "h": 2}
    tasks = [namespace.submit(name, "await_release; sleep 0.5", gpus=n) for name, n in gpus.items()]
    for task in tasks[:3]:
        task.wait_until_alive()
    # The kubelet also counts GPUs, so what shows the controller's part is that these have no pod.
    for task in tasks[3:]:
        task.wait_for("Queued")
        assert task.conditions["Admitted"] == "False"
        assert not task.pods

    for task in tasks:
        task.release()

    for task in tasks:
        [attempt] = task.wait_for("Succeeded")["attempts"]
        [run] = task.runs
        assert len(devices(attempt)) == gpus[task.name]
        assert (run.node, run.pod) == (attempt["node"], attempt["podName"])
    assert [peak_gpus(namespace.journal, gpus, node) for node in ("n1", "n2")] == [2, 2]
    assert not double_holdings(namespace.journal, namespace.taskworkers)


def test_an_owners_tasks_run_one_at_a_time_in_order_of_creation(namespace):
    # Neither names nor priorities follow the order of creation, and GPUs are to spare.
    first = namespace.submit("z", owner="job")
    later = [
        namespace.submit("m", "sleep 0.5", owner="job", gpus=0),
        namespace.submit("a", "sleep 0.5", owner="job", priority=100),
    ]
    first.wait_until_alive()
    namespace.submit("unrelated", "true", owner="other-job").wait_for("Succeeded")
    assert [task.phase for task in later] == ["Queued", "Queued"]

    first.release()

    later[-1].wait_for("Succeeded")
    assert namespace.journal.order("z", "m", "a") == ["z", "m", "a"]
    assert not namespace.journal.overlaps("z", "m", "a")
    assert namespace.journal.overlaps("z", "unrelated")


def test_a_task_that_fits_no_node_gives_the_numbers_and_blocks_nobody(namespace):
    giant = namespace.submit("giant", gpus=37)
    assert {"37", "2"} <= set(re.findall(r"\b\d+\b", giant.wait_for("Queued")["message"]))

    namespace.submit("small", "true", gpus=2).wait_for("Succeeded")

    assert giant.phase == "Queued"
    assert not giant.pods


def test_a_queued_task_times_out_or_is_cancelled_without_a_pod(namespace):
    impatient = namespace.submit("impatient", gpus=3, timeouts={"queueSeconds": 1})
    unwanted = namespace.submit("unwanted", gpus=3)
    unwanted.wait_for("Queued")
    unwanted.cancel()

    assert impatient.wait_for("Failed")["reason"] == "QueueTimeout"
    unwanted.wait_for("Cancelled")
    for task in impatient, unwanted:
        assert task.conditions == NEVER_STARTED
        assert not task.attempts
    assert not namespace.pods
