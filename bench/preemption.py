"""A round takes the one GPU of a real kubelet from a long run, beside kube-scheduler's preemption."""

import time

from bench.contenders import Contender, TaskWorkers
from bench.report import Table
from bench.stage import Stage, noting_pod, uptime
from testbed.waiting import eventually

ROUNDS = 6
URGENT = "bench-urgent"

NOTE = 'note() { read -r now _ </proc/uptime; echo "$1 $now" >>/out/notes; }\n'
VICTIM = NOTE + "trap 'note exit; exit 143' TERM; note long; sleep 600 & wait"
ROUND = NOTE + "note round"


def measure(stage: Stage, contender: Contender, table: Table) -> None:
    namespace = stage.new_namespace()
    (out := stage.folder / namespace).mkdir()
    (out / "notes").touch()

    def await_note(kind: str, number: int) -> float:
        def times() -> list[str]:
            notes = (line.split() for line in (out / "notes").read_text().splitlines())
            return [when for what, when in notes if what == kind][number:]

        return float(eventually(times, f"the note '{kind}'")[0])

    collection = contender.collection(namespace)
    with stage.start(contender, "--min-run-seconds", "0"):
        stage.api.create(collection, contender.victim("long", noting_pod(VICTIM, out)))
        for number in range(stage.scaled(ROUNDS)):
            await_note("long", number)
            time.sleep(2 + number % 6 / 6)  # Spread over the kubelet's one-second poll.
            asked = uptime()
            round_ = contender.preemptor(f"round-{number}", noting_pod(ROUND, out), URGENT)
            stage.api.create(collection, round_)
            started, exited = await_note("round", number), await_note("exit", number)
            table.add(
                contender.name, "victim's exit to the round's start, ms", (started - exited) * 1000
            )
            table.add(
                contender.name, "submission to the round's start, ms", (started - asked) * 1000
            )
        stage.empty(namespace, contender)
        pods = f"/api/v1/namespaces/{namespace}/pods"
        eventually(lambda: not stage.api.items(pods), "the GPU to be free")


def run(stage: Stage) -> None:
    classes = "/apis/scheduling.k8s.io/v1/priorityclasses"
    stage.api.create(classes, {"metadata": {"name": URGENT}, "value": 100})
    contenders = [each for each in stage.contenders if not isinstance(each, TaskWorkers)]
    contenders += stage.operators[:1]
    table = Table("Preemption on a full node with an agent", [each.name for each in contenders])
    for contender in stage.turns(contenders):
        measure(stage, contender, table)
    table.print()
