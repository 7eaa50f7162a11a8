"""The TaskWorkers of one job at one site, under task lifetime."""

import json
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from nvflare.apis.fl_constant import FLContextKey
from nvflare.apis.fl_context import FLContext
from nvflare.apis.shareable import Shareable

from taskworker.api import Json
from taskworker.errors import IdentityConflict, TaskNotFound
from taskworker.names import name_for
from taskworker.nvflare import bundle
from taskworker.nvflare.site import FILE_NAME, RESIDENT_VARIABLE, Site
from taskworker.task import Task

_SIMULATED_JOB = "simulate_job"


class JobTasks:
    def __init__(self, fl_ctx: FLContext) -> None:
        if os.environ.get(RESIDENT_VARIABLE):
            raise ValueError(
                "this site runs a job as one Resident worker, and its tasks would wait for that "
                "worker's GPUs. Use FLARE's ClientAPIExecutor here"
            )
        self.site = Site.of(fl_ctx)
        self._client = self.site.connect()
        if self._client.staging is None:
            raise ValueError(f"{FILE_NAME} needs staging_claim and staging_path")
        self._staging = self._client.staging

        workspace = fl_ctx.get_prop(FLContextKey.WORKSPACE_OBJECT)
        self._job_id: str = fl_ctx.get_job_id()
        self._custom = Path(workspace.get_app_custom_dir(self._job_id))
        meta = Path(workspace.get_job_meta_path(self._job_id))
        self._resource_spec = json.loads(meta.read_text()).get("resource_spec")
        if self._job_id == _SIMULATED_JOB:  # Or one simulation would start from another's state.
            self._job_id += f"-{meta.stat().st_mtime_ns}"

    def find_or_submit(self, key: str, settings: Json, task_data: Shareable) -> Task:
        """A resent task has new headers, so it is known by its key alone and not by its bytes."""
        identity = f"{self.site.name}/{key}/{self._job_id}"
        with suppress(TaskNotFound):
            return self._client.get(identity)
        with tempfile.TemporaryDirectory() as folder:
            packed = Path(folder, "input")
            bundle.pack(packed, settings, task_data, self._custom)
            with suppress(IdentityConflict):
                return self._submit(identity, packed)
            with suppress(TaskNotFound):
                return self._client.get(identity)
            # A coordinator died between staging an input and submitting it. No result has this UID.
            self._staging.remove_task(name_for(identity), uid="unsubmitted")
            return self._submit(identity, packed)

    def remove_state(self) -> None:
        self._client.remove_state(self.site.owner(self._job_id))

    def _submit(self, identity: str, packed: Path) -> Task:
        return self._client.submit(
            identity,
            self.site.template_running(bundle.RUN_INPUT),
            input=packed,
            resource_spec=self._resource_spec,
            retries=self.site.retries,
            timeouts=self.site.timeouts,
            **self.site.options(self._job_id),
        )
