"""What the values turn into. No cluster is needed."""

import re

import pytest
import yaml

from chart.tools import CHART, ToolError, only, render, run
from harness import ROOT

DEFAULTS = yaml.safe_load((CHART / "values.yaml").read_text())
MONITORING = {name: {"enabled": True} for name in ("serviceMonitor", "alerts", "dashboard")}


def pod_of(objects):
    return only(objects, "Deployment")["spec"]["template"]["spec"]


def workloads(objects):
    found = [each for each in objects if each["kind"] in ("Deployment", "DaemonSet", "Job")]
    assert len(found) == 4
    return [(each["kind"], each["spec"]["template"]) for each in found]


def blanked(values, blank):
    return {
        key: blanked(value, blank) if isinstance(value, dict) and value else blank
        for key, value in values.items()
    }


def test_helm_finds_no_fault():
    assert "0 chart(s) failed" in run("helm", "lint", "--strict", str(CHART))


def test_the_chart_has_the_programs_version():
    [version] = re.findall(r"taskworker VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == version


@pytest.mark.parametrize("blank", [None, ""])
def test_null_and_empty_mean_the_default(blank):
    expected = render(manageCRDs=True)
    assert render(**dict.fromkeys(DEFAULTS, blank)) == expected

    leaves = blanked(DEFAULTS, blank)
    for name in MONITORING:
        leaves[name]["enabled"] = True
    assert render(**leaves) == render(manageCRDs=True, **MONITORING)


def test_a_blank_limit_is_none_and_a_number_may_be_quoted():
    objects = render(resources={"limits": {"memory": None}}, replicas="3")

    assert pod_of(objects)["containers"][0]["resources"]["limits"] == {}
    assert only(objects, "Deployment")["spec"]["replicas"] == 3


def test_false_and_zero_are_not_empty():
    off = {"protectFinalizer": False, "checkBeforeUninstall": False, "agent": {"enabled": False}}
    objects = render(**off, replicas=0)
    assert not {each["kind"] for each in objects} & {
        "ValidatingAdmissionPolicy",
        "Job",
        "DaemonSet",
    }
    assert only(objects, "Deployment")["spec"]["replicas"] == 0

    assert "spec.priority of at most 0" in str(render(sitePolicy={"maxPriority": 0}))


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"pauseAdmision": True}, "pauseAdmision"),
        ({"pauseAdmission": "false"}, "pauseAdmission"),
        ({"image": {"tag": 1.10}}, "tag"),
        ({"image": {"digest": "abc"}}, "digest"),
        ({"agent": {"runtimeSocket": "unix:///run/crio/crio.sock"}}, "runtimeSocket"),
        ({"sitePolicy": {"image": ["example.org/"]}}, "image"),
        ({"sitePolicy": {"images": "example.org/"}}, "images"),
        ({"sitePolicy": {"images": ["example.org/*"]}}, "images"),
        ({"sitePolicy": {"hostPaths": [""]}}, "hostPaths"),
    ],
)
def test_a_mistake_is_refused_by_name(values, named):
    with pytest.raises(ToolError, match=rf"(?s)specifications of the schema.*{named}"):
        render(**values)


def test_one_override_moves_every_image():
    digest = "sha256:" + "0" * 64
    image = {"registry": "mirror.example:5000/gpu/", "digest": digest, "pullSecrets": ["mirror"]}
    objects = render(image=image)

    expected = f"mirror.example:5000/gpu/taskworker@{digest}"
    for _, template in workloads(objects):
        pod = template["spec"]
        containers = pod["containers"] + pod.get("initContainers", [])
        assert {each["image"] for each in containers} == {expected}
        assert pod["imagePullSecrets"] == [{"name": "mirror"}]
    assert f"--runner-image={expected}" in pod_of(objects)["containers"][0]["args"]


def test_settings_reach_the_controller():
    objects = render(
        admission="passthrough",
        site="a: $(b)",
        gpuResource="amd.com/gpu",
        runnerImage="example.org/run:1",
        leaseSeconds=30,
        attest={"deletedNodes": True, "outOfService": True},
    )

    assert set(pod_of(objects)["containers"][0]["args"]) >= {
        "--admission=passthrough",
        "--site=a: $$(b)",
        "--gpu-resource=amd.com/gpu",
        "--runner-image=example.org/run:1",
        "--lease-duration=30",
        "--attest-deleted-nodes",
        "--attest-out-of-service",
    }
    assert "create" in verbs_on("attestations", objects)["taskworker-controller"]


def test_the_agent_is_left_out_where_it_would_be_refused_unless_asked_for():
    def kinds(*options, **values):
        return {each["kind"] for each in render(*options, **values)}

    for api in "security.openshift.io/v1", "auto.gke.io/v1":
        assert "DaemonSet" not in kinds("--api-versions", api)
        assert "DaemonSet" in kinds("--api-versions", api, agent={"enabled": True})


def verbs_on(resource, objects):
    return {
        role["metadata"]["name"]: rule["verbs"]
        for role in objects
        for rule in role.get("rules", [])
        if {resource, "*"} & set(rule["resources"])
    }


def test_only_an_optional_role_touches_secrets():
    assert verbs_on("secrets", render()) == {}
    assert verbs_on("secrets", render(flareLauncherRole=True)) == {
        "taskworker-flare-launcher": ["create", "patch", "delete"]
    }


def test_the_service_monitor_leads_to_the_replicas_alone():
    objects = render(**MONITORING, podLabels={"app.kubernetes.io/component": "other", "a": "b"})
    monitor, service = only(objects, "ServiceMonitor")["spec"], only(objects, "Service")

    assert monitor["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert monitor["endpoints"][0]["port"] == service["spec"]["ports"][0]["name"]
    for kind, template in workloads(objects):
        labels = template["metadata"]["labels"]
        assert (service["spec"]["selector"].items() <= labels.items()) == (kind == "Deployment")
        assert labels["a"] == "b"


def test_the_charts_crds_are_those_in_crds():
    files = sorted((ROOT / "crds").iterdir())
    assert [file.resolve() for file in files] == sorted((CHART / "definitions").iterdir())

    rendered = render("--show-only", "templates/crds.yaml", manageCRDs=True)
    written = [each for file in files for each in yaml.safe_load_all(file.read_text())]
    for each in rendered + written:
        each["metadata"] = each["metadata"]["name"]
    assert len(rendered) == len(written)
    assert all(each in rendered for each in written)
