"""GPUShares: a limit on the real nodes, and the order between namespaces on simulated ones."""

import math
from collections import Counter
from contextlib import closing, contextmanager

import pytest

from harness.metrics import LISTEN, scrape
from harness.namespace import Namespace
from harness.placing import waits
from harness.simulated_nodes import SimulatedNodes
from harness.waiting import eventually


@pytest.fixture
def rival(cluster, namespace, tmp_path):
    rival = Namespace(cluster.api, tmp_path)
    yield rival
    rival.remove()


@contextmanager
def contest(cluster, namespaces, count, gpus):
    """Yields simulated nodes, and a function that refills each namespace's line of small tasks."""
    submitted = Counter()

    def saturate():
        started = Counter(run.namespace for run in list(nodes.runs.values()))
        for each in namespaces:
            # More than could start at once, so that some always wait.
            while submitted[each.name] - started[each.name] <= count * gpus:
                submitted[each.name] += 1
                # Uneven, or all GPUs would fall free together.
                seconds = 0.5 + submitted[each.name] % 5 / 8
                each.submit(f"small-{submitted[each.name]}", pod=nodes.sleeper(seconds))

    with closing(SimulatedNodes(cluster.kubeconfig, count, gpus)) as nodes:
        try:
            yield nodes, saturate
        finally:
            for each in namespaces:
                each.remove()  # while their kubelet still answers


def test_a_limit_counts_reserved_gpus_and_holds_across_a_killed_leader(
    namespace, rival, controllers, shares
):
    shares.set(namespace.name, limit=2, weight=3)
    leader = controllers.start()
    reserved = namespace.submit("reserved", template=None, reservation={"seconds": 600})
    running = namespace.submit("running")
    running.wait_until_alive()
    waiting = namespace.submit("waiting")
    gang = namespace.submit("gang", "true", nodes=2, gpus=2)
    assert "may hold 2 GPUs" in waits(waiting, "NamespaceLimit")

    leader.kill()
    successor = controllers.start(*LISTEN, lease_seconds=15)

    rival.submit("unlimited", "true", gpus=2).wait_for("Succeeded")
    assert namespace.journal.order() == ["running"]
    assert f"GPUShare {namespace.name}" in waits(gang, "OverNamespaceLimit")
    metrics = scrape(successor)
    held, limit, weight, use = (
        metrics[f'share_{name}{{share="{namespace.name}"}}']
        for name in ("gpus", "limit", "weight", "recent_gpu_seconds")
    )
    assert (held, limit, weight) == (2, 2, 3)
    assert use > 0

    reserved.cancel()
    waiting.wait_until_alive()
    shares.set(namespace.name, limit=4)
    waits(gang, "NamespaceLimit")


def test_saturating_namespaces_get_gpu_time_by_weight(
    cluster, namespace, rival, controllers, shares
):
    shares.set(namespace.name, weight=2)
    # Seven GPUs do not divide 2:1 at any instant, so only a memory of past use can do it.
    with contest(cluster, [namespace, rival], count=1, gpus=7) as (nodes, saturate):
        saturate()
        controllers.start(lease_seconds=600)

        # A stall is charged to whoever holds a GPU but is not seen as a run. More runs dilute it.
        def divided_by_weight():
            saturate()
            finished = [run for run in list(nodes.runs.values()) if run.last < math.inf]
            heavy, light = (
                sum(run.last - run.first for run in finished if run.namespace == each.name)
                for each in (namespace, rival)
            )
            print(f"{len(finished)} runs: {heavy:.1f} and {light:.1f} GPU-seconds")
            return len(finished) >= 60 and heavy == pytest.approx(2 * light, rel=0.1)

        eventually(divided_by_weight, "GPU time within 10% of 2:1", seconds=300)


def test_streams_of_small_tasks_cannot_starve_a_gang(
    cluster, namespace, rival, controllers, shares
):
    shares.set(namespace.name, weight=1)
    controllers.start(lease_seconds=600)
    with contest(cluster, [namespace, rival], count=2, gpus=2) as (nodes, saturate):
        saturate()
        nodes.wait_for_runs(4, seconds=120)
        gang = namespace.submit("gang", nodes=2, gpus=2, pod=nodes.sleeper(3600))

        def gpus_of_gang():
            saturate()
            runs = [run for run in list(nodes.runs.values()) if run.task == gang.name]
            return len(runs) == 2 and runs[0].gpus | runs[1].gpus

        assert len(eventually(gpus_of_gang, "the gang to run")) == 4
        assert {run.task for run in nodes.runs.values() if run.last == math.inf} == {"gang"}
