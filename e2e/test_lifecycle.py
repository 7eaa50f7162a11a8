"""A task from creation to removal: its phases, its record, retries and the TTL."""

import pytest

from harness.grants import expand_idset
from harness.task import FINAL_PHASES
from harness.waiting import PATIENCE_SECONDS, eventually

pytestmark = pytest.mark.usefixtures("controller")


def statuses_until_final(namespace, since):
    for version in namespace.api.watch(namespace.taskworkers_path, since, PATIENCE_SECONDS):
        if status := version.get("status"):
            yield status
            if status["phase"] in FINAL_PHASES:
                return


def test_a_task_is_granted_runs_and_settles_and_says_so(namespace):
    since = namespace.api.get(namespace.taskworkers_path)["metadata"]["resourceVersion"]
    task = namespace.submit("task", gpus=2)
    task.wait_until_alive()
    assert task.conditions["Admitted"] == "True"
    assert task.conditions["Completed"] != "True"
    task.release()

    statuses = list(statuses_until_final(namespace, since))

    phases = [status["phase"] for status in statuses]
    assert phases == sorted(
        phases, key=["Queued", "Starting", "Running", "Settling", "Succeeded"].index
    )
    assert {"Starting", "Running", "Succeeded"} <= set(phases)
    for status in statuses:
        conditions = {each["type"]: each for each in status["conditions"]}
        assert all(each["reason"] and each["message"] for each in conditions.values())
        assert (conditions["Settled"]["status"] == "True") == (status["phase"] == "Succeeded")

    [attempt], [pod], [run] = statuses[-1]["attempts"], task.pods, task.runs
    assert (attempt["number"], attempt["exitCode"]) == (1, 0)
    assert (attempt["podName"], attempt["podUID"]) == (run.pod, pod["metadata"]["uid"])
    assert pod["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] == "2"
    grant = statuses[-1]["allocation"]["R"]
    assert grant["version"] == 1
    assert grant["execution"]["nodelist"] == [run.node]
    assert [expand_idset(rank["children"]["gpu"]) for rank in grant["execution"]["R_lite"]] == [
        {0, 1}
    ]

    eventually(lambda: "Succeeded" in {event["reason"] for event in task.events}, "an Event")
    eventually(lambda: not task.pods[0]["metadata"].get("finalizers"), "the pod to be let go")


def test_a_failed_attempt_is_retried_in_a_new_pod_once_it_has_settled(namespace):
    fail_once = "[ -e /journal/tried ] || { touch /journal/tried; exit 3; }"
    task = namespace.submit("flaky", fail_once, retries=5)

    attempts = task.wait_for("Succeeded")["attempts"]

    assert [(each["number"], each["exitCode"]) for each in attempts] == [(1, 3), (2, 0)]
    assert [run.pod for run in task.runs] == [each["podName"] for each in attempts]
    assert attempts[0]["podUID"] != attempts[1]["podUID"]
    assert not namespace.journal.overlaps()


def test_a_task_fails_with_a_warning_when_its_retries_run_out(namespace):
    task = namespace.submit("hopeless", "exit 3", retries=1)

    assert [each["exitCode"] for each in task.wait_for("Failed")["attempts"]] == [3, 3]
    assert len(task.runs) == 2
    eventually(lambda: "Warning" in {event["type"] for event in task.events}, "a warning Event")


def test_the_ttl_removes_a_finished_task_and_its_pod(namespace):
    brief = namespace.submit("brief", ttlSecondsAfterFinished=0)
    kept = namespace.submit("kept", "true")
    brief.wait_until_alive()
    kept.wait_for("Succeeded")
    assert brief.phase == "Running"

    brief.release()
    brief.wait_until_gone()
    eventually(lambda: not brief.pods, "its pod to go")
    assert len(kept.pods) == 1

    kept.edit(ttlSecondsAfterFinished=1)
    kept.wait_until_gone()
    eventually(lambda: not kept.pods, "its pod to go")
