"""One TaskWorker, known by its UID."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from typing import Any, Literal, Protocol

from taskworker.api import GROUP, Api, Json
from taskworker.errors import (
    ApiError,
    StagingError,
    StillNeeded,
    TaskCancelled,
    TaskError,
    TaskFailed,
    TaskFenced,
    TaskNotFound,
    TaskTimedOut,
    WaitAborted,
    WaitTimeout,
)
from taskworker.gang import culprit, gang_of, has_settled
from taskworker.manifest import IDENTITY, pod_template, present, worker_of
from taskworker.result import Result
from taskworker.staging import Staging
from taskworker.watch import Watch


class Event(Protocol):
    def is_set(self) -> bool: ...


Abort = Callable[[], object] | Event
ReceiptState = Literal["Received", "TaskClosed", "Abandoned"]

FENCE_PATIENCE = 300.0
_ABORT_POLL_SECONDS = 0.1
_FIRST_LOOK_SECONDS = 5


class Task:
    """Its properties tell what was last seen. `refresh`, the waits and the edits update them."""

    def __init__(self, api: Api, staging: Staging | None, seen: Json) -> None:
        self._api = api
        self._seen = seen
        metadata = seen["metadata"]
        self.name: str = metadata["name"]
        self.namespace: str = metadata["namespace"]
        self.uid: str = metadata["uid"]
        self.identity: str = metadata.get("annotations", {}).get(IDENTITY, self.name)
        self._collection = f"{GROUP}/namespaces/{self.namespace}/taskworkers"
        claim = self.spec.get("staging", {}).get("claimName")
        self._staging = staging if staging and staging.claim == claim else None

    def __repr__(self) -> str:
        return f"<Task {self.namespace}/{self.name} {self.phase}>"

    @property
    def labels(self) -> dict[str, str]:
        return dict(self._seen["metadata"].get("labels", {}))

    @property
    def spec(self) -> Json:
        return dict(self._seen["spec"])

    @property
    def status(self) -> Json:
        return dict(self._seen.get("status", {}))

    @property
    def phase(self) -> str:
        return str(self.status.get("phase", "Queued"))

    @property
    def reason(self) -> str:
        return str(self.status.get("reason", ""))

    @property
    def message(self) -> str:
        return str(self.status.get("message", ""))

    @property
    def attempts(self) -> list[Json]:
        """One entry for each pod. Those of one attempt share `number`, and differ in `member`.

        Of the attempts that were preempted, only the last 64 are here.
        """
        return list(self.status.get("attempts", []))

    @property
    def failed_member(self) -> int | None:
        """The member that made the latest attempt fail, once all of them have settled."""
        return culprit(gang_of(self.attempts))

    @property
    def exit_code(self) -> int | None:
        """Of the latest attempt's `failed_member`, or else of its member 0."""
        gang = gang_of(self.attempts)
        if len(gang) > 1 and not has_settled(gang):
            return None  # Another member may yet fail.
        return gang.get(culprit(gang) or 0, {}).get("exitCode")

    @property
    def settled(self) -> bool:
        return self.phase in ("Succeeded", "Failed", "Cancelled")

    @property
    def fenced(self) -> bool:
        """It is fenced, or is queued behind a fence."""
        behind = self.phase == "Queued" and self.reason in ("OwnerFenced", "GPUsFenced")
        return behind or self.phase == "Fenced"

    @property
    def published(self) -> bool:
        return bool(self.spec.get("receipt", {}).get("state") == "Received")

    def refresh(self) -> Task:
        seen = self._api.find(self._collection, self.name)
        if not seen or seen["metadata"]["uid"] != self.uid:
            raise TaskNotFound(f"{self.name} has been deleted")
        self._seen = seen
        return self

    def wait(
        self,
        timeout: float | None = None,
        *,
        abort: Abort | None = None,
        fence_patience: float | None = FENCE_PATIENCE,
    ) -> Result:
        """Returns once it has succeeded, and raises a TaskError otherwise. It cancels nothing."""
        self.wait_until(
            lambda task: task.phase == "Succeeded",
            timeout,
            abort=abort,
            fence_patience=fence_patience,
        )
        staged = self.status.get("result")
        if not staged:
            return Result()
        return Result(staged["path"], staged["size"], staged["sha256"], self._staging)

    def wait_until(
        self,
        reached: Callable[[Task], object],
        timeout: float | None = None,
        *,
        abort: Abort | None = None,
        fence_patience: float | None = FENCE_PATIENCE,
    ) -> Task:
        """Like `wait`, for any condition, such as `lambda task: task.settled`."""
        if not self.settled:
            with closing(Watch(self._api, self._collection, self.name, self.uid)) as watch:
                aborted = abort if abort is None or callable(abort) else abort.is_set
                self._follow(watch, reached, timeout, aborted, fence_patience)
        if reached(self):
            return self
        if self.phase == "Cancelled":
            raise TaskCancelled(self)
        if self.phase == "Failed":
            timed_out = self.reason in ("QueueTimeout", "StartTimeout", "RunTimeout")
            raise TaskTimedOut(self) if timed_out else TaskFailed(self)
        raise TaskError(self)

    def start(
        self,
        template: Mapping[str, Any] | None = None,
        *,
        image: str | None = None,
        command: Sequence[str] | None = None,
        env: Mapping[str, str] | None = None,
    ) -> Task:
        """Starts a reservation. The API server refuses once it has ended, or has another worker."""
        self._edit(template=pod_template(template, image, command, env))
        return self

    def cancel(self) -> None:
        """Asks it to stop, and does not wait. Harmless if it has ended or is gone."""
        with suppress(TaskNotFound):
            self._edit(cancel=True)

    def receipt(self, state: ReceiptState = "Received", *, accepted: bool | None = None) -> None:
        """Says what became of the result. Repeating it is harmless, and `accepted` may follow."""
        try:
            self._edit(receipt=present(state=state, accepted=accepted))
        except TaskNotFound:
            # The TTL that this very receipt started may have run out.
            if self.spec.get("receipt", {}).get("state") != state:
                raise
        if self._staging and self._disposable:
            # Only `prune` reads the mark, and a full volume must not hide a given receipt.
            with suppress(OSError, StagingError):
                self._staging.mark_done(self.name, self.uid)

    def logs(self, *, attempt: int | None = None, member: int = 0, tail: int | None = None) -> str:
        """What one worker of an attempt, by default the latest, has printed so far."""
        self.refresh()
        if not 0 <= member < self.spec.get("nodes", 1):
            raise ValueError(f"{self.name} has no member {member}")
        gang = gang_of(self.attempts, attempt)
        if not gang and attempt is not None:
            raise ValueError(f"{self.name} has no attempt {attempt} in its status")
        if member not in gang:
            return ""
        pod = gang[member]["podName"]
        succeeded = self.phase == "Succeeded" and gang == gang_of(self.attempts)
        if succeeded and self.spec.get("keepPod") is False:
            raise ApiError(404, f"{self.name} has no log: keepPod is false, so {pod} is deleted")
        path = f"/api/v1/namespaces/{self.namespace}/pods/{pod}/log"
        worker = self.spec.get("workerContainer") or worker_of(self.spec["template"])["name"]
        try:
            text = self._api.request("GET", path, **present(container=worker, tailLines=tail))
        except ApiError as error:
            if error.code != 404 or "evidence" not in gang[member]:
                raise
            raise ApiError(404, f"{self.name} has no log: its pod {pod} is deleted") from error
        return text.decode(errors="replace")

    def delete(self) -> None:
        """Stops it, and removes the TaskWorker once it has settled. Its files stay."""
        options = {"preconditions": {"uid": self.uid}}
        try:
            self._api.request("DELETE", f"{self._collection}/{self.name}", options)
        except ApiError as error:
            if error.code not in (404, 409):
                raise

    def remove_files(self, *, unpublished: bool = False) -> None:
        """Removes its input and outputs. A result that was not Received needs `unpublished`."""
        if not self._staging:
            raise StagingError(f"{self.name} is not staged on this client's claim")
        current = self._api.find(self._collection, self.name)
        if current and current["metadata"]["uid"] != self.uid:
            raise StillNeeded(f"another task has taken the name {self.name}, and its input")
        self._seen = current or self._seen
        if not self.settled:
            raise StillNeeded(f"{self.name} has not settled")
        if not (self._disposable or unpublished):
            raise StillNeeded(
                f"the result of {self.name} is not published; pass unpublished=True to lose it"
            )
        self._staging.remove_task(self.name, self.uid)

    @property
    def _disposable(self) -> bool:
        return self.published or (self.settled and "result" not in self.status)

    def _follow(
        self,
        watch: Watch,
        reached: Callable[[Task], object],
        timeout: float | None,
        aborted: Callable[[], object] | None,
        fence_patience: float | None,
    ) -> None:
        began = time.monotonic()
        limit = math.inf if timeout is None else timeout
        looked = False  # Even a timeout of 0 is judged on a fresh look, if one can be had.
        fenced_since = None
        while True:
            if seen := watch.next(_ABORT_POLL_SECONDS):
                self._seen, looked = seen, True
                if self.settled or reached(self):
                    return
            if aborted and aborted():
                raise WaitAborted(self)
            now = time.monotonic()
            fenced_since = (fenced_since or now) if looked and self.fenced else None
            if fenced_since and fence_patience is not None and now - fenced_since >= fence_patience:
                raise TaskFenced(self)
            if now - began >= (limit if looked else max(limit, _FIRST_LOOK_SECONDS)):
                raise WaitTimeout(self)

    def _edit(self, **spec: object) -> None:
        # With the UID in it, the patch fails on another task of this name.
        patch = {"metadata": {"uid": self.uid}, "spec": spec}
        try:
            self._seen = self._api.write("PATCH", f"{self._collection}/{self.name}", patch)
        except ApiError as error:
            if error.code in (404, 409, 422):
                self.refresh()
            raise
