"""The package installs, and imports with no dependency. This needs no cluster or index."""

import shutil
import subprocess
import sys

import pytest

from harness import ROOT

SOURCE = ROOT / "clients/python"


def pip(command, *arguments):
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "pip", command, *offline, *arguments], check=True)


def wheel(folder):
    pip("wheel", "--wheel-dir", folder, SOURCE)
    [built] = folder.glob("taskworker-*-py3-none-any.whl")
    return built


def git_url(folder):
    shutil.copytree(SOURCE, folder / "clients/python")
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "Copy"]:
        subprocess.run([*git, *command], check=True, capture_output=True)
    return f"git+file://{folder}#subdirectory=clients/python"


@pytest.mark.parametrize("make", [wheel, git_url])
def test_it_installs(tmp_path, make):
    target = tmp_path / "installed"

    pip("install", "--no-compile", "--target", target, make(tmp_path / "source"))

    def files(folder):
        return {each.relative_to(folder) for each in folder.glob("taskworker/**/*.py")}

    assert files(target) == files(SOURCE / "src")
    assert (target / "taskworker/py.typed").exists()
    without_site_packages = [sys.executable, "-S", "-E", "-m", "taskworker", "prune", "--help"]
    assert "--mounted-at" in subprocess.check_output(without_site_packages, cwd=target, text=True)
