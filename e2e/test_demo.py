"""`./dev demo`, as a newcomer runs it."""

import re
import signal
import subprocess

import pytest

from harness import ROOT
from harness.leftovers import leftovers


@pytest.fixture
def demo(request):
    command = [ROOT / "dev", "demo", *getattr(request, "param", [])]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        yield demo
        demo.terminate()
        demo.communicate()


def test_it_shows_tasks_queue_run_settle_and_hand_over(demo):
    output, _ = demo.communicate(timeout=300)

    assert demo.returncode == 0, output
    assert "advertised, not physical" in output
    for step in "queued", "runs", r"settled; frees n\d GPU \d", r"gets n\d GPU \d from \w+-\d":
        assert re.search(step, output), output
    assert not leftovers(f"demo-{demo.pid}")


@pytest.mark.parametrize("demo", [["fence"]], indirect=True, ids=["fence"])
def test_it_shows_a_job_running_twice_beside_a_fenced_taskworker(demo):
    output, _ = demo.communicate(timeout=300)

    assert demo.returncode == 0, output
    assert re.search(r"Job +2 copies +PID \d+, \d+\n +TaskWorker +1 copy", output), output
    assert "no proof" in output
    assert not leftovers(f"demo-{demo.pid}")


@pytest.mark.parametrize("demo", [["share", "2"]], indirect=True, ids=["share"])
def test_it_shows_a_training_that_lives_between_rounds(demo):
    output, _ = demo.communicate(timeout=300)

    assert demo.returncode == 0, output
    assert output.count("in use") >= 2, output
    assert "repeated no step" in output
    assert not leftovers(f"demo-{demo.pid}")


def test_it_cleans_up_after_ctrl_c(demo):
    assert any(line.endswith("runs\n") for line in demo.stdout)
    assert leftovers(f"demo-{demo.pid}")

    demo.send_signal(signal.SIGINT)

    demo.communicate(timeout=120)
    assert demo.returncode == 130
    assert not leftovers(f"demo-{demo.pid}")
