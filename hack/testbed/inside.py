"""The cluster as a process in its own network sees it."""

import os
from pathlib import Path

from testbed.cluster import Cluster


class _ClusterFromInside(Cluster):
    @property
    def kubeconfig(self) -> Path:
        return Path(os.environ["KUBECONFIG"])

    def kubectl(self, *arguments: str) -> str:
        return super().kubectl("--kubeconfig", str(self.kubeconfig), *arguments)


def cluster_from_inside() -> Cluster:
    if not os.environ.get("INSIDE_CLUSTER_NETWORK"):
        raise SystemExit("this belongs in a cluster's network: use hack/flare.sh or ./dev bench")
    return _ClusterFromInside(os.environ["TASKWORKER_CLUSTER"])
