"""These tests import FLARE and PyTorch, so test_carry.py runs them through hack/flare.sh."""

import operator
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import pytest

if find_spec("nvflare"):
    from lifetimes import Failed, Site
    from scripts import COMMON

    if not (Path(__file__).parents[3] / "shared/flare-examples").is_dir():
        collect_ignore = ["test_examples.py"]
else:
    collect_ignore_glob = ["*"]


@pytest.fixture
def site(tmp_path):
    """Makes a site for a script, with any modules of its own."""
    return lambda script, **modules: Site(tmp_path, script, {"common": COMMON, **modules})


@pytest.fixture
def assert_carried(site):
    """Also shows that the script has state, or the comparison could not fail."""

    def check(script, tasks=("train",) * 4, **modules):
        running = site(script, **modules)
        resident = running.resident(tasks)
        assert len(resident) == len(tasks)
        assert running.in_tasks(tasks) == resident
        running.weights = {}
        with suppress(Failed):
            forgetful = (running.task(*task, carrying=False) for task in enumerate(tasks))
            assert any(map(operator.ne, forgetful, resident))

    return check


@pytest.fixture
def verify():
    """Gives the exit code and the output of `taskworker-flare verify`."""

    def run(*arguments):
        command = [sys.executable, "-m", "taskworker.nvflare.cli", "verify", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=900, check=False)
        return done.returncode, done.stdout + done.stderr

    return run
