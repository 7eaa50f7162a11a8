"""An uninstall waits for everything to settle, and strands no finalizer."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from chart.release import LEASE, NAMESPACE
from chart.tools import CHART, ToolError
from harness.accounts import RBAC, refusal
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


def refused_uninstall(release):
    with pytest.raises(ToolError) as refused:
        release.helm("uninstall", "taskworker")
    return str(refused.value)


def test_it_refuses_while_a_task_runs_and_the_operator_works_on(release, namespace):
    task = namespace.submit("training")
    task.wait_until_alive()

    printed = refused_uninstall(release)

    assert "taskworker-uninstall-needs-all-tasks-settled" in printed
    assert re.search(r"taskworker/training +Running .*kubectl taskworker cancel", printed)
    after = namespace.submit("after", "true")
    task.release()
    task.wait_for("Succeeded")
    after.wait_for("Succeeded")

    assert "STATUS: deployed" in release.helm("status", "taskworker")
    release.set_values()


def test_it_refuses_for_a_task_that_follows_the_first_check(release, namespace, closed, tmp_path):
    late = namespace.manifest("late", gpus=99)
    hook = {"helm.sh/hook": "pre-delete", "helm.sh/hook-weight": "15"}
    late["metadata"] |= {"namespace": namespace.name, "annotations": hook}
    chart = shutil.copytree(CHART, tmp_path / "chart")
    (chart / "templates/late.yaml").write_text(json.dumps(late))
    release.helm("upgrade", "taskworker", str(chart))

    printed = refused_uninstall(release)

    assert "taskworker-uninstall-needs-late-tasks-settled" in printed
    assert re.search(r"taskworker/late +Queued", printed)
    eventually(lambda: not closed(), "new tasks to be taken again")
    release.set_values()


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

    def only_definitions_are_left():
        ours = {"labelSelector": "app.kubernetes.io/name=taskworker"}
        left = {each["metadata"]["name"] for k in KINDS for each in namespace.api.items(k, **ours)}
        return left == {"taskworker-known-fields", "taskworker-worker-marks"}

    eventually(only_definitions_are_left, "all else to go")
    assert not any(each["metadata"].get("finalizers") for each in namespace.taskworkers)
    assert finished.phase == "Cancelled"
    eventually(lambda: not closed(), "the policy to end")
    unseen = namespace.submit("unseen", "true")

    namespace.api.delete(LEASE)  # or the new replicas would wait for it to expire
    release.install()

    unseen.wait_for("Succeeded")
    assert not closed()
