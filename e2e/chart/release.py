"""The chart, installed."""

import json

from chart.tools import CHART, run
from testbed.api import Json
from testbed.cluster import Cluster
from testbed.waiting import eventually

NAMESPACE = "taskworker-system"
_PODS = f"/api/v1/namespaces/{NAMESPACE}/pods"
LEASE = f"/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases/taskworker-controller"


class Release:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster

    def helm(self, command: str, *arguments: str, given: str = "") -> str:
        __tracebackhide__ = True
        where = ["--kubeconfig", str(self.cluster.kubeconfig), "--namespace", NAMESPACE]
        return run("helm", command, *arguments, *where, given=given)

    def install(self) -> None:
        self.helm("install", "taskworker", str(CHART), "--wait")
        self.wait_for_rollout()

    def set_values(self, **values: object) -> None:
        """All others return to their defaults."""
        options = ["--reset-values", "--values", "-"]
        self.helm("upgrade", "taskworker", str(CHART), *options, given=json.dumps(values))

    def roll_out(self, **values: object) -> None:
        """Sets values that change the replicas, and waits until none of the old ones is left."""
        old = set(self.pods)
        self.set_values(**values)
        eventually(lambda: not set(self.pods) & old, "the old replicas to go")
        self.wait_for_rollout()

    def wait_for_rollout(self) -> None:
        eventually(lambda: len(self.pods) == 2 and self.leader in self.pods, "a rollout to end")

    @property
    def revision(self) -> str:
        return str(json.loads(self.helm("status", "taskworker", "--output", "json"))["version"])

    @property
    def pods(self) -> dict[str, Json]:
        pods = self.cluster.api.items(_PODS, labelSelector="app.kubernetes.io/component=controller")
        return {pod["metadata"]["name"]: pod for pod in pods}

    @property
    def leader(self) -> str:
        lease = self.cluster.api.find(LEASE) or {"spec": {}}
        return str(lease["spec"].get("holderIdentity", "")).partition("_")[0]

    def metrics(self, pod: str) -> str:
        return self.cluster.api.request("GET", f"{_PODS}/{pod}:8080/proxy/metrics")

    def logs(self) -> dict[str, str]:
        return {pod: self.cluster.api.request("GET", f"{_PODS}/{pod}/log") for pod in self.pods}
