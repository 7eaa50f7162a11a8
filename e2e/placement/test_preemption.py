"""Who is stopped for whom, on the real scheduler and real kubelets."""

import subprocess

import pytest

from harness import ROOT
from harness.fences import run_bystander, wait_for_reason
from harness.manifests import IMAGE
from harness.placing import fenced, reserve, run, submit, waits
from harness.waiting import eventually

AT_ONCE = ("--min-run-seconds", "0")
CLASSES = "/apis/scheduling.k8s.io/v1/priorityclasses"


def lend(namespace, name, **options):
    return run(namespace, name, preemptible=True, **options)


def was_preempted(task):
    return any(each.get("stop", {}).get("reason") == "Preempted" for each in task.attempts)


def why(cluster, task):
    plugin = [ROOT / "build/bin/kubectl-taskworker", "why", task.name, "-n", task.namespace]
    return subprocess.check_output([*plugin, "--kubeconfig", cluster.kubeconfig], text=True)


def test_a_victim_gets_its_grace_and_its_place_back_across_a_failover(
    cluster, controllers, namespace
):
    leader = controllers.start(*AT_ONCE)
    slow_to_stop = "trap 'echo term; await_release; exit 0' TERM; await_release"
    long = namespace.submit("long", slow_to_stop, gpus=2, node="n1", preemptible=True, retries=0)
    long.wait_until_alive()
    younger = namespace.submit("younger", "true", node="n1")
    waits(younger, "Busy")

    urgent = namespace.submit("urgent", "true", gpus=2, node="n1", priority=10)

    assert "long" in waits(urgent, "Preempting")
    eventually(lambda: long.output == "term\n", "the SIGTERM")
    assert "urgent" in wait_for_reason(long, "Settling", "Preempted")["message"]
    assert "urgent" in why(cluster, long)
    assert "long" in why(cluster, urgent)
    for task, other in (long, urgent), (urgent, long):
        eventually(lambda: any(other.name in each["message"] for each in task.events), "an Event")  # noqa: B023
    leader.kill()
    controllers.start(*AT_ONCE)
    waits(urgent, "Preempting")
    long.release()

    first, second = long.wait_for("Succeeded")["attempts"]
    younger.wait_for("Succeeded")
    assert (first["exitCode"], first["failure"]["reason"]) == (0, "Preempted")
    assert "failure" not in second
    assert namespace.journal.order() == ["long", "urgent", "long", "younger"]
    assert not namespace.journal.overlaps()
    assert long.status["preemption"]["uid"] == urgent.uid
    assert urgent.status["preempted"] == [f"{namespace.name}/long"]


def test_nobody_is_stopped_who_has_not_agreed_is_too_young_or_would_not_help(
    namespace, nodes, start
):
    node = nodes.add(gpus=2)
    leader = start()
    firm, young = run(namespace, "firm"), lend(namespace, "young")

    pair = submit(namespace, "pair", gpus=2, priority=10)
    elsewhere = submit(namespace, "elsewhere", priority=10, constraints={"hostlist": ["nowhere"]})
    single = submit(namespace, "single", priority=5, constraints=node.only)
    run_bystander(namespace)
    assert not was_preempted(young)

    single.cancel()
    equal = submit(namespace, "equal")
    leader.terminate()
    start(*AT_ONCE)
    run_bystander(namespace)
    assert not was_preempted(firm)
    assert not was_preempted(young)
    assert {each.phase for each in (pair, elsewhere, equal)} == {"Queued"}


def test_the_cheapest_victims_go_and_a_gang_goes_whole(namespace, nodes, start):
    for _ in range(3):
        nodes.add(gpus=1)
    start(*AT_ONCE)
    gang, single = lend(namespace, "gang", nodes=2), lend(namespace, "single")

    run(namespace, "first", priority=10)
    assert (was_preempted(gang), was_preempted(single)) == (False, True)

    run(namespace, "second", priority=10)
    assert [each["failure"]["reason"] for each in gang.attempts] == ["Preempted"] * 2


def test_a_reservation_preempts_or_says_at_once_that_it_cannot(namespace, nodes, start):
    nodes.add(gpus=1)
    start(*AT_ONCE)
    long = lend(namespace, "long")

    assert reserve(namespace, "equal").wait_for("Failed")["reason"] == "Busy"
    reserve(namespace, "round", priority=10).wait_for("Reserved")

    assert long.attempts[0]["evidence"]


def test_it_looks_elsewhere_when_its_victim_is_fenced(namespace, nodes, start):
    first, second = nodes.add(gpus=1), nodes.add(gpus=1)
    start(*AT_ONCE)
    cheap = lend(namespace, "cheap", constraints=first.only)
    dear = lend(namespace, "dear", constraints=second.only, priority=1)
    first.reports_pods = False

    urgent = submit(namespace, "urgent", priority=10)
    eventually(lambda: was_preempted(cheap), "the first choice")
    assert not was_preempted(dear)
    cheap.cancel()

    with fenced(cheap, first, ends="Cancelled"):
        assert urgent.wait_for("Running")["allocation"]["node"] == second.name


def test_a_namespace_takes_back_its_share_and_no_more(namespace, neighbours, nodes, shares, start):
    nodes.add(gpus=4)
    shares.set(namespace.name, weight=1)
    shares.set(neighbours.name, weight=1)
    start(*AT_ONCE)
    theirs = [lend(neighbours, f"theirs-{number}") for number in range(4)]

    ours = [submit(namespace, f"ours-{number}", priority=1000) for number in range(4)]

    eventually(lambda: [each.phase for each in ours].count("Running") == 2, "half of the GPUs")
    run_bystander(namespace)
    assert sum(map(was_preempted, theirs)) == 2


@pytest.fixture
def filler_class(namespace):
    namespace.api.create(CLASSES, {"metadata": {"name": namespace.name}, "value": -5})
    yield namespace.name
    namespace.api.delete(f"{CLASSES}/{namespace.name}")


def test_a_filler_pod_gives_way_as_to_a_job(namespace, filler_class, start):
    main = {
        "name": "main",
        "image": IMAGE,
        "command": ["sh", "-c", "trap exit TERM; sleep 600 & wait"],
        "resources": {"limits": {"nvidia.com/gpu": "2"}},
    }
    for name, node, priority in ("filler", "n1", filler_class), ("equal", "n2", ""):
        spec = {"nodeName": node, "priorityClassName": priority, "containers": [main]}
        namespace.api.create(f"{namespace.path}/pods", {"metadata": {"name": name}, "spec": spec})
    start()

    blocked = namespace.submit("blocked", "true", node="n2", priority=10)
    assert len(namespace.submit("task", "true", node="n1").wait_for("Succeeded")["attempts"]) == 1

    assert not namespace.api.find(f"{namespace.path}/pods/filler")
    waits(blocked, "Busy")
