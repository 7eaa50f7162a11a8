"""Node objects of any shape, served by the fake kubelet. A task here runs until it is stopped."""

import math
import secrets
import uuid
from pathlib import Path

from harness.inventory import Inventory
from testbed.api import Api, Json
from testbed.fake_kubelet import NODES, FakeKubelet, NodeShape

LABEL = "taskworker.test/hollow"

# As a task's `constraints`, this keeps it off the real nodes.
HOLLOW: Json = {"properties": [LABEL]}


class HollowNode:
    def __init__(self, api: Api, kubelet: FakeKubelet, name: str) -> None:
        self.api = api
        self.name = name
        self.path = f"{NODES}/{name}"
        self.inventory = Inventory(api, name)
        self.only: Json = {"hostlist": [name]}  # as a task's `constraints`
        self._silent = kubelet.silent

    @property
    def reports_pods(self) -> bool:
        return self.name not in self._silent

    @reports_pods.setter
    def reports_pods(self, reports: bool) -> None:
        (self._silent.discard if reports else self._silent.add)(self.name)

    def label(self, labels: dict[str, str | None]) -> None:
        self.api.patch(self.path, {"metadata": {"labels": labels}})

    def cordon(self, cordoned: bool = True) -> None:
        self.api.patch(self.path, {"spec": {"unschedulable": cordoned}})

    def offer_gpus(self, count: int) -> None:
        """As the kubelet does when a GPU turns unhealthy or recovers."""
        self._report({"allocatable": {"nvidia.com/gpu": str(count)}})

    def offer(self, resources: dict[str, str]) -> "HollowNode":
        self._report({"capacity": resources, "allocatable": resources})
        return self

    def report_ready(self, ready: bool) -> None:
        self._report({"conditions": [{"type": "Ready", "status": str(ready)}]})

    def reboot(self) -> None:
        self._report({"nodeInfo": {"bootID": str(uuid.uuid4())}})

    def delete(self) -> None:
        self.api.delete(self.path)

    def _report(self, status: Json) -> None:
        self.api.patch(f"{self.path}/status", {"status": status})


class HollowNodes:
    """Call close() to remove them."""

    def __init__(self, kubeconfig: Path) -> None:
        self._api = Api(kubeconfig)
        self._kubelet = FakeKubelet(kubeconfig, lifetime=lambda _: math.inf)

    def add(
        self,
        stem: str = "node",
        gpus: int = 2,
        labels: dict[str, str] | None = None,
        taints: list[Json] | None = None,
    ) -> HollowNode:
        """Each has 8 CPUs and 32Gi. No name is used twice, as holds go by name."""
        name = f"{stem}-{secrets.token_hex(2)}"
        shape = NodeShape(8, "32Gi", gpus, {LABEL: "true", **(labels or {})}, taints)
        self._kubelet.add_node(name, shape)
        return HollowNode(self._api, self._kubelet, name)

    def close(self) -> None:
        self._kubelet.close()
