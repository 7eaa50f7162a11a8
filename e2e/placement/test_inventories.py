"""NodeInventories: what they show, what they follow, and how they are overridden."""

import re
import time

import pytest

from harness import ROOT
from harness.api import ApiError
from harness.inventory import INVENTORIES, Inventory, ids_in
from harness.placing import device_names, fenced, granted, probe, reserve, run, stop, submit, waits
from harness.waiting import eventually

BATCH_SECONDS = 3


def one_rank(rank="0", hosts="anywhere", **children):
    execution = {"R_lite": [{"rank": rank, "children": children}], "nodelist": [hosts]}
    return {"version": 1, "execution": execution}


def test_every_node_gets_one_and_kubectl_shows_its_gpus(cluster, namespace, controller):
    task = namespace.submit("task", node="n1")
    task.wait_until_alive()

    status = Inventory(cluster.api, "n1").wait_for(total="0-1", held="0", free="1", fenced="")
    Inventory(cluster.api, "n2").wait_for(free="0-1")

    grant = task.status["allocation"]["R"]
    assert status["held"]["execution"]["R_lite"] == grant["execution"]["R_lite"]
    assert status["total"]["execution"]["nodelist"] == ["n1"]
    assert ids_in(status["held"], "core") == ""
    table = [line.split()[:-1] for line in cluster.kubectl("get", "nodeinventories").splitlines()]
    assert table == [
        ["NAME", "STATE", "BINDING", "TOTAL", "FREE", "HELD", "FENCED"],
        ["n1", "Ready", "DevicePlugin", "2", "1", "1", "0"],
        ["n2", "Ready", "DevicePlugin", "2", "2", "0", "0"],
    ]


def test_it_follows_nodes_that_change_and_takes_nothing_from_a_holder(namespace, nodes, controller):
    product = {"nvidia.com/gpu.product": "NVIDIA-A100-SXM4-80GB", "nvidia.com/gpu.family": "ampere"}
    labelled = nodes.add(labels={**product, "zone": "a", "spot": "true", "ssd": "", "old": "false"})
    cordoned, silent, failing, leaving, configured = (nodes.add() for _ in range(5))
    for node in labelled, cordoned, silent, failing, leaving, configured:
        node.inventory.wait_for(total="0-1", free="0-1")
    properties = labelled.inventory.properties
    assert {"nvidia-a100-sxm4-80gb", "a100", "sxm4", "80gb", "ampere"} <= properties
    assert {"zone=a", "spot", "ssd", "old=false"} <= properties
    assert not {"zone", "old", "nvidia"} & properties
    holder = run(namespace, "holder", gpus=2, constraints=failing.only)
    configured.inventory.override(gpu_devices=[0])

    labelled.label({"zone": "b"})
    cordoned.cordon()
    silent.report_ready(False)
    failing.offer_gpus(1)
    leaving.delete()
    configured.delete()

    eventually(lambda: "zone=b" in labelled.inventory.properties, "the new label")
    assert "zone=a" not in labelled.inventory.properties
    cordoned.inventory.wait_for("Cordoned", total="0-1", free="")
    silent.inventory.wait_for("NodeNotReady", total="0-1", free="")
    failing.inventory.wait_for("ChangePending", total="0-1", held="0-1", free="")
    configured.inventory.wait_for("NodeMissing", total="")
    eventually(lambda: not namespace.api.find(leaving.inventory.path), "the inventory to go")
    assert (holder.phase, granted(holder)) == ("Running", (failing.name, "0-1"))
    assert "1 node not ready" in probe(namespace, constraints=silent.only)["message"]
    waiter = submit(namespace, "waiter", constraints=cordoned.only)
    assert "1 node cordoned" in waits(waiter, "FitsNowhere")

    cordoned.cordon(False)
    stop(holder)

    waiter.wait_for("Running")
    failing.inventory.wait_for("GPUsMissing", total="0", held="", free="0")


def test_status_is_written_in_batches_and_never_while_idle(cluster, namespace, nodes, controller):
    node = nodes.add(gpus=12)
    node.inventory.wait_for(free="0-11")
    before = cluster.api.get(node.inventory.path)["metadata"]["resourceVersion"]
    started = time.monotonic()
    for number in range(12):
        reserve(namespace, f"hold-{number}").wait_for("Reserved")
    node.inventory.wait_for(held="0-11")
    batches = 1 + (time.monotonic() - started) / BATCH_SECONDS

    def requests():
        """Also counts writes that change nothing, which no watch would show."""
        pattern = r'^apiserver_request_total\{.*"nodeinventories".*verb="(?:P|DELETE).* (\d+)$'
        metrics = cluster.api.request("GET", "/metrics")
        return sum(map(int, re.findall(pattern, metrics, re.MULTILINE)))

    idle = requests()
    cluster.api.patch(node.path, {"metadata": {"annotations": {"irrelevant": "change"}}})
    writes = list(cluster.api.watch(INVENTORIES, before, BATCH_SECONDS + 1))

    assert 1 <= sum(each["metadata"]["name"] == node.name for each in writes) <= batches
    assert 0 < idle == requests()


def test_ranks_outlast_a_restart_and_other_nodes(namespace, nodes, start):
    leader = start()
    first, second = nodes.add("m"), nodes.add("z")
    ranks = [node.inventory.wait_for()["rank"] for node in (first, second)]
    leader.terminate()
    first.delete()
    newcomer = nodes.add("a")

    start()

    assert newcomer.inventory.wait_for()["rank"] not in ranks
    allocation = probe(namespace, constraints={"ranks": [str(ranks[1])]})["allocation"]
    assert (allocation["node"], allocation["rank"]) == (second.name, ranks[1])
    assert second.inventory.status["rank"] == ranks[1]


def test_a_fence_outlives_its_inventory_and_the_controller(namespace, nodes, start):
    node = nodes.add()
    leader = start()
    lost = run(namespace, "lost", owner="job")
    with fenced(lost, node):
        node.inventory.delete()
        node.inventory.wait_for("Fenced", fenced="0-1", free="")
        leader.terminate()
        node.inventory.delete()
        start()

        assert "lost" in node.inventory.wait_for("Fenced", fenced="0-1", free="")["message"]
        stranger = submit(namespace, "stranger")
        sibling = submit(namespace, "sibling", gpus=0, owner="job")
        assert "lost" in waits(stranger, "GPUsFenced")
        assert "lost" in waits(sibling, "OwnerFenced")

    stranger.wait_for("Running")
    sibling.wait_for("Running")


def test_a_fence_on_exact_gpus_covers_only_those(namespace, nodes, start):
    node = nodes.add()
    node.inventory.override(gpu_devices=[1, 0])
    start()
    with fenced(run(namespace, "lost"), node):
        assert granted(run(namespace, "next")) == (node.name, "0")
        assert probe(namespace)["reason"] == "Busy"
        assert probe(namespace, gpus=2)["reason"] == "GPUsFenced"


def test_the_documented_override_applies(cluster, namespace, nodes, start, tmp_path):
    manual = (ROOT / "docs/placement.md").read_text()
    [example] = re.findall(r"```yaml\n(apiVersion.*?)```", manual, re.DOTALL)
    node = nodes.add(gpus=0)
    (tmp_path / "inventory.yaml").write_text(
        example.replace("{name: n1}", f"{{name: {node.name}}}")
    )
    cluster.kubectl("apply", "-f", str(tmp_path / "inventory.yaml"))

    start()

    status = node.inventory.wait_for(total="0-2")
    assert (status["binding"], ids_in(status["total"], "core")) == ("Visibility", "0-15")
    assert status["total"]["execution"]["nodelist"] == [node.name]
    reserved = probe(namespace, gpus=2, constraints={"properties": ["nvlink"]})
    assert device_names(reserved) == ["2", "0"]


def test_an_invalid_override_stops_grants_on_its_node_alone(namespace, nodes, start):
    cases = [
        ("spec.R", {"R": {"version": 2}}),
        ("spec.R", {"R": one_rank("0-1", "a,b", core="0")}),
        ("spec.R", {"R": one_rank(core="0", gpu="0-2147483647")}),
        ("spec.R", {"R": one_rank("0-2147483647", "a[0-99999999]", core="0")}),
        ("spec.gpu_devices", {"gpu_devices": [0, 0]}),
        ("spec.gpu_devices", {"gpu_devices": [0, "GPU-a"]}),
        ("spec.gpu_devices", {"gpu_devices": ["all"]}),
        ("spec.gpu_devices", {"gpu_devices": [0], "binding": "DevicePlugin"}),
        ("spec.gpu_devices", {"gpu_devices": [0], "R": one_rank(core="0", gpu="0-1")}),
        ("spec.gpu_devices", {"binding": "Visibility"}),
    ]
    broken = [nodes.add() for _ in cases]
    busy, sound = nodes.add(), nodes.add()
    for node, (_, spec) in zip(broken, cases, strict=True):
        node.inventory.override(**spec)
    start()
    running = run(namespace, "running", constraints=busy.only)

    busy.inventory.override(binding="Visibility")

    for node, (field, _) in zip(broken, cases, strict=True):
        assert node.inventory.wait_for("InvalidSpec", free="")["message"].startswith(field)
    busy.inventory.wait_for("InvalidSpec", held="0", free="")
    assert granted(run(namespace, "elsewhere", gpus=2)) == (sound.name, "0-1")
    waiter = submit(namespace, "waiter", constraints=busy.only)
    assert "invalid NodeInventory" in waits(waiter, "FitsNowhere")
    assert running.phase == "Running"
    for refused in {"gpu_devices": ["0,1"]}, {"gpu_devices": [-1]}, {"binding": "Magic"}:
        with pytest.raises(ApiError, match="422"):
            sound.inventory.override(**refused)

    busy.inventory.override(binding=None)

    assert waiter.wait_for("Running")["allocation"]["gpus"] == "1"


def test_an_edit_waits_for_held_devices(namespace, nodes, start):
    shrunk, rebound = nodes.add(), nodes.add()
    shrunk.inventory.override(gpu_devices=["GPU-a", "GPU-b"])
    start()
    holders = [run(namespace, node.name, constraints=node.only) for node in (shrunk, rebound)]

    shrunk.inventory.override(gpu_devices=["GPU-c", "GPU-b"])
    rebound.inventory.override(gpu_devices=[1, 0])

    shrunk.inventory.wait_for("ChangePending", total="0-2", held="0", free="1-2")
    pending = rebound.inventory.wait_for("ChangePending", held="0", free="")
    assert pending["binding"] == "DevicePlugin"
    assert device_names(probe(namespace, gpus=2, constraints=shrunk.only)) == ["GPU-c", "GPU-b"]
    waiter = submit(namespace, "waiter", constraints=rebound.only)
    waits(waiter, "Busy")
    assert [task.phase for task in holders] == ["Running", "Running"]

    stop(*holders)

    assert device_names(waiter.wait_for("Running")) == ["1"]
    shrunk.inventory.wait_for(total="1-2", held="")


def test_shared_and_missing_gpus_are_not_counted(namespace, nodes, start):
    signs = {"replicas": "4", "sharing-strategy": "mps", "product": "T4-SHARED", "count": "2"}
    shared = [nodes.add(gpus=8, labels={f"nvidia.com/gpu.{key}": signs[key]}) for key in signs]
    shared[0].inventory.override(gpu_devices=[0, 1])
    plain = {"nvidia.com/gpu.replicas": "1", "nvidia.com/gpu.sharing-strategy": "none"}
    short = nodes.add(gpus=1, labels={**plain, "nvidia.com/gpu.count": "2"})
    short.inventory.override(R=one_rank(core="0-7", gpu="0-1"))
    start()

    for node, key in zip(shared, signs, strict=True):
        assert f"gpu.{key}" in node.inventory.wait_for("SharedGPUs", total="")["message"]
    short.inventory.wait_for("GPUsMissing", total="0")
    assert probe(namespace, gpus=2)["reason"] == "FitsNowhere"
    assert probe(namespace, gpus=0, constraints=shared[0].only)["phase"] == "Reserved"
    mig = {"resources": {"limits": {"nvidia.com/mig-1g.5gb": "1"}}}
    assert "mig-1g.5gb" in submit(namespace, "mig", container=mig).wait_for("Failed")["message"]
