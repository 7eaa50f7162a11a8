"""Shorthand for tests of where a task goes, and of why it waits."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from harness.fences import wait_for_reason
from harness.hollow_nodes import HOLLOW, HollowNode
from testbed.api import GROUP, Json
from testbed.faults import erase
from testbed.manifests import IMAGE
from testbed.namespace import Namespace
from testbed.task import Task
from testbed.waiting import eventually


def needs(gpus: int = 1, **fields: object) -> Json:
    """The options of a task with this resource_spec."""
    return {"site": "here", "resource_spec": {"here": {"num_of_gpus": gpus, **fields}}}


def submit(namespace: Namespace, name: str, **options: Any) -> Task:
    """A task for the hollow nodes."""
    return namespace.submit(name, **{"constraints": HOLLOW, **options})


def run(namespace: Namespace, name: str, **options: Any) -> Task:
    """Returns once the scheduler has bound it to a hollow node at the first attempt."""
    __tracebackhide__ = True
    task = submit(namespace, name, **options)
    assert len(task.wait_for("Running")["attempts"]) == options.get("nodes", 1)
    return task


def reserve(namespace: Namespace, name: str, seconds: int = 600, **options: Any) -> Task:
    return submit(namespace, name, template=None, reservation={"seconds": seconds}, **options)


def give_template(namespace: Namespace, task: Task, script: str = "true", **options: Any) -> None:
    task.edit(template=namespace.manifest(task.name, script, **options)["spec"]["template"])


def probe(namespace: Namespace, **options: Any) -> Json:
    """The status that a reservation gets right now. It is gone again on return."""
    task = reserve(namespace, f"probe-{secrets.token_hex(2)}", **options)
    eventually(lambda: task.phase in ("Reserved", "Failed"), "an answer to the reservation")
    status = task.status
    task.delete()
    task.wait_until_gone()
    return status


def waits(task: Task, reason: str) -> str:
    """Returns the task's message, once it is queued for this reason and has no pod."""
    __tracebackhide__ = True
    status = wait_for_reason(task, "Queued", reason)
    if status.get("attempts"):  # A refused pod goes just after the status says so.
        eventually(lambda: not task.pods, f"the refused pod of {task.name} to go")
    assert not task.pods
    return str(status["message"])


def placeholders(namespace: Namespace) -> list[Json]:
    return namespace.api.items(f"{namespace.path}/pods", labelSelector="taskworker.dev/placeholder")


def set_defaults(namespace: Namespace, **limits: str) -> None:
    """Has admission give these to each container that names none."""
    spec = {"limits": [{"type": "Container", "default": limits}]}
    body = {"metadata": {"name": "defaults"}, "spec": spec}
    namespace.api.create(f"{namespace.path}/limitranges", body)


def granted(task: Task) -> tuple[str, str]:
    """The node and the GPU IDs of the latest grant."""
    allocation = task.status["allocation"]
    return allocation["node"], allocation.get("gpus", "")


def device_names(status: Json) -> list[str]:
    return [device["name"] for device in status["allocation"]["devices"]]


def stop(*tasks: Task) -> None:
    for task in tasks:
        task.cancel()
    for task in tasks:
        task.wait_for("Cancelled")


def add_neighbour(namespace: Namespace, node: HollowNode, limits: dict[str, str]) -> str:
    """Puts a pod that is no worker on the node, and returns its path."""
    name = f"neighbour-{secrets.token_hex(2)}"
    container = {"name": "main", "image": IMAGE, "resources": {"limits": limits}}
    pod = {"metadata": {"name": name}, "spec": {"nodeName": node.name, "containers": [container]}}
    namespace.api.create(f"{namespace.path}/pods", pod)
    return f"{namespace.path}/pods/{name}"


@contextmanager
def fenced(task: Task, node: HollowNode, ends: str = "Failed") -> Iterator[None]:
    """Makes the task's pod vanish. On leaving, a reboot of the node ends the fence."""
    [attempt] = task.attempts
    path = f"/api/v1/namespaces/{task.namespace}/pods/{attempt['podName']}"
    node.reports_pods = False
    erase(task.api, path)
    node.reports_pods = True

    def boot_is_recorded() -> bool:
        return any(
            each["spec"]["pod"]["uid"] == attempt["podUID"] and "lastBoot" in each["spec"]
            for each in task.api.items(f"{GROUP}/tombstones")
        )

    try:
        task.wait_for("Fenced")
        yield
    finally:
        eventually(boot_is_recorded, "the boot that a reboot would end")
        node.reboot()
        task.wait_for(ends)
