"""NVIDIA's own DRA driver, in place of the device plugin."""

import re
from contextlib import closing

from harness.dra import Slices
from harness.inventory import Inventory
from harness.placing import device_names, needs
from harness.waiting import eventually


def prepared(cluster):
    """The device files that the driver has told the container runtime of n1 to add."""
    specs = cluster.run("node-exec", "n1", "sh", "-c", "cat /run/cdi/*")
    return set(re.findall(r"path: (/dev/nvidia\d+)", specs))


def test_workers_get_exactly_the_granted_devices(cluster, controller, namespace):
    cluster.run("gpus", "n1", "a100", "t4")
    with closing(Slices(cluster.api)):
        cluster.run("start-dra", "n1")
        inventory = Inventory(cluster.api, "n1")
        eventually(lambda: inventory.status.get("binding") == "DRA", "the binding to follow")

        small = namespace.submit("small", node="n1")
        small.wait_until_alive()
        [t4] = device_names(small.status)
        assert (t4[-1], prepared(cluster)) == ("1", {"/dev/nvidia1"})

        large = namespace.submit("large", node="n1", **needs(mem_per_gpu_in_GiB=40))
        large.wait_until_alive()
        small.release()
        small.wait_for("Succeeded")
        eventually(lambda: prepared(cluster) == {"/dev/nvidia0"}, "the A100 alone to be prepared")
        large.release()
        large.wait_for("Succeeded")
