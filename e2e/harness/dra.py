"""GPUs as NVIDIA's DRA driver publishes them, and claims on them."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import ROOT
from testbed.api import Api, Json
from testbed.cluster import Cluster
from testbed.waiting import PATIENCE_SECONDS, eventually

DRIVER = "gpu.nvidia.com"
DRA = "/apis/resource.k8s.io/v1"


def gpu(uuid: str, product: str = "Tesla T4", memory: str = "15Gi", kind: str = "gpu") -> Json:
    attributes = {"uuid": uuid, "productName": product, "type": kind}
    return {
        "attributes": {name: {"string": value} for name, value in attributes.items()},
        "capacity": {"memory": {"value": memory}},
    }


def claims_path(namespace: str) -> str:
    return f"{DRA}/namespaces/{namespace}/resourceclaims"


def allocated_uuids(api: Api, claim: Json) -> list[str]:
    """What the scheduler gave the claim, sorted."""
    uuids = {
        (each["spec"]["pool"]["name"], device["name"]): device["attributes"]["uuid"]["string"]
        for each in api.items(f"{DRA}/resourceslices")
        for device in each["spec"]["devices"]
    }
    results = claim["status"]["allocation"]["devices"]["results"]
    return sorted(uuids[result["pool"], result["device"]] for result in results)


class Slices:
    """The driver's DeviceClass, and one ResourceSlice for each node. close() removes them."""

    def __init__(self, api: Api) -> None:
        self.api = api
        selectors = [{"cel": {"expression": f'device.driver == "{DRIVER}"'}}]
        device_class = {"metadata": {"name": DRIVER}, "spec": {"selectors": selectors}}
        api.create(f"{DRA}/deviceclasses", device_class)

    def publish(self, node: str, *gpus: Json) -> None:
        """Names the devices by their position, as the driver does by their index."""
        path = f"{DRA}/resourceslices/{node}"
        before = self.api.find(path)
        generation = before["spec"]["pool"]["generation"] + 1 if before else 1
        spec = {
            "driver": DRIVER,
            "nodeName": node,
            "pool": {"name": node, "generation": generation, "resourceSliceCount": 1},
            "devices": [{"name": f"gpu-{index}", **each} for index, each in enumerate(gpus)],
        }
        if before:
            self.api.patch(path, {"spec": spec})
        else:
            self.api.create(f"{DRA}/resourceslices", {"metadata": {"name": node}, "spec": spec})

    def close(self) -> None:
        self.api.delete(f"{DRA}/resourceslices")
        self.api.delete(f"{DRA}/deviceclasses/{DRIVER}")


class DriverLog:
    def __init__(self, file: Path) -> None:
        self.file = file

    def of(self, call: str) -> list[Json]:
        """What the kubelet has asked of the driver: "registered", "prepare" or "unprepare"."""
        lines = map(json.loads, self.file.read_text().split("\n")[:-1])
        return [line for line in lines if line["call"] == call]


@contextmanager
def running_driver(cluster: Cluster, node: str, log_file: Path) -> Iterator[DriverLog]:
    """Runs dra_driver.py on a real node, from when its kubelet has registered it."""
    on_node = [str(ROOT / "dev"), "cluster", "--name", cluster.name, "node-exec", node]
    python = ["env", f"PYTHONPATH={ROOT / 'e2e'}", sys.executable, "-B"]
    driver = ["-m", "harness.dra_driver", str(cluster.folder / "kubeconfig-inside")]
    with log_file.open("w") as output:
        process = subprocess.Popen(on_node + python + driver, stdin=subprocess.PIPE, stdout=output)
    log = DriverLog(log_file)
    try:
        eventually(lambda: log.of("registered") or process.poll(), "the kubelet to find the driver")
        assert [line["error"] for line in log.of("registered")] == [""]
        yield log
    finally:
        process.communicate(timeout=PATIENCE_SECONDS)
