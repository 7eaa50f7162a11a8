"""Policies and webhooks on the pods of one namespace, in force for as long as a `with` lasts."""

import base64
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from harness import ROOT
from testbed.api import ApiError, Json
from testbed.cluster import Cluster
from testbed.manifests import IMAGE
from testbed.namespace import Namespace
from testbed.waiting import eventually

ADMISSION = "/apis/admissionregistration.k8s.io/v1"
REFUSAL = "the image scanner is restarting"


def _pods_of(namespace: Namespace, *operations: str) -> tuple[list[Json], Json]:
    rule = {
        "apiGroups": [""],
        "apiVersions": ["v1"],
        "operations": operations,
        "resources": ["pods"],
    }
    return [rule], {"matchLabels": {"kubernetes.io/metadata.name": namespace.name}}


def _has_effect(namespace: Namespace) -> bool:
    spec = {"activeDeadlineSeconds": 1, "containers": [{"name": "probe", "image": IMAGE}]}
    pod = {"metadata": {"name": "probe"}, "spec": spec}
    try:
        admitted = namespace.api.create(f"{namespace.path}/pods?dryRun=All&timeout=1s", pod)
    except (ApiError, ConnectionError):  # A timeout can also close the connection.
        return True
    return len(admitted["spec"]["containers"]) > 1


@contextmanager
def _in_force(namespace: Namespace, objects: dict[str, Json]) -> Iterator[None]:
    for plural, body in objects.items():
        namespace.api.create(
            f"{ADMISSION}/{plural}", {"metadata": {"name": namespace.name}, **body}
        )
    try:
        eventually(lambda: _has_effect(namespace), "the API server to apply it")
        yield
    finally:
        for plural in objects:
            namespace.api.delete(f"{ADMISSION}/{plural}/{namespace.name}")


def denying_policy(
    _: Cluster, namespace: Namespace, allowed: str = "false"
) -> AbstractContextManager[None]:
    rules, selector = _pods_of(namespace, "CREATE", "UPDATE")
    policy = {
        "matchConstraints": {"resourceRules": rules, "namespaceSelector": selector},
        "validations": [{"expression": allowed, "message": REFUSAL}],
    }
    binding = {"policyName": namespace.name, "validationActions": ["Deny"]}
    objects: dict[str, Json] = {
        "validatingadmissionpolicies": {"spec": policy},
        "validatingadmissionpolicybindings": {"spec": binding},
    }
    return _in_force(namespace, objects)


@contextmanager
def webhook(cluster: Cluster, namespace: Namespace, behaviour: str) -> Iterator[None]:
    """See webhook_server.py for the behaviours."""
    with tempfile.TemporaryDirectory() as folder:
        certificate, key = Path(folder, "crt"), Path(folder, "key")
        request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=a"
        files = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
        subprocess.run([*request.split(), *map(str, files)], check=True, capture_output=True)
        inside = [str(ROOT / "dev"), "cluster", "--name", cluster.name, "exec"]
        python = ["env", f"PYTHONPATH={ROOT / 'e2e'}", sys.executable, "-B"]
        command = [*inside, *python, "-m", "harness.webhook_server", str(certificate), str(key)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
            assert server.stdout
            rules, selector = _pods_of(namespace, "CREATE")
            hook = {
                "name": "test.taskworker.dev",
                "rules": rules,
                "namespaceSelector": selector,
                "clientConfig": {
                    "url": f"https://127.0.0.1:{int(server.stdout.readline())}/{behaviour}",
                    "caBundle": base64.b64encode(certificate.read_bytes()).decode(),
                },
                "admissionReviewVersions": ["v1"],
                "sideEffects": "None",
                "timeoutSeconds": 30,
            }
            with _in_force(namespace, {"mutatingwebhookconfigurations": {"webhooks": [hook]}}):
                yield


def denying_webhook(cluster: Cluster, namespace: Namespace) -> AbstractContextManager[None]:
    return webhook(cluster, namespace, "deny")
