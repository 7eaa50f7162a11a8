"""The ways in which the controller finds and trusts a real API server. Other tests use a token."""

import base64
import json
import shutil
from pathlib import Path

import pytest

from harness.controller import PROGRAM, says_ready
from harness.manifests import IMAGE
from harness.waiting import eventually


@pytest.mark.parametrize("style", ["inline", "relative files"])
def test_a_client_certificate(cluster, namespace, controllers, tmp_path, style):
    crt, key = (cluster.folder / "pki" / name for name in ("admin.crt", "admin.key"))
    if style == "inline":
        user = {
            "client-certificate-data": base64.b64encode(crt.read_bytes()).decode(),
            "client-key-data": base64.b64encode(key.read_bytes()).decode(),
        }
    else:
        user = {"client-certificate": crt.name, "client-key": key.name}
        for file in crt, key:
            shutil.copy(file, tmp_path)
    config = json.loads(cluster.kubeconfig.read_text())
    config["users"][0]["user"] = user
    kubeconfig = tmp_path / "kubeconfig"
    kubeconfig.write_text(json.dumps(config))

    controllers.launch(kubeconfig=kubeconfig, lease_seconds=15).wait_to_lead()

    assert namespace.submit("task", cancel=True).wait_for("Cancelled")


@pytest.fixture
def administrator(cluster, namespace):
    """Lets the namespace's default service account do anything."""
    bindings = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings"
    binding = {
        "metadata": {"name": namespace.name},
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "name": "default", "namespace": namespace.name}],
    }
    cluster.api.create(bindings, binding)
    yield
    cluster.api.delete(f"{bindings}/{namespace.name}")


@pytest.mark.usefixtures("administrator")
def test_in_a_pod_it_uses_its_service_account(cluster, namespace):
    # The image is only busybox, so the program and its libraries come from the host.
    folders = [
        str(PROGRAM.parent),
        *filter(lambda each: Path(each).exists(), ["/lib", "/lib64", "/usr"]),
    ]
    mounts = {f"host-{number}": folder for number, folder in enumerate(folders)}
    container = {
        "name": "controller",
        "image": IMAGE,
        "command": [str(PROGRAM)],
        "volumeMounts": [
            {"name": n, "mountPath": at, "readOnly": True} for n, at in mounts.items()
        ],
    }
    spec = {
        "restartPolicy": "Never",
        "containers": [container],
        "volumes": [{"name": name, "hostPath": {"path": at}} for name, at in mounts.items()],
    }
    pod = f"{namespace.path}/pods/controller"
    cluster.api.create(f"{namespace.path}/pods", {"metadata": {"name": "controller"}, "spec": spec})
    eventually(lambda: cluster.api.get(pod)["status"]["phase"] != "Pending", "the pod to start")
    eventually(lambda: says_ready(cluster.api.request("GET", f"{pod}/log")), "it to lead")

    task = namespace.submit("task", "true")

    assert task.wait_for("Succeeded")
    task.delete()
    task.wait_until_gone()
    cluster.api.delete(pod)
    eventually(lambda: not cluster.api.find(pod), "the controller to stop")
