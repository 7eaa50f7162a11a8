"""Nodes of any shape, on top of the fixtures in the folder above."""

from contextlib import closing

import pytest

from harness.dra import Slices
from harness.hollow_nodes import HollowNodes
from harness.inventory import INVENTORIES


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
def start(controllers):
    """Starts a leader. It knows of all that the test has made so far, so nothing needs awaiting."""
    return lambda *arguments: controllers.start(*arguments, lease_seconds=15)
