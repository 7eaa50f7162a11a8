"""Many tasks at once, on nodes that take no time: what the control plane can carry."""

from bench.contenders import Contender
from bench.nodes import add_nodes, instant_kubelets
from bench.report import Table
from bench.stage import Stage, pod_running, uptime
from bench.writes import server_cpu_seconds, writes_once_quiet
from testbed.waiting import eventually

TASKS = 500
NODES = 50


def run_batch(stage: Stage, contender: Contender, namespace: str, count: int) -> float:
    """Returns the seconds from the first submission until the last task is done."""
    manifests = [contender.manifest(f"task-{n}", pod_running("true")) for n in range(count)]
    with instant_kubelets(stage, namespace), stage.finishes(contender, namespace) as done:
        began = uptime()
        stage.create_all(contender.collection(namespace), manifests)
        eventually(lambda: len(done) == count, f"{count} tasks to finish", 60 + count)
    return max(done.values()) - began


def measure(stage: Stage, contender: Contender, table: Table) -> None:
    count = stage.scaled(TASKS)
    namespace = stage.new_namespace()
    with stage.start(contender) as controller:
        writes_before = writes_once_quiet(stage.api, 2)
        cpu_before, server_before = controller.cpu_seconds, server_cpu_seconds(stage.api)
        seconds = run_batch(stage, contender, namespace, count)
        server_cpu = server_cpu_seconds(stage.api) - server_before
        writes = writes_once_quiet(stage.api) - writes_before
        figures = {
            "tasks a second": count / seconds,
            "controller CPU per task, ms": (controller.cpu_seconds - cpu_before) * 1000 / count,
            "controller peak memory, MiB": controller.peak_mib,
            "API server CPU per task, ms": server_cpu * 1000 / count,
            "API writes per task": writes.total() / count,
            **{f"  {resource}": number / count for resource, number in sorted(writes.items())},
        }
    for row, value in figures.items():
        table.add(contender.name, row, value)
    stage.empty(namespace, contender)


def run(stage: Stage) -> None:
    add_nodes(stage, range(stage.scaled(NODES)))
    table = Table(
        f"Burst: {stage.scaled(TASKS)} tasks on {stage.scaled(NODES)} simulated nodes",
        [each.name for each in stage.contenders],
    )
    for contender in stage.turns(stage.contenders):
        measure(stage, contender, table)
    table.print()
