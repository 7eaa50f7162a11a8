"""Task lifetime with no cluster: each task gets a fresh process, on the code that a pod runs."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO

from nvflare.apis.fl_context import FLContext

from taskworker.errors import TaskWorkerError
from taskworker.nvflare.bundle import RUN_INPUT
from taskworker.nvflare.executor import TaskWorkerExecutor
from taskworker.nvflare.job import Job
from taskworker.nvflare.relay import Relay
from taskworker.nvflare.workers import Order, Workers


class LocalExecutor(TaskWorkerExecutor):
    def workers_for(self, job: Job, nodes: int, fl_ctx: FLContext) -> Workers:
        if nodes > 1:
            raise ValueError(f"the job asks for {nodes} nodes, and only a cluster has them")
        return LocalWorkers(job.app.parent / f"taskworker-{job.site}-{job.id}")


class LocalWorkers:
    """Does the runner's part: state passes on only from a task that succeeded."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()
        self._state = self._folder / "state"

    def run(self, order: Order) -> IO[bytes]:
        self._folder.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._folder) as name:
            attempt = Path(name)
            order.pack(attempt / "input")
            if self._state.exists():
                copy = shutil.copytree if self._state.is_dir() else shutil.copy
                copy(self._state, attempt / "state_in")
            _run_worker(attempt, order)
            if (attempt / "state_out").exists():
                with suppress(FileNotFoundError):
                    self._state.rename(attempt / "replaced")
                (attempt / "state_out").rename(self._state)
            return (attempt / "output").open("rb")

    def tidy(self, fl_ctx: FLContext, *, job_is_over: bool) -> None:
        if job_is_over:
            shutil.rmtree(self._folder, ignore_errors=True)


def _run_worker(attempt: Path, order: Order) -> None:
    names = "input", "output", "state_in", "state_out"
    paths = {f"TASKWORKER_{name.upper()}": str(attempt / name) for name in names}
    relay = Relay(attempt, (), order.log, order.on_metric)
    command = [sys.executable, "-u", "-c", RUN_INPUT]
    with subprocess.Popen(command, env=os.environ | paths, stdout=subprocess.DEVNULL) as worker:
        while worker.returncode is None:
            if order.aborted():
                worker.terminate()
            with suppress(subprocess.TimeoutExpired):
                worker.wait(0.1)
            relay.poll()
    relay.drain()
    if worker.returncode:
        raise relay.refusal or TaskWorkerError(
            f"the worker exited with {worker.returncode}. "
            "What it printed is in the site's log of this job"
        )
