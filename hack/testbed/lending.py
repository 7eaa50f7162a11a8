"""Two studies that work in rounds, and one long training, on the two GPUs of a node with an agent.

Each worker notes when it works, and tells the stand-in NVML so.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from testbed.api import GROUP, Api, Json
from testbed.cluster import Cluster
from testbed.namespace import Namespace
from testbed.staging import import_runner_image, nvidia_runtime
from testbed.task import Task
from testbed.waiting import eventually

NODE = "n1"
GPUS = 2
STUDIES = ("heart", "lung")

_PRELUDE = r"""
busy() { for gpu in $(echo "$NVIDIA_VISIBLE_DEVICES" | tr , ' '); do
  echo "${gpu#"${gpu%?}"} busy $1" >"/nvml/$gpu"; done; }
begin() { read -r began _ </proc/uptime; busy 100; }
end() { read -r now _ </proc/uptime; busy 0; echo "$began $now $1" >>/journal/work; }
"""

# It commits each step, and goes on from the last.
_TRAINING = r"""
trap 'end 2; exit 143' TERM
saved=$TASKWORKER_CHECKPOINT/step
step=$(cat "$saved" 2>/dev/null || echo 0)
begin
while sleep 0.5 & wait $!; do
  step=$((step + 1))
  echo "$step" >"$saved.tmp" && mv "$saved.tmp" "$saved" && echo "$step" >>/journal/steps
done"""


@dataclass
class Studies:
    """`claim` is for the training's checkpoints."""

    cluster: Cluster
    namespace: Namespace
    claim: str
    rounds: int
    train_seconds: int
    wait_seconds: int

    def __post_init__(self) -> None:
        """Without a device plugin, workers learn their GPUs only from the Visibility binding."""
        import_runner_image(self.cluster, self.namespace.journal.folder)
        self._runtime = nvidia_runtime(self.cluster.api)
        report = self.cluster.api.get(f"{GROUP}/nodereports/{NODE}")["status"]
        spec = {"gpu_devices": [gpu["uuid"] for gpu in report["gpus"]]}
        path = f"{GROUP}/nodeinventories/{NODE}"
        eventually(lambda: self.cluster.api.find(path), "an inventory")
        self.cluster.api.patch(path, {"spec": spec})

    def run_resident(self) -> Task:
        """Returns the training, once the studies are over."""
        work = f"begin; sleep {self.train_seconds}; end 1; sleep {self.wait_seconds};"
        studies = [
            self.namespace.create(self._manifest(name, work * self.rounds, name, role="Resident"))
            for name in STUDIES
        ]
        for study in studies:
            study.wait_for("Running")
        training = self._submit_training()
        for study in studies:
            study.wait_for("Succeeded", self.rounds * (self.train_seconds + self.wait_seconds) + 60)
        return training

    def run_in_rounds(self) -> Task:
        """The same, with one task for each round."""

        def submit(api: Api, name: str, number: int) -> Task:
            script = f"begin; sleep {self.train_seconds}; end 1"
            manifest = self._manifest(f"{name}-{number}", script, name, priority=10, keepPod=False)
            made = api.create(self.namespace.taskworkers_path, manifest)["metadata"]
            return Task(api, self.namespace.journal, made["namespace"], made["name"], made["uid"])

        def coordinate(name: str, first: Task) -> None:
            for number in range(1, self.rounds + 1):
                task = first if number == 1 else submit(first.api, name, number)
                task.wait_for("Succeeded", self.train_seconds + 120)
                time.sleep(self.wait_seconds)

        firsts = [submit(Api(self.cluster.kubeconfig), name, 1) for name in STUDIES]
        training = self._submit_training()
        with ThreadPoolExecutor() as pool:
            list(pool.map(coordinate, STUDIES, firsts))
        return training

    def _submit_training(self) -> Task:
        options: Json = {"gpus": GPUS, "preemptible": True, "staging": {"claimName": self.claim}}
        return self.namespace.create(self._manifest("training", _TRAINING, "training", **options))

    def _manifest(self, name: str, script: str, owner: str, **options: object) -> Json:
        manifest = self.namespace.manifest(name, _PRELUDE + script, owner=owner, **options)
        pod = manifest["spec"]["template"]["spec"]
        pod |= self._runtime
        folder = self.cluster.folder / "nodes" / NODE / "conditions"
        pod["volumes"].append({"name": "nvml", "hostPath": {"path": str(folder)}})
        pod["containers"][0]["volumeMounts"].append({"name": "nvml", "mountPath": "/nvml"})
        return manifest

    def _lines(self, name: str) -> list[str]:
        file: Path = self.namespace.journal.folder / name
        return file.read_text().splitlines() if file.exists() else []

    @property
    def steps(self) -> list[int]:
        """Those that the training has committed, in their order."""
        return [int(line) for line in self._lines("steps")]

    def part_in_use(self, until: float) -> float:
        """From the first work until that uptime, by the workers' own notes. All must have ended."""
        spans = [[float(word) for word in line.split()] for line in self._lines("work")]
        worked = sum(max(min(end, until) - began, 0) * gpus for began, end, gpus in spans)
        return worked / (GPUS * (until - min(began for began, _, _ in spans)))
