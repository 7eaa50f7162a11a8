"""A Job and a TaskWorker meet the same fault. Only the Job then runs twice."""

import textwrap

from demo.terminal import DIM, GREEN, RED, heading, paint, step, verdicts
from testbed.cluster import Cluster
from testbed.copies import live_copies
from testbed.faults import write_failed
from testbed.job import Job
from testbed.namespace import Namespace
from testbed.task import Task
from testbed.waiting import eventually


def show_copies(namespace: Namespace, job: Job, task: Task) -> tuple[int, int]:
    print(paint("\n  Alive now, from /proc:", DIM))
    counts = []
    for kind, name in ("Job", job.name), ("TaskWorker", task.name):
        pids = live_copies(namespace.name, name)
        count = f"{len(pids)} {'copy' if len(pids) == 1 else 'copies'}"
        listed = paint(f"PID {', '.join(map(str, pids))}", DIM)
        print(f"    {kind:<12}{paint(count.ljust(10), GREEN if len(pids) == 1 else RED)}{listed}")
        counts.append(len(pids))
    return counts[0], counts[1]


def play(cluster: Cluster, namespace: Namespace) -> bool:
    heading("The same trainer runs on n1 as a Job and as a TaskWorker")
    with step("the Job has its safest setting, podReplacementPolicy: Failed"):
        cluster.kubectl("cordon", "n2")
        job = Job(namespace, "job")
        task = namespace.submit("task", retries=1)
        job.wait_until_alive()
        task.wait_until_alive()
        cluster.kubectl("uncordon", "n2")
    show_copies(namespace, job, task)

    heading("n1 goes silent, and its containers run on")
    with step("its kubelet and its agent are cut off, and the node is cordoned"):
        cluster.run("partition", "n1")
        cluster.kubectl("cordon", "n1")
    with step("both pods are marked Failed, as pod garbage collection or Kueue would do"):
        for pod in job.pods + task.pods:
            write_failed(cluster.api, pod)
    with step("the Job believes that, and starts another copy on n2"):
        eventually(lambda: job.ran_twice_at_once, "the Job's second copy")
    with step("the TaskWorker does not: it asks n1 to stop the pod, and is Fenced"):
        eventually(lambda: task.pods[0]["metadata"].get("deletionTimestamp"), "the pod's deletion")
        message = task.wait_for("Fenced")["message"]
    print(paint(textwrap.indent(textwrap.fill(message, 90), "      "), DIM))
    during_the_fault = show_copies(namespace, job, task)

    heading("n1 comes back")
    with step("it stops the old pods and reports that, which ends the fence"):
        cluster.run("heal", "n1")
        eventually(lambda: task.attempts[0].get("evidence"), "the node's report")
    with step("only now does the TaskWorker's retry start, and it finishes"):
        job.release()
        task.release()
        task.wait_for("Succeeded")

    heading("From the workers' own journal and /proc, not from their status")
    checks = {
        "the Job ran twice at once, beside one copy of the TaskWorker": during_the_fault == (2, 1),
        "the TaskWorker's two attempts never overlapped": len(task.runs) == 2
        and not namespace.journal.overlaps(task.name),
        "no process of the TaskWorker is left, strays included": not task.processes,
    }
    return verdicts(checks)
