"""These tests import FLARE, so test_nvflare.py runs them through hack/flare.sh."""

import logging

import pytest
from nvflare.private.fed.utils.fed_utils import nvflare_fobs_initialize
from rig import LocalSite, SiteRig

from harness.controller import Controllers
from harness.inside import cluster_from_inside
from harness.staging import RUNNER_IMAGE, claim_on


@pytest.fixture(autouse=True)
def _as_in_a_flare_process(caplog):
    nvflare_fobs_initialize()
    caplog.set_level(logging.INFO)


@pytest.fixture
def errors(caplog):
    """Gives what would be in the job's error log, which FLARE streams to the server."""
    return lambda: "\n".join(
        each.getMessage() for each in caplog.records if each.levelname == "ERROR"
    )


@pytest.fixture
def local_site(tmp_path):
    return LocalSite(tmp_path / "site")


@pytest.fixture(scope="session")
def cluster():
    """One GPU, on n1. Only a gang needs n2."""
    cluster = cluster_from_inside()
    cluster.install_crds()
    none = {"nvidia.com/gpu": "0"}
    cluster.api.patch(
        "/api/v1/nodes/n2/status", {"status": {"capacity": none, "allocatable": none}}
    )
    return cluster


@pytest.fixture(scope="session")
def controllers(cluster, tmp_path_factory):
    """One leader serves all the tests."""
    controllers = Controllers(cluster.kubeconfig, tmp_path_factory.mktemp("controller"))
    controllers.start("--runner-image", RUNNER_IMAGE, "--min-run-seconds", "0", lease_seconds=15)
    yield controllers
    assert controllers.stop_all() == [0]


@pytest.fixture
def site(namespace, tmp_path):
    staging = tmp_path / "staging"
    staging.mkdir()
    with claim_on(staging, namespace) as claim:
        site = SiteRig(namespace, tmp_path / "site", staging, claim)
        yield site
        site.attest()  # Or a test that failed would leave its fence up.
