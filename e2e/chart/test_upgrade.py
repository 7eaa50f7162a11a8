"""Replacing both replicas disturbs neither a running worker nor a fence."""

import json
import shutil

from chart.tools import CHART
from harness import faults
from harness.fences import tombstones, wait_for_reason
from harness.waiting import eventually

CRD = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/taskworkers.taskworker.dev"


def test_an_upgrade_that_pauses_and_its_rollback(
    release, namespace, account, controller_account, tmp_path
):
    running = namespace.submit("running", node="n2")
    fenced = namespace.submit("fenced", node="n1", owner="job")
    behind = namespace.submit("behind", "true", node="n2", owner="job")
    running.wait_until_alive()
    fenced.wait_until_alive()
    faults.strip_and_force_delete(controller_account.api, fenced.pods[0])  # Nobody else may.
    wait_for_reason(fenced, "Fenced", "PodVanished")
    eventually(lambda: tombstones(namespace), "a tombstone")
    old_replicas = set(release.pods)
    revision = release.revision

    newer = shutil.copytree(CHART, tmp_path / "chart")
    crd = newer / "definitions/taskworkers.yaml"
    crd.write_text(crd.read_text().replace("shortNames: [tw]", "shortNames: [tw, newer]"))
    settings = "pauseAdmission=true,log.format=json"
    release.helm("upgrade", "taskworker", str(newer), "--set", settings, "--wait")
    release.wait_for_rollout()

    assert not set(release.pods) & old_replicas
    assert "newer" in namespace.api.get(CRD)["spec"]["names"]["shortNames"]
    waiting = namespace.submit("waiting", "true", node="n2")
    wait_for_reason(waiting, "Queued", "Paused")
    assert all(json.loads(line) for line in release.logs()[release.leader].splitlines())
    assert (running.phase, fenced.phase) == ("Running", "Fenced")
    running.release()
    assert len(running.wait_for("Succeeded")["attempts"]) == len(running.runs) == 1
    assert not waiting.pods

    release.helm("rollback", "taskworker", revision, "--wait")
    release.wait_for_rollout()

    waiting.wait_for("Succeeded")
    wait_for_reason(behind, "Queued", "OwnerFenced")
    eventually(lambda: not fenced.processes, "the kubelet to kill the vanished pod")
    attester = account("attester")
    assert "PodVanished" in attester.plugin("why", "fenced", "-n", namespace.name)
    attester.plugin("attest", "fenced", "-n", namespace.name, "--reason", "Checked.", "--yes")
    behind.wait_for("Succeeded")
    eventually(lambda: not tombstones(namespace), "the tombstone to go")
    assert not namespace.journal.overlaps("fenced", "behind")
    assert attester.plugin("unsettled", "-A", "--timeout", "100s") == ""
