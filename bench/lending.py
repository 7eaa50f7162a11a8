"""Rounds that train for 20 s and wait for 40 s: how much of the GPUs' time is in use."""

from bench.report import Table
from bench.stage import Stage, uptime
from testbed.lending import Studies
from testbed.namespace import Namespace
from testbed.staging import claim_on

TRAIN_SECONDS = 20
WAIT_SECONDS = 40


def run(stage: Stage) -> None:
    ways = {"resident": Studies.run_resident, "a task a round": Studies.run_in_rounds}
    table = Table(f"Lending: two studies of {stage.rounds} rounds, and a long training", list(ways))
    with stage.start(stage.operators[0]):
        for column, way in ways.items():
            namespace = Namespace(stage.api, stage.folder, prefix="bench")
            with claim_on(stage.folder, namespace) as claim:
                studies = Studies(
                    stage.cluster, namespace, claim, stage.rounds, TRAIN_SECONDS, WAIT_SECONDS
                )
                training = way(studies)
                ended = uptime()
                training.cancel()
                training.wait_for("Cancelled")
            table.add(column, "GPU time in use, %", studies.part_in_use(ended) * 100)
    table.print()
