"""A site's `local/taskworker.yaml`. The site decides what a pod may do, and a job never does."""

import copy
import difflib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import yaml
from nvflare.apis.fl_constant import FLContextKey
from nvflare.apis.fl_context import FLContext

from taskworker.api import Json
from taskworker.client import Client
from taskworker.manifest import worker_of
from taskworker.staging import Staging

FILE_NAME = "taskworker.yaml"
# Set in a Resident worker.
RESIDENT_VARIABLE = "TASKWORKER_FLARE_RESIDENT"
_USUAL_TTL_SECONDS = 600


@dataclass(frozen=True)
class Site:
    name: str
    template: Json
    namespace: str | None = None
    kubeconfig: str | None = None
    python: str = "python"
    constraints: Json | None = None
    priority: int = 0
    timeouts: dict[str, int] | None = None
    ttl_seconds: int | None = None
    staging_claim: str | None = None
    staging_path: str | None = None
    retries: int = 1
    preemptible: bool = False
    fence_seconds: float = 300
    clean_up: bool = True
    reservation_seconds: int = 300

    @classmethod
    def of(cls, fl_ctx: FLContext) -> "Site":
        workspace = fl_ctx.get_prop(FLContextKey.WORKSPACE_OBJECT)
        return cls.read(fl_ctx.get_identity_name(), Path(workspace.get_site_config_dir()))

    @classmethod
    def read(cls, name: str, folder: Path) -> "Site":
        path = folder / FILE_NAME
        try:
            settings = yaml.safe_load(path.read_bytes())
            _check_keys(settings)
            site = cls(name, **settings)
            site._check()
        except (OSError, TypeError, ValueError, yaml.YAMLError) as error:
            raise ValueError(f"cannot use {path}: {error}") from error
        return site

    @property
    def task_ttl_seconds(self) -> int | None:
        return (
            _USUAL_TTL_SECONDS if self.ttl_seconds is None and self.clean_up else self.ttl_seconds
        )

    def connect(self, retry_seconds: float = 60) -> Client:
        claim, path = self.staging_claim, self.staging_path
        staging = Staging(claim, path) if claim and path else None
        return Client(
            self.namespace, staging, kubeconfig=self.kubeconfig, retry_seconds=retry_seconds
        )

    def owner(self, job_id: str) -> str:
        """With the site in it, so that sites can share a namespace."""
        return f"{self.name}/{job_id}"

    def options(self, job_id: str) -> dict[str, Any]:
        """What every TaskWorker of this job has in common."""
        return {
            "site": self.name,
            "owner": self.owner(job_id),
            "constraints": self.constraints,
            "priority": self.priority,
            "ttl_seconds": self.ttl_seconds,
        }

    def template_running(self, program: str, *arguments: str) -> Json:
        template = copy.deepcopy(self.template)
        worker = worker_of(template)
        worker["command"] = [self.python, "-u", "-c", program]
        # The kubelet would expand $(NAME).
        worker["args"] = [argument.replace("$", "$$") for argument in arguments]
        return template

    def _check(self) -> None:
        # The API server checks the values that it is sent. These two it never sees.
        if not isinstance(self.fence_seconds, int | float) or self.fence_seconds < 0:
            raise ValueError("fence_seconds must be a number, 0 or more")
        if not isinstance(self.clean_up, bool):
            raise ValueError("clean_up must be true or false")
        try:
            worker = worker_of(self.template)
        except (AttributeError, LookupError, TypeError):
            raise ValueError("template needs spec.containers, with the worker in it") from None
        if "command" in worker or "args" in worker:
            raise ValueError("the worker's command is set for you; `python` names its interpreter")


def _check_keys(settings: object) -> None:
    if not isinstance(settings, dict) or "template" not in settings:
        raise ValueError("it must hold keys and values, and one key must be template")
    known = [field.name for field in fields(Site) if field.name != "name"]
    for key in settings.keys() - set(known):
        close = difflib.get_close_matches(str(key), known, n=1) or known
        raise ValueError(f"{key!r} is no setting; did you mean {' or '.join(close)}?")
