"""The operator runs in the cluster here, so these tests have a cluster to themselves."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from chart.release import NAMESPACE, Release
from harness import ROOT
from harness.accounts import Account, account_with
from harness.cluster import Cluster
from harness.grants import double_holdings
from harness.namespace import Namespace
from harness.shares import SHARES


@pytest.fixture(scope="package")
def archive(tmp_path_factory):
    """TASKWORKER_IMAGE names one from `./dev image` to test instead."""
    return os.environ.get("TASKWORKER_IMAGE") or tmp_path_factory.mktemp("image") / "image.tar"


@pytest.fixture(scope="package")
def cluster(archive):
    """It has no CRDs."""
    cluster = Cluster(f"chart-{os.getpid()}")
    try:
        with ThreadPoolExecutor() as pool:
            starting = pool.submit(cluster.run, "up")
            if not os.environ.get("TASKWORKER_IMAGE"):
                programs = ["--programs", ROOT / "build/bin"]
                subprocess.run([ROOT / "dev", "image", *programs, archive], check=True)
            starting.result()
        cluster.run("import", str(archive))
        yield cluster
    finally:
        cluster.run("down")


@pytest.fixture(scope="package")
def release(cluster):
    """With the default values. A test that changes it puts it back."""
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    cluster.api.create("/api/v1/namespaces", {"metadata": {"name": NAMESPACE, "labels": labels}})
    release = Release(cluster)
    release.install()
    return release


@pytest.fixture
def namespace(cluster, release, tmp_path):
    namespace = Namespace(cluster.api, tmp_path)
    yield namespace
    taskworkers = namespace.taskworkers
    namespace.remove()
    assert not namespace.processes
    assert not double_holdings(namespace.journal, taskworkers)


@pytest.fixture
def share(namespace, shares):
    """The path of a GPUShare for the namespace, with a limit of 4 and a weight of 3."""
    shares.set(namespace.name, limit=4, weight=3)
    return f"{SHARES}/{namespace.name}"


@pytest.fixture
def account(cluster, namespace, tmp_path):
    return lambda role: account_with(cluster, namespace, role, tmp_path)


@pytest.fixture
def controller_account(cluster, release, tmp_path):
    return Account(cluster, NAMESPACE, "taskworker-controller", tmp_path)
