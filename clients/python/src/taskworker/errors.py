"""What this package raises, apart from ValueError and TypeError for a wrong call."""

from typing import Any


class TaskWorkerError(Exception):
    """The base of all the others."""


class ApiError(TaskWorkerError):
    """The API server refused a request. `code` is the HTTP status, or 0 if it was out of reach."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class TaskNotFound(TaskWorkerError):
    """It does not exist, or another has taken its name. That is no proof of settlement."""


class IdentityConflict(TaskWorkerError):
    """The identity was first submitted with another input or spec."""


class StillNeeded(TaskWorkerError):
    """Nothing was removed, because a task or a receiver may yet need the files."""


class StagingError(TaskWorkerError):
    """The staging volume does not hold what it should."""


class NoResult(StagingError):
    """The task staged nothing, or its files have been removed."""


class CorruptResult(StagingError):
    """The file is not the one that was staged."""


class TaskError(TaskWorkerError):
    """A wait ended without success. `reason` is the task's `status.reason` at that moment."""

    what = "did not succeed"

    def __init__(self, task: Any) -> None:
        """It takes a Task, whose module needs this one."""
        detail = f" ({task.reason}): {task.message}" if task.reason else ""
        super().__init__(f"{task.name} {self.what}{detail}")
        self.task = task
        self.reason = task.reason


class TaskFailed(TaskError):
    """It has settled, with no retry left."""

    what = "failed"


class TaskTimedOut(TaskFailed):
    """It has settled, after passing one of its own `timeouts`."""

    what = "timed out"


class TaskCancelled(TaskError):
    """It has settled, after it was cancelled or deleted."""

    what = "was cancelled"


class TaskFenced(TaskError):
    """Its worker, or one that it waits for, may still be running. The fence stays up."""

    what = "is held by a fence"


class WaitTimeout(TaskError, TimeoutError):
    """The caller's `timeout` passed. The task goes on."""

    what = "is still not there after the timeout"


class WaitAborted(TaskError):
    """The caller's `abort` fired. The task goes on until it is cancelled."""

    what = "is no longer waited for"
