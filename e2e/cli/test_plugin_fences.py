"""What an administrator and a tenant see of a busy cluster with a fence, and how it ends."""

import json
import re
from xml.etree import ElementTree

from harness.api import GROUP
from harness.faults import erase, path_of
from harness.fences import attestations_of, tombstones, wait_for_reason
from harness.waiting import eventually


def row_of(plugin, node):
    return next(each for each in plugin.json("top")["nodes"] if each["name"] == node.name)


def test_from_a_waiting_task_to_the_attestation_that_frees_it(
    nodes, namespace, controller, plugin, tenant
):
    node = nodes.add(gpus=4)
    owner = "job \x1b[2J'"
    first = namespace.submit("first", gpus=2, owner=owner, constraints=node.only)
    second = namespace.submit("second", gpus=1, owner=owner, constraints=node.only)
    first.wait_for("Running")
    top = plugin.on_terminal("top")
    top.expect("BehindOwner")
    assert "\x1b[36mA\x1b[0m" in top.text
    assert r"job \u001b[2J'" in top.text
    assert "no fence to end" in plugin("attest", "first", "--reason=x", "-y", status=1).stderr

    node.reports_pods = False
    node.report_ready(False)
    wait_for_reason(second, "Queued", "OwnerFenced")
    top.expect("OwnerFenced")
    node.inventory.wait_for("Fenced")
    assert row_of(plugin, node)["fenced"] == "0-3"
    plain = plugin.on_terminal("top", "--once", NO_COLOR="1")
    assert plain.wait() == 0
    assert "[!!!!]" in plain.text
    assert "\x1b" not in plain.text
    fenced = plugin("inventory", "--set", "fenced").stdout
    assert plugin("rv1", "nodelist", "-", stdin=fenced).stdout == f"{node.name}\n"
    assert plugin("rv1", "count", "-", "gpu", stdin=fenced).stdout == "4\n"

    assert row_of(tenant, node)["holders"][0]["name"] == "first"
    assert "Only tasks in namespace" in tenant("top").stderr
    assert "forbidden" in tenant("top", "-A", status=1).stderr
    assert "taskworker attest first" in tenant("why", "second").stdout
    assert "taskworker/first" in tenant("unsettled", status=1).stdout
    assert tenant.json("evidence")["attestations"] is None
    [usage] = tenant.json("usage")["items"]
    assert (usage["owner"], usage["tasks"], usage["gpusHeld"]) == (owner, 2, 2)
    drawn = tenant("timeline")
    assert re.search(rf"^{node.name} 0 .*!$", drawn.stdout, re.MULTILINE)
    assert "may not list NodeInventories" in drawn.stderr
    assert node.name in ElementTree.fromstring(plugin("timeline", "-o", "svg").stdout).itertext()
    assert "forbidden" in tenant("attest", "first", "--reason=x", "-y", status=1).stderr
    completed = plugin.paste("kubectl __complete taskworker why tw/f").stdout
    assert completed == "tw/first\tFenced\n:4\n"

    why = plugin.json("why", "second", "--kubeconfig", str(plugin.kubeconfig))
    attest = why["remedies"][0]["command"]
    assert "add --yes" in plugin.paste(attest, status=1).stderr
    declined = plugin.on_terminal("attest", "first", "--reason", "unsure")
    declined.expect("Type yes")
    declined.type("\n")
    assert declined.wait() == 1
    assert not attestations_of(first)

    assert "Accepted" in plugin.paste(f"{attest} --yes").stdout
    first.wait_for("Failed")
    evidence = plugin.json("evidence", "first")
    [attestation], [task] = evidence["attestations"], evidence["tasks"]
    assert task["attempts"][0]["evidence"]["attestation"] == attestation["name"]
    assert attestation["spec"]["reason"] == f"node {node.name} is powered off"
    assert plugin.json("usage")["items"][0]["gpuSeconds"] == first.status["gpuSeconds"]


def test_a_fence_that_outlives_its_task_blocks_an_uninstall_until_it_is_attested(
    nodes, namespace, controller, plugin
):
    node = nodes.add()
    task = namespace.submit("lost", constraints=node.only)
    task.wait_for("Running")
    listed = plugin.json("unsettled", status=1)["items"]
    assert [each["kind"] for each in listed] == ["taskworker", "pod"]

    node.reports_pods = False
    erase(namespace.api, path_of(task.pods[0]))
    eventually(lambda: tombstones(namespace), "a tombstone")
    erase(namespace.api, task.path)
    listed = plugin.json("unsettled", "-A", "--timeout", "100ms", status=1)["items"]
    [left] = [each for each in listed if each["namespace"] == namespace.name]
    assert left["kind"] == "tombstone"
    assert plugin.json("why", "lost")["remedies"][0]["command"] == left["command"]

    waiting = plugin.on_terminal("unsettled", "--timeout", "2m")
    attest = plugin.on_terminal("attest", "--node", node.name, "--reason", "Unplugged.")
    attest.expect(f"{namespace.name}/lost")
    attest.type("yes\n")
    assert (attest.wait(), waiting.wait()) == (0, 0)
    assert plugin.json("evidence", "lost")["attestations"][0]["status"]["state"] == "Accepted"


def test_the_command_for_an_old_fence_spares_a_new_task_of_that_name(
    nodes, namespace, controller, plugin
):
    old_node, new_node = nodes.add(), nodes.add()
    old = namespace.submit("train", constraints=old_node.only)
    old.wait_for("Running")
    old_node.reports_pods = False
    erase(namespace.api, path_of(old.pods[0]))
    eventually(lambda: tombstones(namespace), "a tombstone")
    erase(namespace.api, old.path)
    new = namespace.submit("train", constraints=new_node.only)
    new.wait_for("Running")
    new_node.reports_pods = False
    new_node.report_ready(False)
    new.wait_for("Fenced")

    listed = {each["kind"]: each for each in plugin.json("unsettled", status=1)["items"]}
    attest = f"{listed['tombstone']['command']} --yes"
    assert old_node.name in attest
    plugin.paste(attest)

    eventually(lambda: not tombstones(namespace), "the old fence to end")
    assert "no such pod in doubt" in plugin.paste(attest, status=1).stderr
    assert not attestations_of(new)
    plugin.paste(f"{listed['taskworker']['command']} --yes")
    new.wait_for("Failed")


def test_an_orphaned_gang_is_not_attested_as_a_whole(nodes, namespace, controller, plugin):
    pair = [nodes.add(), nodes.add()]
    task = namespace.submit("gang", nodes=2, constraints={"hostlist": [each.name for each in pair]})
    task.wait_for("Running")
    for node in pair:
        node.reports_pods = False
    erase(namespace.api, task.path)
    eventually(
        lambda: all("deletionTimestamp" in each["metadata"] for each in task.pods), "deletes"
    )

    refused = plugin("attest", "gang", "--reason", "One node is off.", "--yes", status=1)

    assert "may only be stopping" in refused.stderr
    for node in pair:
        node.reports_pods = True


def test_only_the_fenced_members_of_a_gang_are_attested(nodes, namespace, controller, plugin):
    by_name = {node.name: node for node in (nodes.add() for _ in range(3))}
    task = namespace.submit("gang", nodes=3, constraints={"hostlist": list(by_name)})
    members = task.wait_for("Running")["attempts"]
    healthy, *lost = (by_name[each["node"]] for each in members)

    waiting = plugin.on_terminal("wait", "gang")
    for member, node in enumerate(lost, 1):
        node.reports_pods = False
        node.report_ready(False)
        waiting.expect(f"attest gang --member {member}")

    assert [row_of(plugin, node)["holders"][0]["phase"] for node in (healthy, *lost)] == [
        "Running",
        "Fenced",
        "Fenced",
    ]
    attest = ["attest", "gang", "--reason", "The rack is off."]
    assert "no fenced member 0" in plugin(*attest, "--member", "0", "-y", status=1).stderr
    asked = plugin.paste(plugin.json("why", "gang")["remedies"][-1]["command"], status=1).stderr
    assert [each["node"] in asked for each in members] == [False, False, True]

    assert plugin(*attest, "--yes").stdout.count("Accepted") == 2
    kinds = [each["evidence"]["kind"] for each in task.wait_for("Failed")["attempts"]]
    assert kinds == ["KubeletReport", "Attestation", "Attestation"]


def test_an_attestation_that_is_not_accepted_is_no_success(nodes, namespace, controller, plugin):
    node = nodes.add()
    task = namespace.submit("slow", constraints=node.only)
    task.wait_for("Running")
    node.reports_pods = False
    task.cancel()
    task.wait_for("Settling")
    attest = ["attest", "slow", "--reason", "Hasty.", "--yes"]
    assert "Pending" in plugin(*attest, "--timeout", "0", status=124).stdout

    waiting = plugin.on_terminal(*attest)
    waiting.expect("created")
    node.reports_pods = True
    assert waiting.wait() == 1
    assert "Refused" in waiting.text


def test_one_damaged_object_stops_no_listing(namespace, plugin):
    api = namespace.api
    damaged = namespace.submit("damaged", gpus=0, container={"env": 5}, pod={"tolerations": "x"})
    namespace.submit("sound")
    attempt = {"number": 1, "podUID": "u", "node": "\x1b", "gpus": "9-x", "requests": {"gpus": 1}}
    api.patch(f"{damaged.path}/status", {"status": {"phase": "Fenced", "attempts": [attempt]}})
    kind = {"apiVersion": "taskworker.dev/v1alpha1", "kind": "NodeInventory"}
    inventory = {**kind, "metadata": {"name": namespace.name}, "spec": {"R": {"version": "x"}}}
    api.create(f"{GROUP}/nodeinventories", inventory)

    try:
        assert "is left out" in plugin("inventory").stderr
        for command, status in ("top", 0), ("unsettled", 1), ("evidence", 0):
            output = plugin(command, status=status).stdout
            assert "sound" in output
            assert "damaged" in output
            assert "\x1b" not in output
        assert json.loads(plugin("usage", "-o=json").stdout)["items"][0]["tasks"] == 2
    finally:
        api.patch(f"{damaged.path}/status", {"status": None})
        api.delete(f"{GROUP}/nodeinventories/{namespace.name}")
