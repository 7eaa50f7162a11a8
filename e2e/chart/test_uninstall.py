"""An uninstall waits for everything to settle, and strands no finalizer."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from chart.accounts import RBAC, refusal
from chart.release import NAMESPACE
from chart.tools import ToolError
from harness.api import ApiError
from harness.waiting import eventually

ADMISSION = "/apis/admissionregistration.k8s.io/v1"
KINDS = [
    f"{ADMISSION}/validatingadmissionpolicies",
    f"{ADMISSION}/validatingadmissionpolicybindings",
    *(
        f"{RBAC}/{kind}"
        for kind in ("clusterroles", "clusterrolebindings", "roles", "rolebindings")
    ),
    f"/apis/batch/v1/namespaces/{NAMESPACE}/jobs",
    f"/api/v1/namespaces/{NAMESPACE}/pods",
]


@pytest.fixture
def closed(namespace):
    probe = namespace.manifest("probe")
    return lambda: refusal(namespace.api, "POST", namespace.taskworkers_path, probe)


def test_it_refuses_while_a_task_runs_and_the_operator_works_on(release, namespace, closed):
    task = namespace.submit("training")
    task.wait_until_alive()

    with pytest.raises(ToolError) as refused:
        release.helm("uninstall", "taskworker")

    assert "taskworker-uninstall-needs-all-tasks-settled" in str(refused.value)
    assert re.search(
        r"taskworker/training +Running .*kubectl taskworker cancel", str(refused.value)
    )
    eventually(lambda: not closed(), "new tasks to be taken again")
    after = namespace.submit("after", "true")
    task.release()
    task.wait_for("Succeeded")
    after.wait_for("Succeeded")

    # Helm itself still says "uninstalling", and the runbook has this way back.
    revision = json.loads(release.helm("status", "taskworker", "--output", "json"))["version"]
    release.helm("rollback", "taskworker", str(revision))
    assert "STATUS: deployed" in release.helm("status", "taskworker")


def test_it_strands_nothing_and_a_new_install_takes_over(release, namespace, closed):
    finished = namespace.submit("finished", cancel=True)
    finished.wait_for("Cancelled")
    late = []

    with ThreadPoolExecutor() as pool:
        uninstall = pool.submit(release.helm, "uninstall", "taskworker")

        def submit_until_done():
            with suppress(ApiError):
                late.append(namespace.submit(f"late-{len(late)}", gpus=99))
            return uninstall.done()

        assert "is being uninstalled" in eventually(closed, "new tasks to be refused")
        eventually(submit_until_done, "the uninstall to end")
        uninstall.result()

    ours = {"labelSelector": "app.kubernetes.io/name=taskworker"}
    eventually(lambda: not any(namespace.api.items(each, **ours) for each in KINDS), "all to go")
    assert not any(each["metadata"].get("finalizers") for each in namespace.taskworkers)
    assert finished.phase == "Cancelled"
    eventually(lambda: not closed(), "the policy to end")
    unseen = namespace.submit("unseen", "true")

    release.apply()

    unseen.wait_for("Succeeded")
    assert not closed()
