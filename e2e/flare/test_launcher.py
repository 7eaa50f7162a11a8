"""Job lifetime: the launcher and its handle. A small module stands in for FLARE's job process."""

import json

import pytest
from nvflare.apis.event_type import EventType
from nvflare.apis.fl_constant import FLContextKey
from nvflare.apis.job_launcher_spec import JobReturnCode
from rig import JOB, TOKEN, in_background

from fedavg.template import pod_template
from harness.waiting import PATIENCE_SECONDS
from taskworker.nvflare import TaskWorkerJobLauncher

HANG = "import time; time.sleep(600)"


def launch(site, program):
    (site.custom / "job.py").write_text(program)
    fl_ctx = site.context()
    TaskWorkerJobLauncher().handle_event(EventType.BEFORE_JOB_LAUNCH, fl_ctx)
    [launcher] = fl_ctx.get_prop(FLContextKey.JOB_LAUNCHER)
    return launcher.launch_job(site.meta, fl_ctx)


def finish(handle):
    in_background(handle.wait).result(PATIENCE_SECONDS)
    return handle.poll()


def secrets(site):
    return site.namespace.api.items(f"{site.namespace.path}/secrets")


def test_the_handle_comes_while_the_job_queues_and_its_token_stays_secret(site, namespace):
    holder = namespace.submit("holder")
    holder.wait_until_alive()

    handle = launch(
        site, "import os, sys; print(sys.argv[1:], os.getenv('NVFLARE_JOB_AUTH_TOKEN'))"
    )

    job = site.task(handle.name)
    job.wait_for("Queued")
    assert handle.poll() == JobReturnCode.UNKNOWN
    assert TOKEN not in json.dumps(namespace.taskworkers)
    assert [each["metadata"]["ownerReferences"][0]["uid"] for each in secrets(site)] == [job.uid]

    holder.release()

    assert (finish(handle), handle.failure_reason) == (JobReturnCode.SUCCESS, None)
    assert job.conditions["Settled"] == "True"
    assert job.output == f"['-n', '{JOB}', '--set', 'a=1', 'b=$(HOME)'] {TOKEN}\n"
    assert not secrets(site)


@pytest.mark.parametrize(
    ("program", "settings", "code", "reason"),
    [
        ("raise SystemExit(2)", {}, JobReturnCode.EXECUTION_ERROR, "exited with code 2"),
        ("raise SystemExit(101)", {}, JobReturnCode.EXCEPTION, "exited with code 101"),
        ("", {"python": "no-such-python"}, JobReturnCode.CONFIG_ERROR, "StartError"),
        (HANG, {"timeouts": {"runSeconds": 1}}, JobReturnCode.INFRASTRUCTURE_ERROR, "RunTimeout"),
    ],
)
def test_return_codes(site, program, settings, code, reason):
    site.configure(**settings, retries=2)

    handle = launch(site, program)

    assert finish(handle) == code
    assert reason in handle.failure_reason
    assert len(site.task(handle.name).attempts) == 1  # A job cannot start again.


def test_a_refused_template_is_a_configuration_error(site):
    template = pod_template(site.folder)
    template["spec"]["hostPID"] = True
    site.configure(template=template)

    handle = launch(site, "")

    assert finish(handle) == JobReturnCode.CONFIG_ERROR
    assert "hostPID" in handle.failure_reason


@pytest.mark.parametrize(
    ("heartbeat_cleanup", "code"),
    [(False, JobReturnCode.ABORTED), (True, JobReturnCode.INFRASTRUCTURE_ERROR)],
)
def test_terminate(site, heartbeat_cleanup, code):
    handle = launch(site, HANG)
    site.task(handle.name).wait_for("Running")

    handle.terminate(heartbeat_cleanup=heartbeat_cleanup)

    assert finish(handle) == code
    assert site.task(handle.name).phase == "Cancelled"


def test_a_fenced_job_does_not_finish_even_when_terminated(site):
    handle = launch(site, HANG)
    waiting = in_background(handle.wait)
    job = site.task(handle.name)
    job.wait_for("Running")
    site.fence(job)

    handle.terminate()

    assert (handle.poll(), handle.failure_reason) == (JobReturnCode.UNKNOWN, None)
    assert not waiting.done()
    site.attest()
    waiting.result(PATIENCE_SECONDS)
    assert handle.poll() == JobReturnCode.ABORTED
