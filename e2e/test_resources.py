"""What a worker is given: its site's share of resource_spec, and no sight of other GPUs."""

from harness.manifests import IMAGE

RESOURCE_SPEC = {
    "@default": {"num_of_gpus": 1, "num_of_cpus": 1, "memory": "64Mi"},
    "hospital-a": {"num_of_gpus": 2},
    "hospital-b": {"num_of_gpus": 0, "memory": "32Mi"},
}
PRINT_MASK = 'echo "${NVIDIA_VISIBLE_DEVICES-unset}/${CUDA_VISIBLE_DEVICES-unset}"'


def limits(task):
    task.wait_for("Succeeded")
    [pod] = task.pods
    return pod["spec"]["containers"][0]["resources"]["limits"]


def test_the_site_comes_from_the_task_or_else_the_controller(namespace, controllers):
    controllers.start("--site", "hospital-a", lease_seconds=15)

    def submit(name, **site):
        return namespace.submit(name, "true", resource_spec=RESOURCE_SPEC, **site)

    implied, named = submit("implied"), submit("named", site="hospital-b")
    unlisted = submit("unlisted", site="hospital-c")

    assert limits(implied) == {"nvidia.com/gpu": "2", "cpu": "1", "memory": "64Mi"}
    assert limits(named) == {"cpu": "1", "memory": "32Mi"}
    assert limits(unlisted) == {"nvidia.com/gpu": "1", "cpu": "1", "memory": "64Mi"}


def test_containers_without_a_grant_are_masked(cluster, namespace, controller):
    helper = {"name": "helper", "image": IMAGE, "command": ["sh", "-c", PRINT_MASK]}
    cpu_task = namespace.submit("cpu", PRINT_MASK, gpus=0)
    gpu_task = namespace.submit("gpu", PRINT_MASK, pod={"initContainers": [helper]})

    assert not cpu_task.wait_for("Succeeded")["allocation"].get("gpus")
    [attempt] = gpu_task.wait_for("Succeeded")["attempts"]

    assert cpu_task.output == "void/\n"
    assert gpu_task.output == "unset/unset\n"  # left to the device plugin
    helper_log = f"{namespace.path}/pods/{attempt['podName']}/log?container=helper"
    assert cluster.api.request("GET", helper_log) == "void/\n"
