"""These tests import FLARE, so test_nvflare.py runs them through hack/flare.sh."""

import pytest
from nvflare.private.fed.utils.fed_utils import nvflare_fobs_initialize
from rig import SiteRig

from harness.controller import Controllers
from harness.inside import cluster_from_inside
from harness.staging import RUNNER_IMAGE, claim_on


@pytest.fixture(scope="session")
def cluster():
    """One node with one GPU."""
    cluster = cluster_from_inside()
    cluster.install_crds()
    nvflare_fobs_initialize()
    return cluster


@pytest.fixture(scope="session")
def controllers(cluster, tmp_path_factory):
    """One leader serves all the tests."""
    controllers = Controllers(cluster.kubeconfig, tmp_path_factory.mktemp("controller"))
    controllers.start("--runner-image", RUNNER_IMAGE, lease_seconds=15)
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
