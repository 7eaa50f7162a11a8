"""Pod templates as people write them, on real kubelets."""

import pytest

from harness.dra import DRA
from harness.fences import wait_for_reason
from harness.machines import on_one_of
from harness.manifests import IMAGE
from harness.slow_registry import endless_image
from harness.waiting import eventually

pytestmark = pytest.mark.usefixtures("controller")


def test_dev_shm_has_room_for_a_data_loader_unless_the_template_has_its_own(namespace):
    fill = "dd if=/dev/zero of=/dev/shm/batch bs=1M count=100"
    default = namespace.submit("default", fill, memory="1Gi")
    manifest = namespace.manifest("own", fill, memory="1Gi")
    pod = manifest["spec"]["template"]["spec"]
    pod["volumes"].append({"name": "shm", "emptyDir": {"medium": "Memory", "sizeLimit": "8Mi"}})
    pod["containers"][0]["volumeMounts"].append({"name": "shm", "mountPath": "/dev/shm"})
    own = namespace.create(manifest)

    default.wait_for("Succeeded")
    own.wait_for("Failed")
    assert "No space left" in own.output


@pytest.mark.parametrize("known_by", ["its request", "name"])
def test_the_worker_need_not_be_the_first_container(namespace, known_by):
    manifest = namespace.manifest("task", 'echo "$TASKWORKER_ATTEMPT"; sleep 1; exit 3')
    containers = manifest["spec"]["template"]["spec"]["containers"]
    if known_by == "name":
        manifest["spec"]["workerContainer"] = "worker"
    else:
        containers[0]["resources"] = {"limits": {"nvidia.com/gpu": 1}}
    containers.insert(0, {"name": "proxy", "image": IMAGE, "command": ["true"]})

    task = namespace.create(manifest)

    assert "code 3" in task.wait_for("Failed")["message"]
    assert task.output == "1\n"
    proxy, worker = task.pods[0]["spec"]["containers"]
    assert (proxy["resources"], worker["resources"]["limits"]) == ({}, {"nvidia.com/gpu": "1"})


def test_a_claim_is_allowed_unless_it_is_on_gpus(namespace):
    def claiming(name):
        claims = [{"name": "devices", "resourceClaimTemplateName": name}]
        return namespace.submit(name, pod={"resourceClaims": claims})

    def define(name, device_class):
        requests = [{"name": "one", "exactly": {"deviceClassName": device_class}}]
        body = {"metadata": {"name": name}, "spec": {"spec": {"devices": {"requests": requests}}}}
        namespace.api.create(f"{DRA}/namespaces/{namespace.name}/resourceclaimtemplates", body)

    link, gpu = claiming("link"), claiming("gpu")
    wait_for_reason(link, "Queued", "ClaimMissing")
    define("link", "compute-domain-default-channel.nvidia.com")
    define("gpu", "gpu.nvidia.com")

    assert "num_of_gpus" in wait_for_reason(gpu, "Failed", "InvalidSpec")["message"]
    # No driver here has such a device, and that is for kube-scheduler to say.
    assert "device class" in wait_for_reason(link, "Queued", "Unschedulable")["message"]


def test_a_refused_pull_is_tried_again(cluster, namespace):
    late = f"localhost:5999/{namespace.name}:1"  # Nothing listens there, in the cluster's network.
    image = {"image": late, "imagePullPolicy": "IfNotPresent"}
    task = namespace.submit("task", "true", node="n2", container=image)
    eventually(lambda: "ImagePull" in task.status.get("message", ""), "a refusal")

    cluster.run("node-exec", "n2", "ctr", "-n", "k8s.io", "images", "tag", IMAGE, late)

    assert len(task.wait_for("Succeeded")["attempts"]) == 1


def test_a_cancel_during_a_pull_fences_nothing(cluster, namespace):
    with endless_image(cluster) as image:
        container = {"image": image, "imagePullPolicy": "Always"}
        task = namespace.submit(
            "task", container=container, pod={"terminationGracePeriodSeconds": 1}
        )
        events = f"{namespace.path}/events"
        eventually(lambda: cluster.api.items(events, fieldSelector="reason=Pulling"), "the pull")

        task.cancel()

        def overdue():
            return task.phase == "Fenced" or "first finishes pulling" in task.status["message"]

        eventually(overdue, "the stop to be overdue")
    assert "fenceReason" not in task.wait_for("Cancelled")["attempts"][0]


def test_a_retry_tries_another_node(namespace):
    task = namespace.submit(
        "task", '[ "$TASKWORKER_ATTEMPT" = 2 ]', retries=1, pod=on_one_of("n1", "n2")
    )

    assert {each["node"] for each in task.wait_for("Succeeded")["attempts"]} == {"n1", "n2"}
