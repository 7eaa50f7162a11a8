"""Job lifetime: FLARE's job launcher, with a client's job process as one Resident worker."""

import uuid
from pathlib import Path

from nvflare.apis.event_type import EventType
from nvflare.apis.fl_constant import FLContextKey, JobConstants, SystemComponents
from nvflare.apis.fl_context import FLContext
from nvflare.apis.job_launcher_spec import JobLauncherSpec, JobProcessArgs, add_launcher
from nvflare.utils import job_launcher_utils as flare

from taskworker.api import Json
from taskworker.manifest import worker_of
from taskworker.nvflare.credentials import Credentials
from taskworker.nvflare.handle import TaskWorkerJobHandle
from taskworker.nvflare.lifetime import asks_for_task_lifetime, read_config
from taskworker.nvflare.resources import TaskWorkerResourceConsumer
from taskworker.nvflare.site import RESIDENT_VARIABLE, Site
from taskworker.task import Task

_RETRY_SECONDS = 3  # For each request. The server waits 20 s for a launch.

# FLARE's job process cannot be PID 1: it would ignore SIGTERM, and find that it has no parent.
_PARENT = """\
import os, signal, subprocess, sys
signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
_, custom, *arguments = sys.argv
os.environ["PYTHONPATH"] = ":".join(filter(None, [os.getenv("PYTHONPATH"), custom]))
code = subprocess.call([sys.executable, "-u", *arguments])
sys.exit(code if code >= 0 else 128 - code)
"""


class TaskWorkerJobLauncher(JobLauncherSpec):
    """The site's template must mount the workspace at the path that it has in this process."""

    def handle_event(self, event_type: str, fl_ctx: FLContext) -> None:
        if event_type == EventType.BEFORE_JOB_LAUNCH:
            add_launcher(self, fl_ctx)

    def launch_job(self, job_meta: Json, fl_ctx: FLContext) -> TaskWorkerJobHandle:
        """Returns at once, whether or not the job has to queue."""
        site, job_id = Site.of(fl_ctx), job_meta[JobConstants.JOB_ID]
        workspace = fl_ctx.get_prop(FLContextKey.WORKSPACE_OBJECT)
        if asks_for_task_lifetime(
            job_meta, read_config(Path(workspace.get_app_config_dir(job_id)))
        ):
            raise ValueError("the job asks for task lifetime, but this site runs Residents")
        client = site.connect(_RETRY_SECONDS)
        process = fl_ctx.get_prop(FLContextKey.JOB_PROCESS_ARGS)
        credentials = Credentials(client, f"flare-{uuid.uuid4()}")
        template = _template(site, job_id, credentials.name, fl_ctx)
        credentials.create(flare.get_credential_env(process))
        try:
            if reserved := _reservation_for(site.owner(job_id), fl_ctx):
                task = _start_on(client.get(reserved), template, job_meta, site)
            else:
                task = client.submit(
                    f"{site.name}/job/{job_id}/{uuid.uuid4()}",
                    template,
                    role="Resident",
                    resource_spec=job_meta.get("resource_spec"),
                    timeouts=site.timeouts,
                    **site.options(job_id),
                )
        except Exception:
            credentials.remove()  # Which also keeps a pod from starting, if the request did land.
            raise
        credentials.give_to(task)
        self.log_info(fl_ctx, f"job {job_id} runs as TaskWorker {task.namespace}/{task.name}")
        return TaskWorkerJobHandle(task, on_finish=credentials.remove)


def _template(site: Site, job_id: str, secret: str, fl_ctx: FLContext) -> Json:
    process = fl_ctx.get_prop(FLContextKey.JOB_PROCESS_ARGS)
    arguments: list[str] = []
    for name in flare.get_client_job_args():
        if name in process:
            option, value = process[name]
            arguments += [option, *(value.split() if name == JobProcessArgs.OPTIONS else [value])]
    workspace = fl_ctx.get_prop(FLContextKey.WORKSPACE_OBJECT)
    custom = f"{workspace.get_site_custom_dir()}:{workspace.get_app_custom_dir(job_id)}"
    template = site.template_running(_PARENT, custom, *arguments)
    worker = worker_of(template)
    worker.setdefault("env", []).append({"name": RESIDENT_VARIABLE, "value": "1"})
    worker.setdefault("envFrom", []).append({"secretRef": {"name": secret}})
    return template


def _reservation_for(owner: str, fl_ctx: FLContext) -> str | None:
    consumer = fl_ctx.get_engine().get_component(SystemComponents.RESOURCE_CONSUMER)
    return consumer.take(owner) if isinstance(consumer, TaskWorkerResourceConsumer) else None


def _start_on(reservation: Task, template: Json, job_meta: Json, site: Site) -> Task:
    # FLARE shows its resource manager neither a launcher's own block, nor CPU and memory.
    block = flare.get_job_launcher_spec(job_meta, site.name, "k8s")
    for key in block.keys() & {"cpu_request", "memory_request"}:
        raise ValueError(f"a worker's requests equal its limits; remove {key} from the k8s block")
    in_block = block.get("num_of_gpus")
    if in_block and in_block != reservation.status.get("requestedGPUs"):
        raise ValueError("GPUs in a k8s block are not reserved; set num_of_gpus in resource_spec")
    needs = flare.get_portable_resource_spec(job_meta, site.name)
    resources = worker_of(template).setdefault("resources", {})
    for theirs, ours in ("num_of_cpus", "cpu"), ("memory", "memory"):
        if amount := needs.get(theirs, block.get(ours)):
            for kind in "requests", "limits":
                resources.setdefault(kind, {})[ours] = str(amount)
    return reservation.start(template)
