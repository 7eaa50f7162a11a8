"""Runs more tasks than there are GPUs, and checks the outcome against what really ran."""

import os
import signal
import subprocess
import sys
import tempfile
import textwrap
from contextlib import ExitStack
from pathlib import Path

from demo.terminal import BOLD, DIM, YELLOW, heading, paint, step, verdict
from demo.timeline import Timeline
from harness.cluster import Cluster
from harness.controller import Controllers
from harness.grants import double_holdings
from harness.namespace import Namespace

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
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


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
    for text, good in checks.items():
        verdict(text, good)
    return all(checks.values())


def remove(cluster: Cluster) -> None:
    cluster.run("down")
    print("\nThe cluster is removed.")


def demonstrate(clean_up: ExitStack) -> bool:
    heading("Starting a throw-away Kubernetes cluster")
    folder = Path(clean_up.enter_context(tempfile.TemporaryDirectory()))
    cluster = Cluster(f"demo-{os.getpid()}")
    clean_up.callback(remove, cluster)
    with step("etcd, API server, scheduler, controller manager, two kubelets with containerd"):
        cluster.run("up")
    controllers = Controllers(cluster.kubeconfig, folder)
    clean_up.callback(controllers.stop_all)
    with step("the TaskWorker CRDs and controller"):
        cluster.install_crds()
        controller = controllers.start(lease_seconds=15)

    namespace = Namespace(cluster.api, folder, prefix="demo")
    run_tasks(namespace)
    heading("$ kubectl get tw")
    print(
        textwrap.indent(cluster.kubectl("get", "tw", "--namespace", namespace.name), "  "), end=""
    )
    succeeded = [
        each.get("status", {}).get("phase") == "Succeeded" for each in namespace.taskworkers
    ]
    if check(namespace) and all(succeeded):
        return True
    heading("Something went wrong. The controller's log")
    print(controller.log)
    return False


def interrupt(*_: object) -> None:
    ignore_stop_signals()
    raise KeyboardInterrupt


def ignore_stop_signals() -> None:
    """So that an impatient second Ctrl-C cannot cut the clean-up short."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def main() -> int:
    print(f"\n{paint('TaskWorker', BOLD)}: one disposable pod for each task")
    print(
        paint(
            "The GPUs here are advertised, not physical. The kubelets and processes are real.",
            YELLOW,
        )
    )
    for number in STOP_SIGNALS:
        signal.signal(number, interrupt)
    try:
        with ExitStack() as clean_up:
            try:
                good = demonstrate(clean_up)
            finally:
                ignore_stop_signals()
    except KeyboardInterrupt:
        return 130
    except (subprocess.CalledProcessError, AssertionError) as error:
        print(f"dev: the demo failed: {error}", file=sys.stderr)
        return 1
    print(paint("To run tasks of your own: ./dev cluster up", DIM))
    return 0 if good else 1


if __name__ == "__main__":
    sys.exit(main())
