"""`taskworker-flare doctor`: checks a site from end to end, with one tiny task."""

import argparse
import os
import platform
import tempfile
import time
import uuid
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import nvflare
from nvflare.apis.dxo import DXO, DataKind, from_shareable
from nvflare.private.fed.utils.fed_utils import nvflare_fobs_initialize

from taskworker.api import Json
from taskworker.client import Client
from taskworker.errors import TaskWorkerError
from taskworker.manifest import worker_of
from taskworker.nvflare.bundle import files_in, pack, unpack
from taskworker.nvflare.clean_up import clean_up_job
from taskworker.nvflare.executor import TaskWorkerExecutor
from taskworker.nvflare.job import Job
from taskworker.nvflare.job_tasks import JobTasks
from taskworker.nvflare.site import FILE_NAME, Site
from taskworker.nvflare.worker.layout import APP
from taskworker.nvflare.workers import Order
from taskworker.nvflare.workspace import (
    add_workspace_argument,
    components_of,
    has_component,
    local_folder,
)
from taskworker.version import __version__

_VERBS = "create", "list", "watch", "patch", "delete"
_ANSWER_SECONDS = 5
_CONTROLLER_SECONDS = 30  # Longer than a change of leader.
_SCRIPT = """\
import platform, nvflare, nvflare.client as flare
flare.init()
while flare.is_running():
    versions = {"FLARE": nvflare.__version__, "Python": platform.python_version()}
    flare.send(flare.FLModel(params={"w": flare.receive().params["w"] + 1}, meta=versions))
"""
_WAITS_FOR_A_PERSON = "ErrImage", "ImagePull", "ConfigurationMissing"
# What a failure's words point to. The first that matches counts.
_REMEDIES = {
    "ConfigurationMissing": "ask the operator's administrator for what that message names",
    "ErrImage": "check the image's name in {file}, and that the nodes may pull it",
    "ImagePull": "check the image's name in {file}, and that the nodes may pull it",
    "No module named 'nvflare": "install nvflare=={flare} in the image",
    "cannot run": "set `python` in {file} to the image's interpreter",
    "No such file or directory: '/taskworker": "staging_path is not where staging_claim is mounted",
    "VolumeNotWritable": "give the worker and this client one fsGroup, which may write the volume",
    "Permission denied": "give the worker and this client one fsGroup, which may write the volume",
    "No usable temporary directory": "mount an emptyDir at /tmp in the template",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_workspace_argument(parser)
    add = parser.add_argument
    add("--gpus", type=int, default=0, help="for the task to ask for; the default is 0")
    add("--timeout", type=float, default=300, metavar="SECONDS", help="the default is 300")


def run(arguments: argparse.Namespace) -> int:
    """Stops at the first failure, since each check needs those before it."""
    local = local_folder(arguments.workspace)
    try:
        for finding in _examine(local, arguments.gpus, arguments.timeout):
            print(f"ok    {finding}", flush=True)
    except (TaskWorkerError, ValueError, OSError) as error:
        print(f"FAIL  {error}")
        return 1
    print("This site is ready for jobs that ask for task lifetime.")
    return 0


def _examine(local: Path, gpus: int, seconds: float) -> Iterator[str]:
    site = replace(Site.read(local.parent.name, local), retries=0, clean_up=True)
    yield f"settings: {local / FILE_NAME}"
    yield _check_components(local)
    client = site.connect(_ANSWER_SECONDS)
    yield _check_rights(client)
    if not client.staging:
        raise ValueError(f"staging volume: {FILE_NAME} needs staging_claim and staging_path")
    folder = client.staging.mounted_at
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise ValueError(f"staging volume: staging_path {folder} is no folder that you may write")
    began = time.monotonic()
    versions = _Probe(site, client, seconds).run(gpus)
    took = time.monotonic() - began
    yield f"image: {worker_of(site.template)['image']} ran a task in {took:.0f} s"
    yield f"staging volume: the input and the result passed through {client.staging.claim}"
    here = f"FLARE {nvflare.__version__}, Python {platform.python_version()}"
    there = f"FLARE {versions['FLARE']}, Python {versions['Python']}"
    found = f"versions: taskworker {__version__}, {here} here; {there} in the image"
    if versions["FLARE"].split(".")[:2] != nvflare.__version__.split(".")[:2]:
        raise ValueError(f"{found}. Install nvflare=={nvflare.__version__} in the image")
    yield found


def _check_components(local: Path) -> str:
    if not has_component(local, "TaskLifetimeRouter"):
        raise ValueError(
            "components: without TaskLifetimeRouter, a job that asks for task lifetime would run "
            "on this machine. Run taskworker-flare init"
        )
    if has_component(local, "TaskWorkerResourceManager") or any(
        not manager.get("args", {}).get("num_of_gpus")
        for manager in components_of(local, "GPUResourceManager")
    ):
        raise ValueError(
            "components: the resource manager would keep a job from its workers' GPUs. Use "
            "PassthroughResourceManager in resources.json"
        )
    return "components: jobs that ask for task lifetime get it"


def _check_rights(client: Client) -> str:
    def allowed(verb: str) -> bool:
        action = {"group": "taskworker.dev", "resource": "taskworkers", "verb": verb}
        review = {"spec": {"resourceAttributes": {**action, "namespace": client.namespace}}}
        path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
        return bool(client._api.write("POST", path, review)["status"]["allowed"])

    if missing := [verb for verb in _VERBS if not allowed(verb)]:
        raise ValueError(
            f"rights: this account may not {', '.join(missing)} TaskWorkers in {client.namespace}. "
            "Bind it to the ClusterRole taskworker-coordinator there"
        )
    try:
        client.tasks(owner="doctor")
    except TaskWorkerError as error:
        raise ValueError(f"operator: is its chart installed? TaskWorkers: {error}") from error
    return f"rights: {', '.join(_VERBS)} TaskWorkers in {client.namespace}"


class _Probe:
    """One task, by the very way that a job's tasks go."""

    def __init__(self, site: Site, client: Client, seconds: float) -> None:
        self._site, self._client, self._seconds = site, client, seconds
        self._id = f"doctor-{uuid.uuid4()}"
        self._began = time.monotonic()
        self._lines: list[str] = []

    def run(self, gpus: int) -> Json:
        try:
            return self._submit(gpus)
        except (TaskWorkerError, OSError) as error:
            raise ValueError(self._diagnosis(error)) from error
        finally:
            clean_up_job(self._site, self._client, self._id, 30)
            for task in self._client.tasks(self._site.owner(self._id)):
                task.delete()

    def _submit(self, gpus: int) -> Json:
        nvflare_fobs_initialize()
        model = DXO(DataKind.WEIGHTS, {"w": np.ones(1)}).to_shareable()
        with tempfile.TemporaryDirectory() as folder:
            app = Path(folder)
            (app / "custom").mkdir()
            (app / "custom/doctor.py").write_text(_SCRIPT)
            meta = {"resource_spec": {"@default": {"num_of_gpus": gpus}}}
            job = Job(self._id, self._id, self._site.name, meta, app, files_in(app, APP))
            settings = TaskWorkerExecutor(task_script_path="doctor.py").settings_for(job, "train")
            order = Order(
                key="doctor",
                task_id=None,
                pack=lambda destination: pack(destination, settings, model, job.files),
                aborted=self._is_hopeless,
                log=self._lines.append,
                on_metric=lambda _: None,
            )
            with JobTasks(self._site, job, 1, None).run(order) as output:
                result = from_shareable(unpack(output)[0])
        if list(result.data["w"]) != [2]:
            raise TaskWorkerError("the result is not what the script sent")
        return dict(result.meta)

    def _is_hopeless(self) -> bool:
        limit = self._seconds if self._was_seen() else min(self._seconds, _CONTROLLER_SECONDS)
        is_stuck = any(word in self._lines[-1] for word in _WAITS_FOR_A_PERSON)
        return is_stuck or time.monotonic() - self._began > limit

    def _was_seen(self) -> bool:
        return len(self._lines) != 1  # The first line only names the TaskWorker.

    def _diagnosis(self, error: Exception) -> str:
        if not self._was_seen():
            return "operator: no controller took up the task. Is it running?"
        story = "\n      ".join([f"task: {error}", *self._lines[-12:]])
        for words, remedy in _REMEDIES.items():
            if words in story:
                return f"{story}\nFIX   {remedy.format(file=FILE_NAME, flare=nvflare.__version__)}"
        return story
