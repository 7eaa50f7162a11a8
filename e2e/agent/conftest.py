"""A third node, which has an agent. The tests of one file share it."""

import pytest

from harness.agents import Agent
from harness.machines import Machines


@pytest.fixture(scope="module")
def machine(cluster):
    machines = Machines(cluster)
    yield machines.start("agent")
    machines.remove()


@pytest.fixture(scope="module")
def serving(cluster, machine):
    return Agent(cluster, machine.name).start()


@pytest.fixture
def agent(serving, namespace):
    """Its NVML is well again before the namespace is removed."""
    yield serving
    serving.show()


@pytest.fixture
def exact(agent):
    """Grants on its node name their GPUs, for which there is no device plugin here."""
    agent.inventory.override(gpu_devices=agent.uuids)
    yield
    agent.inventory.delete()


@pytest.fixture
def submit(namespace, agent):
    return lambda *arguments, **options: namespace.submit(*arguments, node=agent.node, **options)
