"""A large, full cluster with a long queue, and a tenth of it: what grows, and what does not."""

import itertools
import time

from bench.contenders import Contender
from bench.nodes import GPUS, add_nodes, instant_kubelets
from bench.process import Process
from bench.report import Table
from bench.stage import Stage, pod_running, uptime
from bench.writes import writes_once_quiet, writes_so_far
from testbed.api import Json
from testbed.fake_kubelet import PodRun
from testbed.metrics import scrape
from testbed.waiting import eventually

NODES = 5000
QUEUED_PER_NODE = 2
SAMPLE = 200  # Tasks that are let through, to measure the cost of one.
IDLE_SECONDS = 30
PATIENCE_SECONDS = 1800


class Crowd:
    """Nodes with a worker on each GPU, and tasks that wait for them."""

    def __init__(self, stage: Stage, operator: Contender) -> None:
        self._stage = stage
        self._operator = operator
        self._occupied = stage.new_namespace()
        self._occupants = operator.collection(self._occupied)
        self._serial = itertools.count()
        self.namespace = stage.new_namespace()
        self._nodes = 0

    def grow_to(self, nodes: int) -> None:
        added, self._nodes = range(self._nodes, nodes), nodes
        add_nodes(self._stage, added)
        self._stage.create_all(
            self._occupants, [self._occupant() for _ in range(len(added) * GPUS)]
        )
        self._submit(range(added.start * QUEUED_PER_NODE, added.stop * QUEUED_PER_NODE))

    def _occupant(self) -> Json:
        """It goes ahead of the queue, and stays Starting, since no kubelet reports on it."""
        task = self._operator.manifest(f"occupant-{next(self._serial)}", pod_running("true"))
        task["spec"] |= {"priority": 1, "timeouts": {"startSeconds": 86400}}
        return task

    def _submit(self, numbers: range) -> None:
        manifests = (self._operator.manifest(f"task-{n}", pod_running("true")) for n in numbers)
        self._stage.create_all(self._operator.collection(self.namespace), manifests)

    def cpu_per_task(self, controller: Process) -> float:
        """Frees one GPU until a sample of the queue has run there."""
        stage, sample = self._stage, min(SAMPLE, self._nodes * QUEUED_PER_NODE // 5)
        with (
            instant_kubelets(stage, self.namespace),
            stage.finishes(self._operator, self.namespace) as done,
        ):
            pods = f"/api/v1/namespaces/{self._occupied}/pods"
            pod = stage.api.get(f"{pods}?limit=1&fieldSelector=status.phase=Pending")["items"][0]
            before = controller.cpu_seconds
            PodRun.begin(pod).report_exit(stage.api, 0)
            eventually(lambda: len(done) >= sample, f"{sample} tasks", PATIENCE_SECONDS)
            cost = (controller.cpu_seconds - before) / len(done)
            name = stage.api.create(self._occupants, self._occupant())["metadata"]["name"]
            path = f"{self._occupants}/{name}"
            eventually(lambda: "attempts" in stage.api.get(path).get("status", {}), "its grant")
        return cost


def measure(stage: Stage, operator: Contender, crowd: Crowd) -> dict[str, float]:
    began = uptime()
    with stage.start(operator) as controller:
        ready_after = uptime() - began
        writes_before = writes_once_quiet(stage.api, 5)
        cpu_before = controller.cpu_seconds
        time.sleep(IDLE_SECONDS * min(stage.size, 1))
        idle_cpu = controller.cpu_seconds - cpu_before
        idle_writes = writes_so_far(stage.api) - writes_before
        metrics = scrape(controller)
        return {
            "GPUs held by workers": metrics['gpus{state="held"}'],
            "queued tasks": metrics['tasks{phase="Queued"}'],
            "ready after a restart, s": ready_after,
            "idle: CPU, ms a second": idle_cpu * 1000 / (IDLE_SECONDS * min(stage.size, 1)),
            "idle: writes other than Leases": idle_writes.total() - idle_writes["leases"],
            "controller CPU per task, ms": crowd.cpu_per_task(controller) * 1000,
            "peak memory after a restart, MiB": controller.peak_mib,
        }


def run(stage: Stage) -> None:
    if not stage.operators:
        return
    sizes = {f"{nodes} nodes": nodes for nodes in (stage.scaled(NODES // 10), stage.scaled(NODES))}
    tables = {each: Table(f"Scale, with {each.name}", list(sizes)) for each in stage.operators}
    first = stage.operators[0]
    crowd = Crowd(stage, first)
    for column, nodes in sizes.items():
        crowd.grow_to(nodes)
        with stage.start(first) as controller:
            writes_once_quiet(stage.api, 5)
            tables[first].add(column, "peak memory at first sight, MiB", controller.peak_mib)
        for operator, table in tables.items():
            for row, value in measure(stage, operator, crowd).items():
                table.add(column, row, value)
    for table in tables.values():
        table.print()
