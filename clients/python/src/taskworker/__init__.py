"""Submit TaskWorkers to Kubernetes, and read their verified results.

Importing this needs only the standard library, so a worker's image can do without `kubernetes`.
"""

from taskworker.client import Client
from taskworker.errors import (
    ApiError,
    CorruptResult,
    IdentityConflict,
    NoResult,
    StagingError,
    StillNeeded,
    TaskCancelled,
    TaskError,
    TaskFailed,
    TaskFenced,
    TaskNotFound,
    TaskTimedOut,
    TaskWorkerError,
    WaitAborted,
    WaitTimeout,
)
from taskworker.inventory import Inventory
from taskworker.names import name_for
from taskworker.result import Result
from taskworker.staging import Staging
from taskworker.task import Task
from taskworker.version import __version__

__all__ = [
    "ApiError",
    "Client",
    "CorruptResult",
    "IdentityConflict",
    "Inventory",
    "NoResult",
    "Result",
    "Staging",
    "StagingError",
    "StillNeeded",
    "Task",
    "TaskCancelled",
    "TaskError",
    "TaskFailed",
    "TaskFenced",
    "TaskNotFound",
    "TaskTimedOut",
    "TaskWorkerError",
    "WaitAborted",
    "WaitTimeout",
    "__version__",
    "name_for",
]
