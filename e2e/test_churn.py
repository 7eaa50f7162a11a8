"""Many tasks through the real API server and scheduler, on simulated nodes."""

import os
from collections import defaultdict
from contextlib import closing
from itertools import pairwise

from harness.fences import tombstones
from harness.simulated_nodes import SimulatedNodes
from harness.waiting import eventually

# A thousand keep two cores busy for over four minutes, which CI cannot spare.
TASKS = int(os.environ.get("CHURN_TASKS", "200"))
OWNERS, NODES, GPUS = 40, 5, 8


def submit(namespace, nodes, name, seconds, gpus, **spec):
    return namespace.submit(name, gpus=gpus, pod=nodes.sleeper(seconds), **spec)


def assert_one_at_a_time(runs):
    for earlier, later in pairwise(runs):
        assert earlier.last < later.first, f"{earlier.task} ran beside {later.task}"


def test_nothing_is_shared_held_or_left(cluster, namespace, controllers):
    controller = controllers.start("--log-level", "info", lease_seconds=600)
    with closing(SimulatedNodes(cluster.kubeconfig, NODES, GPUS)) as nodes:
        owner_of = {f"task-{number}": f"owner-{number % OWNERS}" for number in range(TASKS)}
        for number, (name, owner) in enumerate(owner_of.items()):
            gpus = (1, 2, 4)[number % 3]
            submit(namespace, nodes, name, 0.1, gpus, owner=owner, ttlSecondsAfterFinished=0)

        nodes.wait_for_runs(TASKS, seconds=600)
        eventually(lambda: not namespace.taskworkers + namespace.pods, "everything to be removed")

        assert not tombstones(namespace)
        by_owner, by_gpu = defaultdict(list), defaultdict(list)
        for run in nodes.runs.values():
            by_owner[owner_of[run.task]].append(run)
            for gpu in run.gpus:
                by_gpu[gpu].append(run)
        assert len(by_gpu) == NODES * GPUS
        for runs in *by_owner.values(), *by_gpu.values():
            assert_one_at_a_time(runs)
        for owner, runs in by_owner.items():
            assert [run.task for run in runs] == [n for n in owner_of if owner_of[n] == owner]

        # These run together only if the same leader has let go of every GPU and every turn.
        probes = [submit(namespace, nodes, owner, 3600, 1, owner=owner) for owner in by_owner]
        assert len(probes) == NODES * GPUS
        for probe in probes:
            probe.wait_for("Running")
        assert controller.running
        namespace.remove()
