"""One stand-in for the kubelets of nodes that exist only in the API.

The scheduler and the controller take such nodes for real. Nothing runs on them: a bound pod is
reported as running, and later as ended, in a real kubelet's words.
"""

import math
import queue
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import partial
from pathlib import Path

from testbed.api import Api, ApiError, Json
from testbed.faults import path_of

NODES = "/api/v1/nodes"
LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
HEARTBEAT_SECONDS = 3
WATCH_SECONDS = 60
POD_ADDRESS = "192.0.2.1"  # A gang waits for member 0 to have one. Nothing connects to it.
SIGTERM_EXIT = 143
PAST_DEADLINE = {
    "reason": "DeadlineExceeded",
    "message": "Pod was active on the node longer than the specified deadline",
}


def _now(form: str = "%Y-%m-%dT%H:%M:%SZ") -> str:
    return datetime.now(timezone.utc).strftime(form)


def _ready() -> Json:
    return {"conditions": [{"type": "Ready", "status": "True", "lastHeartbeatTime": _now()}]}


def _renewal() -> Json:
    return {"spec": {"renewTime": _now("%Y-%m-%dT%H:%M:%S.%fZ")}}


@dataclass(frozen=True)
class NodeShape:
    cpus: int
    memory: str
    gpus: int
    labels: dict[str, str]
    taints: list[Json] | None = None

    def register(self, api: Api, name: str) -> None:
        room = {"cpu": self.cpus, "memory": self.memory, "pods": 110, "nvidia.com/gpu": self.gpus}
        machine = {"systemUUID": str(uuid.uuid4()), "bootID": str(uuid.uuid4())}
        metadata = {"name": name, "labels": {"kubernetes.io/hostname": name, **self.labels}}
        status = {"capacity": room, "allocatable": room, "nodeInfo": machine, **_ready()}
        api.create(NODES, {"metadata": metadata, "status": status})
        # This also drops the not-ready taint, which a node controller would take a second over.
        api.patch(f"{NODES}/{name}", {"spec": {"taints": self.taints}})


@dataclass
class PodRun:
    """One pod, from when the kubelet saw it bound until just before it reported the end."""

    pod: Json
    started_at: str
    first: float
    last: float = math.inf

    @classmethod
    def begin(cls, pod: Json) -> "PodRun":
        return cls(pod, _now(), time.monotonic())

    def report_running(self, api: Api) -> None:
        self._report(api, "Running", {"running": {"startedAt": self.started_at}})

    def report_exit(self, api: Api, code: int, **why: str) -> None:
        self.last = time.monotonic()
        phase, reason = ("Failed", "Error") if code else ("Succeeded", "Completed")
        times = {"startedAt": self.started_at, "finishedAt": _now()}
        ending = {"exitCode": code, "reason": reason, **times}
        self._report(api, phase, {"terminated": ending}, **why)

    def _report(self, api: Api, phase: str, state: Json, **why: str) -> None:
        running = phase == "Running"
        status = {
            "phase": phase,
            "startTime": self.started_at,
            "podIP": POD_ADDRESS,
            "conditions": [
                {"type": kind, "status": str(running)}
                for kind in ("PodReadyToStartContainers", "Ready")
            ],
            "containerStatuses": [
                {"name": each["name"], "image": each["image"], "ready": running, "state": state}
                for each in self.pod["spec"]["containers"]
            ],
            **why,
        }
        api.patch(f"{path_of(self.pod)}/status", {"status": status})


class FakeKubelet:
    """Runs pods for `lifetime(pod)` seconds, or until their deletion or deadline. Call close().

    It serves the nodes given to add_node() or, with a namespace, that one's pods on any node.
    """

    def __init__(
        self,
        kubeconfig: Path,
        lifetime: Callable[[Json], float],
        namespace: str | None = None,
        connections: int = 1,
    ) -> None:
        self.runs: dict[str, PodRun] = {}  # by pod UID, in the order of starting
        self.silent: set[str] = set()  # nodes whose pods must wait to be reported on
        self._kubeconfig = kubeconfig
        self._lifetime = lifetime
        self._namespace = namespace
        self._api = Api(kubeconfig)
        self._nodes: list[str] = []
        self._closing = threading.Event()
        self._errors: list[Exception] = []
        self._backlogs = [queue.SimpleQueue[Json]() for _ in range(connections)]

        pods = f"/api/v1/namespaces/{namespace}/pods" if namespace else "/api/v1/pods"
        since = self._api.get(f"{pods}?limit=1")["metadata"]["resourceVersion"]
        self._spawn(partial(self._watch, pods, since))  # It only reads, so close() does not wait.
        self._writers = [self._spawn(partial(self._serve, backlog)) for backlog in self._backlogs]
        self._writers.append(self._spawn(self._beat))

    def add_node(self, name: str, shape: NodeShape) -> None:
        """Registers a node that stays ready until close() removes it."""
        # The node controller ignores every renewal of a Lease that it first saw without a time.
        self._api.create(LEASES, {"metadata": {"name": name}, **_renewal()})
        self._nodes = [*self._nodes, name]
        shape.register(self._api, name)

    def raise_any_error(self) -> None:
        if self._errors:
            raise self._errors[0]

    def close(self) -> None:
        self._closing.set()
        for thread in self._writers:
            thread.join()
        for name in self._nodes:
            for collection in NODES, LEASES:
                _unless_gone(partial(self._api.delete, f"{collection}/{name}"))
        self.raise_any_error()

    def _spawn(self, job: Callable[[Api], None]) -> threading.Thread:
        def run() -> None:
            try:
                job(Api(self._kubeconfig))
            except Exception as error:
                self._errors.append(error)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return thread

    def _watch(self, pods: str, since: str, api: Api) -> None:
        while not self._closing.is_set():
            for pod in api.watch(pods, since, WATCH_SECONDS):
                if self._closing.is_set():
                    return
                since, node = pod["metadata"]["resourceVersion"], pod["spec"].get("nodeName")
                if node and (self._namespace or node in self._nodes):
                    self._backlogs[hash(pod["metadata"]["uid"]) % len(self._backlogs)].put(pod)

    def _beat(self, api: Api) -> None:
        """Has a thread of its own, so that a backlog of pods cannot delay it."""
        while not self._closing.wait(HEARTBEAT_SECONDS):
            for name in self._nodes:
                api.patch(f"{LEASES}/{name}", _renewal())
                # Only a kubelet's word makes a node ready again after a late heartbeat.
                node = api.find(f"{NODES}/{name}")
                if node and any(c["status"] == "Unknown" for c in node["status"]["conditions"]):
                    api.patch(f"{NODES}/{name}/status", {"status": _ready()})

    def _serve(self, backlog: "queue.SimpleQueue[Json]", api: Api) -> None:
        latest: dict[str, Json] = {}  # of the pods that may need another report
        while not self._closing.is_set():
            with suppress(queue.Empty):
                pod = backlog.get(timeout=0.02)
                latest[pod["metadata"]["uid"]] = pod
                _unless_gone(partial(self._start, api, pod))
            # Backlog first, or a pod bound too early would be seen only after its rival's end.
            for uid, pod in list(latest.items()) if backlog.empty() else []:
                if not _unless_gone(partial(self._follow, api, pod)):
                    del latest[uid]

    def _start(self, api: Api, pod: Json) -> None:
        uid, silent = pod["metadata"]["uid"], pod["spec"]["nodeName"] in self.silent
        if silent or uid in self.runs or pod["status"]["phase"] != "Pending":
            return
        if "taskworker.dev/placeholder" in pod["metadata"].get("labels", {}):
            return  # It is deleted at once, and its command could not start anyway.
        run = self.runs[uid] = PodRun.begin(pod)
        if self._lifetime(pod) == 0:
            run.report_exit(api, 0)
        elif "deletionTimestamp" not in pod["metadata"]:
            run.report_running(api)

    def _follow(self, api: Api, pod: Json) -> bool:
        """Ends the pod if that is due. Returns whether it must be looked at again."""
        if pod["spec"]["nodeName"] in self.silent:
            return True
        self._start(api, pod)
        metadata = pod["metadata"]
        if (run := self.runs.get(metadata["uid"])) and run.last == math.inf:
            age = time.monotonic() - run.first
            if "deletionTimestamp" in metadata:
                run.report_exit(api, SIGTERM_EXIT)
            elif age >= self._lifetime(pod):
                run.report_exit(api, 0)
            elif age >= pod["spec"].get("activeDeadlineSeconds", math.inf):
                run.report_exit(api, SIGTERM_EXIT, **PAST_DEADLINE)
            else:
                return True
        if metadata.get("deletionGracePeriodSeconds"):
            api.delete(path_of(pod), gracePeriodSeconds=0, preconditions={"uid": metadata["uid"]})
        return False


def _unless_gone(request: Callable[[], bool | None]) -> bool | None:
    try:
        return request()
    except ApiError as error:
        if error.code not in (404, 409):  # 409: another pod has the name by now
            raise
        return None
