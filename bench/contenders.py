"""What is compared: plain Jobs, and TaskWorkers over each transport."""

from abc import ABC, abstractmethod
from pathlib import Path

from bench.process import Process
from testbed.api import GROUP, Json
from testbed.controller import PROGRAM, says_ready
from testbed.metrics import LISTEN
from testbed.staging import RUNNER_IMAGE
from testbed.waiting import eventually

TRANSPORTS = ("cpprest", "curl")


class Contender(ABC):
    name: str

    @abstractmethod
    def start(self, kubeconfig: Path, log_file: Path, flags: tuple[str, ...]) -> Process:
        """Returns once the controller works. The flags are for ours."""

    @abstractmethod
    def collection(self, namespace: str) -> str: ...

    @abstractmethod
    def manifest(self, name: str, pod: Json) -> Json:
        """A task that runs this pod spec with one GPU."""

    @abstractmethod
    def victim(self, name: str, pod: Json) -> Json: ...

    @abstractmethod
    def preemptor(self, name: str, pod: Json, priority_class: str) -> Json: ...

    @abstractmethod
    def is_done(self, task: Json) -> bool:
        """Whether it has succeeded, and its controller has nothing more to write."""


class Jobs(Contender):
    name = "job"

    def start(self, kubeconfig: Path, log_file: Path, flags: tuple[str, ...]) -> Process:
        command = [
            *("kube-controller-manager", "--kubeconfig", str(kubeconfig), "--controllers", "job"),
            *("--kube-api-qps", "1000", "--kube-api-burst", "2000"),
            *("--leader-elect=false", "--secure-port", "0"),
        ]
        process = Process(command, log_file)
        eventually(lambda: "Caches are synced" in process.log, "the Job controller")
        return process

    def collection(self, namespace: str) -> str:
        return f"/apis/batch/v1/namespaces/{namespace}/jobs"

    def manifest(self, name: str, pod: Json) -> Json:
        worker = {**pod["containers"][0], "resources": {"limits": {"nvidia.com/gpu": "1"}}}
        spec = {**pod, "restartPolicy": "Never", "containers": [worker]}
        return {"metadata": {"name": name}, "spec": {"template": {"spec": spec}}}

    def victim(self, name: str, pod: Json) -> Json:
        return self.manifest(name, pod)

    def preemptor(self, name: str, pod: Json, priority_class: str) -> Json:
        return self.manifest(name, {**pod, "priorityClassName": priority_class})

    def is_done(self, task: Json) -> bool:
        return any(each["type"] == "Complete" for each in task["status"].get("conditions", []))


class TaskWorkers(Contender):
    def __init__(self, transport: str) -> None:
        self.name = transport
        # The build's own transport has the plain name.
        other = PROGRAM.with_name(f"{PROGRAM.name}-{transport}")
        self._program = other if other.exists() else PROGRAM

    def start(self, kubeconfig: Path, log_file: Path, flags: tuple[str, ...]) -> Process:
        options = ["--kubeconfig", str(kubeconfig), "--runner-image", RUNNER_IMAGE, *LISTEN, *flags]
        process = Process([str(self._program), *options], log_file)
        eventually(lambda: says_ready(process.log), "the controller to lead")
        return process

    def collection(self, namespace: str) -> str:
        return f"{GROUP}/namespaces/{namespace}/taskworkers"

    def manifest(self, name: str, pod: Json) -> Json:
        return {
            "apiVersion": "taskworker.dev/v1alpha1",
            "kind": "TaskWorker",
            "metadata": {"name": name},
            "spec": {"resource_spec": {"@default": {"num_of_gpus": 1}}, "template": {"spec": pod}},
        }

    def victim(self, name: str, pod: Json) -> Json:
        task = self.manifest(name, pod)
        task["spec"]["preemptible"] = True
        return task

    def preemptor(self, name: str, pod: Json, priority_class: str) -> Json:
        task = self.manifest(name, pod)
        task["spec"]["priority"] = 1
        return task

    def is_done(self, task: Json) -> bool:
        succeeded = task.get("status", {}).get("phase") == "Succeeded"
        return succeeded and not task["metadata"].get("finalizers")


def contenders() -> list[Contender]:
    built = [each for each in TRANSPORTS if PROGRAM.with_name(f"{PROGRAM.name}-{each}").exists()]
    # Without cpprestsdk there is only one program, and it uses libcurl.
    return [Jobs(), *map(TaskWorkers, TRANSPORTS if built else ["curl"])]
