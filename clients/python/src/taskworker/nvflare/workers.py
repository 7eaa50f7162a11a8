"""What the executor needs of the place where tasks run: a cluster, or this machine."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Protocol

from nvflare.apis.fl_context import FLContext


@dataclass(frozen=True)
class Order:
    """One task, and where to report on it."""

    key: str  # The same if the task is resent.
    task_id: str | None  # The server's, if it waits for the result.
    pack: Callable[[Path], None]
    aborted: Callable[[], bool]
    log: Callable[[str], None]  # To the job's log, and never to its error log.
    on_metric: Callable[[dict[str, Any]], None]


class Workers(Protocol):
    def run(self, order: Order) -> IO[bytes]:
        """Returns the worker's output, or raises a TaskWorkerError."""

    def tidy(self, fl_ctx: FLContext, *, job_is_over: bool) -> None:
        """Called after each result is sent, and at the job's end."""
