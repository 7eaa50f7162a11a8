"""Tasks queue for one GPU on a real kubelet: how long it stands idle between two processes."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import pairwise

from bench.contenders import Contender, TaskWorkers
from bench.report import Table
from bench.stage import Stage, noting_pod, uptime
from bench.writes import writes_so_far
from testbed.api import GROUP, Json
from testbed.namespace import Namespace
from testbed.staging import claim_on
from testbed.waiting import eventually

TASKS = 12
NODE = "n1"

# The sleep ends at a random point of the kubelet's one-second poll.
SCRIPT = """read -r start _ </proc/uptime; sleep 0.$((RANDOM % 10))$((RANDOM % 10)); sleep 1
[ -z "$TASKWORKER_OUTPUT" ] || echo weights >"$TASKWORKER_OUTPUT"
read -r end _ </proc/uptime; echo "$start $end $HOSTNAME" >>/out/lives"""


@dataclass
class Setup:
    name: str
    contender: Contender
    agent: bool = True
    binding: str = "DevicePlugin"
    spec: Json = field(default_factory=dict)


def setups(stage: Stage) -> list[Setup]:
    found = [Setup("job", each, False) for each in stage.contenders if each not in stage.operators]
    for ours in stage.operators[:1]:
        found += [
            Setup("no agent", ours, agent=False),
            Setup("default", ours),
            Setup("keepPod: false", ours, spec={"keepPod": False}),
            Setup(
                "that, staged", ours, spec={"keepPod": False, "staging": {"claimName": "results"}}
            ),
            Setup("DRA, keepPod: false", ours, binding="DRA", spec={"keepPod": False}),
            Setup("Visibility", ours, binding="Visibility"),
            Setup(
                "that, staged too",
                ours,
                binding="Visibility",
                spec={"staging": {"claimName": "results"}},
            ),
        ]
    return found


def prepare_node(stage: Stage, setup: Setup) -> None:
    cluster = stage.cluster
    cluster.run("start-dra" if setup.binding == "DRA" else "start-plugin", NODE)
    cluster.run("start-agent" if setup.agent else "stop-agent", NODE)
    stage.api.delete(f"{GROUP}/nodeinventories")
    spec = {
        "binding": setup.binding,
        **({"gpu_devices": [0]} if setup.binding == "Visibility" else {}),
    }
    kind = {"apiVersion": "taskworker.dev/v1alpha1", "kind": "NodeInventory"}
    stage.api.create(f"{GROUP}/nodeinventories", {**kind, "metadata": {"name": NODE}, "spec": spec})


def measure(stage: Stage, setup: Setup, table: Table) -> None:
    prepare_node(stage, setup)
    contender, count = setup.contender, stage.scaled(TASKS)
    home = Namespace(stage.api, stage.folder, prefix="bench")
    out = home.journal.folder
    bound: dict[str, float] = {}

    def see(changed: Json) -> None:
        if "nodeName" in changed["spec"]:
            bound.setdefault(changed["metadata"]["name"], uptime())

    with ExitStack() as stack:
        if "staging" in setup.spec:
            stack.enter_context(claim_on(out, home))
        stack.enter_context(stage.start(contender))
        stack.enter_context(stage.watching(f"{home.path}/pods", see))
        done = stack.enter_context(stage.finishes(contender, home.name))
        before = writes_so_far(stage.api)
        for number in range(count):
            manifest = contender.manifest(f"task-{number}", noting_pod(SCRIPT, out))
            if isinstance(contender, TaskWorkers):
                manifest["spec"] |= setup.spec
            stage.api.create(contender.collection(home.name), manifest)
        eventually(lambda: len(done) == count, f"{count} tasks to finish", 30 * count)
        writes = writes_so_far(stage.api) - before

    lives = [line.split() for line in (out / "lives").read_text().splitlines()]
    for (_, end, _), (start, _, latter) in pairwise(lives):
        for row, (since, until) in {
            "exit to the next start, ms": (float(end), float(start)),
            "  exit to the next binding": (float(end), bound[latter]),
            "  binding to start": (bound[latter], float(start)),
        }.items():
            table.add(setup.name, row, (until - since) * 1000)
    counted = writes.total() - writes["leases"] - writes["events"]
    table.add(setup.name, "API writes a task, but Events and Leases", counted / count)
    table.add(setup.name, "  the agent's", writes["nodereports"] / count)
    stage.empty(home.name, contender)


def run(stage: Stage) -> None:
    all_setups = setups(stage)
    title = f"Hand-over: {stage.scaled(TASKS)} tasks for one GPU, on a real kubelet"
    table = Table(title, [each.name for each in all_setups])
    for setup in stage.turns(all_setups):
        measure(stage, setup, table)
    table.print(across=True)
