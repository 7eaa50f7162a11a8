"""A fleet of equal nodes, served by the fake kubelet, for more tasks than real nodes can run.

A pod whose command is `sleep SECONDS` lives for that long.
"""

import json
import secrets
from dataclasses import dataclass
from pathlib import Path

from testbed.api import Json
from testbed.fake_kubelet import FakeKubelet, NodeShape, PodRun
from testbed.grants import devices
from testbed.waiting import eventually

LABEL = "taskworker.test/simulated"


@dataclass
class SimulatedRun:
    """What a worker's pod held, and from when to when."""

    task: str
    namespace: str
    gpus: set[tuple[str, int]]
    first: float
    last: float

    @classmethod
    def of(cls, run: PodRun) -> "SimulatedRun":
        metadata = run.pod["metadata"]
        gpus = devices(json.loads(metadata["annotations"]["taskworker.dev/assignment"]))
        task = metadata["labels"]["taskworker.dev/task"]
        return cls(task, metadata["namespace"], gpus, run.first, run.last)


def _sleep_seconds(pod: Json) -> float:
    return float(pod["spec"]["containers"][0]["command"][1])


class SimulatedNodes:
    """Call close() to remove them. Only pods with `placement` in their spec go there."""

    def __init__(self, kubeconfig: Path, count: int, gpus: int) -> None:
        fleet = f"simulated-{secrets.token_hex(2)}"
        self.names = [f"{fleet}-{number}" for number in range(count)]
        self.placement: Json = {
            "nodeSelector": {LABEL: fleet},
            "tolerations": [{"key": LABEL, "operator": "Exists"}],
        }
        self._kubelet = FakeKubelet(kubeconfig, _sleep_seconds)
        taint = {"key": LABEL, "effect": "NoSchedule"}
        for name in self.names:
            self._kubelet.add_node(name, NodeShape(64, "512Gi", gpus, {LABEL: fleet}, [taint]))

    @property
    def runs(self) -> dict[str, SimulatedRun]:
        """By pod UID, in the order of starting."""
        return {uid: SimulatedRun.of(run) for uid, run in self._kubelet.runs.copy().items()}

    def sleeper(self, seconds: float) -> Json:
        """The `pod` option of a task that runs on these nodes for so long."""
        worker = {"name": "worker", "image": "simulated", "command": ["sleep", str(seconds)]}
        return {"containers": [worker], "volumes": [], **self.placement}

    def wait_for_runs(self, count: int, seconds: float) -> None:
        def enough() -> bool:
            self._kubelet.raise_any_error()
            return len(self._kubelet.runs) >= count

        eventually(enough, f"{count} pods to run", seconds)

    def close(self) -> None:
        self._kubelet.close()
