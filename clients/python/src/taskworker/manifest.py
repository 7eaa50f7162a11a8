"""Builds a TaskWorker, with the fingerprint that tells a repeated submission from another."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from taskworker.api import API_VERSION, Json
from taskworker.content import Input, sha256_of
from taskworker.names import name_for

IDENTITY = "taskworker.dev/identity"
FINGERPRINT = "taskworker.dev/submission"
_MAY_CHANGE = ("priority", "keepPod", "ttlSecondsAfterFinished")
_LONGEST_IDENTITY = 4096  # In the annotation. The name and the fingerprint cover all of it.


def present(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def unless_default(preemptible: bool, keep_pod: bool) -> Json:
    """A default stays out of the spec, so that the fingerprint is that of an older client."""
    return present(preemptible=preemptible or None, keepPod=None if keep_pod else False)


def pod_template(
    template: Mapping[str, Any] | None,
    image: str | None,
    command: Sequence[str] | None,
    env: Mapping[str, str] | None,
) -> Json:
    if template is not None:
        if (image, command, env) != (None, None, None):
            raise ValueError("give either a template, or an image with its command and env")
        return dict(template)
    if not image:
        raise ValueError("give a template or an image")
    if isinstance(command, str):
        raise TypeError("command must be a list of words, not one string")
    worker = present(
        name="worker",
        image=image,
        command=list(command) if command else None,
        env=[{"name": name, "value": env[name]} for name in sorted(env)] if env else None,
    )
    return {"spec": {"containers": [worker]}}


def manifest(
    identity: str, spec: Json, content: Input | None, labels: Mapping[str, str] | None
) -> Json:
    fixed = {name: value for name, value in spec.items() if name not in _MAY_CHANGE}
    submission = json.dumps([identity, fixed, content and content.sha256], sort_keys=True)
    annotations = {
        IDENTITY: identity[:_LONGEST_IDENTITY],
        FINGERPRINT: sha256_of([submission.encode()]),
    }
    metadata = {
        "name": name_for(identity),
        "annotations": annotations,
        "labels": {**(labels or {})},
    }
    return {"apiVersion": API_VERSION, "kind": "TaskWorker", "metadata": metadata, "spec": spec}


def fingerprint_of(taskworker: Json) -> str:
    return str(taskworker["metadata"].get("annotations", {}).get(FINGERPRINT, ""))


def worker_of(template: Mapping[str, Any]) -> Json:
    """The container that asks for GPUs, or else the first."""

    def asks_for_gpus(container: Json) -> bool:
        lists = (container.get("resources") or {}).values()
        amounts = [item for each in lists if isinstance(each, dict) for item in each.items()]
        return any("gpu" in name and str(amount) != "0" for name, amount in amounts)

    containers: list[Json] = template["spec"]["containers"]
    return next(filter(asks_for_gpus, containers), containers[0])
