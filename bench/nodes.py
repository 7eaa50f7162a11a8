"""Simulated 8-GPU nodes, whose pods succeed as soon as they are bound."""

import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from bench.stage import CLIENTS, Stage
from harness import kubelet_words as words
from harness.api import Api, Json
from harness.faults import path_of

GPUS = 8

# A selection of what a cloud and NVIDIA's feature discovery put on a node.
LABELS = {
    "kubernetes.io/arch": "amd64",
    "kubernetes.io/os": "linux",
    "node.kubernetes.io/instance-type": "gpu-8x-large",
    "topology.kubernetes.io/region": "region-1",
    "topology.kubernetes.io/zone": "region-1a",
    "nvidia.com/cuda.driver-version.full": "570.86.15",
    "nvidia.com/cuda.runtime-version.full": "12.8",
    "nvidia.com/gpu.compute.major": "8",
    "nvidia.com/gpu.compute.minor": "0",
    "nvidia.com/gpu.count": str(GPUS),
    "nvidia.com/gpu.family": "ampere",
    "nvidia.com/gpu.memory": "81920",
    "nvidia.com/gpu.present": "true",
    "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-80GB",
    "nvidia.com/gpu.replicas": "1",
}


def name_of(number: int) -> str:
    return f"gpu-{number:05}"


def add_nodes(stage: Stage, numbers: range) -> None:
    def add(api: Api, number: int) -> None:
        name = name_of(number)
        metadata = {"name": name, "labels": {**LABELS, "kubernetes.io/hostname": name}}
        status = words.node_status(96, "1024Gi", GPUS)
        api.create("/api/v1/nodes", {"metadata": metadata, "status": status})
        # No node controller runs, to take the not-ready taint off or to ask for heartbeats.
        api.patch(f"/api/v1/nodes/{name}", {"spec": {"taints": None}})

    stage.in_parallel(add, numbers)


def report_success(api: Api, pod: Json) -> None:
    now = words.now()
    ending = {"exitCode": 0, "reason": "Completed", "startedAt": now, "finishedAt": now}
    status = words.pod_status(pod, "Succeeded", {"terminated": ending})
    api.patch(f"{path_of(pod)}/status", {"status": status})


@contextmanager
def instant_kubelets(stage: Stage, namespace: str) -> Iterator[None]:
    bound: queue.SimpleQueue[Json | None] = queue.SimpleQueue()

    def see(pod: Json) -> None:
        if "nodeName" in pod["spec"] and pod["status"]["phase"] == "Pending":
            bound.put(pod)

    def report() -> None:
        api = Api(stage.cluster.kubeconfig)
        while pod := bound.get():
            report_success(api, pod)

    for _ in range(CLIENTS):
        threading.Thread(target=report, daemon=True).start()
    try:
        with stage.watching(f"/api/v1/namespaces/{namespace}/pods", see):
            yield
    finally:
        for _ in range(CLIENTS):
            bound.put(None)
