"""A result waits for its receipt, and holds nothing meanwhile."""

import os
import re
import subprocess
import sys

import pytest

from harness import ROOT, api
from harness.waiting import eventually
from taskworker import ApiError, NoResult, TaskNotFound

pytestmark = pytest.mark.usefixtures("operator")

WHOLE_NODE = {"@default": {"num_of_gpus": 2}}

COORDINATOR = """
import os, pathlib, sys
from taskworker import Client, Staging

namespace, volume, sent, fate = sys.argv[1:]
client = Client(namespace, Staging("results", volume))
noise = ["sh", "-c", 'head -c 4096 /dev/urandom >"$TASKWORKER_OUTPUT"']
task = client.submit("round 1", image="localhost/busybox:dev", command=noise, input=b"model")
pathlib.Path(sent).write_bytes(task.wait(60).read())
if fate == "killed":
    os.kill(os.getpid(), 9)
task.receipt(accepted=True)
"""


def condition(task, name):
    return next(
        (each["status"] for each in task.status["conditions"] if each["type"] == name), None
    )


def test_the_next_task_has_the_gpus_while_the_last_result_is_unpublished(
    client, namespace, template
):
    def submit(name, script):
        worker = template(name, script, node="n1")
        return client.submit(name, worker, resource_spec=WHOLE_NODE, owner="job")

    first = submit("first", 'printf one >"$TASKWORKER_OUTPUT"')
    second = submit("second", 'await_release; printf two >"$TASKWORKER_OUTPUT"')

    second.wait_until(lambda task: task.phase == "Running", 60)

    eventually(lambda: namespace.journal.runs("second"), "the second worker's own word")
    assert [task.uid for task in client.unpublished("job")] == [first.uid]
    assert first.wait(0).read() == b"one"
    assert condition(first, "Published") == "Unknown"
    assert (
        first.status["allocation"]["R"]["execution"]["R_lite"]
        == (second.status["allocation"]["R"]["execution"]["R_lite"])
    )
    with pytest.raises(ApiError, match="has not settled"):
        second.receipt()

    first.receipt("TaskClosed")
    eventually(lambda: condition(first.refresh(), "Published") == "False", "the condition")
    assert not client.unpublished()
    namespace.journal.release("second")
    assert second.wait(60).read() == b"two"
    assert not namespace.journal.overlaps()


def test_a_restarted_coordinator_sends_the_same_bytes_with_no_new_pod(
    cluster, client, namespace, volume, tmp_path
):
    def coordinate(fate):
        command = [sys.executable, "-c", COORDINATOR, namespace.name, volume, tmp_path / fate, fate]
        found = {"KUBECONFIG": cluster.kubeconfig, "PYTHONPATH": ROOT / "clients/python/src"}
        return subprocess.run(command, env={**os.environ, **found}, check=False).returncode

    assert coordinate("killed") == -9
    [task] = client.unpublished()
    [pod] = namespace.pods

    assert coordinate("restarted") == 0

    assert (tmp_path / "restarted").read_bytes() == (tmp_path / "killed").read_bytes()
    assert [each["metadata"]["uid"] for each in namespace.pods] == [pod["metadata"]["uid"]]
    assert task.identity == "round 1"
    eventually(lambda: condition(task.refresh(), "Accepted") == "True", "the condition")
    assert condition(task, "Published") == "True"


def test_a_lost_receipt_is_sent_again_and_nothing_goes_back(submit, namespace, intercept):
    task = submit("task")
    task.wait(60)
    patches = []

    def lose_a_request_and_a_reply(send, method, url):
        if method != "PATCH":
            return send(url)
        patches.append(url)
        if len(patches) == 2:
            send(url).read()
        if len(patches) <= 2:
            raise ConnectionResetError
        return send(url)

    intercept(lose_a_request_and_a_reply)

    task.receipt()

    assert len(patches) == 3
    eventually(lambda: condition(task.refresh(), "Published") == "True", "the condition")
    assert condition(task, "Accepted") == "Unknown"
    task.receipt(accepted=False)
    task.receipt()
    for state, accepted in ("Abandoned", None), ("Received", True):
        with pytest.raises(ApiError, match="cannot"):
            task.receipt(state, accepted=accepted)
    with pytest.raises(api.ApiError, match="cannot be taken back"):
        namespace.api.patch(f"{namespace.taskworkers_path}/task", {"spec": {"receipt": None}})
    eventually(lambda: condition(task.refresh(), "Accepted") == "False", "the condition")
    assert task.spec["receipt"] == {"state": "Received", "accepted": False}
    assert len(namespace.pods) == 1


def test_the_ttl_counts_from_the_receipt_and_the_files_stay_until_pruned(client, submit):
    def names():
        return {task.name for task in client.tasks()}

    task, failed = submit("task", ttl_seconds=0), submit("failed", "exit 1", ttl_seconds=0)
    result = task.wait(60)
    failed.wait_until(lambda task: task.settled, 60)
    # It ends later and lives longer, so by the time that it has gone they would have too.
    submit("clock", staged=False, ttl_seconds=1).cancel()
    eventually(lambda: "clock" not in names(), "the unstaged task to expire")
    assert names() == {"task", "failed"}

    task.receipt()
    failed.receipt("Abandoned")

    eventually(lambda: not names(), "both to expire")
    task.receipt()
    with pytest.raises(TaskNotFound):
        task.receipt("Abandoned")
    assert result.read() == b"weights"
    assert client.prune() == ["failed", "task"]
    with pytest.raises(NoResult):
        result.read()


def test_the_examples_in_the_docs_run(cluster, namespace, client, volume, monkeypatch):
    def example(page, language):
        return re.search(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)[1]

    (volume.parent / "example.yaml").write_text(example("staging.md", "yaml"))
    cluster.kubectl("apply", "-n", namespace.name, "-f", str(volume.parent / "example.yaml"))
    code = example("python.md", "python")
    code = code.replace('"site-a"', repr(namespace.name)).replace("/mnt/results", str(volume))
    monkeypatch.setenv("KUBECONFIG", str(cluster.kubeconfig))
    sent = []

    exec(code, {"send_to_server": sent.append})

    assert sent == [b"WEIGHTS"]
    assert client.get("round-3").wait(60).read() == b"weights\n"
