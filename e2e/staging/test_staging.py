"""The runner inside real pods."""

import hashlib
import os

import pytest

from harness.manifests import IMAGE
from harness.waiting import eventually
from taskworker import StillNeeded, TaskFailed


def conditions(task):
    return {each["type"]: each["status"] for each in task.status["conditions"]}


@pytest.mark.usefixtures("operator")
def test_a_round_under_the_restricted_level(client, namespace, volume, tmp_path):
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    namespace.api.patch(namespace.path, {"metadata": {"labels": labels}})
    script = 'umask 077; echo "$(id -u) $0 $1"; cat "$TASKWORKER_INPUT" - >"$TASKWORKER_OUTPUT"'
    worker = {
        "name": "trainer",
        "image": IMAGE,
        "command": ["sh", "-ec", script, "from command"],
        "args": ["from args"],
        "securityContext": {
            "runAsUser": 1234,
            "runAsNonRoot": True,
            "readOnlyRootFilesystem": True,
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    }
    model = os.urandom(2**21 + 1)
    (tmp_path / "model").write_bytes(model)

    task = client.submit(
        "Job 7/round 1", {"spec": {"containers": [worker]}}, input=tmp_path / "model"
    )
    result = task.wait(60)

    assert task.status["result"] == {
        "path": f"taskworker-v1/tasks/{task.name}/{task.uid}-1/output",
        "size": len(model),
        "sha256": hashlib.sha256(model).hexdigest(),
    }
    assert result.read() == model
    assert (volume / result.path).stat().st_mode & 0o777 == 0o644
    assert task.logs() == "1234 from command from args\n"
    assert conditions(task) == {
        **dict.fromkeys(["Admitted", "Completed", "Staged", "Settled"], "True"),
        **dict.fromkeys(["Published", "Accepted"], "Unknown"),
    }


@pytest.mark.usefixtures("operator")
def test_a_template_with_no_command_is_refused(client, namespace):
    with pytest.raises(TaskFailed, match=r"containers\[0\]\.command.*entrypoint"):
        client.submit("task", image=IMAGE).wait(60)

    assert not namespace.pods


@pytest.mark.usefixtures("controller")
def test_a_task_waits_for_a_controller_with_a_runner_image(submit):
    task = submit("task")
    task.wait_until(lambda task: task.reason == "ConfigurationMissing", 60)
    assert "--runner-image" in task.message


@pytest.mark.usefixtures("operator")
def test_a_probe_is_allowed_where_the_runner_sees_its_signal(client, template):
    probe = {"livenessProbe": {"exec": {"command": ["false"]}, "periodSeconds": 1}}
    script = 'echo half >"$TASKWORKER_OUTPUT"; trap "exit 0" TERM; await_release'
    task = client.submit("task", template("task", script, container=probe))

    with pytest.raises(TaskFailed, match="asked to stop"):
        task.wait(60)
    assert (task.exit_code, conditions(task)["Completed"]) == (0, "False")


@pytest.mark.usefixtures("operator")
def test_the_state_of_a_failed_task_does_not_pass_on_once_it_is_deleted(
    client, namespace, submit, template, volume
):
    write = 'printf weights >"$TASKWORKER_OUTPUT"'
    submit("first", f'{write}; echo good >"$TASKWORKER_STATE_OUT"', owner="job").wait(60)
    # Member 0 commits, and only then does member 1 fail.
    spoil = f'{write}; echo bad >"$TASKWORKER_STATE_OUT"; [ "$PET_NODE_RANK" = 0 ] || '
    gang = client.submit(
        "gang", template("gang", spoil + "{ await_release; exit 1; }"), owner="job", nodes=2
    )
    eventually(
        lambda: len(list(volume.glob("taskworker-v1/owners/*/*/committed"))) == 2, "a commit"
    )
    namespace.journal.release("gang")
    with pytest.raises(TaskFailed):
        gang.wait(60)
    gang.delete()
    eventually(lambda: len(namespace.taskworkers) == 1, "it to go")

    last = submit("last", 'cp "$TASKWORKER_STATE_IN" "$TASKWORKER_OUTPUT"', owner="job")

    assert last.wait(60).read() == b"good\n"


@pytest.mark.usefixtures("operator")
def test_state_passes_on_untouched_by_failed_attempts(client, submit, volume):
    owner = "Jöb $(HOME), ../a=b"
    write = 'printf weights >"$TASKWORKER_OUTPUT"'
    spoil = """
        echo "attempt $TASKWORKER_ATTEMPT found $(cat "$TASKWORKER_STATE_IN")"
        echo bad | tee "$TASKWORKER_STATE_IN" "$TASKWORKER_STATE_OUT" >/dev/null
    """
    crash_then_forget = f'{spoil} if [ "$TASKWORKER_ATTEMPT" = 1 ]; then {write}; exit 3; fi'
    submit("first", f'{write}; echo good >"$TASKWORKER_STATE_OUT"', owner=owner)
    failing = submit("second", crash_then_forget, owner=owner, retries=1)
    last = submit("third", 'cp "$TASKWORKER_STATE_IN" "$TASKWORKER_OUTPUT"', owner=owner)
    with pytest.raises(StillNeeded):
        client.remove_state(owner)

    assert last.wait(120).read() == b"good\n"

    with pytest.raises(TaskFailed) as failure:
        failing.wait(0)
    assert failure.value.reason == "NoOutput"
    assert [each["exitCode"] for each in failing.attempts] == [3, 0]
    assert (conditions(failing)["Completed"], conditions(failing)["Staged"]) == ("True", "False")
    assert failing.logs(attempt=1) == "attempt 1 found good\n"
    assert "nothing is staged" in failing.logs(tail=1)

    assert list(volume.glob("taskworker-v1/owners/*/*/state"))
    client.remove_state(owner)
    assert not list(volume.glob("taskworker-v1/owners/*"))
