"""What a site's administrator provides, made of folders on this machine."""

import os
from pathlib import Path

from fedavg import IMAGE
from harness.api import Json
from harness.namespace import Namespace
from harness.waiting import eventually

RUNNER_IMAGE = "localhost/taskworker-run:dev"
CLAIM = "results"


def make_claim(namespace: Namespace, folder: Path) -> None:
    folder.mkdir()
    size = {"storage": "1Gi"}
    common = {"accessModes": ["ReadWriteMany"], "storageClassName": ""}
    volume = {
        **common,
        "capacity": size,
        "hostPath": {"path": str(folder)},
        "claimRef": {"namespace": namespace.name, "name": CLAIM},
    }
    claim = {**common, "resources": {"requests": size}, "volumeName": namespace.name}
    create = namespace.api.create
    create("/api/v1/persistentvolumes", {"metadata": {"name": namespace.name}, "spec": volume})
    claims = f"{namespace.path}/persistentvolumeclaims"
    create(claims, {"metadata": {"name": CLAIM}, "spec": claim})
    # Until then the scheduler refuses the pod, and its task would show a withdrawn attempt.
    eventually(
        lambda: namespace.api.get(f"{claims}/{CLAIM}")["status"]["phase"] == "Bound",
        "the claim to be bound",
    )


def pod_template(shared: Path, **variables: str) -> Json:
    """The worker sees `shared` at the same path, and as the same user."""
    worker = {
        "name": "worker",
        "image": IMAGE,
        "imagePullPolicy": "Never",
        "env": [
            {"name": name, "value": value}
            for name, value in {"OPENBLAS_NUM_THREADS": "1", **variables}.items()
        ],
        "volumeMounts": [{"name": "shared", "mountPath": str(shared)}],
    }
    pod = {
        "containers": [worker],
        "volumes": [{"name": "shared", "hostPath": {"path": str(shared)}}],
        "securityContext": {"runAsUser": os.getuid(), "runAsGroup": os.getgid()},
    }
    return {"spec": pod}
