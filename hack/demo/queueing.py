"""Runs more tasks than there are GPUs, and checks the outcome against what really ran."""

import textwrap

from demo.terminal import heading, verdicts
from demo.timeline import Timeline
from testbed.cluster import Cluster
from testbed.grants import double_holdings
from testbed.namespace import Namespace

GPUS = [(node, number) for node in ("n1", "n2") for number in (0, 1)]
# Name, owner, GPUs and seconds of work.
TASKS = [
    ("lung-1", "lung", 2, 4),
    ("heart-1", "heart", 1, 2),
    ("brain-1", "brain", 1, 6),
    ("skin-1", "skin", 1, 3),
    ("lung-2", "lung", 2, 3),
    ("heart-2", "heart", 1, 2),
]


def run_tasks(namespace: Namespace) -> None:
    wanted = sum(gpus for _, _, gpus, _ in TASKS)
    heading(f"{len(TASKS)} training rounds want {wanted} GPUs, and there are {len(GPUS)}")
    print(
        "  Each leaves a stray process behind. A GPU is handed over only on proof that it is gone."
    )
    timeline = Timeline(GPUS)
    since = namespace.api.get(namespace.taskworkers_path)["metadata"]["resourceVersion"]
    for name, owner, gpus, seconds in TASKS:
        namespace.submit(name, f"sleep {seconds}", gpus=gpus, owner=owner)
    for taskworker in namespace.api.watch(namespace.taskworkers_path, since, seconds=120):
        timeline.show(taskworker)
        if timeline.finished == len(TASKS):
            return


def check(namespace: Namespace) -> bool:
    heading("From the workers' own journal and /proc, not from their status")
    journal = namespace.journal
    by_owner = [[name for name, other, *_ in TASKS if other == owner] for _, owner, *_ in TASKS]
    checks = {
        "every task ran exactly once": sorted(journal.order())
        == sorted(name for name, *_ in TASKS),
        "no GPU ever had two holders": not double_holdings(journal, namespace.taskworkers),
        "each job's rounds ran in order, one at a time": all(
            journal.order(*rounds) == rounds and not journal.overlaps(*rounds)
            for rounds in by_owner
        ),
        "no process is left, strays included": not namespace.processes,
    }
    return verdicts(checks)


def play(cluster: Cluster, namespace: Namespace) -> bool:
    run_tasks(namespace)
    heading("$ kubectl get tw")
    print(
        textwrap.indent(cluster.kubectl("get", "tw", "--namespace", namespace.name), "  "), end=""
    )
    succeeded = [
        each.get("status", {}).get("phase") == "Succeeded" for each in namespace.taskworkers
    ]
    return check(namespace) and all(succeeded)
