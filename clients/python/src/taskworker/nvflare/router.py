"""The site's component for task lifetime: it gives that lifetime to each job that asks for it."""

from pathlib import Path

from nvflare.apis.event_type import EventType
from nvflare.apis.fl_component import FLComponent
from nvflare.apis.fl_constant import FLContextKey, JobConstants
from nvflare.apis.fl_context import FLContext
from nvflare.apis.job_launcher_spec import JobHandleSpec, JobLauncherSpec

from taskworker.api import Json
from taskworker.errors import TaskWorkerError
from taskworker.nvflare.clean_up import clean_up_job
from taskworker.nvflare.lifetime import (
    TASK_EXECUTOR,
    asks_for_task_lifetime,
    read_config,
    swap_executors,
    write_config,
)
from taskworker.nvflare.site import Site

_SETTLE_SECONDS = 120


class TaskLifetimeRouter(FLComponent):
    """Lives in the FLARE client's parent process. A job is deployed, and its signature checked,
    before it is launched, so the router changes only the site's own copy."""

    def __init__(self) -> None:
        super().__init__()
        self._routed: set[str] = set()

    def handle_event(self, event_type: str, fl_ctx: FLContext) -> None:
        if event_type == EventType.BEFORE_JOB_LAUNCH:
            try:
                self._route(fl_ctx.get_prop(FLContextKey.JOB_META), fl_ctx)
            except Exception as error:  # FLARE would log it, and launch a resident trainer.
                self.log_error(fl_ctx, f"the job is refused: {error}")
                # FLARE also refuses if another launcher is added after this one.
                refusal = [_Refusal(str(error))]
                fl_ctx.set_prop(FLContextKey.JOB_LAUNCHER, refusal, private=True, sticky=False)
        elif event_type == EventType.JOB_COMPLETED:
            self._clean_up(fl_ctx.get_prop(FLContextKey.CURRENT_JOB_ID), fl_ctx)

    def _route(self, meta: Json, fl_ctx: FLContext) -> None:
        job_id = meta[JobConstants.JOB_ID]
        folder = Path(fl_ctx.get_prop(FLContextKey.WORKSPACE_OBJECT).get_app_config_dir(job_id))
        config = read_config(folder)
        if not asks_for_task_lifetime(meta, config):
            return
        if not swap_executors(config, TASK_EXECUTOR):
            raise ValueError(
                "the job asks for task lifetime, but has no ClientAPIExecutor. Only a Client API "
                "script or command can run in a worker"
            )
        Site.of(fl_ctx)  # A mistake in it is best reported now.
        write_config(folder, config)
        self._routed.add(job_id)
        self.log_info(fl_ctx, f"job {job_id} runs with one worker for each task")

    def _clean_up(self, job_id: str, fl_ctx: FLContext) -> None:
        """The job's process has done this already, unless it was killed or could not wait."""
        if job_id in self._routed:
            self._routed.remove(job_id)
            try:
                site = Site.of(fl_ctx)
                clean_up_job(site, site.connect(), job_id, _SETTLE_SECONDS)
            except (TaskWorkerError, OSError, ValueError) as error:
                self.log_warning(fl_ctx, f"job {job_id} is not cleaned up: {error}")


class _Refusal(JobLauncherSpec):
    """Its error reaches the server, as the reason why the job did not start here."""

    def __init__(self, reason: str) -> None:
        super().__init__()
        self._reason = reason

    def launch_job(self, job_meta: Json, fl_ctx: FLContext) -> JobHandleSpec:
        raise ValueError(self._reason)
