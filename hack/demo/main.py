"""Plays one act of the demo on a throw-away cluster, and removes that whatever happens."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from demo import fence, queueing, share
from demo.terminal import BOLD, DIM, YELLOW, heading, paint, step
from testbed.cluster import Cluster
from testbed.controller import Controllers
from testbed.namespace import Namespace
from testbed.staging import RUNNER_IMAGE

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@dataclass
class Act:
    play: Callable[[Cluster, Namespace], bool]
    nodes: int = 2
    flags: tuple[str, ...] = ()


def choose_act(name: str = "", seconds: str = "5") -> Act:
    if name == "share":
        flags = "--min-run-seconds", "0", "--runner-image", RUNNER_IMAGE
        return Act(partial(share.play, seconds=int(seconds)), 1, flags)
    return Act(fence.play if name == "fence" else queueing.play)


def remove(cluster: Cluster) -> None:
    cluster.run("down")
    print("\nThe cluster is removed.")


def demonstrate(act: Act, clean_up: ExitStack) -> bool:
    heading("Starting a throw-away Kubernetes cluster")
    folder = Path(clean_up.enter_context(tempfile.TemporaryDirectory()))
    cluster = Cluster(f"demo-{os.getpid()}")
    clean_up.callback(remove, cluster)
    with step("a control plane, and kubelets with containerd and our agent"):
        cluster.run("up", "--agent", "--nodes", str(act.nodes))
    controllers = Controllers(cluster.kubeconfig, folder)
    clean_up.callback(controllers.stop_all)
    with step("the TaskWorker CRDs and controller"):
        cluster.install_crds()
        controller = controllers.start(*act.flags, lease_seconds=15)

    namespace = Namespace(cluster.api, folder, prefix="demo")
    if act.play(cluster, namespace):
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
    act = choose_act(*sys.argv[1:])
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
                good = demonstrate(act, clean_up)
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
