"""What a kubelet writes to the API, for the nodes that have none."""

import uuid
from datetime import datetime, timezone

from harness.api import Api, Json

LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
HEARTBEAT_SECONDS = 3
POD_ADDRESS = "192.0.2.1"  # A gang waits for member 0 to have one. Nothing connects to it.


def now(form: str = "%Y-%m-%dT%H:%M:%SZ") -> str:
    return datetime.now(timezone.utc).strftime(form)


def renewal() -> Json:
    return {"spec": {"renewTime": now("%Y-%m-%dT%H:%M:%S.%fZ")}}


def create_lease(api: Api, node: str) -> None:
    # The node controller ignores every renewal of a Lease that it first saw without a time.
    api.create(LEASES, {"metadata": {"name": node}, **renewal()})


def ready() -> list[Json]:
    return [{"type": "Ready", "status": "True", "lastHeartbeatTime": now()}]


def node_status(cpus: int, memory: str, gpus: int) -> Json:
    room = {"cpu": str(cpus), "memory": memory, "pods": "110", "nvidia.com/gpu": str(gpus)}
    return {
        "capacity": room,
        "allocatable": room,
        "conditions": ready(),
        "nodeInfo": {"systemUUID": str(uuid.uuid4()), "bootID": str(uuid.uuid4())},
    }


def pod_status(pod: Json, phase: str, state: Json) -> Json:
    running = phase == "Running"
    containers = [
        {"name": each["name"], "image": each["image"], "ready": running, "state": state}
        for each in pod["spec"]["containers"]
    ]
    conditions = [
        {"type": kind, "status": str(running)} for kind in ("PodReadyToStartContainers", "Ready")
    ]
    return {
        "phase": phase,
        "conditions": conditions,
        "containerStatuses": containers,
        "podIP": POD_ADDRESS,
    }
