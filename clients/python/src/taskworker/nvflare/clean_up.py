"""Ends what a round or a job has left behind."""

from contextlib import suppress

from taskworker.client import Client
from taskworker.errors import TaskError, TaskNotFound
from taskworker.nvflare.site import Site
from taskworker.task import Task


def give_up(task: Task, settle_seconds: float) -> None:
    """Stops it from running or retrying for a round that is over. That lifts no fence."""
    if not task.settled:
        task.cancel()
        with suppress(TaskError):
            # One that only waits behind a fence settles at once.
            task.wait_until(
                lambda task: task.settled or task.phase == "Fenced",
                settle_seconds,
                fence_patience=None,
            )
    if task.settled and "receipt" not in task.spec:
        task.receipt("Abandoned")  # Which starts its TTL.


def clean_up_job(site: Site, client: Client, job_id: str, settle_seconds: float) -> None:
    """Once the job is over, nobody can ask for its results. What has not settled stays."""
    for task in client.tasks(site.owner(job_id)):
        if "staging" not in task.spec:
            continue
        with suppress(TaskNotFound):
            if task.phase != "Succeeded":
                give_up(task, settle_seconds)
            if task.settled and site.clean_up:
                task.remove_files(unpublished=True)
            if task.settled and "receipt" not in task.spec and site.task_ttl_seconds is not None:
                # Only a receipt starts a TTL, and any would claim what the server never said.
                task.delete()
    if site.clean_up:
        client.remove_state(site.owner(job_id))
