"""Task lifetime: the executor, with real workers."""

import fcntl
from types import SimpleNamespace

import pytest
from nvflare.apis.analytix import ANALYTIC_EVENT_TYPE
from nvflare.apis.dxo import DataKind, from_shareable
from nvflare.apis.event_type import EventType
from nvflare.apis.fl_constant import FLContextKey, ReturnCode
from nvflare.apis.signal import Signal
from nvflare.fuel.common.exit_codes import ProcessExitCode
from nvflare.private.fed.utils.fed_utils import get_return_code
from rig import JOB, SITE, WORKER_SECONDS, code_of

from harness.waiting import eventually
from taskworker import Staging, name_for
from taskworker.nvflare import ReceiptWidget, TaskWorkerExecutor
from taskworker.nvflare.site import RESIDENT_VARIABLE

ADD = """
import sys, nvflare.client as flare
flare.init()
while flare.is_running():
    assert flare.is_train() and flare.get_site_name() == "site-1"
    weights = flare.receive().params["w"] + int(sys.argv[1])
    flare.send(flare.FLModel(params={"w": weights}))
    flare.log("loss", 0.5, flare.AnalyticsDataType.SCALAR, global_step=7)
sys.exit(0)
"""
TALK_THEN_FAIL = """
import os, time, nvflare.client as flare
from nvflare.client.tracking import SummaryWriter
flare.init()
print("patient", 7)
SummaryWriter().add_scalar("loss", 0.5, global_step=1)
while not os.path.exists("{folder}/go on"):
    time.sleep(0.1)
raise KeyError("patient " + "8")
"""
HALF_USED_GENERATOR = """
import nvflare.client as flare
flare.init()
batches = (number for number in range(100))
while flare.is_running():
    flare.send(flare.FLModel(params={"w": flare.receive().params["w"] + next(batches)}))
"""
LEAVE_ON_SIGTERM = """
import os, signal, sys, time, nvflare.client as flare
signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
flare.init()
print("attempt", os.environ["TASKWORKER_ATTEMPT"], "trains")
if os.environ["TASKWORKER_ATTEMPT"] == "1":
    open("{folder}/running", "w")
    time.sleep(600)
flare.send(flare.receive())
"""
HANG = """
import fcntl, time
lock = open("{folder}/lock", "w")
fcntl.flock(lock, fcntl.LOCK_EX)
open("{folder}/running", "w")
time.sleep(600)
"""


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"execution_mode": "external_process", "command": "x"}, "does not take task_script_path"),
        ({"execution_mode": "external_process", "task_script_path": ""}, "needs a command"),
        ({"execution_mode": "attach", "attach_id": "x"}, "'attach' cannot run"),
        ({"execution_mode": "inprocess"}, "unknown execution_mode"),
        ({"command": "python train.py"}, "does not take command"),
        ({"launch_once": False}, "does not take launch_once"),
        ({"task_script_path": "train.sh"}, r"\.py file"),
    ],
)
def test_other_modes_are_refused(arguments, complaint):
    with pytest.raises(ValueError, match=complaint):
        TaskWorkerExecutor(**{"task_script_path": "train.py", **arguments})


@pytest.mark.parametrize("unset", [None, ""])
def test_a_null_or_empty_setting_is_the_default(unset):
    executor = TaskWorkerExecutor(
        execution_mode=unset, task_script_path="train.py", command=unset, train_task_name=unset
    )

    assert executor.train_task_name == "train"


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"staging_claim": None}, "needs staging_claim"),
        ({"retrys": 1}, "did you mean retries"),
        ({"fence_seconds": "soon"}, "fence_seconds"),
        ({"template": {}}, "spec.containers"),
        ({"template": {"spec": {"containers": [{"command": ["x"]}]}}}, "command is set for you"),
        ({}, "one Resident worker"),
    ],
)
def test_a_site_that_cannot_run_tasks_stops_the_job(site, monkeypatch, settings, complaint):
    site.configure(**settings)
    if not settings:
        monkeypatch.setenv(RESIDENT_VARIABLE, "1")

    executor = site.start(ADD)

    [(event, reason)] = site.events
    assert event == EventType.FATAL_SYSTEM_ERROR
    assert complaint in reason
    assert code_of(site.execute(executor, "t1")) == ReturnCode.EXECUTION_EXCEPTION
    assert not site.tasks()


def test_a_resent_task_runs_once_and_is_published_only_on_the_servers_word(site):
    name = name_for(f"{SITE}/train//t1/{JOB}")
    # As left by a coordinator that died just before it submitted.
    Staging("results", site.staging).prepare(name, "another fingerprint", None)
    arguments = {"task_script_args": "10", "params_transfer_type": "DIFF"}
    executor = site.start(ADD, **arguments)

    first = from_shareable(site.execute(executor, "t1").result(WORKER_SECONDS))
    executor.handle_event(EventType.AFTER_SEND_TASK_RESULT, site.context())

    assert (first.data_kind, list(first.data["w"])) == (DataKind.WEIGHT_DIFF, [10, 10])
    [(event, metric)] = site.events
    assert (event, from_shareable(metric).data["track_key"]) == (ANALYTIC_EVENT_TYPE, "loss")
    [task] = site.tasks()
    assert task.name == name
    assert task.conditions["Published"] == "Unknown"  # This server has no widget.
    assert site.receipt_of(task) is None
    output = site.staging / task.status["result"]["path"]
    assert output.exists()

    site.server.install(ReceiptWidget())
    site.server.fire(EventType.AFTER_TASK_DATA_FILTER, {FLContextKey.TASK_ID: "t1"})
    restarted = site.start(ADD, **arguments)
    again = site.execute(restarted, "t1").result(WORKER_SECONDS)
    for event in EventType.BEFORE_TASK_RESULT_FILTER, EventType.AFTER_PROCESS_SUBMISSION:
        site.server.fire(event, {FLContextKey.TASK_ID: "t1", FLContextKey.TASK_RESULT: again})
    restarted.handle_event(EventType.END_RUN, site.context())

    assert list(from_shareable(again).data["w"]) == [10, 10]
    assert len(task.attempts) == 1
    eventually(lambda: not site.namespace.pods, "the pod to go")
    assert site.receipt_of(task) == {"state": "Received"}
    assert not output.exists()
    assert not list(site.staging.glob("*/owners/*"))


def test_a_script_that_sends_nothing_fails_the_round(site):
    code = code_of(site.execute(site.start("print('done')"), "t1"))

    [task] = site.tasks()
    assert code == ReturnCode.EXECUTION_EXCEPTION
    assert "ended without flare.send()" in task.output
    assert site.receipt_of(task) == {"state": "Abandoned"}


def test_the_site_sees_a_task_wait_print_log_and_fail(site, caplog, errors):
    site.configure(retries=1)
    site.meta = {"launcher_spec": {"default": {"k8s": {"num_of_gpus": 1}}}}
    other = site.namespace.submit("other", gpus=1)
    other.wait_until_alive()
    call = site.execute(site.start(TALK_THEN_FAIL), "t1")
    eventually(lambda: "is Queued (Busy)" in caplog.text, "the reason for the wait")

    other.cancel()

    eventually(lambda: site.events, "the metric", WORKER_SECONDS)
    eventually(lambda: "patient 7" in caplog.text, "the output")
    [(event, metric)] = site.events
    assert (event, from_shareable(metric).data["track_value"]) == (ANALYTIC_EVENT_TYPE, 0.5)
    assert not call.done()

    (site.folder / "go on").touch()

    assert code_of(call) == ReturnCode.EXECUTION_EXCEPTION
    assert caplog.text.count("KeyError: 'patient 8'") == 2  # A crash may pass, so it is retried.
    assert "failed (Error)" in errors()
    assert "patient" not in errors()


def test_state_that_cannot_be_carried_stops_the_job_with_no_retry(site, errors):
    site.configure(retries=3)

    code = code_of(site.execute(site.start(HALF_USED_GENERATOR), "t1"))

    [task] = site.tasks()
    assert (code, len(task.attempts)) == (ReturnCode.EXECUTION_EXCEPTION, 1)
    assert "batches" in errors()
    assert "batches" in dict(site.events)[EventType.FATAL_SYSTEM_ERROR]
    handle = SimpleNamespace(poll=lambda: 0)
    assert get_return_code(handle, JOB, str(site.folder), None) == ProcessExitCode.EXCEPTION


def test_with_no_widget_all_is_removed_and_nothing_is_claimed(site):
    executor = site.start(ADD, task_script_args="10")

    assert list(site.train(executor, rounds=2).data["w"]) == [21, 22]

    assert [site.receipt_of(task) for task in site.tasks()] == [None, None]
    assert len(list(site.staging.glob("*/tasks/*"))) == 1  # The server has closed the first.
    assert list(site.staging.glob("*/owners/*"))

    executor.handle_event(EventType.END_RUN, site.context())

    assert not list(site.staging.glob("*/*/*"))
    eventually(lambda: not site.tasks(), "the TaskWorkers to go")


def test_a_round_outlasts_a_preemption(site, caplog, errors):
    site.configure(preemptible=True, retries=1)
    call = site.execute(site.start(LEAVE_ON_SIGTERM), "t1")
    site.await_file("running")
    [task] = site.tasks()

    site.namespace.submit("urgent", "true", priority=1).wait_for("Succeeded")

    assert code_of(call) == ReturnCode.OK
    assert [each.get("failure", {}).get("reason") for each in task.attempts] == ["Preempted", None]
    assert [caplog.text.count(f"attempt {number} trains") for number in (1, 2)] == [1, 1]
    assert not errors()


def test_abort_cancels_the_worker(site):
    signal = Signal()
    call = site.execute(site.start(HANG), "t1", signal=signal)
    site.await_file("running")

    signal.trigger(True)

    assert code_of(call) == ReturnCode.TASK_ABORTED
    [task] = site.tasks()
    task.wait_for("Cancelled")
    with (site.folder / "lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # Raises if the script is alive.


def test_a_fence_fails_this_round_and_the_next_and_stays_up(site):
    site.configure(fence_seconds=1, retries=3)
    executor = site.start(HANG)
    call = site.execute(executor, "t1")
    site.await_file("running")
    [fenced] = site.tasks()

    site.fence(fenced)

    assert code_of(call) == ReturnCode.EXECUTION_EXCEPTION
    assert code_of(site.execute(executor, "t2")) == ReturnCode.EXECUTION_EXCEPTION
    [later] = [each for each in site.tasks() if each != fenced]
    assert not later.wait_for("Cancelled").get("attempts")
    assert site.receipt_of(later) == {"state": "Abandoned"}
    assert fenced.phase == "Fenced"
    assert site.receipt_of(fenced) is None

    site.attest()
    assert len(fenced.wait_for("Cancelled")["attempts"]) == 1  # No retry for a round that is over.
