"""A round takes a real kubelet's one GPU from a long run, beside the preemption of a Job."""

import time

from bench.report import Table
from bench.setup import Setup, job_setups
from bench.stage import Stage, noting_pod, uptime
from testbed.staging import import_runner_image, nvidia_runtime
from testbed.waiting import eventually

ROUNDS = 6
URGENT = "bench-urgent"

NOTE = 'note() { read -r now _ </proc/uptime; echo "$1 $now" >>/out/notes; }\n'
VICTIM = NOTE + "trap 'note exit; exit 143' TERM; note long; sleep 600 & wait"
ROUND = NOTE + "note round"


def measure(stage: Stage, setup: Setup, table: Table) -> None:
    setup.prepare_node(stage)
    contender, runtime = setup.contender, nvidia_runtime(stage.api)
    namespace = stage.new_namespace()
    (out := stage.folder / namespace).mkdir()

    def await_note(kind: str) -> float:
        def times() -> list[str]:
            notes = (line.split() for line in (out / "notes").read_text().splitlines())
            return [when for what, when in notes if what == kind]

        return float(eventually(times, f"the note '{kind}'")[0])

    collection, pods = contender.collection(namespace), f"/api/v1/namespaces/{namespace}/pods"
    with stage.start(contender, "--min-run-seconds", "0"):
        for number in range(stage.scaled(ROUNDS)):
            (out / "notes").write_text("")
            # A new one each time, since a Job waits ever longer to run again.
            stage.api.create(
                collection, contender.victim("long", noting_pod(VICTIM, out) | runtime)
            )
            await_note("long")
            time.sleep(2 + number % 6 / 6)  # Spread over the kubelet's one-second poll.
            asked = uptime()
            round_ = contender.preemptor(
                f"round-{number}", noting_pod(ROUND, out) | runtime, URGENT
            )
            stage.api.create(collection, round_)
            started, exited = await_note("round"), await_note("exit")
            table.add(
                setup.name, "victim's exit to the round's start, ms", (started - exited) * 1000
            )
            table.add(setup.name, "submission to the round's start, ms", (started - asked) * 1000)
            stage.empty(namespace, contender)
            eventually(lambda: not stage.api.items(collection) + stage.api.items(pods), "the GPU")


def run(stage: Stage) -> None:
    classes = "/apis/scheduling.k8s.io/v1/priorityclasses"
    stage.api.create(classes, {"metadata": {"name": URGENT}, "value": 100})
    import_runner_image(stage.cluster, stage.folder)
    setups = job_setups(stage) + [
        Setup(binding, ours, binding=binding)
        for ours in stage.operators[:1]
        for binding in ("DevicePlugin", "Visibility")
    ]
    table = Table("Preemption on a full node with an agent", [each.name for each in setups])
    for setup in stage.turns(setups):
        measure(stage, setup, table)
    table.print()
