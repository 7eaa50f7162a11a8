"""Tasks queue for one GPU on a real kubelet: how long it stands idle between two processes."""

from itertools import pairwise

from bench.contenders import Contender, TaskWorkers
from bench.report import Table
from bench.stage import Stage, pod_running, uptime
from testbed.api import Json
from testbed.metrics import scrape
from testbed.waiting import eventually

TASKS = 12

# The sleep ends at a random point of the kubelet's one-second poll.
SCRIPT = """read -r start _ </proc/uptime; sleep 1.$((RANDOM % 10))$((RANDOM % 10))
read -r end _ </proc/uptime; echo "$start $end $HOSTNAME" >>/out/lives"""


def measure(stage: Stage, contender: Contender, table: Table) -> None:
    namespace, count = stage.new_namespace(), stage.scaled(TASKS)
    (out := stage.folder / namespace).mkdir()
    pod = pod_running(SCRIPT)
    pod["containers"][0]["volumeMounts"] = [{"name": "out", "mountPath": "/out"}]
    pod["volumes"] = [{"name": "out", "hostPath": {"path": str(out)}}]
    bound: dict[str, float] = {}
    reported: dict[str, float] = {}

    def see(changed: Json) -> None:
        name = changed["metadata"]["name"]
        if "nodeName" in changed["spec"]:
            bound.setdefault(name, uptime())
        if changed["status"]["phase"] == "Succeeded":
            reported.setdefault(name, uptime())

    with (
        stage.start(contender) as controller,
        stage.watching(f"/api/v1/namespaces/{namespace}/pods", see),
        stage.finishes(contender, namespace) as done,
    ):
        for number in range(count):
            manifest = contender.manifest(f"task-{number}", pod)
            stage.api.create(contender.collection(namespace), manifest)
        eventually(lambda: len(done) == count, f"{count} tasks to finish", 30 * count)
        metrics = scrape(controller) if isinstance(contender, TaskWorkers) else {}

    lives = [line.split() for line in (out / "lives").read_text().splitlines()]
    for (_, end, former), (start, _, latter) in pairwise(lives):
        for row, (since, until) in {
            "exit to the next start, ms": (float(end), float(start)),
            "  exit to the kubelet's report": (float(end), reported[former]),
            "  that report to the next binding": (reported[former], bound[latter]),
            "  binding to start": (bound[latter], float(start)),
        }.items():
            table.add(contender.name, row, (until - since) * 1000)
    if metrics:
        mean = metrics["handover_seconds_sum"] / metrics["handover_seconds_count"]
        table.add(contender.name, "proof to lifted gate, mean of a round", mean * 1000)
    stage.empty(namespace, contender)


def run(stage: Stage) -> None:
    table = Table(
        f"Hand-over: {stage.scaled(TASKS)} tasks for one GPU, on a real kubelet",
        [each.name for each in stage.contenders],
    )
    for contender in stage.turns():
        measure(stage, contender, table)
    table.print()
