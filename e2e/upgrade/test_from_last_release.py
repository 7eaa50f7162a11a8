"""All that the last release left in a cluster opens whole in this one."""

import os
import subprocess
import sys

from harness import faults
from harness.fences import attest, tombstones, wait_for_reason
from harness.manifests import IMAGE
from harness.placing import give_template, reserve, waits
from harness.staging import RUNNER_IMAGE, claim_on, import_runner_image
from harness.waiting import eventually
from taskworker import Client, Staging

FLAGS = ("--site", "clinic", "--runner-image", RUNNER_IMAGE)
CRD = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/taskworkers.taskworker.dev"
SPEC = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties"

# Each round adds its name to the owner's state, and stages that as its result.
ROUND = f"""
import sys
from taskworker import Client, Staging
namespace, kubeconfig, volume, name = sys.argv[1:]
client = Client(namespace, Staging("results", volume), kubeconfig=kubeconfig)
script = 'cat $TASKWORKER_STATE_IN $TASKWORKER_INPUT | tee $TASKWORKER_STATE_OUT $TASKWORKER_OUTPUT'
worker = dict(image="{IMAGE}", command=["sh", "-c", script])
task = client.submit(name, **worker, owner="study", input=name.encode())
print(task.wait(120).read().decode(), end="")
if name != "one":
    task.receipt("Received", accepted=True)
    task.wait_until(lambda task: task.published, 60)
"""


def add_defaulted_fields(api):
    """As a later version might. The API server fills them into stored tasks too."""
    field = {"type": "integer", "default": 1}
    paths = f"{SPEC}/later", f"{SPEC}/timeouts/properties/laterSeconds"
    api.patch(CRD, [{"op": "add", "path": path, "value": field} for path in paths])


def test_an_upgrade_disturbs_nothing(cluster, release, namespace, controllers, tmp_path):
    api, volume = namespace.api, tmp_path / "volume"
    volume.mkdir()
    volume.chmod(0o777)

    def round_of_the_old_client(name):
        arguments = namespace.name, cluster.kubeconfig, volume, name
        environment = {**os.environ, "PYTHONPATH": str(release / "clients/python/src")}
        command = [sys.executable, "-B", "-c", ROUND, *arguments]
        return subprocess.check_output(command, env=environment, cwd=tmp_path, text=True)

    current, controllers.program = controllers.program, release / "build/bin/taskworker-controller"
    import_runner_image(cluster, tmp_path, release / "build/bin/taskworker-run")
    old = controllers.start(*FLAGS, lease_seconds=15)
    with claim_on(volume, namespace):
        succeeded = namespace.submit("succeeded", "echo done")
        failed = namespace.submit("failed", "exit 3")
        assert round_of_the_old_client("one") == "one"
        succeeded.wait_for("Succeeded")
        failed.wait_for("Failed")
        running = namespace.submit("running", node="n2", timeouts={"runSeconds": 900})
        gang = namespace.submit("gang", nodes=2, gpus=0)
        fenced = namespace.submit("fenced", node="n1", owner="job")
        orphan = namespace.submit("orphan", node="n1")
        reserved = reserve(namespace, "reserved", constraints={"hostlist": ["n2"]})
        reserved_gpu = reserved.wait_for("Reserved")["allocation"]["gpus"]
        gang.wait_for_members()
        for task in running, fenced, orphan:
            task.wait_until_alive()
        lost = [task.pods[0] for task in (fenced, orphan)]
        for pod in lost:
            faults.strip_and_force_delete(api, pod)
        eventually(lambda: len(tombstones(namespace)) == 2, "two tombstones")
        wait_for_reason(fenced, "Fenced", "PodVanished")
        faults.erase(api, orphan.path)
        behind = namespace.submit("behind", "true", owner="job", gpus=0)
        needs = {"clinic": {"num_of_gpus": 2}}
        queued = namespace.submit("queued", "true", node="n2", resource_spec=needs)
        shrunk = namespace.submit(
            "shrunk", "true", node="n2", resource_spec={"@default": {}, **needs}
        )
        waits(behind, "OwnerFenced")
        for task in queued, shrunk:
            waits(task, "Busy")
        untouched = succeeded, failed, running, gang, fenced, reserved, behind
        before = [task.status for task in untouched]
        before[-1]["blockedBy"] = f"{namespace.name}/fenced"  # All that it gains.

        cluster.install_crds()
        add_defaulted_fields(api)
        eventually(lambda: "later" in api.get(running.path)["spec"], "the default to show")
        import_runner_image(cluster, tmp_path)
        old.terminate()
        controllers.program = current
        # An upgrade that also loses a flag.
        forgetful = controllers.start(*FLAGS[2:], lease_seconds=15)
        for task in queued, shrunk:
            assert "--site" in waits(task, "ConfigurationMissing")
        forgetful.terminate()
        controllers.start(*FLAGS, lease_seconds=15)

        client = Client(namespace.name, Staging("results", volume), kubeconfig=cluster.kubeconfig)
        [unpublished] = client.unpublished()
        assert unpublished.wait(0).read() == b"one"
        assert round_of_the_old_client("two") == "onetwo"
        assert [task.status for task in untouched] == before
        assert (len(running.runs), len(gang.runs)) == (1, 2)
        assert all(task.is_alive(member) for task in (running, gang) for member in task.members)
        assert succeeded.output == "done\n"
        waits(namespace.submit("on-n1", "true", node="n1"), "GPUsFenced")

    give_template(namespace, reserved)
    assert reserved.wait_for("Succeeded")["allocation"]["gpus"] == reserved_gpu
    for task in running, gang:
        task.release()
        assert {each["number"] for each in task.wait_for("Succeeded")["attempts"]} == {1}
    for task in queued, shrunk:
        assert task.wait_for("Succeeded")["allocation"]["gpus"] == "0-1"

    eventually(lambda: not fenced.processes and not orphan.processes, "the kubelet's kill")
    for pod in lost:
        assert attest(api, pod["metadata"]["uid"])["status"]["state"] == "Accepted"
    behind.wait_for("Succeeded")
    eventually(lambda: not tombstones(namespace), "the tombstones to go")
