"""A site's limits on images, service accounts, host mounts and priority."""

import pytest

from harness.accounts import refusal
from harness.waiting import eventually

GOOD = "example.org/team/trainer:1"
# If values were pasted into the expression, this one would allow every image.
ODD = "x'\"\\]||true||[\"'{{.Release.Name}}"
POLICY = {
    "images": ["example.org/team/", "other.example/tool", "hub.example", ODD],
    "serviceAccounts": ["default", "trainer"],
    "hostPaths": ["/data/scans/"],
    "maxPriority": 10,
    "priorityClasses": ["batch"],
}


def template(image=GOOD, **pod):
    return {"spec": {"containers": [{"name": "worker", "image": image}], **pod}}


def task(name="probe", **spec):
    kind = {"apiVersion": "taskworker.dev/v1alpha1", "kind": "TaskWorker"}
    return {**kind, "metadata": {"name": name}, "spec": spec}


def mounting(path):
    return template(volumes=[{"name": "v", "hostPath": {"path": path}}])


ALLOWED = [
    template(),
    template("other.example/tool"),
    template("other.example/tool:2"),
    template("other.example/tool@sha256:" + "0" * 64),
    template(ODD),
    template(serviceAccountName="trainer", priorityClassName="batch"),
    template(initContainers=None, volumes=None, serviceAccountName=None, priorityClassName=None),
    template(serviceAccountName="", priorityClassName=""),
    template(volumes=[{"name": "v", "emptyDir": {}, "hostPath": None, "image": None}]),
    template(volumes=[{"name": "v", "image": {"reference": GOOD}}]),
    mounting("/data/scans"),
    mounting("/data/scans/2026"),
]
BAD = {"name": "bad", "image": "bad:1"}
REFUSED = [
    (template("bad:1"), "the image bad:1; use one from: example.org/team/, other.example/tool"),
    (template("example.org/team-b/trainer"), "the image"),
    (template("other.example/toolbox"), "the image"),
    (template("other.example/tool/box"), "the image"),
    (template("hub.example:5000/trainer"), "the image"),
    (template(containers=[{"name": "worker", "image": GOOD}, BAD]), "the image bad:1"),
    (template(initContainers=[BAD]), "the image bad:1"),
    (template(volumes=[{"name": "v", "image": {"reference": "bad:1"}}]), "the image bad:1"),
    (template(serviceAccountName="admin"), "the service account admin; set serviceAccountName"),
    (template(serviceAccountName="", serviceAccount="admin"), "the service account admin"),
    (template(priorityClassName="system-node-critical"), "the priority class system-node-critical"),
    (mounting("/"), "the host path /; use a PersistentVolumeClaim, or a path under: /data/scans/"),
    (mounting("/data/scans-b"), "the host path"),
    (mounting("/data/scans/.."), "the host path"),
]


@pytest.fixture
def verdict(namespace):
    return lambda **spec: refusal(namespace.api, "POST", namespace.taskworkers_path, task(**spec))


@pytest.fixture
def enforce(release, namespace, verdict):
    """The API server takes up to a second to follow a policy, in both directions."""
    worst = {**mounting("/")["spec"], "serviceAccountName": "admin"}

    def enforce(policy):
        release.set_values(sitePolicy=policy)
        eventually(lambda: verdict(template={"spec": worst}), "the policy")

    yield enforce
    release.set_values()
    eventually(lambda: not verdict(template={"spec": worst}), "the policy to end")


def test_new_work_is_judged_and_older_work_is_left_alone(namespace, enforce, verdict):
    running = namespace.submit("running", priority=50)
    queued = namespace.submit("queued", gpus=99, priority=50)
    reserved = namespace.create(task("reserved", reservation={"seconds": 600}))
    running.wait_until_alive()

    enforce(POLICY)

    assert [verdict(template=each) for each in ALLOWED] == [""] * len(ALLOWED)
    for each, words in REFUSED:
        late = refusal(namespace.api, "PATCH", reserved.path, {"spec": {"template": each}})
        for answer in verdict(template=each), late:
            assert f"this site does not allow {words}" in answer
    assert not refusal(namespace.api, "PATCH", reserved.path, {"spec": {"template": template()}})
    assert not verdict(reservation={"seconds": 1}, priority=10)
    assert not verdict(template=template(), nodes=64, topologyKey="rack")
    assert "does not allow the image" in verdict(template=template("bad:1"), nodes=2)
    assert "at most 10" in verdict(template=template(), priority=11)
    assert "at most 10" in refusal(namespace.api, "PATCH", queued.path, {"spec": {"priority": 51}})

    assert "this site does not allow" in verdict(**namespace.manifest("running")["spec"])
    queued.edit(priority=40)
    queued.cancel()
    running.release()
    queued.wait_for("Cancelled")
    running.wait_for("Succeeded")


def test_host_paths_can_be_forbidden_outright(enforce, verdict):
    enforce({"forbidHostPaths": True})

    assert "the host path /data/scans; use a" in verdict(template=mounting("/data/scans"))
    assert not verdict(template=template("any:1", serviceAccountName="any"), priority=99)
