"""The Visibility binding, as real containers see it."""

import pytest

from harness.images import image_with
from harness.inventory import Inventory
from harness.placing import granted, waits
from harness.staging import RUNNER_IMAGE, import_runner_image, nvidia_runtime
from harness.waiting import eventually

SHOW = 'echo "${NVIDIA_VISIBLE_DEVICES-unset}/${CUDA_VISIBLE_DEVICES-unset}"'


@pytest.fixture
def cuda_image(cluster, tmp_path):
    """Asks for every GPU, as NVIDIA's base images do."""
    with image_with(cluster, "NVIDIA_VISIBLE_DEVICES=all", tmp_path) as name:
        yield name


def test_a_worker_sees_the_first_free_devices_in_the_configured_order(
    cluster, cuda_image, namespace, start
):
    Inventory(cluster.api, "n1").override(gpu_devices=[5, 0, 3, 1])
    start()

    def submit(name, gpus, **container):
        script = f"{SHOW}; await_release"
        return namespace.submit(name, script, gpus=gpus, node="n1", container=container)

    pair, single = submit("pair", 2), submit("single", 1)
    triple = submit("triple", 3, image=cuda_image)
    pair.wait_until_alive()
    single.wait_until_alive()
    waits(triple, "Busy")
    pair.release()
    triple.wait_until_alive()
    for task in single, triple:
        task.release()
        task.wait_for("Succeeded")

    assert [task.output for task in (pair, single, triple)] == [
        "5,0/unset\n",
        "3/unset\n",
        "5,0,1/unset\n",
    ]
    assert granted(triple) == ("n1", "0-1,5")
    assert namespace.journal.overlaps("single", "triple")


def test_an_image_that_asks_for_every_gpu_sees_only_its_grant(
    cluster, cuda_image, namespace, start
):
    Inventory(cluster.api, "n1").override(gpu_devices=["GPU-b", "GPU-a"])
    start()
    shows = {"image": cuda_image, "imagePullPolicy": "Never", "command": ["sh", "-c", SHOW]}
    on_n1 = {"nodeName": "n1", "restartPolicy": "Never"}
    control = {**on_n1, "containers": [{"name": "main", **shows}]}
    cluster.api.create(f"{namespace.path}/pods", {"metadata": {"name": "control"}, "spec": control})

    def submit(name, script=SHOW, **options):
        return namespace.submit(name, script, node="n1", container={"image": cuda_image}, **options)

    def log(pod, container):
        return cluster.api.request("GET", f"{namespace.path}/pods/{pod}/log?container={container}")

    idles = ["sh", "-c", f"{SHOW}; trap exit TERM; sleep 600 & wait"]
    sidecar = {**shows, "name": "sidecar", "restartPolicy": "Always", "command": idles}
    helpers = {"initContainers": [{**shows, "name": "init"}, sidecar]}
    worker = submit("worker", gpus=2, pod=helpers)
    cpu_task = submit("cpu", gpus=0)
    coordinator = submit("coordinator", gpus=2, role="Coordinator")
    everything = {"env": [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "all"}]}
    refused = namespace.submit("refused", container=everything)

    for task in worker, cpu_task, coordinator:
        task.wait_for("Succeeded")
    path = f"{namespace.path}/pods/control"
    eventually(lambda: cluster.api.get(path)["status"]["phase"] == "Succeeded", "control to end")
    assert log("control", "main") == "all/unset\n"
    assert worker.output == "GPU-b,GPU-a/unset\n"
    pod = worker.attempts[0]["podName"]
    masked = [cpu_task.output, coordinator.output, log(pod, "init"), log(pod, "sidecar")]
    assert masked == ["void/\n"] * 4
    assert "NVIDIA_VISIBLE_DEVICES" in refused.wait_for("Failed")["message"]


def test_a_runtime_that_ignores_the_variable_runs_no_worker(cluster, namespace, start, tmp_path):
    import_runner_image(cluster, tmp_path)
    Inventory(cluster.api, "n1").override(gpu_devices=[0])
    start("--runner-image", RUNNER_IMAGE)

    task = namespace.submit("task", node="n1")

    status = task.wait_for("Failed")
    assert (status["reason"], task.runs) == ("DevicesMissing", [])
    assert "runtimeClassName: nvidia" in status["message"]
    namespace.submit("fixed", "true", node="n1", pod=nvidia_runtime(cluster.api)).wait_for(
        "Succeeded"
    )
