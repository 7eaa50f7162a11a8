"""Other parts of Kubernetes stand between a grant and its start."""

import pytest

from harness.admission import ADMISSION, REFUSAL, denying_policy, denying_webhook
from harness.api import ApiError
from harness.faults import path_of
from harness.fences import wait_for_evidence, wait_for_reason
from harness.waiting import eventually

pytestmark = pytest.mark.usefixtures("controller")


def test_a_task_over_quota_says_so_holds_nothing_and_runs_later(namespace, neighbours):
    namespace.set_quota({"pods": "1"})
    first = namespace.submit("first", node="n2")
    first.wait_until_alive()

    second = namespace.submit("second", "true", gpus=2, node="n1")

    assert "pods=1" in wait_for_reason(second, "Queued", "PodForbidden")["message"]
    neighbours.submit("wants-the-same-gpus", "true", gpus=2, node="n1").wait_for("Succeeded")
    first.release()
    assert len(second.wait_for("Succeeded")["attempts"]) == len(second.runs) == 1


def test_finished_pods_give_way_to_a_quota_that_counts_them(namespace):
    namespace.set_quota({"count/pods": "2"})
    earlier = namespace.submit("earlier", "true")
    earlier.wait_for("Succeeded")

    retried = namespace.submit("retried", '[ "$TASKWORKER_ATTEMPT" = 2 ]', retries=1)

    retried.wait_for("Succeeded")
    assert (len(earlier.pods), len(retried.pods)) == (1, 1), "a task's own go first"
    namespace.submit("later", "true").wait_for("Succeeded")
    assert (len(earlier.pods), len(retried.pods)) == (0, 1)


def test_a_pod_that_a_limit_range_forbids_fails_and_frees_its_owner(namespace):
    limits = [{"type": "Container", "max": {"memory": "64Mi"}}]
    limit_range = {"metadata": {"name": "small"}, "spec": {"limits": limits}}
    namespace.api.create(f"{namespace.path}/limitranges", limit_range)

    large = namespace.submit("large", memory="1Gi", owner="job")
    small = namespace.submit("small", "true", memory="32Mi", owner="job")

    assert "64Mi" in wait_for_reason(large, "Failed", "InvalidSpec")["message"]
    small.wait_for("Succeeded")


@pytest.mark.parametrize("refuse", [denying_policy, denying_webhook])
def test_a_passing_refusal_fails_nothing(cluster, namespace, refuse):
    with refuse(cluster, namespace):
        first = namespace.submit("first", "true", owner="job")
        second = namespace.submit("second", "true", owner="job")
        assert REFUSAL in wait_for_reason(first, "Queued", "PodForbidden")["message"]
        behind = wait_for_reason(second, "Queued", "BehindOwner")
        assert behind["blockedBy"] == f"{namespace.name}/first"

    for task in first, second:
        assert len(task.wait_for("Succeeded")["attempts"]) == 1


def test_a_pod_that_may_not_be_given_a_deadline_is_deleted_instead(cluster, namespace):
    task = namespace.submit("task")
    task.wait_until_alive()
    with denying_policy(cluster, namespace, "!has(object.spec.activeDeadlineSeconds)"):
        task.cancel()
        assert "fenceReason" not in task.wait_for("Cancelled", seconds=40)["attempts"][0]


@pytest.fixture
def unrecordable(namespace):
    """Labels under which a TaskWorker's status cannot be written, so its pod waits at the gate."""
    api, metadata = namespace.api, {"name": namespace.name}
    labels = {"unrecordable": namespace.name}
    rule = {
        "apiGroups": ["taskworker.dev"],
        "apiVersions": ["*"],
        "operations": ["UPDATE"],
        "resources": ["taskworkers/status"],
    }
    matches = {"resourceRules": [rule], "objectSelector": {"matchLabels": labels}}
    specs = {
        f"{ADMISSION}/validatingadmissionpolicies": {
            "matchConstraints": matches,
            "validations": [{"expression": "false"}],
        },
        f"{ADMISSION}/validatingadmissionpolicybindings": {
            "policyName": namespace.name,
            "validationActions": ["Deny"],
        },
    }
    for path, spec in specs.items():
        api.create(path, {"metadata": metadata, "spec": spec})
    probe = namespace.submit("probe", gpus=99)
    api.patch(probe.path, {"metadata": {"labels": labels}})

    def in_force():
        try:
            api.patch(f"{probe.path}/status?dryRun=All", {"status": {"phase": "Queued"}})
        except ApiError as error:
            return "ValidatingAdmissionPolicy" in str(error)
        return False

    eventually(in_force, "the admission policy to apply")
    api.patch(probe.path, {"metadata": {"labels": None}})
    yield labels
    for path in specs:
        api.delete(f"{path}/{namespace.name}")


def test_a_pod_whose_gate_someone_else_lifts_is_recorded_stopped_and_settled(
    namespace, unrecordable
):
    manifest = namespace.manifest("task", retries=1)
    manifest["metadata"]["labels"] = unrecordable
    task = namespace.create(manifest)
    [pod] = eventually(lambda: task.pods, "a pod")
    assert pod["spec"]["schedulingGates"]

    namespace.api.patch(path_of(pod), {"spec": {"schedulingGates": None}})
    eventually(lambda: task.runs, "the pod to run unrecorded")
    assert not task.attempts
    namespace.api.patch(task.path, {"metadata": {"labels": None}})

    eventually(lambda: task.attempts, "the pod to be recorded")
    assert wait_for_evidence(task)["kind"] == "KubeletReport"
    task.release()
    bypassed, _ = task.wait_for("Succeeded")["attempts"]
    assert bypassed["podUID"] == pod["metadata"]["uid"]
    assert bypassed["stop"]["reason"] == "GateBypassed"
    assert len(task.runs) == 2
    assert not namespace.journal.overlaps()
