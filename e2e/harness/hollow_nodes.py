"""Node objects of any shape, with no machine behind them.

The real scheduler binds pods to them. One thread keeps them ready, reports each bound pod as
running, and reports it stopped once it is deleted. So a task here runs until it is cancelled.
"""

import secrets
import threading
import time
import uuid
from pathlib import Path

from harness import kubelet_words as words
from harness.api import Api, ApiError, Json
from harness.faults import path_of
from harness.inventory import Inventory

NODES = "/api/v1/nodes"
LABEL = "taskworker.test/hollow"
POLL_SECONDS = 0.15

# As a task's `constraints`, this keeps it off the real nodes.
HOLLOW: Json = {"properties": [LABEL]}


def _pod_status(pod: Json, running: bool) -> Json:
    stopped = {"terminated": {"exitCode": 143, "reason": "Error", "finishedAt": words.now()}}
    state = {"running": {"startedAt": words.now()}} if running else stopped
    return words.pod_status(pod, "Running" if running else "Failed", state)


class HollowNode:
    def __init__(self, api: Api, name: str) -> None:
        self.api = api
        self.name = name
        self.path = f"{NODES}/{name}"
        self.inventory = Inventory(api, name)
        self.only: Json = {"hostlist": [name]}  # as a task's `constraints`
        self.reports_pods = True

    def label(self, labels: dict[str, str | None]) -> None:
        self.api.patch(self.path, {"metadata": {"labels": labels}})

    def cordon(self, cordoned: bool = True) -> None:
        self.api.patch(self.path, {"spec": {"unschedulable": cordoned}})

    def offer_gpus(self, count: int) -> None:
        """As the kubelet does when a GPU turns unhealthy or recovers."""
        self._report({"allocatable": {"nvidia.com/gpu": str(count)}})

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
        self._kubelet_api = Api(kubeconfig)
        self._nodes: dict[str, HollowNode] = {}
        self._closing = threading.Event()
        self._error: Exception | None = None
        self._kubelet = threading.Thread(target=self._serve, daemon=True)
        self._kubelet.start()

    def add(
        self,
        stem: str = "node",
        gpus: int = 2,
        labels: dict[str, str] | None = None,
        taints: list[Json] | None = None,
    ) -> HollowNode:
        """Each has 8 CPUs and 32Gi. No name is used twice, as holds go by name."""
        node = HollowNode(self._api, f"{stem}-{secrets.token_hex(2)}")
        own_labels = {LABEL: "true", "kubernetes.io/hostname": node.name}
        manifest = {
            "metadata": {"name": node.name, "labels": {**own_labels, **(labels or {})}},
            "status": words.node_status(8, "32Gi", gpus),
        }
        words.create_lease(self._api, node.name)
        self._nodes = {**self._nodes, node.name: node}
        self._api.create(NODES, manifest)
        # This also drops the not-ready taint, which the node controller would take a second over.
        self._api.patch(node.path, {"spec": {"taints": taints}})
        return node

    def close(self) -> None:
        self._closing.set()
        self._kubelet.join()
        self._api.delete(f"{NODES}?labelSelector={LABEL}")
        for name in self._nodes:
            self._api.delete(f"{words.LEASES}/{name}")
        if self._error:
            raise self._error

    def _serve(self) -> None:
        next_heartbeat = 0.0
        try:
            while not self._closing.wait(POLL_SECONDS):
                if not self._nodes:
                    continue
                if time.monotonic() > next_heartbeat:
                    self._renew_leases()
                    next_heartbeat = time.monotonic() + words.HEARTBEAT_SECONDS
                for pod in self._kubelet_api.items("/api/v1/pods"):
                    node = self._nodes.get(pod["spec"].get("nodeName"))
                    if node and node.reports_pods:
                        self._follow(pod)
        except Exception as error:
            self._error = error

    def _renew_leases(self) -> None:
        for name in self._nodes:
            self._kubelet_api.patch(f"{words.LEASES}/{name}", words.renewal())

    def _follow(self, pod: Json) -> None:
        api, metadata, phase = self._kubelet_api, pod["metadata"], pod["status"]["phase"]
        path = path_of(pod)
        deleted = "deletionTimestamp" in metadata
        try:
            if phase == "Pending" or (phase == "Running" and deleted):
                api.patch(f"{path}/status", {"status": _pod_status(pod, running=not deleted)})
            if metadata.get("deletionGracePeriodSeconds"):
                api.delete(path, gracePeriodSeconds=0)
        except ApiError as error:
            if error.code != 404:
                raise
