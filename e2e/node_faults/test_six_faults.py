"""Six faults behind a frozen kubelet: done to a TaskWorker and to a Job, and then with an agent.

They share one test because they share one long wait: pod garbage collection takes a minute to
give up on a deleted node, and no flag shortens that.
"""

from collections.abc import Callable
from dataclasses import dataclass

from harness import faults
from harness.agents import Agent
from harness.copies import live_copies
from harness.fences import (
    attestations_of,
    run_bystander,
    tombstones,
    wait_for_evidence,
    wait_for_reason,
)
from harness.job import Job
from harness.machines import on_one_of
from harness.waiting import eventually

EVICT_AT_ONCE = {
    "key": "node.kubernetes.io/unreachable",
    "operator": "Exists",
    "effect": "NoExecute",
    "tolerationSeconds": 0,
}


@dataclass
class Fault:
    name: str
    machine: str
    fence: str
    fools_a_job: bool
    done_to_the_pod: Callable | None = None
    tolerations: tuple = ()


# The last two hit every pod of a node, so each has a node of its own.
FAULTS = [
    Fault("partition", "silent", "NodeNotReady", False, tolerations=(EVICT_AT_ONCE,)),
    Fault("force-delete", "silent", "NodeNotReady", False, faults.force_delete),
    Fault("stripped", "silent", "PodVanished", True, faults.strip_and_force_delete),
    Fault("written-failed", "silent", "NodeNotReady", True, faults.write_failed),
    Fault("out-of-service", "tainted", "NodeNotReady", True),
    Fault("node-deleted", "deleted", "NodeDeleted", True),
]


class Trial:
    """One fault's TaskWorker, the next task of its owner, and its Job."""

    def __init__(self, namespace, fault, nodes):
        self.fault = fault
        pod = {**on_one_of(*nodes), "tolerations": list(fault.tolerations)}
        self.task = namespace.submit(fault.name, owner=fault.name, retries=1, pod=pod)
        self.next = namespace.submit(f"next-{fault.name}", "true", owner=fault.name, gpus=0)
        self.job = Job(namespace, f"job-{fault.name}", pod=pod)

    def inflict(self):
        if self.fault.done_to_the_pod:
            for pod in self.task.pods + self.job.pods:
                self.fault.done_to_the_pod(self.task.api, pod)

    def wait_until_kubernetes_gave_up(self):
        def given_up(pod):
            if self.fault.fools_a_job:
                return pod["status"]["phase"] == "Failed"
            return "deletionTimestamp" in pod["metadata"]

        # The Job's second copy is the measure of how long a mistake would take to show.
        if self.fault.fools_a_job:
            eventually(lambda: self.job.ran_twice_at_once, f"two of {self.job.name}", seconds=180)
        else:
            eventually(lambda: all(map(given_up, self.job.pods)), f"the end of {self.job.name}")
        eventually(lambda: all(map(given_up, self.task.pods)), f"the end of {self.task.name}")

    def assert_fenced(self):
        status = wait_for_reason(self.task, "Fenced", self.fault.fence)
        [attempt] = status["attempts"]
        assert "The fence ends when" in status["message"]
        assert f"Attestation with attemptUID {attempt['podUID']}" in status["message"]
        assert self.task.conditions["Settled"] != "True"
        assert not attestations_of(self.task)  # both policies are off by default
        assert len(self.task.runs) == 1
        wait_for_reason(self.next, "Queued", "OwnerFenced")
        assert not self.next.pods

    def assert_finishes(self, evidence):
        assert wait_for_evidence(self.task)["kind"] == evidence
        self.task.wait_for("Succeeded")
        self.next.wait_for("Succeeded")
        names = self.task.name, self.next.name
        assert self.task.journal.order(*names) == [self.task.name, *names]
        assert not self.task.journal.overlaps(*names)


def test_a_job_runs_twice_in_four_of_them_and_a_taskworker_in_none(namespace, machines, controller):
    silent = machines.start("silent", gpus=8)
    doomed = {"silent": silent, **{role: machines.start(role) for role in ("tainted", "deleted")}}
    refuge = machines.plan("refuge")
    trials = {f.name: Trial(namespace, f, (doomed[f.machine].name, refuge.name)) for f in FAULTS}
    for trial in trials.values():
        trial.task.wait_until_alive()
        trial.job.wait_until_alive()

    for machine in doomed.values():
        machine.run("freeze")
    silent.cordon()  # it still looks ready, and a second copy sent there would never start
    doomed["deleted"].delete_node()
    doomed["tainted"].taint_out_of_service()
    for trial in trials.values():
        trial.inflict()
    refuge.start(gpus=16)  # room for a second copy of everything
    for trial in trials.values():
        trial.wait_until_kubernetes_gave_up()
    namespace.submit("other-owner", "true", node=refuge.name).wait_for("Succeeded")

    for trial in trials.values():
        trial.assert_fenced()
        assert len(live_copies(namespace.name, trial.task.name)) == 1
        assert len(live_copies(namespace.name, trial.job.name)) == 1 + trial.fault.fools_a_job

    silent.cordon(False)
    contender = namespace.submit("contender", "true", node=silent.name)
    for machine in doomed.values():
        machine.run("thaw")
    stripped = trials.pop("stripped")
    for trial in trials.values():
        wait_for_evidence(trial.task)
        trial.task.release()
        trial.job.release()
    stripped.job.release()
    for trial in trials.values():
        trial.assert_finishes("KubeletReport")

    # The kubelet has killed this one too, but has no pod left to report that on.
    eventually(lambda: not stripped.task.processes, "the kubelet to kill the vanished pod")
    silent.wait_until_ready()
    run_bystander(namespace)
    stripped.assert_fenced()
    wait_for_reason(contender, "Queued", "GPUsFenced")
    assert not contender.pods

    # The node comes back with two GPUs, and the retry and the contender need both.
    for trial in stripped, *trials.values():
        trial.job.wait_until_done()
    stripped.task.release()
    silent.run("reboot")
    stripped.assert_finishes("Reboot")
    contender.wait_for("Succeeded")
    eventually(lambda: not tombstones(namespace), "the Tombstone to go")


def test_with_an_agent_each_fence_ends_by_itself(cluster, namespace, machines, controller):
    doomed = {role: machines.start(role, gpus=8) for role in ("silent", "tainted", "deleted")}
    for machine in doomed.values():
        Agent(cluster, machine.name).start()

    def submit(name, machine, *tolerations):
        pod = {"tolerations": list(tolerations)}
        return namespace.submit(name, owner=name, node=doomed[machine].name, pod=pod)

    tasks = {f.name: submit(f.name, f.machine, *f.tolerations) for f in FAULTS}
    undisturbed = submit("undisturbed", "silent")
    for task in undisturbed, *tasks.values():
        task.wait_until_alive()
    following = [namespace.submit(f"next-{name}", "true", owner=name, node="n1") for name in tasks]

    for machine in doomed.values():
        machine.run("freeze")
    doomed["deleted"].delete_node()
    doomed["tainted"].taint_out_of_service()
    for fault in FAULTS:
        if fault.done_to_the_pod:
            fault.done_to_the_pod(cluster.api, tasks[fault.name].pods[0])

    for task, successor in zip(tasks.values(), following, strict=True):
        assert wait_for_evidence(task)["kind"] == "AgentReport"
        assert not task.processes
        task.wait_for("Failed")
        successor.wait_for("Succeeded")
        assert not namespace.journal.overlaps(task.name, successor.name)
    eventually(lambda: not tombstones(namespace), "the Tombstone to go")

    wait_for_reason(undisturbed, "Fenced", "NodeNotReady")
    assert undisturbed.processes
    undisturbed.release()
    undisturbed.wait_for("Succeeded")
    for machine in doomed.values():
        machine.run("thaw")
    doomed["silent"].wait_until_ready()
    assert all(len(task.runs) == 1 for task in tasks.values())
