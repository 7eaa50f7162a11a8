"""A node's agent as a test sees it, and what the stand-in NVML shows to it."""

from dataclasses import dataclass
from pathlib import Path

from harness.inventory import Inventory
from testbed.api import GROUP, Json
from testbed.cluster import Cluster
from testbed.copies import live_copies
from testbed.processes import agent_pid
from testbed.task import Task
from testbed.waiting import eventually

REPORTS = f"{GROUP}/nodereports"
STRAY = "1"  # The ID of a process that is on every node, and in no pod.


@dataclass
class Agent:
    cluster: Cluster
    node: str

    @property
    def path(self) -> str:
        return f"{REPORTS}/{self.node}"

    @property
    def report(self) -> Json:
        return dict((self.cluster.api.find(self.path) or {}).get("status", {}))

    @property
    def uuids(self) -> list[str]:
        return [gpu["uuid"] for gpu in self.report["gpus"]]

    @property
    def faults(self) -> list[str]:
        return [gpu.get("fault", "") for gpu in self.report["gpus"]]

    @property
    def inventory(self) -> Inventory:
        return Inventory(self.cluster.api, self.node)

    @property
    def pid(self) -> int:
        return agent_pid(self.node)

    def start(self) -> "Agent":
        self.cluster.run("start-agent", self.node)
        self.wait_for("Serving")
        return self

    def stop(self) -> None:
        self.cluster.run("stop-agent", self.node)

    def kill(self) -> None:
        self.cluster.run("kill-agent", self.node)

    def wait_for(self, state: str) -> None:
        __tracebackhide__ = True
        eventually(lambda: self.report.get("state") == state, f"the agent to be {state}")

    def show(self, *conditions: str) -> None:
        """Replaces all of them. tests/nvml/nvml.cpp lists what they can be."""
        self.cluster.run("nvml", self.node, *conditions)

    def raise_xid(self, gpu: int, code: int) -> None:
        self.cluster.run("xid", self.node, str(gpu), str(code))

    def mark_repaired(self, uuid: str) -> None:
        self.cluster.kubectl("annotate", "nodereport", self.node, f"taskworker.dev/repaired={uuid}")
        eventually(lambda: not self.faults[self.uuids.index(uuid)], f"{uuid} to be well")


def status_of(pid: int) -> dict[str, list[str]]:
    lines = (line.split() for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return {name.rstrip(":"): values for name, *values in lines}


def pid_on_node(task: Task) -> str:
    """Of one of its processes, as NVML would name it."""
    [pid] = live_copies(task.namespace, task.name)
    return status_of(pid)["NSpid"][-2]
