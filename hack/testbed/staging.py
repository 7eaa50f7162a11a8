"""What staging needs on a test cluster: the runner's image, and a claim on a host folder."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from testbed import ROOT
from testbed.api import Api, Json
from testbed.cluster import Cluster
from testbed.namespace import Namespace
from testbed.runner import RUNNER
from testbed.waiting import eventually

RUNNER_IMAGE = "localhost/taskworker-run:dev"
_VOLUMES = "/api/v1/persistentvolumes"


def import_runner_image(cluster: Cluster, scratch: Path, program: Path = RUNNER) -> None:
    archive = str(scratch / "runner.tar")
    command = [str(ROOT / "dev"), "runner-image", "--program", str(program), archive]
    subprocess.run(command, check=True, stderr=subprocess.DEVNULL)
    cluster.run("import", archive)


def nvidia_runtime(api: Api) -> Json:
    """The part of a pod's spec with which it passes the runner's check for a GPU."""
    classes = "/apis/node.k8s.io/v1/runtimeclasses"
    if not api.find(f"{classes}/nvidia"):
        api.create(classes, {"metadata": {"name": "nvidia"}, "handler": "nvidia"})
    return {"runtimeClassName": "nvidia"}


@contextmanager
def claim_on(folder: Path, namespace: Namespace, name: str = "results") -> Iterator[str]:
    """All nodes see the host's folder, so it serves as ReadWriteMany."""
    api, volume = namespace.api, f"{namespace.name}-{name}"
    claims = f"{namespace.path}/persistentvolumeclaims"
    size = {"storage": "1Gi"}
    common = {"accessModes": ["ReadWriteMany"], "storageClassName": ""}

    def bound() -> bool:
        return bool(api.get(f"{claims}/{name}")["status"]["phase"] == "Bound")

    offer = {**common, "capacity": size, "hostPath": {"path": str(folder), "type": "Directory"}}
    api.create(_VOLUMES, {"metadata": {"name": volume}, "spec": offer})
    try:
        request = {**common, "volumeName": volume, "resources": {"requests": size}}
        api.create(claims, {"metadata": {"name": name}, "spec": request})
        eventually(bound, f"the claim {name} to be bound")
        yield name
    finally:
        api.delete(f"{_VOLUMES}/{volume}")
