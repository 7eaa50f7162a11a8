"""The plugin, with the test's namespace as that of its context."""

import json
import os
from contextlib import closing

import pytest
from plugin import Plugin

from harness.hollow_nodes import HollowNodes


def write_kubeconfig(cluster, namespace, file, token=None):
    config = json.loads(cluster.kubeconfig.read_text())
    config["contexts"][0]["context"]["namespace"] = namespace.name
    if token:
        config["users"][0]["user"] = {"token": token}
    file.write_text(json.dumps(config))
    return file


@pytest.fixture
def plugin(cluster, namespace, tmp_path):
    # A name that every suggested command has to quote.
    kubeconfig = write_kubeconfig(cluster, namespace, tmp_path / "admin's $config")
    plugin = Plugin(kubeconfig, cluster._environment["PATH"])
    yield plugin
    for terminal in plugin.terminals:
        terminal.close()


@pytest.fixture
def tenant(cluster, namespace, plugin, tmp_path):
    """May read the TaskWorkers, pods and logs of the namespace, and nothing else."""
    rbac = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{namespace.name}"
    rule = {
        "apiGroups": ["", "taskworker.dev"],
        "resources": ["taskworkers", "pods", "pods/log"],
        "verbs": ["get", "list", "watch"],
    }
    binding = {
        "roleRef": {"kind": "Role", "name": "reader"},
        "subjects": [{"kind": "ServiceAccount", "name": "default"}],
    }
    cluster.api.create(f"{rbac}/roles", {"metadata": {"name": "reader"}, "rules": [rule]})
    cluster.api.create(f"{rbac}/rolebindings", {"metadata": {"name": "reader"}, **binding})
    token = cluster.api.create(f"{namespace.path}/serviceaccounts/default/token", {"spec": {}})
    file = write_kubeconfig(cluster, namespace, tmp_path / "tenant", token["status"]["token"])
    return Plugin(file, plugin.path)


@pytest.fixture
def offline(tmp_path):
    return Plugin(tmp_path / "no-kubeconfig", os.environ["PATH"])


@pytest.fixture
def nodes(cluster):
    """Name it before the other fixtures, so that it outlasts the namespace."""
    with closing(HollowNodes(cluster.kubeconfig)) as nodes:
        yield nodes
