"""taskworker-flare init and doctor. The example runs both on a provisioned site too."""

import json
import sys

import pytest

from taskworker.nvflare.cli import main
from taskworker.nvflare.lifetime import TASK_EXECUTOR
from taskworker.nvflare.site import Site

OPTIONS = (
    "--image",
    "example.org/a:1",
    "--staging-claim",
    "results",
    "--staging-path",
    "/mnt/results",
)
GPU_MANAGER = "nvflare.app_common.resource_managers.gpu_resource_manager.GPUResourceManager"


@pytest.fixture
def run(monkeypatch, capsys):
    def run(command, site, *options):
        (site.folder / "startup/fed_client.json").touch()
        monkeypatch.setattr(sys, "argv", ["taskworker-flare", command, str(site.folder), *options])
        return main(), "".join(capsys.readouterr())

    return run


def files_of(site):
    return {path.name: path.read_text() for path in (site.folder / "local").iterdir()}


@pytest.mark.parametrize(
    ("gpus", "allowed", "manager", "added"),
    [
        (0, "nvflare.app_common.workflows.", "PassthroughResourceManager", []),
        (2, "nvflare.app_common.", "GPUResourceManager", [TASK_EXECUTOR]),
    ],
)
def test_init_changes_no_more_than_it_must(run, local_site, gpus, allowed, manager, added):
    components = [{"path": GPU_MANAGER, "args": {"num_of_gpus": gpus}}, {"path": "own.Widget"}]
    default = {"class_allow_list": [allowed], "components": components}
    (local_site.folder / "local/resources.json.default").write_text(json.dumps(default))

    assert run("init", local_site, *OPTIONS)[0] == 0

    files = files_of(local_site)
    resources = json.loads(files["resources.json"])
    assert [each["path"].split(".")[-1] for each in resources["components"]] == [manager, "Widget"]
    assert resources["class_allow_list"] == [allowed, *added]
    assert Site.read("site", local_site.folder / "local").staging_path == "/mnt/results"
    for options, code in (OPTIONS, 0), ((), 0), ((*OPTIONS, "-n", "other"), 2):
        assert run("init", local_site, *options)[0] == code
        assert files_of(local_site) == files


def test_init_names_what_it_lacks(run, local_site):
    assert run("init", local_site, *OPTIONS[:2]) == (
        2,
        "taskworker-flare: init needs --staging-claim, --staging-path\n",
    )
    assert not files_of(local_site)


def test_doctor_names_each_fault_and_leaves_nothing(run, site, tmp_path):
    def complaint(**settings):
        site.configure(**settings)
        code, output = run("doctor", site)
        assert code == 1
        return output

    assert "Run taskworker-flare init" in complaint()
    run("init", site)

    assert "no folder that you may write" in complaint(staging_path=str(tmp_path / "absent"))
    assert "not where staging_claim is mounted" in complaint(staging_path=str(site.custom))
    assert "set `python`" in complaint(python="python2")

    site.configure()
    out_of_its_reach = set(site.staging.glob("*/*/*"))  # From the run with the wrong staging_path.
    code, output = run("doctor", site, "--gpus", "1")
    assert (code, output.count("ok    ")) == (0, 6), output
    assert set(site.staging.glob("*/*/*")) == out_of_its_reach


def test_doctor_names_missing_rights(run, site, cluster, tmp_path):
    config = json.loads(cluster.kubectl("config", "view", "--raw", "--output", "json"))
    token = cluster.kubectl("create", "token", "default", "--namespace", site.namespace.name)
    config["users"][0]["user"] = {"token": token.strip()}
    (tmp_path / "kubeconfig").write_text(json.dumps(config))
    site.configure(kubeconfig=str(tmp_path / "kubeconfig"))
    run("init", site)

    code, output = run("doctor", site)

    assert code == 1
    assert "may not create, list, watch, patch, delete TaskWorkers" in output
