"""Nodes that exist only in the API, with one fake kubelet for all of them.

The scheduler and the controller treat them as real. Nothing runs: a pod whose command is
`sleep SECONDS` is reported running, and that much later finished, as a real kubelet words it.
"""

import json
import queue
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harness import kubelet_words as words
from harness.api import Api, ApiError, Json
from harness.faults import path_of
from harness.grants import devices
from harness.waiting import eventually

LABEL = "taskworker.test/simulated"
WATCH_SECONDS = 2  # how long close() may have to wait


@dataclass
class SimulatedRun:
    """One pod, from when the kubelet saw it bound until just before it reported the end."""

    pod: Json
    started_at: str
    due: float
    first: float
    last: float = float("inf")

    @property
    def task(self) -> str:
        return str(self.pod["metadata"]["labels"]["taskworker.dev/task"])

    @property
    def namespace(self) -> str:
        return str(self.pod["metadata"]["namespace"])

    @property
    def gpus(self) -> set[tuple[str, int]]:
        return devices(json.loads(self.pod["metadata"]["annotations"]["taskworker.dev/assignment"]))


class SimulatedNodes:
    """Call close() to remove them. Only pods with `placement` in their spec go there."""

    def __init__(self, kubeconfig: Path, count: int, gpus: int) -> None:
        self._fleet = f"simulated-{secrets.token_hex(2)}"
        self.names = [f"{self._fleet}-{number}" for number in range(count)]
        self.placement: Json = {
            "nodeSelector": {LABEL: self._fleet},
            "tolerations": [{"key": LABEL, "operator": "Exists"}],
        }
        self.runs: dict[str, SimulatedRun] = {}  # by pod UID, in the order of starting
        self._live: dict[str, SimulatedRun] = {}
        self._api = Api(kubeconfig)
        self._seen: queue.SimpleQueue[Json] = queue.SimpleQueue()
        self._closing = threading.Event()
        self._errors: list[Exception] = []

        for name in self.names:
            self._register(name, gpus)
        eventually(self._schedulable, "the simulated nodes to lose the not-ready taint")
        since = self._api.get("/api/v1/pods?limit=1")["metadata"]["resourceVersion"]
        jobs = (lambda: self._watch(since), self._serve, lambda: self._beat(Api(kubeconfig)))
        self._threads = [
            threading.Thread(target=self._guarded, args=[job], daemon=True) for job in jobs
        ]
        for thread in self._threads:
            thread.start()

    def sleeper(self, seconds: float) -> Json:
        """The `pod` option of a task that runs on these nodes for so long."""
        worker = {"name": "worker", "image": "simulated", "command": ["sleep", str(seconds)]}
        return {"containers": [worker], "volumes": [], **self.placement}

    def wait_for_runs(self, count: int, seconds: float) -> None:
        eventually(lambda: len(self.runs) >= count or self._errors, f"{count} pods to run", seconds)
        if self._errors:
            raise self._errors[0]

    def close(self) -> None:
        self._closing.set()
        for thread in self._threads:
            thread.join()
        self._api.delete(f"/api/v1/nodes?labelSelector={LABEL}={self._fleet}")
        for name in self.names:
            self._api.delete(f"{words.LEASES}/{name}")
        if self._errors:
            raise self._errors[0]

    def _register(self, name: str, gpus: int) -> None:
        labels = {LABEL: self._fleet, "kubernetes.io/hostname": name}
        node = {
            "metadata": {"name": name, "labels": labels},
            "spec": {"taints": [{"key": LABEL, "effect": "NoSchedule"}]},
            "status": words.node_status(64, "512Gi", gpus),
        }
        self._api.create("/api/v1/nodes", node)
        words.create_lease(self._api, name)

    def _schedulable(self) -> bool:
        nodes = self._api.items("/api/v1/nodes", labelSelector=f"{LABEL}={self._fleet}")
        return all(len(node["spec"]["taints"]) == 1 for node in nodes)

    def _guarded(self, job: Callable[[], None]) -> None:
        try:
            job()
        except Exception as error:
            self._errors.append(error)

    def _watch(self, since: str) -> None:
        while not self._closing.is_set():
            for pod in self._api.watch("/api/v1/pods", since, WATCH_SECONDS):
                since = pod["metadata"]["resourceVersion"]
                if pod["spec"].get("nodeName", "").startswith(self._fleet):
                    self._seen.put(pod)

    def _serve(self) -> None:
        while not self._closing.is_set():
            with suppress(queue.Empty):
                self._see(self._seen.get(timeout=0.02))
            # Backlog first, or a pod bound too early would be seen only after its rival's end.
            if self._seen.empty():
                for run in [run for run in self._live.values() if run.due <= time.monotonic()]:
                    self._finish(run, exit_code=0)

    def _beat(self, api: Api) -> None:
        """Has a thread and a connection of its own, so that a backlog of pods cannot delay it."""
        while not self._closing.wait(words.HEARTBEAT_SECONDS):
            for node in api.items("/api/v1/nodes", labelSelector=f"{LABEL}={self._fleet}"):
                name = node["metadata"]["name"]
                api.patch(f"{words.LEASES}/{name}", words.renewal())
                # Only a kubelet's word makes a node ready again after a late heartbeat.
                if any(each["status"] == "Unknown" for each in node["status"]["conditions"]):
                    api.patch(
                        f"/api/v1/nodes/{name}/status", {"status": {"conditions": words.ready()}}
                    )

    def _see(self, pod: Json) -> None:
        uid = pod["metadata"]["uid"]
        if uid not in self.runs:
            _, seconds = pod["spec"]["containers"][0]["command"]
            now = time.monotonic()
            run = SimulatedRun(pod, words.now(), due=now + float(seconds), first=now)
            self.runs[uid] = self._live[uid] = run
            self._report(pod, "Running", {"running": {"startedAt": run.started_at}})
        if pod["metadata"].get("deletionGracePeriodSeconds") is not None and uid in self._live:
            self._finish(self._live[uid], exit_code=143)
        if pod["metadata"].get("deletionGracePeriodSeconds"):
            try:
                self._api.delete(path_of(pod), gracePeriodSeconds=0, preconditions={"uid": uid})
            except ApiError as error:
                if error.code != 404:
                    raise

    def _finish(self, run: SimulatedRun, exit_code: int) -> None:
        run.last = time.monotonic()
        del self._live[run.pod["metadata"]["uid"]]
        phase, reason = ("Failed", "Error") if exit_code else ("Succeeded", "Completed")
        times = {"startedAt": run.started_at, "finishedAt": words.now()}
        ending = {"exitCode": exit_code, "reason": reason, **times}
        self._report(run.pod, phase, {"terminated": ending})

    def _report(self, pod: Json, phase: str, state: Json) -> None:
        self._api.patch(f"{path_of(pod)}/status", {"status": words.pod_status(pod, phase, state)})
