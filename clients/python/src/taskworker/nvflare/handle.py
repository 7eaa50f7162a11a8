"""What FLARE holds of a job that runs as a Resident worker."""

import copy
import logging
import time
from collections.abc import Callable

from nvflare.apis.job_launcher_spec import JobHandleSpec, JobReturnCode
from nvflare.fuel.common.exit_codes import PROCESS_EXIT_REASON

from taskworker.errors import ApiError, TaskNotFound, WaitAborted
from taskworker.task import Task

_log = logging.getLogger(__name__)
_MISCONFIGURED = ("InvalidSpec", "CannotStart", "StartError")


class TaskWorkerJobHandle(JobHandleSpec):
    """It finishes only when the worker has settled, so a fence keeps the job open.

    FLARE calls it from several threads, and each call works on its own copy of the task.
    """

    def __init__(self, task: Task, on_finish: Callable[[], None]) -> None:
        self.name = task.name
        self.failure_reason: str | None = None
        self._task = task
        self._on_finish = on_finish
        self._return_code: int | None = None
        self._aborted = False
        self._cancel_is_owed = False

    def terminate(self, heartbeat_cleanup: bool = False) -> None:
        """Only asks. If the request fails, `wait` and `poll` repeat it."""
        self._aborted = self._aborted or not heartbeat_cleanup
        self._cancel_is_owed = True
        try:
            self._cancel_if_owed()
        except ApiError as error:
            _log.warning("%s is not cancelled yet: %s", self.name, error)

    def _terminate_for_heartbeat_cleanup(self) -> None:
        """FLARE 2.9 looks for this name, and does not pass `heartbeat_cleanup` to `terminate`."""
        self.terminate(heartbeat_cleanup=True)

    def poll(self) -> int:
        """UNKNOWN until it has finished, as with FLARE's own handles."""
        if self._return_code is None:
            self._look(Task.refresh)
        return int(JobReturnCode.UNKNOWN) if self._return_code is None else self._return_code

    def wait(self) -> None:
        while self._return_code is None:
            if not self._look(self._await_settlement):
                time.sleep(1)

    def _await_settlement(self, task: Task) -> Task:
        return task.wait_until(
            lambda task: task.settled, abort=lambda: self._cancel_is_owed, fence_patience=None
        )

    def _cancel_if_owed(self) -> None:
        if self._cancel_is_owed and self._return_code is None:
            copy.copy(self._task).cancel()
        self._cancel_is_owed = False

    def _look(self, observe: Callable[[Task], Task]) -> bool:
        """False if nothing could be learned."""
        try:
            self._cancel_if_owed()
            task = observe(copy.copy(self._task))
        except WaitAborted:
            return True
        except ApiError as error:
            _log.warning("the state of %s is unknown: %s", self.name, error)
            return False
        except TaskNotFound:
            # If its finalizer was stripped, the operator still holds its GPUs.
            self._finish(JobReturnCode.UNKNOWN, "it was removed before its end could be seen")
            return True
        if task.settled:
            self._finish(self._code_of(task), f"{task.reason}: {task.message}")
        return True

    def _code_of(self, task: Task) -> int:
        if task.phase == "Succeeded":
            code = JobReturnCode.SUCCESS
        elif self._aborted and task.phase == "Cancelled":
            code = JobReturnCode.ABORTED
        elif task.reason in _MISCONFIGURED:
            code = JobReturnCode.CONFIG_ERROR
        elif task.reason != "Error":  # The cluster ended it, or never ran it.
            code = JobReturnCode.INFRASTRUCTURE_ERROR
        elif task.exit_code in (*PROCESS_EXIT_REASON, JobReturnCode.ABORTED):
            code = task.exit_code
        else:
            code = JobReturnCode.EXECUTION_ERROR
        return int(code)

    def _finish(self, code: int, reason: str) -> None:
        if code != JobReturnCode.SUCCESS:
            self.failure_reason = reason
            _log.warning("TaskWorker %s ended with return code %d: %s", self.name, code, reason)
        self._on_finish()
        self._return_code = code
