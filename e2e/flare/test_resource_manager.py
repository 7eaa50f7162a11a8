"""The resource manager's five calls, on a cluster with one GPU."""

import json

import pytest
from nvflare.apis.job_launcher_spec import JobReturnCode
from rig import JOB, in_background

from harness.waiting import PATIENCE_SECONDS, eventually
from taskworker.nvflare import (
    TaskWorkerJobLauncher,
    TaskWorkerResourceConsumer,
    TaskWorkerResourceManager,
)

ONE_GPU = {"num_of_gpus": 1}


@pytest.fixture
def manager():
    return TaskWorkerResourceManager()


def reserve(manager, site, job_id=JOB):
    enough, token = manager.check_resources(ONE_GPU, site.context(job_id=job_id))
    assert enough, token
    return token


def test_a_check_holds_the_gpu_until_it_is_cancelled(manager, site):
    token = reserve(manager, site)

    enough, reason = manager.check_resources(ONE_GPU, site.context(job_id="rival"))
    assert not enough
    assert "GPU" in reason

    def report():
        return json.loads(json.dumps(manager.report_resources(site.context())))

    eventually(lambda: report()["nodes"].get("n1", {}).get("held_gpus") == 1, "the inventory")
    assert report()["reservations"] == {token: {"phase": "Reserved", "gpus": 1}}

    for _ in range(2):
        manager.cancel_resources(ONE_GPU, token, site.context())
    eventually(lambda: not site.tasks(), "both checks to leave nothing behind")
    reserve(manager, site, "rival")


def test_a_repeated_check_replaces_the_first(manager, site):
    lost, second = reserve(manager, site), reserve(manager, site)

    assert (site.task(lost).phase, site.task(second).phase) == ("Cancelled", "Reserved")


def test_a_check_preempts_and_leaves_nothing_if_the_victim_is_slow(manager, site, namespace):
    site.configure(priority=1)
    slow_once = """[ "$TASKWORKER_ATTEMPT" != 1 ] || trap 'await_release; exit 143' TERM
        touch /journal/ready; sleep 600 & wait"""
    grace = {"terminationGracePeriodSeconds": 600}
    victim = namespace.submit("victim", slow_once, preemptible=True, pod=grace)
    eventually((namespace.journal.folder / "ready").exists, "the victim to run")

    enough, reason = manager.check_resources(ONE_GPU, site.context())

    victim.release()
    assert not enough
    assert "victim" in reason
    eventually(lambda: site.tasks() == [victim], "the check to leave nothing behind")
    victim.wait_for_members(attempt=2)
    eventually(lambda: manager.check_resources(ONE_GPU, site.context())[0], "a check to succeed")
    assert victim.wait_for("Queued")["preemption"]["count"] >= 2


def test_bad_requirements(manager, site):
    with pytest.raises(TypeError):
        manager.check_resources([], site.context())
    for requirement, complaint in ({"num_of_gpus": -1}, "num_of_gpus"), ({"num_of_gpus": 9}, "9"):
        enough, reason = manager.check_resources(requirement, site.context())
        assert not enough
        assert complaint in reason


def test_a_token_is_allocated_once_and_then_freed(manager, site):
    token = reserve(manager, site)

    allocation = manager.allocate_resources(ONE_GPU, token, site.context())

    assert allocation["R"]["execution"]["R_lite"][0]["children"]["gpu"] == "0"
    with pytest.raises(RuntimeError, match="allocated before"):
        manager.allocate_resources(ONE_GPU, token, site.context())
    for _ in range(2):
        manager.free_resources(allocation, token, site.context())
    site.task(token).wait_for("Cancelled")


def test_an_expired_token_cannot_be_allocated(manager, site):
    site.configure(reservation_seconds=4)
    token = reserve(manager, site)
    assert site.task(token).wait_for("Failed")["reason"] == "ReservationExpired"

    with pytest.raises(RuntimeError, match="has ended"):
        manager.allocate_resources(ONE_GPU, token, site.context())


def test_a_token_reaches_no_other_taskworker(manager, site, namespace):
    other = namespace.submit("other", gpus=9)

    manager.cancel_resources(ONE_GPU, "other", site.context())
    manager.free_resources({}, "other", site.context())

    with pytest.raises(RuntimeError, match="no reservation"):
        manager.allocate_resources(ONE_GPU, "other", site.context())
    assert "cancel" not in namespace.api.get(other.path)["spec"]


def test_the_job_starts_on_its_reservation_ahead_of_a_waiting_rival(manager, site, namespace):
    token = reserve(manager, site)
    rival = namespace.submit("rival", "true", priority=100)
    rival.wait_for("Queued")
    consumer = site.components["resource_consumer"] = TaskWorkerResourceConsumer()
    consumer.consume(manager.allocate_resources(ONE_GPU, token, site.context()))
    (site.custom / "job.py").write_text(
        f"import os, time\nwhile not os.path.exists('{site.folder}/go'): time.sleep(0.1)"
    )
    site.meta["resource_spec"]["@default"]["memory"] = "128Mi"

    handle = TaskWorkerJobLauncher().launch_job(site.meta, site.context())

    assert handle.name == token
    site.task(token).wait_for("Running")
    assert not rival.attempts
    limits = site.task(token).pods[0]["spec"]["containers"][0]["resources"]["limits"]
    assert limits == {"memory": "128Mi", "nvidia.com/gpu": "1"}
    (site.folder / "go").touch()
    in_background(handle.wait).result(PATIENCE_SECONDS)
    assert handle.poll() == JobReturnCode.SUCCESS
    rival.wait_for("Succeeded")
