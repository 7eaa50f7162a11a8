"""One TaskWorker: what the API server says of it, and what really runs."""

from dataclasses import dataclass

from testbed.api import GROUP, Api, Json
from testbed.journal import Journal, Run
from testbed.processes import processes_with
from testbed.waiting import PATIENCE_SECONDS, eventually

FINAL_PHASES = ("Succeeded", "Failed", "Cancelled")


def marker(namespace: str, name: str) -> str:
    """The start of an argument of all the task's processes. Their pod's name follows."""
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
    def members(self) -> list[Json]:
        """The entries of the latest attempt: one for each node, from member 0."""
        attempts = self.attempts
        return [each for each in attempts if each["number"] == attempts[-1]["number"]]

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
        """What the latest attempt's worker printed; in a gang, member 0."""
        return self.output_of(self.members[0])

    def pod_path(self, member: Json) -> str:
        return f"/api/v1/namespaces/{self.namespace}/pods/{member['podName']}"

    def output_of(self, member: Json) -> str:
        return self.api.request("GET", f"{self.pod_path(member)}/log?container=worker")

    def is_alive(self, member: Json) -> bool:
        own = marker(self.namespace, self.name) + member["podName"]
        return any(own in arguments for arguments in self.processes.values())

    @property
    def processes(self) -> dict[int, list[str]]:
        return processes_with(marker(self.namespace, self.name))

    @property
    def runs(self) -> list[Run]:
        return self.journal.runs(self.name)

    def attempts_overlap(self) -> bool:
        """Whether two attempts were ever alive together. One attempt's members may be."""
        number = {each["podName"]: each["number"] for each in self.attempts}
        return any(number[a.pod] != number[b.pod] for a, b in self.journal.overlaps(self.name))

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

    def wait_for_members(self, attempt: int = 1) -> list[Json]:
        """Returns that attempt's members once each has written to the journal."""

        def started() -> list[Json] | None:
            self.wait_for("Running")
            members, pods = self.members, {run.pod for run in self.runs}
            ran = all(each["number"] == attempt and each["podName"] in pods for each in members)
            return members if ran else None

        return eventually(started, f"every member of attempt {attempt} of {self.name}")

    def wait_until_gone(self) -> None:
        eventually(lambda: self.api.find(self.path) is None, f"{self.name} to be removed")
