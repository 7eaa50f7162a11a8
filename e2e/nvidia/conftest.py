"""A cluster of its own, where NVIDIA's device plugin offers two T4s on each node."""

import os

import pytest

from harness.cluster import Cluster


@pytest.fixture(scope="session")
def cluster():
    cluster = Cluster(f"nvidia-{os.getpid()}")
    try:
        cluster.run("up", "--nvidia")
        cluster.install_crds()
        yield cluster
    finally:
        cluster.run("down")


@pytest.fixture(autouse=True)
def healthy_again(cluster):
    """Tests do their damage to n1."""
    yield
    cluster.run("gpus", "n1", "t4", "t4")
