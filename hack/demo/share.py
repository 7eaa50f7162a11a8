"""The same two studies, with resident workers and then with a task for each round."""

import subprocess
import textwrap
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from demo.terminal import DIM, heading, paint, step, verdicts
from testbed import ROOT
from testbed.cluster import Cluster
from testbed.grants import double_holdings
from testbed.lending import Studies
from testbed.namespace import Namespace
from testbed.staging import claim_on
from testbed.task import Task

ROUNDS = 3
PICTURES = ROOT / "build/demo"


def draw(cluster: Cluster, namespace: Namespace, *options: str) -> str:
    plugin = [str(ROOT / "build/bin/kubectl-taskworker"), "timeline", "-n", namespace.name]
    command = [*plugin, "--kubeconfig", str(cluster.kubeconfig), *options]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def watch(studies: Studies, run: Callable[[Studies], Task], picture: Path) -> str:
    """Returns the timeline, as it stood when the studies ended."""
    training = run(studies)
    picture.write_text(draw(studies.cluster, studies.namespace, "-o", "svg"))
    timeline = draw(studies.cluster, studies.namespace)
    training.cancel()
    training.wait_for("Cancelled")
    return timeline


def play(cluster: Cluster, namespace: Namespace, seconds: int) -> bool:
    heading(
        f"Two studies each train {ROUNDS} rounds of {seconds} s, and wait twice as long between"
    )
    print("  A long, preemptible training wants the same two GPUs.")
    PICTURES.mkdir(parents=True, exist_ok=True)
    folder = namespace.journal.folder.parent
    resident = Studies(cluster, namespace, "results", ROUNDS, seconds, 2 * seconds)
    ours = replace(resident, namespace=Namespace(cluster.api, folder, prefix="demo"))
    timelines = {}
    for name, studies, run, text in [
        ("resident", resident, Studies.run_resident, "Resident workers keep their GPUs"),
        ("rounds", ours, Studies.run_in_rounds, "A task for each round lends them in between"),
    ]:
        with claim_on(folder, studies.namespace), step(text):
            timelines[text] = watch(studies, run, PICTURES / f"{name}.svg")
    for text, timeline in timelines.items():
        heading(f"{text}: kubectl taskworker timeline")
        print(textwrap.indent(timeline, "  "), end="")
    print(paint(f"\n  The pictures are in {PICTURES.relative_to(ROOT)}/.", DIM))

    heading("From the workers' own journal, not from their status")
    steps, starts = ours.steps, len(ours.namespace.journal.runs("training"))
    checks = {
        f"the training made {len(steps)} steps between the rounds": len(steps)
        > len(resident.steps),
        f"it started {starts} times, and repeated no step": starts > 1
        and steps == sorted(set(steps)),
        "no GPU ever had two holders": not double_holdings(
            ours.namespace.journal, ours.namespace.taskworkers
        ),
    }
    return verdicts(checks)
