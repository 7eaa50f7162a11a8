"""Task lifetime: the executor, with real workers."""

import fcntl

import numpy as np
import pytest
from nvflare.apis.analytix import ANALYTIC_EVENT_TYPE
from nvflare.apis.dxo import DXO, DataKind, from_shareable
from nvflare.apis.event_type import EventType
from nvflare.apis.fl_constant import FLContextKey, ReturnCode
from nvflare.apis.shareable import ReservedHeaderKey
from nvflare.apis.signal import Signal
from rig import JOB, SITE, WORKER_SECONDS, in_background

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
HANG = """
import fcntl, time
lock = open("{folder}/lock", "w")
fcntl.flock(lock, fcntl.LOCK_EX)
open("{folder}/running", "w")
time.sleep(600)
"""


def started(site, script, **arguments):
    (site.custom / "train.py").write_text(script.replace("{folder}", str(site.folder)))
    executor = TaskWorkerExecutor(task_script_path="train.py", **arguments)
    executor.handle_event(EventType.START_RUN, site.context())
    return executor


def execute(site, executor, task_id, signal=None, audit_id="first"):
    task = DXO(DataKind.WEIGHTS, {"w": np.array([1.0, 2.0])}).to_shareable()
    task.set_header(ReservedHeaderKey.TASK_ID, task_id)
    task.set_header(ReservedHeaderKey.AUDIT_EVENT_ID, audit_id)
    call = executor.execute, "train", task, site.context(task_id), signal or Signal()
    return in_background(*call)


def code_of(call):
    return call.result(WORKER_SECONDS).get_return_code()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"execution_mode": "external_process", "command": "x"}, "plain TaskWorker"),
        ({"execution_mode": "external_process", "launch_once": True}, "plain TaskWorker"),
        ({"execution_mode": "external_process", "launch_once": False}, "plain TaskWorker"),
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
        ({"retrys": 1}, "retrys"),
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

    executor = started(site, ADD)

    [(event, reason)] = site.events
    assert event == EventType.FATAL_SYSTEM_ERROR
    assert complaint in reason
    assert code_of(execute(site, executor, "t1")) == ReturnCode.EXECUTION_EXCEPTION
    assert not site.tasks()


def test_a_resent_task_runs_once_and_is_published_only_on_the_servers_word(site):
    site.configure(clean_up=True)
    name = name_for(f"{SITE}/train//t1/{JOB}")
    # As left by a coordinator that died just before it submitted.
    Staging("results", site.staging).prepare(name, "another fingerprint", None)
    arguments = {"task_script_args": "10", "params_transfer_type": "DIFF"}
    executor = started(site, ADD, **arguments)

    first = from_shareable(execute(site, executor, "t1").result(WORKER_SECONDS))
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
    restarted = started(site, ADD, **arguments)
    again = execute(site, restarted, "t1", audit_id="second").result(WORKER_SECONDS)
    for event in EventType.BEFORE_TASK_RESULT_FILTER, EventType.AFTER_PROCESS_SUBMISSION:
        site.server.fire(event, {FLContextKey.TASK_ID: "t1", FLContextKey.TASK_RESULT: again})
    restarted.handle_event(EventType.END_RUN, site.context())

    assert list(from_shareable(again).data["w"]) == [10, 10]
    assert len(site.namespace.pods) == 1
    assert site.receipt_of(task) == {"state": "Received"}
    assert not output.exists()
    assert not list(site.staging.glob("*/owners/*"))


def test_a_script_that_sends_nothing_fails_the_round(site):
    code = code_of(execute(site, started(site, "print('done')"), "t1"))

    [task] = site.tasks()
    assert code == ReturnCode.EXECUTION_EXCEPTION
    assert "ended without flare.send()" in task.output
    assert site.receipt_of(task) == {"state": "Abandoned"}


def test_abort_cancels_the_worker(site):
    signal = Signal()
    call = execute(site, started(site, HANG), "t1", signal)
    site.await_file("running")

    signal.trigger(True)

    assert code_of(call) == ReturnCode.TASK_ABORTED
    [task] = site.tasks()
    task.wait_for("Cancelled")
    with (site.folder / "lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # Raises if the script is alive.


def test_a_fence_fails_this_round_and_the_next_and_stays_up(site):
    site.configure(fence_seconds=1, retries=3)
    executor = started(site, HANG)
    call = execute(site, executor, "t1")
    site.await_file("running")
    [fenced] = site.tasks()

    site.fence(fenced)

    assert code_of(call) == ReturnCode.EXECUTION_EXCEPTION
    assert code_of(execute(site, executor, "t2")) == ReturnCode.EXECUTION_EXCEPTION
    [later] = [each for each in site.tasks() if each != fenced]
    assert not later.wait_for("Cancelled").get("attempts")
    assert site.receipt_of(later) == {"state": "Abandoned"}
    assert fenced.phase == "Fenced"
    assert site.receipt_of(fenced) is None

    site.attest()
    assert len(fenced.wait_for("Cancelled")["attempts"]) == 1  # No retry for a round that is over.
