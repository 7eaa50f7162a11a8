"""Installed outside the checkout, by CMake or from the Debian package, the programs work."""

import subprocess

import pytest

from harness import ROOT, controller
from harness.staging import RUNNER_IMAGE, claim_on

PROGRAMS = [
    "kubectl-taskworker",
    "kubectl_complete-taskworker",
    "taskworker-agent",
    "taskworker-controller",
    "taskworker-run",
]
CRDS = sorted(file.name for file in (ROOT / "crds").iterdir())


def output_of(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def files_under(folder):
    return sorted(str(each.relative_to(folder)) for each in folder.rglob("*") if each.is_file())


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    output_of("cpack", "--config", ROOT / "build/CPackConfig.cmake", "-B", folder)
    [package] = folder.glob("taskworker_*.deb")
    return package


@pytest.fixture
def unpacked(package, tmp_path):
    output_of("dpkg-deb", "--extract", package, tmp_path / "root")
    return tmp_path / "root/usr"


def test_both_ways_install_the_same_files(package, unpacked, tmp_path):
    prefix = tmp_path / "prefix"
    output_of("cmake", "--install", ROOT / "build", "--prefix", prefix, "--component", "programs")

    expected = [f"bin/{each}" for each in PROGRAMS] + [
        f"share/taskworker/crds/{each}" for each in CRDS
    ]
    assert files_under(prefix) == files_under(unpacked) == expected
    assert not any(each.is_symlink() for each in unpacked.rglob("*"))
    assert "libspdlog" in output_of("dpkg-deb", "--field", package, "Depends")


def test_the_package_runs_a_staged_task(
    cluster, controllers, namespace, unpacked, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(controller, "PROGRAM", unpacked / "bin/taskworker-controller")
    cluster.kubectl("apply", "-f", str(unpacked / "share/taskworker/crds"))
    output_of(ROOT / "dev", "runner-image", "--program", unpacked / "bin/taskworker-run", "run.tar")
    cluster.run("import", "run.tar")
    controllers.start("--runner-image", RUNNER_IMAGE, lease_seconds=15)
    volume = tmp_path / "volume"
    volume.mkdir()

    with claim_on(volume, namespace) as claim:
        script = 'printf weights >"$TASKWORKER_OUTPUT"'
        status = namespace.submit("task", script, staging={"claimName": claim}).wait_for(
            "Succeeded"
        )

    assert (volume / status["result"]["path"]).read_text() == "weights"
    plugin = [unpacked / "bin/kubectl-taskworker", "--kubeconfig", cluster.kubeconfig]
    output_of(plugin[0], "unsettled", *plugin[1:], "-n", namespace.name, "--timeout", "120s")
