"""Builds TaskWorker manifests whose workers keep a journal and carry a marker."""

from pathlib import Path

from testbed.api import Json

IMAGE = "localhost/busybox:dev"
PRELUDE = Path(__file__).with_name("worker.sh").read_text()


def _from_field(name: str, path: str) -> Json:
    return {"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}}


def taskworker(
    name: str,
    script: str,
    *,
    marker: str,
    journal: Path,
    gpus: int = 1,
    memory: str | None = None,
    node: str | None = None,
    container: Json | None = None,
    pod: Json | None = None,
    **spec: object,
) -> Json:
    """`container` and `pod` override fields of the template; other keywords go into the spec."""
    worker = {
        "name": "worker",
        "image": IMAGE,
        "imagePullPolicy": "Never",
        "command": ["sh", "-c", PRELUDE + script, marker + "$(POD)"],
        "env": [
            {"name": "TASK", "value": name},
            _from_field("POD", "metadata.name"),
            _from_field("NODE", "spec.nodeName"),
        ],
        "volumeMounts": [{"name": "journal", "mountPath": "/journal"}],
        **(container or {}),
    }
    pod_spec = {
        "containers": [worker],
        "volumes": [{"name": "journal", "hostPath": {"path": str(journal), "type": "Directory"}}],
        **({"nodeSelector": {"kubernetes.io/hostname": node}} if node else {}),
        **(pod or {}),
    }
    needs = {"num_of_gpus": gpus, **({"memory": memory} if memory else {})}
    return {
        "apiVersion": "taskworker.dev/v1alpha1",
        "kind": "TaskWorker",
        "metadata": {"name": name},
        "spec": {"resource_spec": {"@default": needs}, "template": {"spec": pod_spec}, **spec},
    }
