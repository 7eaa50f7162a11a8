"""A fence outlasts everything but proof."""

from harness import faults
from harness.fences import (
    TOMBSTONES,
    attest,
    run_bystander,
    tombstones,
    wait_for_evidence,
    wait_for_reason,
)
from harness.machines import on_one_of
from harness.waiting import eventually


def test_a_vanished_pod_is_fenced_until_a_reboot_even_with_no_task_and_no_node(
    namespace, machines, controllers
):
    controller = controllers.start()
    machine = machines.start("doomed")
    task = namespace.submit("task", owner="job", node=machine.name)
    task.wait_until_alive()
    machine.run("freeze")

    faults.strip_and_force_delete(namespace.api, task.pods[0])
    wait_for_reason(task, "Fenced", "PodVanished")
    [first] = eventually(lambda: tombstones(namespace), "a Tombstone")
    namespace.api.delete(f"{TOMBSTONES}/{first['metadata']['name']}")
    eventually(lambda: tombstones(namespace), "the Tombstone to be written again")
    controller.kill()
    faults.erase(namespace.api, task.path)
    machine.delete_node()
    controllers.start(lease_seconds=15)

    same_owner = namespace.submit("same-owner", "true", owner="job", gpus=0)
    same_node = namespace.submit("same-node", "true", node=machine.name)
    wait_for_reason(same_owner, "Queued", "OwnerFenced")
    assert not namespace.api.find(task.path)
    assert task.processes

    machine.run("restart-kubelet")  # registers the node again, with the same boot ID
    wait_for_reason(same_node, "Queued", "GPUsFenced")
    run_bystander(namespace)
    assert not same_owner.pods + same_node.pods

    machine.run("reboot")
    for waiter in same_owner, same_node:
        waiter.wait_for("Succeeded")
        assert not namespace.journal.overlaps("task", waiter.name)
    eventually(lambda: not tombstones(namespace), "the Tombstone to go")


def test_a_deleted_node_is_fenced_across_a_restart_until_the_same_machine_returns(
    namespace, machines, controllers
):
    controller = controllers.start()
    machine = machines.start("doomed")
    task = namespace.submit("task", owner="job", retries=1, node=machine.name, gpus=0)
    successor = namespace.submit("successor", "true", owner="job")
    task.wait_until_alive()

    machine.run("freeze")
    machine.delete_node()
    wait_for_reason(task, "Fenced", "NodeDeleted")
    controller.kill()
    controllers.start(lease_seconds=15)
    run_bystander(namespace)
    assert (task.phase, successor.status["reason"]) == ("Fenced", "OwnerFenced")

    machine.run("restart-kubelet")

    task.wait_for("Running")
    task.release()
    successor.wait_for("Succeeded")
    assert task.phase == "Succeeded"
    assert not namespace.journal.overlaps("task", "successor")


def test_another_machine_under_the_same_name_proves_nothing(namespace, machines, controllers):
    controller = controllers.start(lease_seconds=15)
    machine = machines.start("doomed")
    reported = namespace.submit("reported", retries=1, pod=on_one_of(machine.name))
    vanished = namespace.submit("vanished", retries=1, pod=on_one_of(machine.name))
    tasks = reported, vanished
    for task in tasks:
        task.wait_until_alive()
    machine.run("freeze")
    faults.strip_and_force_delete(namespace.api, vanished.pods[0])
    wait_for_reason(vanished, "Fenced", "PodVanished")

    machine.run("replace")

    # To one this looks like the kubelet's report, and to the other like a reboot.
    def looks_settled():
        status = reported.pods[0]["status"]
        containers = status.get("containerStatuses", [])
        return status["phase"] == "Failed" and any("terminated" in c["state"] for c in containers)

    eventually(looks_settled, "the new kubelet to report a pod that it never ran")
    assert controller.terminate() == 0
    controllers.start(lease_seconds=15)
    run_bystander(namespace)
    for task in tasks:
        wait_for_reason(task, "Fenced", "NodeReplaced")
        assert task.processes
        assert len(task.runs) == 1

    machine.stop_predecessor()
    for task in tasks:
        task.release()
        attest(namespace.api, task.attempts[0]["podUID"])
    for task in tasks:
        assert wait_for_evidence(task)["kind"] == "Attestation"
        task.wait_for("Succeeded")
        assert not namespace.journal.overlaps(task.name)
