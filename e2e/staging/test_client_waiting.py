"""A wait ends with the truth about its own task, or when the caller says so."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.waiting import PATIENCE_SECONDS, eventually
from taskworker import ApiError, TaskFenced, TaskNotFound, WaitAborted, WaitTimeout


@pytest.fixture
def watches(intercept):
    """The responses to the client's watch requests."""
    responses = []

    def record(send, method, url):
        response = send(url)
        if "watch=" in url:
            responses.append(response)
        return response

    intercept(record)
    return responses


@pytest.fixture
def wait_aside():
    """Waits on another thread, and returns the future."""
    ended = threading.Event()
    with ThreadPoolExecutor() as pool:
        yield lambda task, **options: pool.submit(task.wait, **{"abort": ended, **options})
        ended.set()


def test_a_wait_outlasts_a_disconnect_and_a_restart_of_the_api_server(
    cluster, submit, set_status, watches, wait_aside
):
    task = submit("task")
    waiting = wait_aside(task)
    eventually(lambda: watches, "a watch")

    watches[0].shutdown()
    eventually(lambda: len(watches) > 1, "another watch")
    cluster.run("restart-apiserver")
    set_status(task, phase="Succeeded")

    waiting.result(PATIENCE_SECONDS)
    assert task.phase == "Succeeded"


def test_a_wait_outlasts_410_and_misses_nothing(submit, set_status, intercept):
    task = submit("task")
    answers = []

    def fall_behind(send, method, url):
        if "watch=" not in url or answers:
            return send(url)
        set_status(task, phase="Succeeded")
        too_old = re.sub(r"resourceVersion=\d+", "resourceVersion=1", url)
        answers.append(send(too_old).json())
        return send(too_old)

    intercept(fall_behind)

    task.wait(PATIENCE_SECONDS)

    assert answers[0]["object"]["code"] == 410


def test_a_task_is_never_mistaken_for_another_of_its_name(submit, set_status, watches, wait_aside):
    old = submit("task")
    waiting = wait_aside(old)
    eventually(lambda: watches, "a watch")

    old.delete()
    new = submit("task")
    set_status(new, phase="Succeeded")

    assert isinstance(waiting.exception(PATIENCE_SECONDS), TaskNotFound)
    for call in old.wait, old.refresh, old.receipt, old.logs:
        with pytest.raises(TaskNotFound):
            call()
    old.cancel()
    old.delete()
    assert not new.refresh().spec.keys() & {"cancel", "receipt"}


@pytest.mark.parametrize("kind", ["event", "callback"])
def test_an_abort_ends_the_wait_and_its_watch_but_not_the_task(submit, watches, wait_aside, kind):
    task, abort = submit(kind), threading.Event()
    waiting = wait_aside(task, abort=abort if kind == "event" else abort.is_set)
    eventually(lambda: watches, "a watch")

    abort.set()

    assert isinstance(waiting.exception(PATIENCE_SECONDS), WaitAborted)
    # Left alone, the watch would last for twice as long.
    eventually(lambda: watches[0].closed, "the watch to close", seconds=30)
    assert "cancel" not in task.refresh().spec


def test_a_timeout_or_an_abort_needs_no_api_server(submit, intercept):
    task, answer = submit("task"), threading.Event()
    with pytest.raises(WaitTimeout):
        task.wait(0)

    def hang(send, method, url):
        answer.wait(PATIENCE_SECONDS)
        return send(url)

    intercept(hang)

    with pytest.raises(WaitAborted):
        task.wait(abort=lambda: True)
    with pytest.raises(TimeoutError):
        task.wait(0)
    answer.set()


def test_a_request_gives_up_when_the_outage_lasts(client, intercept):
    def refuse(send, method, url):
        raise ConnectionRefusedError

    intercept(refuse)
    client._api.retry_seconds = 0.2

    with pytest.raises(ApiError, match="out of reach") as failure:
        client.tasks()
    assert failure.value.code == 0


def test_a_refusal_ends_the_wait(client, submit):
    task = submit("task")
    client._api._client.set_default_header("Impersonate-User", "someone-with-no-role")

    with pytest.raises(ApiError, match="cannot list") as refusal:
        task.wait(PATIENCE_SECONDS)
    assert refusal.value.code == 403


def test_a_refusal_just_after_an_outage_does_not(client, submit, set_status, intercept):
    task = submit("task")
    set_status(task, phase="Succeeded")
    faults = [ApiError(403, "the roles are not read yet"), ConnectionRefusedError()]

    def start_up(send, method, url):
        if faults:
            raise faults.pop()
        return send(url)

    intercept(start_up)

    task.wait(PATIENCE_SECONDS)
    assert (faults, task.phase) == ([], "Succeeded")


def test_a_fence_within_the_patience_is_waited_out(submit, set_status, wait_aside):
    task = submit("task")
    set_status(task, phase="Fenced", reason="NodeNotReady")
    waiting = wait_aside(task, fence_patience=600)
    eventually(lambda: task.fenced, "the client to see the fence")
    with pytest.raises(TaskFenced):
        submit("task").wait(fence_patience=0.2)

    set_status(task, phase="Succeeded")

    waiting.result(PATIENCE_SECONDS)
