"""Which node a task goes to. The real scheduler has to agree at the first attempt."""

import pytest

from harness.hollow_nodes import HOLLOW
from harness.placing import (
    add_neighbour,
    give_template,
    granted,
    needs,
    probe,
    run,
    set_defaults,
    stop,
    submit,
    waits,
)
from harness.storage import VOLUMES


def in_zone(operator, *zones):
    requirement = {"key": "zone", "operator": operator, "values": list(zones)}
    return {"nodeSelectorTerms": [{"matchExpressions": [requirement]}]}


def node_of(namespace, name, **options):
    return granted(run(namespace, name, **options))[0]


def test_other_pods_gpus_cpus_and_memory_are_counted(namespace, nodes, start):
    cases = {
        "gpus": ({"nvidia.com/gpu": "1"}, needs(2), needs(1)),
        "cpus": ({"cpu": "6500m"}, needs(num_of_cpus=2), needs(num_of_cpus=1)),
        "memory": ({"memory": "30Gi"}, needs(memory="3Gi"), needs(memory="2Gi")),
    }
    hosts = {kind: nodes.add(kind) for kind in cases}
    neighbours = [add_neighbour(namespace, hosts[kind], cases[kind][0]) for kind in cases]
    start()

    assert hosts["gpus"].inventory.wait_for()["gpus"]["free"] == 1
    waiters = []
    for kind, (_, too_much, what_is_left) in cases.items():
        assert probe(namespace, constraints=hosts[kind].only, **what_is_left)["phase"] == "Reserved"
        waiters.append(submit(namespace, kind, constraints=hosts[kind].only, **too_much))
        assert "other pods" in waits(waiters[-1], "Busy")

    for neighbour in neighbours:
        namespace.api.delete(neighbour)

    assert [len(task.wait_for("Running")["attempts"]) for task in waiters] == [1, 1, 1]


def test_taints_selectors_and_affinity_are_respected(namespace, nodes, start):
    def add(zone, gpus, key, effect):
        return nodes.add(zone, gpus, {"zone": zone}, [{"key": key, "effect": effect}]).name

    # Packing alone would choose them in this order.
    tainted = add("a", 2, "dedicated", "NoSchedule")
    reluctant = add("b", 4, "busy", "PreferNoSchedule")
    gpu_pool = add("c", 8, "nvidia.com/gpu", "NoSchedule")
    start()
    not_b = {"requiredDuringSchedulingIgnoredDuringExecution": in_zone("NotIn", "b")}
    tolerant = {"tolerations": [{"key": "dedicated", "operator": "Exists"}]}

    assert node_of(namespace, "plain") == reluctant
    assert node_of(namespace, "tolerant", pod=tolerant) == tainted
    assert node_of(namespace, "selector", pod={"nodeSelector": {"zone": "c"}}) == gpu_pool
    assert node_of(namespace, "affinity", pod={"affinity": {"nodeAffinity": not_b}}) == gpu_pool
    message = waits(submit(namespace, "barred", pod={"nodeSelector": {"zone": "a"}}), "FitsNowhere")
    assert "1 node with the taint dedicated" in message
    assert "nodeSelector" in message


@pytest.fixture
def volume_in_zone_b(cluster):
    spec = {
        "capacity": {"storage": "1Gi"},
        "accessModes": ["ReadWriteOnce"],
        "local": {"path": "/data"},
        "nodeAffinity": {"required": in_zone("In", "b")},
    }
    volume = cluster.api.create(VOLUMES, {"metadata": {"generateName": "zonal-"}, "spec": spec})
    yield volume["metadata"]["name"]
    cluster.api.delete(f"{VOLUMES}/{volume['metadata']['name']}")


def test_a_task_waits_for_its_claim_and_follows_its_volume(
    volume_in_zone_b, namespace, nodes, start
):
    nodes.add("a", 1, {"zone": "a"})
    far = nodes.add("b", 8, {"zone": "b"})
    start()
    volumes = [{"name": "journal", "persistentVolumeClaim": {"claimName": "data"}}]
    task = submit(namespace, "task", pod={"volumes": volumes})
    assert "data" in waits(task, "VolumeMissing")

    spec = {
        "volumeName": volume_in_zone_b,
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "1Gi"}},
    }
    claim = {"metadata": {"name": "data"}, "spec": spec}
    namespace.api.create(f"{namespace.path}/persistentvolumeclaims", claim)

    # The scheduler refuses the pod until Kubernetes has bound the claim, so it may queue again.
    assert {attempt["node"] for attempt in task.wait_for("Running")["attempts"]} == {far.name}


def test_constraints_choose_among_nodes_and_bad_ones_fail_the_task(namespace, nodes, start):
    a100 = {"nvidia.com/gpu.product": "NVIDIA-A100-SXM4-80GB"}
    t4 = nodes.add("t4", 1, {"nvidia.com/gpu.product": "Tesla-T4"})
    spot = nodes.add("spot", 2, {**a100, "spot": "true"})
    small, large = nodes.add("small", 3, a100), nodes.add("large", 4, a100)
    start()

    def chosen(*constraints):
        return probe(namespace, constraints={"and": [HOLLOW, *constraints]})["allocation"]["node"]

    assert chosen() == t4.name
    assert chosen({"properties": ["a100"]}) == spot.name
    assert chosen({"properties": ["a100", "^spot"]}) == small.name
    assert chosen({"properties": ["a100", "^spot"]}, {"not": [small.only]}) == large.name
    assert chosen({"or": [large.only, {"properties": ["spot=true"]}]}) == spot.name
    unmet = submit(namespace, "unmet", constraints={"properties": ["h100"]})
    assert "ruled out by spec.constraints" in waits(unmet, "FitsNowhere")

    deep = HOLLOW
    for _ in range(100):
        deep = {"not": [deep]}
    bad = [
        ({"propertys": ["a100"]}, "propertys"),
        ({"properties": "a100"}, "takes an array"),
        ({"properties": ["a100"], "ranks": ["0"]}, "several operators"),
        ({"hostlist": ["n[0-99999999999]"]}, "hostlist"),
        ({"ranks": ["3-1"]}, "3-1"),
        ({"and": ["a100"]}, "must be an object"),
        (deep, "deep"),
    ]
    for number, (constraints, cause) in enumerate(bad):
        status = submit(namespace, f"bad-{number}", constraints=constraints).wait_for("Failed")
        assert status["reason"] == "InvalidSpec"
        assert "spec.constraints" in status["message"]
        assert cause in status["message"]
    assert not namespace.pods


def test_gpu_memory_is_compared_in_mebibytes(namespace, nodes, start):
    unknown = nodes.add("unknown", 1)
    t4 = nodes.add("t4", 2, {"nvidia.com/gpu.memory": "15360"})
    start()

    assert node_of(namespace, "fifteen", **needs(mem_per_gpu_in_GiB=15)) == t4.name
    sixteen = submit(namespace, "sixteen", **needs(mem_per_gpu_in_GiB=16))
    message = waits(sixteen, "FitsNowhere")
    assert "16384 MiB" in message
    assert "15360 MiB" in message
    refusal = probe(namespace, constraints=unknown.only, **needs(mem_per_gpu_in_GiB=1))
    assert "nvidia.com/gpu.memory" in refusal["message"]

    v100 = nodes.add("v100", 8, {"nvidia.com/gpu.memory": "16384"})

    assert sixteen.wait_for("Running")["allocation"]["node"] == v100.name


def test_small_tasks_are_packed_so_that_a_large_one_fits(namespace, nodes, start):
    for _ in range(2):
        nodes.add(gpus=4)
    start()

    small = [run(namespace, f"small-{number}") for number in range(4)]
    stop(small.pop(1))
    small.append(run(namespace, "refill"))

    assert len({granted(task)[0] for task in small}) == 1
    assert granted(small[-1])[1] == "1"
    assert granted(run(namespace, "large", gpus=4))[1] == "0-3"


def test_a_task_reaches_the_one_node_that_has_what_it_asks_for(namespace, nodes, start):
    for _ in range(3):
        nodes.add("plain").offer({"ephemeral-storage": "50Gi"})
    roomy = nodes.add("roomy", 4).offer({"ephemeral-storage": "2Ti"})
    infiniband = nodes.add("infiniband", 4).offer({"rdma/hca": "1"})
    start()

    def asking(name, amount):
        return {"container": {"resources": {"limits": {name: amount}}}}

    assert node_of(namespace, "scratch", **asking("ephemeral-storage", "200Gi")) == roomy.name
    assert node_of(namespace, "card", **asking("rdma/hca", "1")) == infiniband.name
    assert "1 of rdma/hca" in waits(submit(namespace, "next", **asking("rdma/hca", "1")), "Busy")
    greedy = submit(namespace, "greedy", **asking("rdma/hca", "2"))
    assert "with at most 1 of rdma/hca" in waits(greedy, "FitsNowhere")


def test_a_pod_is_judged_with_what_its_runtime_class_adds(namespace, nodes, sandbox, start):
    nodes.add(taints=[{"key": "sandboxed", "effect": "NoSchedule"}])
    start()
    sandboxed = {"pod": {"runtimeClassName": sandbox}, **needs(num_of_cpus=4)}

    first = run(namespace, "first", **sandboxed)

    assert first.status["allocation"]["requests"]["milliCPU"] == 5000
    waits(submit(namespace, "second", **sandboxed), "Busy")


def test_a_pod_is_judged_with_the_defaults_of_its_namespace(namespace, neighbours, nodes, start):
    nodes.add(gpus=4, labels={"pool": "mine"})
    set_defaults(namespace, memory="20Gi")
    set_defaults(neighbours, memory="40Gi")
    start()

    run(namespace, "first")

    assert "20Gi of memory" in waits(submit(namespace, "second"), "Busy")
    too_large = submit(neighbours, "large", pod={"nodeSelector": {"pool": "mine"}})
    assert "1 node with at most 32Gi" in waits(too_large, "FitsNowhere")


def test_a_small_task_leaves_the_only_large_gpu_free(namespace, nodes, start):
    small = nodes.add("small", 4, {"cloud.google.com/gke-accelerator": "nvidia-tesla-t4"})
    large = nodes.add("large", 1, {"node.kubernetes.io/instance-type": "p4de.24xlarge"})
    start()

    assert node_of(namespace, "any") == small.name
    assert node_of(namespace, "modest", **needs(mem_per_gpu_in_GiB=4)) == small.name
    assert node_of(namespace, "hungry", **needs(mem_per_gpu_in_GiB=40)) == large.name


def test_a_reservation_selects_nodes_and_tolerates_taints(namespace, nodes, start):
    nodes.add("other", 1)
    pool = nodes.add("pool", 4, {"pool": "mine"}, [{"key": "dedicated", "effect": "NoSchedule"}])
    start()
    reservation = {
        "seconds": 600,
        "nodeSelector": {"pool": "mine"},
        "tolerations": [{"key": "dedicated", "operator": "Exists"}],
    }

    task = submit(namespace, "task", template=None, reservation=reservation)

    assert task.wait_for("Reserved")["allocation"]["node"] == pool.name
    give_template(namespace, task)
    assert [each["node"] for each in task.wait_for("Running")["attempts"]] == [pool.name]


def test_a_task_follows_a_claim_that_one_node_has_attached(namespace, nodes, storage, start):
    fuller, emptier = nodes.add("fuller", 1), nodes.add("emptier", 2)
    storage.add_volume(fuller.name, emptier.name)
    pod = {"volumes": [{"name": "journal", **storage.claim("results")}]}
    start()

    first = run(namespace, "first", pod=pod, constraints=emptier.only)
    assert node_of(namespace, "second", pod=pod) == emptier.name
    third = submit(namespace, "third", pod=pod)
    waits(third, "Busy")

    stop(first)
    assert third.wait_for("Running")["allocation"]["node"] == emptier.name
