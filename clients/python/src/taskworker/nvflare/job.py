"""A job as it is deployed at a site: its files, and what it asks for."""

import json
from dataclasses import dataclass
from pathlib import Path

from nvflare.apis.fl_constant import FLContextKey
from nvflare.apis.fl_context import FLContext
from nvflare.utils.job_launcher_utils import get_job_launcher_spec

from taskworker.api import Json
from taskworker.nvflare.bundle import files_in
from taskworker.nvflare.worker.layout import APP, SITE_CODE

_SIMULATED_JOB = "simulate_job"
_LAUNCHERS = {"process", "k8s", "docker", "slurm"}
_AMOUNTS = (
    "num_of_gpus",
    "cpu",
    "memory",
    "cpu_request",
    "memory_request",
)  # It refuses the last two.


@dataclass(frozen=True)
class Job:
    id: str
    flare_id: str  # The same, except in FLARE's simulator.
    site: str
    meta: Json
    app: Path
    files: dict[str, Path]  # As at the job's start: FLARE's components may write more.

    @classmethod
    def of(cls, fl_ctx: FLContext) -> "Job":
        workspace, job_id = fl_ctx.get_prop(FLContextKey.WORKSPACE_OBJECT), fl_ctx.get_job_id()
        app, meta = Path(workspace.get_app_dir(job_id)), Path(workspace.get_job_meta_path(job_id))
        files = files_in(app, APP) | files_in(Path(workspace.get_site_custom_dir()), SITE_CODE)
        # Or one simulation would start from another's state.
        unique = f"{job_id}-{meta.stat().st_mtime_ns}" if job_id == _SIMULATED_JOB else job_id
        site = fl_ctx.get_identity_name()
        return cls(unique, job_id, site, json.loads(meta.read_text()), app, files)

    @property
    def launcher_spec(self) -> Json:
        """Its `k8s` block for this site."""
        only = {"launcher_spec": self.meta.get("launcher_spec")}
        return dict(get_job_launcher_spec(only, self.site, "k8s"))

    @property
    def resource_spec(self) -> Json | None:
        """With the amounts of its launcher_spec as a `k8s` block, which the controller reads."""
        spec: Json | None = self.meta.get("resource_spec")
        amounts = {key: value for key, value in self.launcher_spec.items() if key in _AMOUNTS}
        if not amounts:
            return spec
        own = (spec or {}).get(self.site, {})
        blocks = own if _LAUNCHERS & own.keys() else {"process": own}
        return {**(spec or {}), self.site: {**blocks, "k8s": {**blocks.get("k8s", {}), **amounts}}}
