"""A script's state, with real PyTorch and FLARE, in a network that has no route out."""

import subprocess

import pytest

from harness import ROOT


@pytest.mark.parametrize("marker", ["not simulator", "simulator"])
def test_scripts_give_the_weights_of_a_resident_run(marker):
    command = "hack/flare.sh", "--no-cluster", "-m", "pytest", "e2e/carry", "-m", marker
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)

    assert done.returncode == 0, done.stdout + done.stderr
    assert " skipped" not in done.stdout.splitlines()[-1]
