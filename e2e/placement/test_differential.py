"""Whatever kube-scheduler binds as a plain pod is bound as a TaskWorker, on random clusters."""

import copy
import random
from collections import Counter

import pytest

from harness.hollow_nodes import LABEL
from harness.manifests import IMAGE
from harness.placing import set_defaults, stop
from harness.waiting import eventually

HOST = "kubernetes.io/hostname"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
APPS = ["cache", "store"]
TEMPLATES = 8
MOST_SECONDS = 15
MOST_PODS = 3


def container(**fields):
    return {"name": "worker", "image": IMAGE, "command": ["true"], **fields}


def port(number):
    return [{"containerPort": number, "hostPort": number}]


def make_cluster(dice, namespace, nodes):
    """Returns the names of its nodes."""
    names = []
    for number in range(6):
        taints = [{"key": "sandboxed", "effect": "NoSchedule"}] if dice.random() < 0.2 else None
        node = nodes.add(
            f"node{number}", dice.choice([1, 2, 4]), {"zone": dice.choice("abc")}, taints
        )
        node.offer(
            {"ephemeral-storage": dice.choice(["50Gi", "2Ti"]), "rdma/hca": dice.choice("01")}
        )
        names.append(node.name)
    for number, name in enumerate(dice.sample(names, 4)):
        load = {"limits": {"memory": dice.choice(["1Gi", "20Gi"]), "cpu": dice.choice("16")}}
        spec = {"nodeName": name, "containers": [container(resources=load, ports=port(8080))]}
        metadata = {"name": f"neighbour-{number}", "labels": {"app": APPS[number % 2]}}
        namespace.api.create(f"{namespace.path}/pods", {"metadata": metadata, "spec": spec})
    set_defaults(namespace, memory=dice.choice(["1Gi", "16Gi"]), cpu=dice.choice("12"))
    return names


def make_template(dice, sandbox):
    """Returns it, and the kind of volume that it is to have, if any."""
    limits = {"nvidia.com/gpu": dice.choice("112")}
    worker = container(resources={"limits": limits})
    spec = {"containers": [worker], "nodeSelector": {LABEL: "true"}}
    app, key = dice.choice(APPS), dice.choice([HOST, "zone"])
    term = {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key}
    spread = {**term, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    traits = [
        (limits, {"rdma/hca": "1"}),
        (limits, {"ephemeral-storage": "200Gi"}),
        (worker, {"ports": port(8080)}),
        (spec, {"runtimeClassName": sandbox}),
        (spec, {"affinity": {"podAffinity": {REQUIRED: [term]}}}),
        (spec, {"affinity": {"podAntiAffinity": {REQUIRED: [term]}}}),
        (spec, {"topologySpreadConstraints": [spread]}),
    ]
    for part, fields in dice.sample(traits, 2):
        part.update(fields)
    volume = dice.choice([None, None, "claim", "ephemeral"])
    return {"metadata": {"labels": {"app": app}}, "spec": spec}, volume


def binds_as_a_pod(namespace, name, template):
    pod = {**template, "metadata": {**template["metadata"], "name": name}}
    path = f"{namespace.path}/pods/{name}"
    namespace.api.create(f"{namespace.path}/pods", pod)

    def verdict():
        now = namespace.api.get(path)
        waits_for_claim = "ephemeral volume controller" in str(now["status"])
        refused = "Unschedulable" in str(now["status"]) and not waits_for_claim
        return now if refused or "nodeName" in now["spec"] else None

    bound = "nodeName" in eventually(verdict, f"a verdict on {name}")["spec"]
    namespace.api.delete(path)
    eventually(lambda: not namespace.api.find(path), f"{name} to go")
    return bound


@pytest.mark.parametrize("seed", range(3))
def test_what_binds_as_a_pod_binds_as_a_task(seed, namespace, nodes, storage, sandbox, start):
    dice = random.Random(seed)
    names = make_cluster(dice, namespace, nodes)
    start()
    since = namespace.api.get(f"{namespace.path}/pods")["metadata"]["resourceVersion"]

    def with_volume(template, kind, claim):
        result = copy.deepcopy(template)
        if kind:
            source = storage.claim(claim) if kind == "claim" else storage.ephemeral()
            result["spec"]["volumes"] = [{"name": "data", **source}]
        return result

    bound = []
    for number in range(TEMPLATES):
        template, volume = make_template(dice, sandbox)
        storage.remove_volumes()
        for name in dice.sample(names, 2) * MOST_PODS if volume else []:
            storage.add_volume(name)
        if not binds_as_a_pod(namespace, f"p{number}", with_volume(template, volume, f"p{number}")):
            continue
        gpus = int(template["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/gpu"])
        template = with_volume(template, volume, f"t{number}")
        task = namespace.submit(f"t{number}", gpus=gpus, template=template)
        task.wait_for("Running", MOST_SECONDS)
        stop(task)
        bound.append(task.name)

    pods = {
        (owner["name"], pod["metadata"]["uid"])
        for pod in namespace.api.watch(f"{namespace.path}/pods", since, seconds=1)
        for owner in pod["metadata"].get("ownerReferences", [])
    }
    made = Counter(task for task, _ in pods)
    assert sorted(made) == bound
    assert max(made.values()) == MOST_PODS, f"some task should have had to ask, once: {made}"
