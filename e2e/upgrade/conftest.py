"""A cluster of its own, which starts with the CRDs of the last release."""

import os
import subprocess
from pathlib import Path

import pytest

from harness import ROOT
from harness.cluster import Cluster


@pytest.fixture(scope="module")
def release():
    return Path(subprocess.check_output([ROOT / "hack/release.sh"], text=True).strip())


@pytest.fixture(scope="module")
def cluster(release):
    cluster = Cluster(f"upgrade-{os.getpid()}")
    try:
        cluster.run("up")
        cluster.install_crds(release / "crds")
        yield cluster
    finally:
        cluster.run("down")
