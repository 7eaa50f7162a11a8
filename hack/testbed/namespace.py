"""A namespace of one test's own, with the journal that its workers write."""

import secrets
from pathlib import Path
from typing import Any

from testbed.api import GROUP, Api, Json
from testbed.journal import Journal
from testbed.manifests import taskworker
from testbed.processes import processes_with
from testbed.task import Task, marker
from testbed.waiting import eventually


class Namespace:
    def __init__(self, api: Api, folder: Path, prefix: str = "test") -> None:
        self.api = api
        self.name = f"{prefix}-{secrets.token_hex(3)}"
        self.path = f"/api/v1/namespaces/{self.name}"
        self.taskworkers_path = f"{GROUP}/namespaces/{self.name}/taskworkers"
        self.journal = Journal(folder / self.name)
        api.create("/api/v1/namespaces", {"metadata": {"name": self.name}})
        eventually(lambda: api.find(f"{self.path}/serviceaccounts/default"), "a service account")

    def manifest(self, name: str, script: str = "await_release", **options: Any) -> Json:
        """Takes the options of manifests.taskworker()."""
        own = marker(self.name, name)
        return taskworker(name, script, marker=own, journal=self.journal.folder, **options)

    def create(self, manifest: Json) -> Task:
        metadata = self.api.create(self.taskworkers_path, manifest)["metadata"]
        return Task(self.api, self.journal, self.name, metadata["name"], metadata["uid"])

    def submit(self, name: str, script: str = "await_release", **options: Any) -> Task:
        return self.create(self.manifest(name, script, **options))

    def set_quota(self, hard: dict[str, str]) -> None:
        path = f"{self.path}/resourcequotas"
        self.api.create(path, {"metadata": {"name": "quota"}, "spec": {"hard": hard}})
        eventually(
            lambda: self.api.get(f"{path}/quota")["status"].get("used"), "the quota to count"
        )

    @property
    def taskworkers(self) -> list[Json]:
        return self.api.items(self.taskworkers_path)

    @property
    def pods(self) -> list[Json]:
        return self.api.items(f"{self.path}/pods")

    @property
    def processes(self) -> dict[int, list[str]]:
        return processes_with(marker(self.name, "").removesuffix("/"))

    def describe(self) -> Json:
        """Everything that helps to explain a failure."""
        events = self.api.items(f"{self.path}/events")
        return {
            "taskworkers": {
                each["metadata"]["name"]: each.get("status") for each in self.taskworkers
            },
            "pods": {each["metadata"]["name"]: each["status"] for each in self.pods},
            "events": [f"{e['involvedObject']['name']}: {e.get('message')}" for e in events],
            "runs": [str(run) for run in self.journal.runs()],
        }

    def remove(self) -> None:
        """Returns once its GPUs are free; the namespace itself takes seconds more to go."""
        if not self.api.find(self.path):
            return
        self.api.delete(self.path)
        self.api.delete(self.taskworkers_path)
        self.api.delete(f"{self.path}/pods")
        eventually(lambda: not self.taskworkers and not self.pods, f"{self.name} to empty")
