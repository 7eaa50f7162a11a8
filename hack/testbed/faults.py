"""What people and other controllers do to pods. Each function takes the pod as it was listed."""

from testbed.api import Api, Json
from testbed.cluster import Cluster


def path_of(pod: Json) -> str:
    return "/api/v1/namespaces/{namespace}/pods/{name}".format(**pod["metadata"])


def evict(api: Api, pod: Json) -> None:
    metadata = {"name": pod["metadata"]["name"]}
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata}
    api.create(f"{path_of(pod)}/eviction", eviction)


def force_delete(api: Api, pod: Json) -> None:
    api.delete(path_of(pod), gracePeriodSeconds=0)


def erase(api: Api, path: str) -> None:
    """Force-deletes an object and strips its finalizers; in this order, none can be put back."""
    api.delete(path, gracePeriodSeconds=0)
    api.patch(path, {"metadata": {"finalizers": None}})


def strip_and_force_delete(api: Api, pod: Json) -> None:
    erase(api, path_of(pod))


def write_failed(api: Api, pod: Json) -> None:
    api.patch(f"{path_of(pod)}/status", {"status": {"phase": "Failed"}})


def kill_worker(cluster: Cluster, pod: Json) -> None:
    """Sends SIGKILL on the node, behind the kubelet's back."""
    [worker] = (each for each in pod["status"]["containerStatuses"] if each["name"] == "worker")
    container = worker["containerID"].removeprefix("containerd://")
    kill = ("ctr", "-n", "k8s.io", "task", "kill", "--signal", "SIGKILL", container)
    cluster.run("node-exec", pod["spec"]["nodeName"], *kill)
