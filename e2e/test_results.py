"""A result means what it says: Succeeded is for a worker that ran to its own end, on its grant."""

import time

import pytest

from harness import faults
from harness.admission import webhook
from harness.fences import wait_for_reason
from harness.manifests import IMAGE
from harness.waiting import eventually

POLITE = "trap 'exit 0' TERM; echo last words; await_release"
PROXY = {
    "name": "proxy",
    "image": IMAGE,
    "command": ["sh", "-c", "trap exit TERM; sleep 999 & wait"],
}


def delete(api, pod):
    api.delete(faults.path_of(pod))


def shorten_deadline(api, pod):
    api.patch(faults.path_of(pod), {"spec": {"activeDeadlineSeconds": 2}})


STOPS = {"evicted": faults.evict, "deleted": delete, "deadline": shorten_deadline}


def start_polite_workers(namespace, **options):
    tasks = [namespace.submit(name, POLITE, **options) for name in STOPS]
    for task in tasks:
        task.wait_until_alive()
    time.sleep(2)  # Past the shortened deadline.
    return tasks


def has_ended(task):
    return task.pods[0]["status"]["phase"] in ("Succeeded", "Failed")


@pytest.mark.usefixtures("controller")
def test_a_stopped_worker_that_exits_with_0_is_retried(namespace):
    tasks = start_polite_workers(namespace, retries=1)
    for task in tasks:
        STOPS[task.name](task.api, task.pods[0])

    for task in tasks:
        task.wait_for_members(attempt=2)
        task.release()
        stopped, retry = task.wait_for("Succeeded")["attempts"]
        reason = "DeadlineExceeded" if task.name == "deadline" else "Disrupted"
        assert (stopped["exitCode"], stopped["failure"]["reason"]) == (0, reason)
        assert "failure" not in retry


def test_a_controller_that_was_away_tells_a_stop_from_an_end(namespace, controllers):
    leader = controllers.start(lease_seconds=15)
    finished = namespace.submit("finished", POLITE)
    stopped = start_polite_workers(namespace)
    leader.terminate()

    finished.release()
    eventually(lambda: has_ended(finished), "it to end by itself")
    for task in stopped:
        STOPS[task.name](task.api, task.pods[0])
    eventually(lambda: all(map(has_ended, stopped)), "them to stop")
    time.sleep(2)  # For the kubelet's own deletion, and so that no timestamps tie.
    faults.evict(finished.api, finished.pods[0])
    controllers.start(lease_seconds=15)

    finished.wait_for("Succeeded")
    for task in stopped:
        assert task.wait_for("Failed")["attempts"][0]["exitCode"] == 0
        assert task.conditions["Completed"] == "False"


@pytest.mark.usefixtures("controller")
def test_a_kill_that_leaves_no_reason_is_no_success(namespace):
    def hook(script):
        return {"lifecycle": {"postStart": {"exec": {"command": ["sh", "-c", script]}}}}

    probe = {"livenessProbe": {"exec": {"command": ["false"]}}}
    probed = namespace.submit("probed", POLITE, container=probe)
    bad_hook = namespace.submit("bad-hook", POLITE, container=hook("sleep 2; exit 1"))
    good_hook = namespace.submit("good-hook", POLITE, container=hook("true"))

    assert "livenessProbe" in wait_for_reason(probed, "Failed", "InvalidSpec")["message"]
    assert "postStart" in bad_hook.wait_for("Failed")["message"]
    good_hook.wait_until_alive()
    good_hook.release()
    good_hook.wait_for("Succeeded")


@pytest.mark.usefixtures("controller")
def test_a_container_that_a_webhook_puts_first_is_not_the_worker(cluster, namespace):
    with webhook(cluster, namespace, "inject"):
        task = namespace.submit("task", "await_release; exit 3")
        task.wait_until_alive()

    def mesh_has_exited():
        return "terminated" in task.pods[0]["status"]["containerStatuses"][0]["state"]

    eventually(mesh_has_exited, "the injected container to exit")
    task.release()
    assert task.wait_for("Failed")["attempts"][0]["exitCode"] == 3


@pytest.mark.usefixtures("controller")
def test_env_from_works_but_cannot_show_other_gpus(namespace):
    api, show = namespace.api, 'echo "${NVIDIA_VISIBLE_DEVICES-unset} $RATE"'
    for name, data in ("fine", {"RATE": "0.1"}), ("all", {"NVIDIA_VISIBLE_DEVICES": "all"}):
        api.create(f"{namespace.path}/secrets", {"metadata": {"name": name}, "stringData": data})
    api.create(
        f"{namespace.path}/configmaps", {"metadata": {"name": "c"}, "data": {"DEVICES": "0"}}
    )

    def submit(name, source, **options):
        return namespace.submit(name, show, container={"envFrom": [source]}, **options)

    fine = submit("fine", {"secretRef": {"name": "fine"}})
    masked = submit("masked", {"secretRef": {"name": "all"}}, gpus=0)
    secret = submit("secret", {"secretRef": {"name": "all"}})
    prefixed = submit("prefixed", {"prefix": "NVIDIA_VISIBLE_", "configMapRef": {"name": "c"}})

    for task, output in (fine, "unset 0.1\n"), (masked, "void \n"):
        task.wait_for("Succeeded")
        assert task.output == output
    for task in secret, prefixed:
        assert "envFrom" in wait_for_reason(task, "Failed", "DevicesOverridden")["message"]
        assert not task.runs


@pytest.mark.usefixtures("controller")
def test_a_restored_backup_runs_nothing_again(namespace):
    task = namespace.submit("task", "true")
    task.wait_for("Succeeded")
    saved = task.api.get(task.path)
    task.delete()
    task.wait_until_gone()

    def restore(name):
        metadata = {"name": name, "annotations": saved["metadata"]["annotations"]}
        return namespace.create({**saved, "metadata": metadata, "status": None})

    restored = restore("task")
    wait_for_reason(restored, "Failed", "Restored")
    assert (len(restored.runs), restored.conditions["Completed"]) == (1, "False")
    restore("a-new-task").wait_for("Succeeded")


@pytest.mark.usefixtures("controller")
def test_logs_outlast_every_stop_of_ours(namespace):
    def beside_proxy(name, code):
        manifest = namespace.manifest(name, f"echo last words; exit {code}", gpus=0)
        manifest["spec"]["template"]["spec"]["containers"].append(PROXY)
        return namespace.create(manifest)

    cancelled = namespace.submit("cancelled", POLITE)
    endings = [
        (beside_proxy("failed", 3), "Failed", "Error"),
        (beside_proxy("succeeded", 0), "Succeeded", "Succeeded"),
        (namespace.submit("slow", POLITE, timeouts={"runSeconds": 1}), "Failed", "RunTimeout"),
        (cancelled, "Cancelled", "Cancelled"),
    ]
    cancelled.wait_until_alive()
    cancelled.cancel()

    for task, phase, reason in endings:
        assert task.wait_for(phase)["reason"] == reason
    for task, _, _ in endings:
        eventually(lambda task=task: "finalizers" not in task.pods[0]["metadata"], "its release")
        assert "last words" in task.output
