"""A Job that runs the same worker as a TaskWorker does, for comparison."""

from typing import Any

from testbed.api import Json
from testbed.journal import Run
from testbed.namespace import Namespace
from testbed.waiting import eventually


class Job:
    """It has one GPU, and the safest setting: a pod is replaced only once it has failed."""

    def __init__(self, namespace: Namespace, name: str, **options: Any) -> None:
        self.namespace = namespace
        self.name = name
        pod = namespace.manifest(name, **options)["spec"]["template"]["spec"]
        pod["restartPolicy"] = "Never"
        pod["containers"][0]["resources"] = {"limits": {"nvidia.com/gpu": "1"}}
        spec = {"podReplacementPolicy": "Failed", "template": {"spec": pod}}
        jobs = f"/apis/batch/v1/namespaces/{namespace.name}/jobs"
        namespace.api.create(jobs, {"metadata": {"name": name}, "spec": spec})

    @property
    def pods(self) -> list[Json]:
        selector = f"batch.kubernetes.io/job-name={self.name}"
        return self.namespace.api.items(f"{self.namespace.path}/pods", labelSelector=selector)

    @property
    def runs(self) -> list[Run]:
        return self.namespace.journal.runs(self.name)

    @property
    def ran_twice_at_once(self) -> bool:
        return bool(self.namespace.journal.overlaps(self.name))

    def release(self) -> None:
        self.namespace.journal.release(self.name)

    def wait_until_alive(self) -> None:
        eventually(
            lambda: self.runs and any(pod["status"]["phase"] == "Running" for pod in self.pods),
            f"the Job {self.name} to run",
        )

    def wait_until_done(self) -> None:
        def done() -> bool:
            phases = {pod["status"]["phase"] for pod in self.pods}
            return phases - {"Failed"} == {"Succeeded"}

        eventually(done, f"the Job {self.name} to finish")
