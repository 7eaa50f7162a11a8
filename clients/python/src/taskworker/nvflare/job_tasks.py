"""The TaskWorkers of one job at one site, under task lifetime."""

import math
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO

from nvflare.apis.fl_context import FLContext

from taskworker.errors import IdentityConflict, TaskNotFound, TaskWorkerError
from taskworker.names import name_for
from taskworker.nvflare.bundle import RUN_INPUT
from taskworker.nvflare.clean_up import clean_up_job, give_up
from taskworker.nvflare.follower import Follower
from taskworker.nvflare.job import Job
from taskworker.nvflare.receipts import Receipts
from taskworker.nvflare.site import FILE_NAME, RESIDENT_VARIABLE, Site
from taskworker.nvflare.workers import Order
from taskworker.task import Task

# Under the 10 s that FLARE gives an aborted job before it kills the process.
_SETTLE_SECONDS = 5


class JobTasks:
    def __init__(self, site: Site, job: Job, nodes: int, run_seconds: float | None) -> None:
        if os.environ.get(RESIDENT_VARIABLE):
            raise ValueError(
                "this site runs a job as one Resident worker, and its tasks would wait for that "
                "worker's GPUs. Use FLARE's ClientAPIExecutor here"
            )
        self._site, self._job, self._nodes = site, job, nodes
        self._client = site.connect()
        if self._client.staging is None:
            raise ValueError(f"{FILE_NAME} needs staging_claim and staging_path")
        self._staging = self._client.staging
        self._timeouts = dict(site.timeouts or {})
        if run_seconds:
            sites_limit = self._timeouts.get("runSeconds", math.inf)
            self._timeouts["runSeconds"] = math.ceil(min(run_seconds, sites_limit))
        self._receipts = Receipts()

    def run(self, order: Order) -> IO[bytes]:
        task = self._find_or_submit(order)
        order.log(f"the task runs as TaskWorker {task.namespace}/{task.name}")
        try:
            staged = Follower(task, self._staging, order).wait(self._site.fence_seconds)
        except TaskWorkerError:
            give_up(task, _SETTLE_SECONDS)
            raise
        if order.task_id:
            self._receipts.expect(order.task_id, task)
        return staged.open()

    def tidy(self, fl_ctx: FLContext, *, job_is_over: bool) -> None:
        try:
            for task in self._receipts.collect(fl_ctx):
                if self._site.clean_up:
                    task.remove_files(unpublished=True)
        finally:
            if job_is_over:
                clean_up_job(self._site, self._client, self._job.id, _SETTLE_SECONDS)

    def _find_or_submit(self, order: Order) -> Task:
        """A resent task has new headers, so it is known by its key alone and not by its bytes."""
        identity = f"{self._site.name}/{order.key}/{self._job.id}"
        with suppress(TaskNotFound):
            return self._client.get(identity)
        with tempfile.TemporaryDirectory() as folder:
            packed = Path(folder, "input")
            order.pack(packed)
            with suppress(IdentityConflict):
                return self._submit(identity, packed)
            with suppress(TaskNotFound):
                return self._client.get(identity)
            # A coordinator died between staging an input and submitting it. No result has this UID.
            self._staging.remove_task(name_for(identity), uid="unsubmitted")
            return self._submit(identity, packed)

    def _submit(self, identity: str, packed: Path) -> Task:
        options = self._site.options(self._job.id)
        options["ttl_seconds"] = self._site.task_ttl_seconds
        return self._client.submit(
            identity,
            self._site.template_running(RUN_INPUT),
            input=packed,
            resource_spec=self._job.resource_spec,
            nodes=self._nodes if self._nodes > 1 else None,
            retries=self._site.retries,
            preemptible=self._site.preemptible,
            keep_pod=False,  # The job's log has the output, and the GPUs are free sooner.
            timeouts=self._timeouts or None,
            **options,
        )
