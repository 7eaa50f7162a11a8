"""Extra nodes for a test to break. Removing them undoes whatever was done to them."""

import secrets
from dataclasses import dataclass

from testbed.api import Json
from testbed.cluster import Cluster
from testbed.waiting import eventually


def on_one_of(*nodes: str) -> Json:
    """The part of a pod's spec that keeps it on these nodes, which need not exist yet."""
    among = {"key": "kubernetes.io/hostname", "operator": "In", "values": list(nodes)}
    required = {"nodeSelectorTerms": [{"matchExpressions": [among]}]}
    return {
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}
    }


@dataclass
class Machine:
    cluster: Cluster
    name: str
    used: bool = False
    replaced: bool = False

    @property
    def path(self) -> str:
        return f"/api/v1/nodes/{self.name}"

    @property
    def ready(self) -> bool:
        conditions = self.cluster.api.get(self.path)["status"]["conditions"]
        return any((each["type"], each["status"]) == ("Ready", "True") for each in conditions)

    def start(self, gpus: int | None = None) -> "Machine":
        """`gpus` replaces the cluster's number until the kubelet next starts."""
        self.used = True
        self.run("start")
        if gpus is not None:
            count = {"nvidia.com/gpu": str(gpus)}
            status = {"capacity": count, "allocatable": count}
            self.cluster.api.patch(f"{self.path}/status", {"status": status})
        return self

    def run(self, command: str) -> None:
        """Takes a fault of `./dev cluster`, such as "freeze" or "reboot"."""
        self.replaced |= command == "replace"
        self.cluster.run(command, self.name)

    def stop_predecessor(self) -> None:
        """Powers off the machine that had this name before "replace"."""
        self.cluster.run("stop", f"{self.name}-retired")

    def cordon(self, cordoned: bool = True) -> None:
        self.cluster.api.patch(self.path, {"spec": {"unschedulable": cordoned}})

    def delete_node(self) -> None:
        self.cluster.api.delete(self.path)

    def taint_out_of_service(self) -> None:
        taint = "node.kubernetes.io/out-of-service=nodeshutdown:NoExecute"
        self.cluster.kubectl("taint", "node", self.name, taint)

    def wait_until_ready(self) -> None:
        eventually(lambda: self.ready, f"{self.name} to be ready")


class Machines:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self._machines: list[Machine] = []

    def plan(self, role: str) -> Machine:
        """Names a machine without starting it. No name is used twice, as fences go by name."""
        self._machines.append(Machine(self.cluster, f"{role}-{secrets.token_hex(2)}"))
        return self._machines[-1]

    def start(self, role: str, gpus: int | None = None) -> Machine:
        return self.plan(role).start(gpus)

    def remove(self) -> None:
        for machine in self._machines:
            if machine.replaced:
                machine.stop_predecessor()
            if machine.used:
                machine.run("stop")
            if self.cluster.api.find(machine.path):
                machine.delete_node()
