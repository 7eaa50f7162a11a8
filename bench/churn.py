"""Tasks come and go through one controller: whether its memory stays flat."""

from bench.burst import NODES, TASKS, run_batch
from bench.nodes import add_nodes
from bench.report import Table
from bench.stage import Stage

BATCHES = 40
READINGS = 4


def run(stage: Stage) -> None:
    add_nodes(stage, range(NODES))
    batch, between = stage.scaled(TASKS), BATCHES // READINGS
    columns = {number: f"after {number * batch}" for number in range(between, BATCHES + 1, between)}
    table = Table("Churn: resident memory in MiB", list(columns.values()))
    for operator in stage.operators:
        namespace = stage.new_namespace()
        with stage.start(operator) as controller:
            for number in range(1, BATCHES + 1):
                run_batch(stage, operator, namespace, batch)
                stage.empty(namespace, operator)
                if number in columns:
                    table.add(columns[number], operator.name, controller.resident_mib)
    table.print()
