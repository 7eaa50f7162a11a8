"""The client finds its credentials as kubectl does, and needs only the documented permissions."""

import base64
import json
import subprocess
import sys
from urllib.parse import urlsplit

from harness import ROOT
from harness.mounts import with_own_mounts
from taskworker import Client

COORDINATOR = """
from taskworker import Client, TaskCancelled

client = Client()
task = client.submit("task", image="unused", resource_spec={"@default": {"num_of_gpus": 99}})
try:
    task.wait_until(lambda task: task.cancel(), 60)
except TaskCancelled:
    print(client.namespace, task.phase)
"""


def test_a_named_context_needs_no_current_one(cluster, namespace, tmp_path):
    config = json.loads(cluster.kubeconfig.read_text())
    del config["current-context"]
    [context] = config["contexts"]
    context["context"]["namespace"] = namespace.name
    (path := tmp_path / "config").write_text(json.dumps(config))

    client = Client(kubeconfig=path, context=context["name"])

    assert client.namespace == namespace.name


def test_in_a_pod_it_uses_its_service_account(cluster, namespace, controller, tmp_path):
    rbac = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{namespace.name}"
    named = {"metadata": {"name": "coordinator"}}
    verbs = ["create", "list", "watch", "patch"]
    rule = {"apiGroups": ["taskworker.dev"], "resources": ["taskworkers"], "verbs": verbs}
    binding = {
        "roleRef": {"kind": "Role", "name": "coordinator"},
        "subjects": [{"kind": "ServiceAccount", "name": "default"}],
    }
    cluster.api.create(f"{rbac}/roles", {**named, "rules": [rule]})
    cluster.api.create(f"{rbac}/rolebindings", {**named, **binding})
    issued = cluster.api.create(f"{namespace.path}/serviceaccounts/default/token", {"spec": {}})
    server = json.loads(cluster.kubeconfig.read_text())["clusters"][0]["cluster"]
    account = tmp_path / "run/secrets/kubernetes.io/serviceaccount"
    account.mkdir(parents=True)
    (account / "token").write_text(issued["status"]["token"])
    (account / "ca.crt").write_bytes(base64.b64decode(server["certificate-authority-data"]))
    (account / "namespace").write_text(namespace.name)
    address = urlsplit(server["server"])
    as_in_a_pod = [
        *with_own_mounts(f'mount --no-mtab --bind {tmp_path}/run /var/run; exec "$@"'),
        *("env", "-i", f"HOME={tmp_path}", f"PYTHONPATH={ROOT}/clients/python/src"),
        f"KUBERNETES_SERVICE_HOST={address.hostname}",
        f"KUBERNETES_SERVICE_PORT={address.port}",
    ]

    printed = subprocess.check_output([*as_in_a_pod, sys.executable, "-Bc", COORDINATOR], text=True)

    assert printed == f"{namespace.name} Cancelled\n"
