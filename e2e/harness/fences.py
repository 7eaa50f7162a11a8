"""Fences as a test sees them, and the Attestations that end them."""

import secrets

from testbed.api import GROUP, Api, Json
from testbed.namespace import Namespace
from testbed.task import Task
from testbed.waiting import eventually

ATTESTATIONS = f"{GROUP}/attestations"
TOMBSTONES = f"{GROUP}/tombstones"


def wait_for_reason(task: Task, phase: str, reason: str) -> Json:
    __tracebackhide__ = True

    def arrived() -> Json | None:
        status = task.wait_for(phase)
        return status if status["reason"] == reason else None

    return eventually(arrived, f"{task.name} to be {phase} for the reason {reason}")


def wait_for_evidence(task: Task) -> Json:
    """Returns what settled the first attempt."""
    __tracebackhide__ = True
    return dict(eventually(lambda: task.attempts[0].get("evidence"), f"{task.name} to settle"))


def run_bystander(namespace: Namespace) -> None:
    """Runs an unrelated task to its end. By then the controller has acted on all that came before,
    so what it has not started, it holds back."""
    name = f"bystander-{secrets.token_hex(2)}"
    namespace.submit(name, "true", node="n2", owner=name).wait_for("Succeeded")


def tombstones(namespace: Namespace) -> list[Json]:
    everyones = namespace.api.items(TOMBSTONES)
    return [each for each in everyones if each["spec"]["pod"]["namespace"] == namespace.name]


def attestations_of(task: Task) -> list[Json]:
    attempts = {attempt["podUID"] for attempt in task.attempts}
    return [each for each in task.api.items(ATTESTATIONS) if each["spec"]["attemptUID"] in attempts]


def attest(api: Api, attempt_uid: str, reason: str = "Powered off.") -> Json:
    """Returns the Attestation once the controller has answered it."""
    manifest = {
        "apiVersion": "taskworker.dev/v1alpha1",
        "kind": "Attestation",
        "metadata": {"generateName": "test-"},
        "spec": {"attemptUID": attempt_uid, "reason": reason},
    }
    path = f"{ATTESTATIONS}/{api.create(ATTESTATIONS, manifest)['metadata']['name']}"
    eventually(lambda: api.get(path).get("status"), "an answer to the Attestation")
    return api.get(path)
