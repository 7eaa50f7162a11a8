"""These tests break nodes of their own, so n1 and n2 stay healthy for the rest."""

import pytest

from harness.machines import Machines


@pytest.fixture(autouse=True)
def machines(cluster):
    """Automatic, so that it outlasts the namespace, whose pods need their kubelets to end."""
    machines = Machines(cluster)
    yield machines
    machines.remove()
