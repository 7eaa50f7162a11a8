"""Tasks queue for one GPU on a real kubelet: how long it stands idle between two processes."""

import os
import time
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

from bench.contenders import TaskWorkers
from bench.process import memory_mib
from bench.report import Table
from bench.setup import NODE, Setup, job_setups
from bench.stage import Stage, noting_pod, uptime
from bench.writes import writes_once_quiet, writes_so_far
from testbed.api import Json
from testbed.namespace import Namespace
from testbed.processes import agent_pid
from testbed.staging import claim_on, import_runner_image, nvidia_runtime
from testbed.waiting import eventually

TASKS = 12
IDLE_SECONDS = 60

# The sleep ends at a random point of the kubelet's one-second poll.
SCRIPT = """read -r start _ </proc/uptime; sleep 0.$((RANDOM % 10))$((RANDOM % 10)); sleep 1
[ -z "$TASKWORKER_OUTPUT" ] || echo weights >"$TASKWORKER_OUTPUT"
read -r end _ </proc/uptime; echo "$start $end $HOSTNAME" >>/out/lives"""


def setups(stage: Stage) -> list[Setup]:
    found = job_setups(stage)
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


def measure(stage: Stage, setup: Setup, table: Table) -> None:
    setup.prepare_node(stage)
    contender, count = setup.contender, stage.scaled(TASKS)
    home = Namespace(stage.api, stage.folder, prefix="bench")
    out = home.journal.folder
    pod = noting_pod(SCRIPT, out) | nvidia_runtime(stage.api)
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
            manifest = contender.manifest(f"task-{number}", pod)
            if isinstance(contender, TaskWorkers):
                manifest["spec"] |= setup.spec
            stage.api.create(contender.collection(home.name), manifest)
        try:
            eventually(lambda: len(done) == count, f"{setup.name} to finish", 8 * count)
        except AssertionError as error:
            raise AssertionError(f"{error}: {home.describe()}") from None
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


def measure_idle_agent(stage: Stage) -> None:
    stage.cluster.run("start-agent", NODE)
    pid = agent_pid(NODE)

    def cpu_seconds() -> float:
        """In whole ticks, since only those count its threads that have ended."""
        fields = Path(f"/proc/{pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    writes, cpu = writes_once_quiet(stage.api, 2), cpu_seconds()
    time.sleep(IDLE_SECONDS)
    table = Table(f"The agent, idle for {IDLE_SECONDS} s", ["agent"])
    table.add("agent", "CPU, ms a second", (cpu_seconds() - cpu) * 1000 / IDLE_SECONDS)
    table.add("agent", "writes", (writes_so_far(stage.api) - writes)["nodereports"])
    table.add("agent", "peak memory, MiB", memory_mib(pid, "VmHWM"))
    table.print()


def run(stage: Stage) -> None:
    selector = {"cel": {"expression": 'device.driver == "gpu.nvidia.com"'}}
    device_class = {"metadata": {"name": "gpu.nvidia.com"}, "spec": {"selectors": [selector]}}
    stage.api.create("/apis/resource.k8s.io/v1/deviceclasses", device_class)
    import_runner_image(stage.cluster, stage.folder)
    all_setups = setups(stage)
    title = f"Hand-over: {stage.scaled(TASKS)} tasks for one GPU, on a real kubelet"
    table = Table(title, [each.name for each in all_setups])
    for setup in stage.turns(all_setups):
        measure(stage, setup, table)
    table.print(across=True)
    measure_idle_agent(stage)
