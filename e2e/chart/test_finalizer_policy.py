"""Only the controller removes its finalizer. Even an administrator is told what to do instead."""

from harness import faults
from harness.accounts import refusal
from harness.waiting import eventually

OURS = "taskworker.dev/settlement"
STRIP = {"metadata": {"finalizers": None}}


def test_stripping_is_refused_and_all_else_goes_on(namespace):
    api = namespace.api
    task = namespace.submit("train")
    task.wait_until_alive()
    pod = faults.path_of(task.pods[0])

    for path in task.path, pod, f"{pod}/status":
        answer = refusal(api, "PATCH", path, STRIP)
        assert answer.startswith("403"), path
        assert f"kubectl taskworker why -n {namespace.name} train" in answer
    for labels in None, {"taskworker.dev/task-uid": "other"}:
        assert "cancel its TaskWorker" in refusal(
            api, "PATCH", pod, {"metadata": {"labels": labels}}
        )

    for path in task.path, pod:
        theirs = {"finalizers": [OURS, "example.org/backup"], "labels": {"team": "a"}}
        api.patch(path, {"metadata": theirs})
        api.patch(path, {"metadata": {"finalizers": [OURS]}})
    task.delete()
    task.wait_until_gone()
    eventually(lambda: not namespace.pods, "the pod to go")
