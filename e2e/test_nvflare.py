"""Unmodified NVIDIA FLARE. It runs only in a cluster's own network, which has no route out."""

import re
import subprocess

from harness import ROOT
from harness.leftovers import leftovers


def run_with_own_cluster(*command):
    with subprocess.Popen(
        command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        output, _ = process.communicate()  # Every wait inside has a deadline.
    assert process.returncode == 0, output
    assert not leftovers(f"flare-{process.pid}")
    return output


def test_the_fedavg_example():
    output = run_with_own_cluster("examples/fedavg/run.sh", "--seconds", "0")

    assert output.count("✓ the weights equal those without the operator") == 2
    for claim in (
        "the weights are within 0.001",
        "6 tasks and one retry each ran once",
        "all used the one GPU",
        "the killed worker staged nothing",
        "with no widget on the server, no receipt was claimed",
        "the script's output is in the site's job log, and nowhere at the server",
        "no TaskWorker, result or state is left",
        "the privacy filter applied",
        "each site's job ran as one Resident worker",
    ):
        assert f"✓ {claim}" in output
    assert "This site is ready" in output
    assert len(re.findall(r"under (?:task|job) lifetime +[1-9]", output)) == 2


def test_the_components_one_by_one():
    output = run_with_own_cluster(
        "env", "FLARE_NODES=2", "hack/flare.sh", "--torch", "-m", "pytest", "e2e/flare"
    )

    assert " passed" in output.splitlines()[-1]
