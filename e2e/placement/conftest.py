"""Nodes of any shape, on top of the fixtures in the folder above."""

from contextlib import closing

import pytest

from harness.dra import Slices
from harness.hollow_nodes import HollowNodes
from harness.inventory import INVENTORIES
from harness.storage import Storage

RUNTIME_CLASSES = "/apis/node.k8s.io/v1/runtimeclasses"


@pytest.fixture(autouse=True)
def nodes(cluster):
    """Automatic, so that it outlasts the namespace and the controllers. No override stays."""
    cluster.api.delete(INVENTORIES)
    with closing(HollowNodes(cluster.kubeconfig)) as nodes:
        yield nodes
    cluster.api.delete(INVENTORIES)


@pytest.fixture
def slices(cluster):
    with closing(Slices(cluster.api)) as slices:
        yield slices


@pytest.fixture
def storage(namespace):
    with closing(Storage(namespace)) as storage:
        yield storage


@pytest.fixture
def sandbox(namespace):
    """The name of a RuntimeClass whose pods tolerate the taint `sandboxed`, and take 1 CPU more."""
    runtime = {
        "metadata": {"name": namespace.name},
        "handler": "runc",
        "overhead": {"podFixed": {"cpu": "1"}},
        "scheduling": {"tolerations": [{"key": "sandboxed", "operator": "Exists"}]},
    }
    namespace.api.create(RUNTIME_CLASSES, runtime)
    yield namespace.name
    namespace.api.delete(f"{RUNTIME_CLASSES}/{namespace.name}")
