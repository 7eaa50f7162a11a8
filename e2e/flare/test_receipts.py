"""What the widget saw, and the receipt that the site then gives."""

from nvflare.apis.event_type import EventType
from nvflare.apis.fl_constant import FLContextKey, ReturnCode
from nvflare.apis.shareable import make_reply
from nvflare.app_common.app_constant import AppConstants
from nvflare.app_common.app_event_type import AppEventType
from rig import SITE

from harness.waiting import eventually
from taskworker import Client
from taskworker.nvflare import ReceiptWidget
from taskworker.nvflare.receipts import Receipts


def submit(server, task_id, code=ReturnCode.OK, accepted=None, site=SITE):
    props = {FLContextKey.TASK_ID: task_id, FLContextKey.TASK_RESULT: make_reply(code)}
    server.fire(EventType.BEFORE_TASK_RESULT_FILTER, props, site)
    if accepted is not None:
        verdict = {**props, AppConstants.AGGREGATION_ACCEPTED: accepted}
        server.fire(AppEventType.AFTER_CONTRIBUTION_ACCEPT, verdict, site)
    server.fire(EventType.AFTER_PROCESS_SUBMISSION, props, site)


def delays_its_end(server):
    fl_ctx = server.fire(EventType.CHECK_END_RUN_READINESS)
    return fl_ctx.get_prop(FLContextKey.NOT_READY_TO_END_RUN, False)


def test_a_receipt_says_only_what_the_server_saw(site):
    expected = {
        "accepted": {"state": "Received", "accepted": True},
        "rejected": {"state": "Received", "accepted": False},
        "no-verdict": {"state": "Received"},
        "filter-failed": {"state": "Abandoned"},
        "too-late": {"state": "TaskClosed"},
        "on-its-way": None,
        "never-assigned": None,
    }
    server, receipts, client = site.server, Receipts(), Client(site.namespace.name)
    server.install(ReceiptWidget())
    for name in "deleted", *expected:
        task = client.reserve(name, {}, seconds=600)  # Any settled task will do, and needs no pod.
        task.cancel()
        receipts.expect(name, task.wait_until(lambda task: task.settled, 60))
        if name != "never-assigned":
            server.fire(EventType.AFTER_TASK_DATA_FILTER, {FLContextKey.TASK_ID: name})
    client.get("deleted").delete()
    eventually(lambda: len(client.tasks()) == len(expected), "the deleted one to go")
    server.open_tasks.add("on-its-way")
    submit(server, "accepted", accepted=True)
    submit(server, "accepted", accepted=False)  # A duplicate changes nothing.
    submit(server, "rejected", accepted=False)
    submit(server, "no-verdict")
    submit(server, "filter-failed", ReturnCode.TASK_RESULT_FILTER_ERROR, accepted=False)
    submit(server, "on-its-way", accepted=True, site="another-site")
    assert delays_its_end(server)

    receipts.collect(site.context())

    assert {task.name: task.spec.get("receipt") for task in client.tasks()} == expected
    assert not delays_its_end(server)

    submit(server, "on-its-way", accepted=True)
    assert [task.name for task in receipts.collect(site.context())] == ["on-its-way"]
    assert client.get("on-its-way").published
