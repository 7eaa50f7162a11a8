"""The pod template that a site's administrator provides."""

import os
from pathlib import Path

from fedavg import IMAGE
from harness.api import Json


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
