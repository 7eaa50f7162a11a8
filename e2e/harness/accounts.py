"""Service accounts, such as those with the chart's roles, and their own credentials."""

import json
import subprocess
from pathlib import Path

from harness import ROOT
from testbed.api import Api, ApiError, Json
from testbed.cluster import Cluster
from testbed.namespace import Namespace
from testbed.waiting import eventually

RBAC = "/apis/rbac.authorization.k8s.io/v1"


class Account:
    def __init__(self, cluster: Cluster, namespace: str, name: str, folder: Path) -> None:
        """The service account must exist."""
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token"
        config = json.loads(cluster.kubeconfig.read_text())
        config["users"][0]["user"] = {"token": cluster.api.create(path, {})["status"]["token"]}
        self.kubeconfig = folder / f"{name}.kubeconfig"
        self.kubeconfig.write_text(json.dumps(config))
        self.api = Api(self.kubeconfig)

    def plugin(self, *arguments: str) -> str:
        """Runs `kubectl taskworker`, which must succeed, and returns what it printed."""
        program = str(ROOT / "build/bin/kubectl-taskworker")
        command = [program, arguments[0], "--kubeconfig", str(self.kubeconfig), *arguments[1:]]
        return subprocess.check_output(command, text=True, timeout=120)

    def may(self, verb: str, resource: str, namespace: str = "", name: str = "") -> bool:
        """`resource` is spelt as for kubectl: taskworkers.taskworker.dev/status."""
        kind, _, subresource = resource.partition("/")
        plural, _, group = kind.partition(".")
        asked = {"verb": verb, "resource": plural, "group": group, "subresource": subresource}
        review = {"spec": {"resourceAttributes": {**asked, "namespace": namespace, "name": name}}}
        answer = self.api.create("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", review)
        return bool(answer["status"]["allowed"])


def account_with(cluster: Cluster, home: Namespace, role: str, folder: Path) -> Account:
    """Binds taskworker-ROLE: a coordinator's in its namespace, and the others everywhere."""
    cluster.api.create(f"{home.path}/serviceaccounts", {"metadata": {"name": role}})
    binding = {
        "metadata": {"generateName": "test-"},
        "roleRef": {"kind": "ClusterRole", "name": f"taskworker-{role}"},
        "subjects": [{"kind": "ServiceAccount", "name": role, "namespace": home.name}],
    }
    scope = f"namespaces/{home.name}/" if role == "coordinator" else "cluster"
    cluster.api.create(f"{RBAC}/{scope}rolebindings", binding)

    account = Account(cluster, home.name, role, folder)
    listed = "nodeinventories" if role == "inventory-viewer" else "taskworkers"
    eventually(lambda: account.may("list", f"{listed}.taskworker.dev", home.name), "the binding")
    return account


def refusal(api: Api, method: str, path: str, body: Json | None = None) -> str:
    """The code and words with which the API server would refuse it, or "". It changes nothing."""
    kind = "merge-patch+json" if method == "PATCH" else "json"
    try:
        api.request(method, f"{path}?dryRun=All", body, f"application/{kind}")
    except ApiError as error:
        return str(error)
    return ""
