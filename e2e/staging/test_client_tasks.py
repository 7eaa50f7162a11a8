"""The client with the real controller: endings, roles and reservations."""

import pytest

from harness.faults import erase
from harness.fences import attest
from harness.manifests import IMAGE
from harness.waiting import eventually
from taskworker import ApiError, NoResult, TaskCancelled, TaskFailed, TaskFenced, TaskTimedOut

pytestmark = pytest.mark.usefixtures("controller")

WHOLE_NODE = {"@default": {"num_of_gpus": 2}}
ON_N1 = {"hostlist": ["n1"]}


def running(task):
    return task.phase == "Running"


def test_each_ending_has_its_exception(client, submit):
    too_many = {"@default": {"num_of_gpus": 99}}
    failed = submit("failed", "echo oops; exit 3", staged=False)
    late = submit("late", staged=False, resource_spec=too_many, timeouts={"queueSeconds": 1})
    cancelled = submit("to be cancelled", staged=False, resource_spec=too_many)
    deleted = submit("deleted", staged=False, resource_spec=too_many)

    for identity in "to be cancelled", "to be cancelled", "unknown":
        client.cancel(identity)
    with pytest.raises(TaskCancelled):
        deleted.wait_until(lambda task: task.reason == "FitsNowhere" and task.delete(), 60)
    with pytest.raises(TaskCancelled):
        cancelled.wait(60)
    with pytest.raises(TaskTimedOut, match="QueueTimeout"):
        late.wait(60)
    with pytest.raises(TaskFailed) as failure:
        failed.wait(60)

    assert failure.type is TaskFailed
    assert (failure.value.task.exit_code, failed.logs()) == (3, "oops\n")
    assert (cancelled.exit_code, cancelled.logs()) == (None, "")


def test_a_log_that_went_with_its_pod_says_so(namespace, submit):
    script = 'echo "attempt $TASKWORKER_ATTEMPT"; [ "$TASKWORKER_ATTEMPT" = 2 ]'
    task = submit("task", script, staged=False, retries=1, keep_pod=False)
    task.wait(60)

    with pytest.raises(ApiError, match="no log: keepPod is false"):
        task.logs()
    assert task.logs(attempt=1) == "attempt 1\n"

    namespace.api.delete(f"{namespace.path}/pods/{task.attempts[0]['podName']}")
    eventually(lambda: not namespace.pods, "both pods to go")
    with pytest.raises(ApiError, match="no log: its pod"):
        task.logs(attempt=1)


def test_a_gang_fails_with_the_exit_code_of_the_member_that_caused_it(submit):
    script = """echo "member $PET_NODE_RANK"; [ "$PET_NODE_RANK" != 1 ] || exit 3
        trap 'exit 9' TERM; sleep 600 & wait"""
    task = submit("gang", script, nodes=2, staged=False)

    with pytest.raises(TaskFailed, match="Member 1"):
        task.wait(60)

    assert (task.failed_member, task.status["failedMember"], task.exit_code) == (1, 1, 3)
    assert task.logs(member=1) == "member 1\n"
    with pytest.raises(ValueError, match="no member 2"):
        task.logs(member=2)


def test_a_fence_stays_up_after_the_client_gives_up(cluster, client, namespace, template):
    task = client.submit("task", template("task"), owner="job", staged=False)
    behind = client.submit("behind", template("behind"), owner="job", staged=False)
    [attempt] = task.wait_until(running, 60).attempts
    eventually(lambda: namespace.journal.runs("task"), "the worker's own word")
    cluster.run("freeze", attempt["node"])
    try:
        erase(namespace.api, f"{namespace.path}/pods/{attempt['podName']}")

        with pytest.raises(TaskFenced, match="PodVanished"):
            task.wait(60, fence_patience=0)
        with pytest.raises(TaskFenced, match="OwnerFenced"):
            behind.wait(60, fence_patience=0)

        assert {each.name for each in client.cancel_owner("job")} == {"task", "behind"}

        with pytest.raises(TaskCancelled):
            behind.wait(60)
        assert task.refresh().phase == "Fenced"
        assert namespace.processes
    finally:
        cluster.run("thaw", attempt["node"])
        eventually(lambda: not namespace.processes, "the worker to end")
        attest(namespace.api, attempt["podUID"], "Its processes were seen to end.")
    task.wait_until(lambda task: task.settled, 60)


def test_a_coordinator_runs_beside_its_resident_and_cancelling_the_owner_ends_all(
    client, submit, template
):
    resident = client.submit("resident", template("resident"), role="Resident", owner="job")
    queued = submit("queued", owner="job", staged=False)
    sized = {"@default": {"num_of_cpus": 0.1}}
    coordinator = submit(
        "coordinator",
        "echo $GREETING $NVIDIA_VISIBLE_DEVICES",
        env={"GREETING": "hello"},
        role="Coordinator",
        owner="job",
        resource_spec=WHOLE_NODE,
        cj_resource_spec=sized,
    )

    with pytest.raises(NoResult, match="no staging"):
        coordinator.wait(60).read()

    assert coordinator.logs() == "hello void\n"
    assert coordinator.status["allocation"]["requests"]["milliCPU"] == 100
    resident.wait_until(running, 60)
    assert {task.name for task in client.cancel_owner("job")} == {"resident", "queued"}
    for task in resident, queued:
        with pytest.raises(TaskCancelled):
            task.wait(60)
    assert not queued.attempts


def test_a_reservation_holds_gpus_until_it_is_started_or_cancelled(client):
    def reserve(identity, **options):
        return client.reserve(identity, WHOLE_NODE, seconds=600, constraints=ON_N1, **options)

    def await_gpus(free, held):
        def shown():
            [n1] = (each for each in client.inventories() if each.node == "n1")
            return (n1.state, n1.total_gpus, n1.free_gpus, n1.held_gpus, n1.fenced_gpus)

        eventually(lambda: shown() == ("Ready", 2, free, held, 0), f"{free} GPUs to be free")

    first = reserve("first", timeout=60)
    assert reserve("first", timeout=60).uid == first.uid
    await_gpus(free=0, held=2)
    with pytest.raises(TaskFailed):
        reserve("too many", timeout=60)

    first.cancel()
    second = reserve("second", role="Resident", timeouts={"queueSeconds": 60})

    with pytest.raises(ApiError, match="reservation has ended"):
        first.start(image=IMAGE, command=["true"])
    for _ in range(2):
        second.start(image=IMAGE, command=["echo", "started"])
    with pytest.raises(ApiError, match="template cannot change"):
        second.start(image=IMAGE, command=["false"])
    second.wait(60)
    assert (second.logs(), second.attempts[0]["gpus"]) == ("started\n", "0-1")
    await_gpus(free=2, held=0)
