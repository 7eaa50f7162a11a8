"""Staging and the Python client, on the real cluster."""

import pytest

from harness.manifests import IMAGE
from harness.staging import RUNNER_IMAGE, claim_on, import_runner_image
from taskworker import Client, Staging


@pytest.fixture(scope="session")
def runner_image(cluster, tmp_path_factory):
    import_runner_image(cluster, tmp_path_factory.mktemp("image"))
    return RUNNER_IMAGE


@pytest.fixture
def volume(tmp_path):
    (tmp_path / "volume").mkdir()
    (tmp_path / "volume").chmod(0o777)
    return tmp_path / "volume"


@pytest.fixture
def client(cluster, namespace, volume):
    """Its tasks stay as they are submitted unless the test has a controller."""
    return Client(namespace.name, Staging("results", volume), kubeconfig=cluster.kubeconfig)


@pytest.fixture
def operator(controllers, namespace, volume, runner_image):
    """A controller that can stage, and the client's claim."""
    leader = controllers.start("--runner-image", runner_image, lease_seconds=15)
    with claim_on(volume, namespace):
        yield
    assert leader.running, "the controller exited during the test"


@pytest.fixture
def submit(client):
    def submit(identity, script='printf weights >"$TASKWORKER_OUTPUT"', **options):
        return client.submit(identity, image=IMAGE, command=["sh", "-ec", script], **options)

    return submit


@pytest.fixture
def template(namespace):
    """Of a worker that keeps the journal, and can `await_release`."""

    def template(name, script="await_release", **options):
        return namespace.manifest(name, script, **options)["spec"]["template"]

    return template


@pytest.fixture
def set_status(namespace):
    """Plays the controller's part, where only the client is under test."""

    def set_status(task, **status):
        namespace.api.patch(f"{namespace.taskworkers_path}/{task.name}/status", {"status": status})

    return set_status


@pytest.fixture
def intercept(client, monkeypatch):
    """Puts `handler(send, method, url)` between the client and its connections."""
    pool = client._api._client.rest_client.pool_manager
    request = pool.request

    def intercept(handler):
        def intercepted(method, url, **options):
            return handler(lambda url: request(method, url, **options), method, url)

        monkeypatch.setattr(pool, "request", intercepted)

    return intercept
