"""What a user types."""

import json
import subprocess

import pytest

from harness.api import GROUP
from harness.waiting import eventually


def test_the_example_is_applied_awaited_listed_and_read(cluster, namespace, controller):
    def kubectl(*arguments):
        return cluster.kubectl("--namespace", namespace.name, *arguments)

    kubectl("apply", "-f", "examples/hello.yaml")
    kubectl("wait", "--for=condition=Settled", "tw/hello", "--timeout=60s")

    header, row = kubectl("get", "tw").splitlines()
    cells = {name: row[header.index(name) :].partition(" ")[0] for name in header.split()}
    assert (cells["NAME"], cells["PHASE"], cells["GPUS"]) == ("hello", "Succeeded", "1")
    assert cells["NODE"] in ("n1", "n2")
    assert cells["GPU-IDS"] in ("0", "1")
    assert "Hello" in kubectl("logs", "--selector", "taskworker.dev/task-uid")
    assert "unchanged" in kubectl("apply", "-f", "examples/hello.yaml")

    kubectl("delete", "-f", "examples/hello.yaml", "--timeout=60s")
    eventually(lambda: not namespace.pods, "its pod to go")


def test_explain_describes_a_field(cluster):
    eventually(lambda: cluster.api.find(f"/openapi/v3{GROUP}"), "the schema to be published")
    assert "one at a time" in " ".join(cluster.kubectl("explain", "tw.spec.owner").split())


def undescribed(schema, path):
    for name, field in schema.get("properties", {}).items():
        if "description" not in field:
            yield f"{path}.{name}"
        yield from undescribed(field, f"{path}.{name}")
    for nested in schema.get("items"), schema.get("additionalProperties"):
        if isinstance(nested, dict):
            yield from undescribed(nested, path)


@pytest.mark.parametrize("part", ["spec", "status"])
def test_every_field_has_a_description(cluster, part):
    crd = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/taskworkers.taskworker.dev"
    [version] = cluster.api.get(crd)["spec"]["versions"]
    assert list(undescribed(version["schema"]["openAPIV3Schema"]["properties"][part], part)) == []


def test_apply_refuses_a_misspelt_spec_field(cluster, namespace, tmp_path, capfd):
    manifest = tmp_path / "task.json"
    manifest.write_text(json.dumps(namespace.manifest("task", retrys=1)))
    with pytest.raises(subprocess.CalledProcessError):
        cluster.kubectl("apply", "--namespace", namespace.name, "-f", str(manifest))
    assert 'unknown field "spec.retrys"' in capfd.readouterr().err
