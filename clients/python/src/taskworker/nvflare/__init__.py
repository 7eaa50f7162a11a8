"""Runs NVIDIA FLARE jobs in TaskWorkers: one worker for each task, or one for a whole job."""

from taskworker.nvflare.executor import TaskWorkerExecutor
from taskworker.nvflare.handle import TaskWorkerJobHandle
from taskworker.nvflare.launcher import TaskWorkerJobLauncher
from taskworker.nvflare.resources import TaskWorkerResourceConsumer, TaskWorkerResourceManager
from taskworker.nvflare.router import TaskLifetimeRouter
from taskworker.nvflare.widget import ReceiptWidget

__all__ = [
    "ReceiptWidget",
    "TaskLifetimeRouter",
    "TaskWorkerExecutor",
    "TaskWorkerJobHandle",
    "TaskWorkerJobLauncher",
    "TaskWorkerResourceConsumer",
    "TaskWorkerResourceManager",
]
