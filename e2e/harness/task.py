"""One TaskWorker: what the API server says of it, and what really runs."""

from dataclasses import dataclass

from harness.api import GROUP, Api, Json
from harness.journal import Journal, Run
from harness.processes import processes_with
from harness.waiting import PATIENCE_SECONDS, eventually

FINAL_PHASES = ("Succeeded", "Failed", "Cancelled")


def marker(namespace: str, name: str) -> str:
    """An argument of all the task's processes."""
    return f"worker:{namespace}/{name}/"


# The conditions of a task that ended with no grant.
NEVER_STARTED = {
    "Admitted": "False",
    "Completed": "False",
    "Settled": "True",
    "Published": "Unknown",
    "Accepted": "Unknown",
}


@dataclass
class Task:
    api: Api
    journal: Journal
    namespace: str
    name: str
    uid: str

    @property
    def path(self) -> str:
        return f"{GROUP}/namespaces/{self.namespace}/taskworkers/{self.name}"

    @property
    def status(self) -> Json:
        return dict(self.api.get(self.path).get("status", {}))

    @property
    def phase(self) -> str | None:
        return self.status.get("phase")

    @property
    def conditions(self) -> dict[str, str]:
        return {each["type"]: each["status"] for each in self.status.get("conditions", [])}

    @property
    def attempts(self) -> list[Json]:
        return list(self.status.get("attempts", []))

    @property
    def pods(self) -> list[Json]:
        selector = f"taskworker.dev/task-uid={self.uid}"
        return self.api.items(f"/api/v1/namespaces/{self.namespace}/pods", labelSelector=selector)

    @property
    def events(self) -> list[Json]:
        selector = f"involvedObject.uid={self.uid}"
        return self.api.items(f"/api/v1/namespaces/{self.namespace}/events", fieldSelector=selector)

    @property
    def output(self) -> str:
        """What the latest attempt's worker printed."""
        pod = f"/api/v1/namespaces/{self.namespace}/pods/{self.attempts[-1]['podName']}"
        return self.api.request("GET", f"{pod}/log?container=worker")

    @property
    def processes(self) -> dict[int, list[str]]:
        return processes_with(marker(self.namespace, self.name))

    @property
    def runs(self) -> list[Run]:
        return self.journal.runs(self.name)

    def release(self) -> None:
        """Lets the worker's script go on past `await_release`."""
        self.journal.release(self.name)

    def edit(self, **spec: object) -> None:
        self.api.patch(self.path, {"spec": spec})

    def cancel(self) -> None:
        self.edit(cancel=True)

    def delete(self, **options: object) -> None:
        self.api.delete(self.path, **options)

    def wait_for(self, phase: str, seconds: float = PATIENCE_SECONDS) -> Json:
        """Returns the status in that phase. Fails at once if the task ends in another."""
        __tracebackhide__ = True

        def arrived() -> Json | None:
            status = self.status
            return status if status.get("phase") in (phase, *FINAL_PHASES) else None

        status = eventually(arrived, f"{self.name} to be {phase}", seconds)
        if status["phase"] != phase:
            raise AssertionError(
                f"{self.name} is {status['phase']}, not {phase}: {status['message']}"
            )
        return status

    def wait_until_alive(self) -> None:
        """Waits for the phase Running, and for the worker's own word and processes."""
        self.wait_for("Running")
        eventually(lambda: self.runs and self.processes, f"the processes of {self.name}")

    def wait_until_gone(self) -> None:
        eventually(lambda: self.api.find(self.path) is None, f"{self.name} to be removed")
