"""A person's word, or a policy's, in place of proof."""

from harness import faults
from harness.copies import live_copies
from harness.fences import (
    ATTESTATIONS,
    attest,
    attestations_of,
    run_bystander,
    wait_for_evidence,
    wait_for_reason,
)
from harness.machines import on_one_of
from harness.waiting import eventually


def start_on(machine, namespace, name):
    """Returns a task that runs on the machine, and whose retry may run on n1."""
    node = "/api/v1/nodes/n1"
    namespace.api.patch(node, {"spec": {"unschedulable": True}})
    try:
        task = namespace.submit(name, retries=1, pod=on_one_of(machine.name, "n1"))
        task.wait_until_alive()
    finally:
        namespace.api.patch(node, {"spec": {"unschedulable": None}})
    assert task.runs[0].node == machine.name
    return task


def test_one_is_refused_for_good_while_running_and_accepted_once_fenced(
    namespace, machines, controller
):
    machine = machines.start("doomed")
    task = start_on(machine, namespace, "task")
    attempt = task.attempts[0]["podUID"]

    early = attest(namespace.api, attempt)
    assert (early["status"]["state"], early["status"]["reason"]) == ("Refused", "AttemptIsRunning")
    assert attest(namespace.api, task.uid)["status"]["reason"] == "UnknownAttempt"
    assert task.processes

    machine.run("stop")
    machine.delete_node()
    task.wait_for("Fenced")
    run_bystander(namespace)
    assert task.phase == "Fenced"
    assert namespace.api.get(f"{ATTESTATIONS}/{early['metadata']['name']}") == early

    task.release()
    timely = attest(namespace.api, attempt, "Powered off through its BMC.")

    assert timely["status"]["state"] == "Accepted"
    evidence = wait_for_evidence(task)
    assert evidence["kind"] == "Attestation"
    assert evidence["attestation"] == timely["metadata"]["name"]
    assert evidence["detail"] == "Powered off through its BMC."
    task.wait_for("Succeeded")
    assert [run.node for run in task.runs] == [machine.name, "n1"]
    assert not namespace.journal.overlaps("task")


def test_an_attested_node_that_comes_back_alive_kills_the_old_worker(
    namespace, machines, controller
):
    machine = machines.start("doomed")
    task = start_on(machine, namespace, "task")
    [original] = live_copies(namespace.name, "task")
    machine.run("freeze")
    faults.write_failed(namespace.api, task.pods[0])
    task.wait_for("Fenced")
    machine.cordon()

    attest(namespace.api, task.attempts[0]["podUID"], "A mistake: it still runs.")

    eventually(lambda: namespace.journal.overlaps("task"), "the retry to run beside the first")
    record = task.attempts[0]
    eventually(lambda: len(task.pods) == 1, "the attested pod to be removed")
    assert original in task.processes

    machine.run("thaw")
    machine.cordon(False)

    eventually(lambda: original not in task.processes, "the kubelet to kill the old worker")
    namespace.submit("newcomer", "true", gpus=2, node=machine.name).wait_for("Succeeded")
    assert task.phase == "Running"
    task.release()
    assert task.wait_for("Succeeded")["attempts"][0] == record
    assert [run.node for run in task.runs] == [machine.name, "n1"]


def test_each_policy_attests_its_own_case_and_only_when_switched_on(
    namespace, machines, controllers
):
    controller = controllers.start(lease_seconds=15)
    tainted, deleted = machines.start("tainted"), machines.start("deleted")
    on_tainted = start_on(tainted, namespace, "on-tainted")
    tainted.run("stop")
    tainted.taint_out_of_service()
    on_deleted = start_on(deleted, namespace, "on-deleted")
    deleted.run("stop")
    deleted.delete_node()
    wait_for_reason(on_tainted, "Fenced", "NodeNotReady")
    wait_for_reason(on_deleted, "Fenced", "NodeDeleted")
    run_bystander(namespace)

    for flag, task in (
        ("--attest-out-of-service", on_tainted),
        ("--attest-deleted-nodes", on_deleted),
    ):
        assert task.phase == "Fenced"
        assert not attestations_of(task)
        task.release()

        assert controller.terminate() == 0
        controller = controllers.start(flag, lease_seconds=15)

        evidence = wait_for_evidence(task)
        [attestation] = attestations_of(task)
        assert evidence["attestation"] == attestation["metadata"]["name"]
        assert flag in evidence["detail"]
        task.wait_for("Succeeded")
        assert len(task.runs) == 2
        assert not namespace.journal.overlaps(task.name)
