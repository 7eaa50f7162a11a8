"""Waits for a task, and meanwhile tells the job's log and the server what it is doing."""

from contextlib import suppress

from taskworker.api import Json
from taskworker.errors import ApiError, TaskCancelled, TaskFailed, TaskNotFound, TaskWorkerError
from taskworker.nvflare.relay import Refused, Relay
from taskworker.nvflare.workers import Order
from taskworker.result import Result
from taskworker.staging import Staging, attempt_folder
from taskworker.task import Task


class Follower:
    def __init__(self, task: Task, staging: Staging, order: Order) -> None:
        self._task, self._staging, self._order = task, staging, order
        self._relays: dict[tuple[int, int], Relay] = {}  # By attempt and member.
        self._state = ""
        self._retry_is_cancelled = False

    def wait(self, fence_seconds: float) -> Result:
        try:
            try:
                return self._task.wait(abort=self._look, fence_patience=fence_seconds)
            finally:
                self._note_status()
                for entry in self._task.attempts if self._task.settled else ():
                    self._relay_for(entry).drain()
        except (TaskFailed, TaskCancelled) as error:
            raise self._refusal() or self._explained(error) from None

    def _look(self) -> bool:
        """The wait calls it ten times a second. True ends the wait."""
        self._note_status()
        for entry in self._task.attempts:  # A bounded list, however often it is preempted.
            self._relay_for(entry).poll()
        if self._task.spec.get("retries") and not self._retry_is_cancelled and self._refusal():
            self._task.refresh()  # The watch may not have told of a preemption yet.
            if self._refusal():
                self._retry_is_cancelled = True
                self._task.cancel()
        return self._order.aborted()

    def _note_status(self) -> None:
        task = self._task
        state = f"{task.phase} ({task.reason}): {task.message}" if task.reason else task.phase
        if state != self._state and task.status:
            self._state = state
            self._order.log(f"{task.name} is {state}")

    def _relay_for(self, entry: Json) -> Relay:
        pod = entry["number"], entry.get("member", 0)
        if pod not in self._relays:
            self._relays[pod] = self._new_relay(*pod)
        return self._relays[pod]

    def _new_relay(self, attempt: int, member: int) -> Relay:
        prefix = f"[node {member}] " if self._task.spec.get("nodes", 1) > 1 else ""
        return Relay(
            self._staging.mounted_at,
            attempt_folder(self._task.name, self._task.uid, attempt, member),
            lambda line: self._order.log(prefix + line),
            self._order.on_metric,
        )

    def _refusal(self) -> Refused | None:
        """One that was preempted does not count: its script may have ended early, with 0."""
        refusals = (
            self._relay_for(entry).refusal
            for entry in self._task.attempts
            if entry.get("stop", {}).get("reason") != "Preempted"
        )
        return next(filter(None, refusals), None)

    def _explained(self, error: TaskWorkerError) -> TaskWorkerError:
        if not self._relays:
            return error
        if not any(relay.last_line for relay in self._relays.values()):
            # It failed before it could write to the volume, as with no Python in the image.
            with suppress(ApiError, TaskNotFound):
                for line in self._task.logs(tail=20).splitlines():
                    self._order.log(line)
        return TaskWorkerError(f"{error}. What it printed is in the site's log of this job")
