"""The pod templates that a site's administrator provides."""

import os
import sys
from pathlib import Path

from fedavg import IMAGE
from testbed import manifests
from testbed.api import Json


def pod_template(shared: Path, **variables: str) -> Json:
    """With FLARE and NumPy. The worker sees `shared` at the same path, and as the same user."""
    return _template(IMAGE, [shared], variables)


def torch_template(shared: Path, **variables: str) -> Json:
    """The same with this very Python, which is mounted because an image of it takes gigabytes."""
    python = {Path(each) for each in (sys.prefix, sys.base_prefix, "/lib", "/lib64")}
    usual = {"PATH": f"{sys.prefix}/bin:/bin", "HOME": "/tmp", "USER": "worker"}
    folders = [shared, *sorted(folder for folder in python if folder.exists())]
    return _template(manifests.IMAGE, folders, usual | variables)


def _template(image: str, folders: list[Path], variables: dict[str, str]) -> Json:
    """Only the first folder can be written."""
    one_thread = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    paths = {f"host-{number}": str(folder) for number, folder in enumerate(folders)}
    worker = {
        "name": "worker",
        "image": image,
        "imagePullPolicy": "Never",
        "env": [{"name": name, "value": value} for name, value in (one_thread | variables).items()],
        "volumeMounts": [
            {"name": name, "mountPath": path, "readOnly": name != "host-0"}
            for name, path in paths.items()
        ],
    }
    pod = {
        "containers": [worker],
        "volumes": [{"name": name, "hostPath": {"path": path}} for name, path in paths.items()],
        "securityContext": {"runAsUser": os.getuid(), "runAsGroup": os.getgid()},
    }
    return {"spec": pod}
