"""Job lifetime: FLARE's resource manager, on reservations. A token is a TaskWorker's name."""

import threading
import time
import uuid
from contextlib import suppress

from nvflare.apis.fl_component import FLComponent
from nvflare.apis.fl_constant import FLContextKey
from nvflare.apis.fl_context import FLContext
from nvflare.apis.resource_manager_spec import ResourceConsumerSpec, ResourceManagerSpec

from taskworker.api import Json
from taskworker.client import Client
from taskworker.errors import TaskError, TaskNotFound, TaskWorkerError
from taskworker.nvflare.site import Site
from taskworker.task import Task

# The server waits 15 s for a check. This is also the time that the tasks it preempts have to stop.
_ANSWER_SECONDS = 10
_RETRY_SECONDS = 2
_TOKEN_LABEL = {"taskworker.dev/flare": "reservation"}


class TaskWorkerResourceManager(ResourceManagerSpec, FLComponent):
    """For sites with TaskWorkerJobLauncher. Under task lifetime use FLARE's passthrough manager."""

    def __init__(self) -> None:
        FLComponent.__init__(self)
        self._lock = threading.Lock()
        self._allocated: set[str] = set()

    def check_resources(self, resource_requirement: Json, fl_ctx: FLContext) -> tuple[bool, str]:
        if not isinstance(resource_requirement, dict):
            raise TypeError(f"resource_requirement must be a dict, not {resource_requirement!r}")
        site = Site.of(fl_ctx)
        job_id = fl_ctx.get_prop(FLContextKey.CURRENT_JOB_ID) or str(uuid.uuid4())
        deadline = time.monotonic() + _ANSWER_SECONDS
        try:
            client = site.connect(_RETRY_SECONDS)
            self._drop_earlier_checks(client, site.owner(job_id), deadline)
            reservation = client.reserve(
                f"{site.name}/job/{job_id}/{uuid.uuid4()}",
                {site.name: resource_requirement},
                seconds=site.reservation_seconds,
                node_selector=site.template["spec"].get("nodeSelector"),
                tolerations=site.template["spec"].get("tolerations"),
                role="Resident",
                # With queueSeconds a check would wait, and not be refused.
                timeouts={k: v for k, v in (site.timeouts or {}).items() if k != "queueSeconds"},
                labels=_TOKEN_LABEL,
                timeout=deadline - time.monotonic(),
                **site.options(job_id),
            )
        except TaskError as error:
            error.task.delete()  # The scheduler asks again and again.
            return False, error.task.message or "the TaskWorker controller did not answer"
        except TaskWorkerError as error:
            return False, str(error)
        return True, reservation.name

    def cancel_resources(self, resource_requirement: Json, token: str, fl_ctx: FLContext) -> None:
        with suppress(TaskNotFound):
            reservation = _reservation(token, fl_ctx)
            if self._is_unused(reservation):
                reservation.delete()

    def allocate_resources(self, resource_requirement: Json, token: str, fl_ctx: FLContext) -> Json:
        try:
            reservation = _reservation(token, fl_ctx)
        except TaskNotFound as error:
            raise RuntimeError(f"there is no reservation {token!r}") from error
        with self._lock:
            if not self._is_unused(reservation):
                raise RuntimeError(f"the reservation {token} has been allocated before")
            if reservation.phase != "Reserved":
                raise RuntimeError(f"the reservation {token} has ended: {reservation.message}")
            self._allocated.add(token)
        # Never empty, even with no GPU, or FLARE would neither consume nor free it.
        return {
            "taskworker": token,
            "owner": reservation.spec["owner"],
            "R": reservation.status["allocation"].get("R"),
        }

    def free_resources(self, resources: Json, token: str, fl_ctx: FLContext) -> None:
        """Only asks: if a worker is running, its GPUs are free once it has settled."""
        self._allocated.discard(token)
        try:
            with suppress(TaskNotFound):
                if not (reservation := _reservation(token, fl_ctx)).settled:
                    reservation.cancel()
        except TaskWorkerError as error:  # If this raised, FLARE would never forget the job.
            self.log_warning(fl_ctx, f"{token} is left to end by itself: {error}")

    def report_resources(self, fl_ctx: FLContext) -> Json:
        client = Site.of(fl_ctx).connect(_RETRY_SECONDS)
        nodes = {
            each.node: {
                "state": each.state,
                "total_gpus": each.total_gpus,
                "free_gpus": each.free_gpus,
                "held_gpus": each.held_gpus,
                "fenced_gpus": each.fenced_gpus,
            }
            for each in client.inventories()
        }
        jobs = {
            task.name: {"phase": task.phase, "gpus": task.status.get("requestedGPUs", 0)}
            for task in client.tasks()
            if _is_token_of(task, fl_ctx) and not task.settled
        }
        return {"nodes": nodes, "reservations": jobs}

    def _is_unused(self, reservation: Task) -> bool:
        return reservation.name not in self._allocated and "template" not in reservation.spec

    def _drop_earlier_checks(self, client: Client, owner: str, deadline: float) -> None:
        """One whose answer was lost would hold this job's turn and GPUs until it expired."""
        for earlier in client.tasks(owner):
            if not earlier.settled and self._is_unused(earlier):
                earlier.cancel()
                earlier.wait_until(lambda task: task.settled, deadline - time.monotonic())


class TaskWorkerResourceConsumer(ResourceConsumerSpec):
    """Carries an allocation to the launcher, to which FLARE itself passes only the job."""

    def __init__(self) -> None:
        self._reservations: dict[str, str] = {}

    def consume(self, resources: Json) -> None:
        self._reservations[resources["owner"]] = resources["taskworker"]

    def take(self, owner: str) -> str | None:
        return self._reservations.pop(owner, None)


def _is_token_of(task: Task, fl_ctx: FLContext) -> bool:
    labelled = _TOKEN_LABEL.items() <= task.labels.items()
    return labelled and task.spec.get("site") == fl_ctx.get_identity_name()


def _reservation(token: str, fl_ctx: FLContext) -> Task:
    """A token comes from the server, so it must not reach any other TaskWorker."""
    if token:
        task = Site.of(fl_ctx).connect(_RETRY_SECONDS).get(token)
        if _is_token_of(task, fl_ctx):
            return task
    raise TaskNotFound(f"{token!r} is not a reservation of this site")
