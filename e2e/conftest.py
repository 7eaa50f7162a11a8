"""One cluster for each pytest process; a namespace and fresh controllers for each test."""

import json
import os
from contextlib import closing

import pytest

from harness import ROOT
from harness.cluster import Cluster
from harness.controller import Controllers
from harness.grants import double_holdings
from harness.namespace import Namespace
from harness.shares import Shares

# test_nvflare.py and test_carry.py run these, each in a network of its own.
collect_ignore = ["flare", "carry"]

WITH_OWN_CLUSTER = {
    "chart",
    "test_api_live.py",
    "test_demo.py",
    "test_dev_cluster.py",
    "test_nvflare.py",
    "test_tutorial.py",
}


@pytest.fixture(scope="session")
def cluster():
    """Nodes n1 and n2 with two GPUs each. TASKWORKER_CLUSTER names a running one to use instead."""
    borrowed = os.environ.get("TASKWORKER_CLUSTER")
    cluster = Cluster(borrowed or f"e2e-{os.getpid()}")
    try:
        if not borrowed:
            cluster.run("up")
        cluster.install_crds()
        yield cluster
    finally:
        if not borrowed:
            cluster.run("down")


@pytest.fixture
def controllers(cluster, tmp_path):
    """Starts replicas on demand. Whichever still run at the end must stop cleanly."""
    controllers = Controllers(cluster.kubeconfig, tmp_path)
    yield controllers
    assert set(controllers.stop_all()) <= {0}


@pytest.fixture
def controller(controllers):
    """One leader, which must last the whole test."""
    leader = controllers.start(lease_seconds=15)
    yield leader
    assert leader.running, "the controller exited during the test"


@pytest.fixture
def start(controllers):
    """Starts a leader. It knows of all that the test has made so far, so nothing needs awaiting."""
    return lambda *arguments: controllers.start(*arguments, lease_seconds=15)


@pytest.fixture
def namespace(cluster, controllers, tmp_path):
    """After every test: no GPU had two holders, and no task, pod or process stays behind."""
    namespace = Namespace(cluster.api, tmp_path)
    yield namespace
    taskworkers = namespace.taskworkers
    if any(each["metadata"].get("finalizers") for each in taskworkers + namespace.pods):
        controllers.ensure_one_works()
    namespace.remove()
    assert not namespace.processes
    assert not double_holdings(namespace.journal, taskworkers)


@pytest.fixture
def neighbours(namespace, tmp_path):
    """Another tenant's namespace."""
    neighbours = Namespace(namespace.api, tmp_path)
    yield neighbours
    neighbours.remove()


@pytest.fixture
def shares(cluster):
    with closing(Shares(cluster.api)) as shares:
        yield shares


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    config.addinivalue_line("markers", "own_cluster: starts a cluster other than the shared one")
    for item in items:
        if item.path.relative_to(ROOT / "e2e").parts[0] in WITH_OWN_CLUSTER:
            item.add_marker("own_cluster")
    yield
    # Each of the two processes starts on one half, and neither should end alone on a long test.
    longest = [item for item in items if item.path.name == "test_nvflare.py"]
    for place, item in zip((0, len(items) // 2), longest, strict=False):
        items.remove(item)
        items.insert(place, item)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"no test may be skipped in CI: {report.longrepr}"
    if report.failed:
        report.sections += explain(item.funcargs)
    return report


def explain(fixtures):
    sections = []
    if namespace := fixtures.get("namespace"):
        try:
            sections.append((namespace.name, json.dumps(namespace.describe(), indent=1)))
        except Exception as error:  # the API server may be what is broken
            sections.append((namespace.name, f"could not be read: {error}"))
    if controllers := fixtures.get("controllers"):
        sections += [(str(each.log_file), each.log[-20_000:]) for each in controllers.replicas]
    return sections
