"""Simulated 8-GPU nodes, whose pods succeed as soon as they are bound."""

from contextlib import closing

from bench.stage import CLIENTS, Stage
from testbed.fake_kubelet import FakeKubelet, NodeShape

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


def add_nodes(stage: Stage, numbers: range) -> None:
    """They send no heartbeats, since no node controller runs to ask for any."""
    names = (f"gpu-{number:05}" for number in numbers)
    stage.in_parallel(NodeShape(96, "1024Gi", GPUS, LABELS).register, names)


def instant_kubelets(stage: Stage, namespace: str) -> "closing[FakeKubelet]":
    return closing(FakeKubelet(stage.cluster.kubeconfig, lambda _: 0, namespace, CLIENTS))
