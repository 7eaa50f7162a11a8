"""examples/preemptible is stopped five times, and ends with the weights of an undisturbed run."""

import io
import os
import shutil
import signal
import subprocess
import sys

import pytest
import torch
from rig import WORKER_SECONDS

from fedavg.template import torch_template
from harness import ROOT
from harness.runner import Attempt
from harness.staging import claim_on
from harness.waiting import eventually
from taskworker import Client, Staging

EXAMPLE = ROOT / "examples/preemptible/resumable.py"
# Runs the example as it is, and counts its steps in a file for each attempt. Each of the first five
# waits for a signal in its 47th step, so that no stop comes too late.
PACED = """
import os, runpy, signal, sys
from torch.optim.optimizer import register_optimizer_step_post_hook

folder, attempt = sys.argv[1], int(os.environ["TASKWORKER_ATTEMPT"])
steps = open(f"{folder}/steps-{attempt}", "wb", buffering=0)
signalled, wake_up = os.pipe()
os.set_blocking(wake_up, False)
signal.set_wakeup_fd(wake_up)

def after_step(*_):
    steps.write(b".")
    if attempt <= 5 and steps.tell() == 47:
        os.read(signalled, 1)

register_optimizer_step_post_hook(after_step)
runpy.run_path(f"{folder}/resumable.py", run_name="__main__")
"""


def bits_of(saved):
    return {name: each.numpy().tobytes() for name, each in torch.load(io.BytesIO(saved)).items()}


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    paths = {"TASKWORKER_CHECKPOINT": folder, "TASKWORKER_OUTPUT": folder / "output"}
    subprocess.run([sys.executable, EXAMPLE], env=os.environ | paths, check=True)
    return bits_of((folder / "output").read_bytes())


class Training:
    def __init__(self, folder):
        self.folder, self.volume = folder, folder / "volume"
        self.volume.mkdir()
        shutil.copy(EXAMPLE, folder)
        self.command = [sys.executable, "-c", PACED, str(folder)]

    @property
    def steps(self):
        """How many each attempt has taken."""
        return [each.stat().st_size for each in sorted(self.folder.glob("steps-*"))]

    def await_pause(self, attempt):
        eventually(lambda: self.steps == [47] * attempt, f"attempt {attempt}", WORKER_SECONDS)


def test_under_the_runner_with_sigterm_and_sigkill(tmp_path, undisturbed):
    training = Training(tmp_path)
    stops = signal.SIGTERM, signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGKILL, None
    starts = []

    for number, stop in enumerate(stops, 1):
        attempt = Attempt(training.volume, number=number)
        with subprocess.Popen(
            attempt.arguments(*training.command),
            env=os.environ | {"TASKWORKER_ATTEMPT": str(number)},
            stdout=subprocess.PIPE,
        ) as runner:
            try:
                if stop:
                    training.await_pause(number)
                    runner.send_signal(stop)
                starts.append(int(runner.communicate(timeout=WORKER_SECONDS)[0].split()[-1]))
            finally:
                runner.kill()

    # SIGTERM loses no step, and SIGKILL those since the last twentieth.
    assert starts == [0, 47, 80, 120, 167, 200]
    assert bits_of((training.volume / attempt.report["path"]).read_bytes()) == undisturbed


def test_on_a_cluster_with_five_preemptions(namespace, tmp_path, undisturbed):
    training = Training(tmp_path)
    template = torch_template(tmp_path)
    template["spec"]["containers"][0]["command"] = training.command
    with claim_on(training.volume, namespace) as claim:
        task = Client(namespace.name, Staging(claim, training.volume)).submit(
            "training", template, resource_spec={"@default": {"num_of_gpus": 1}}, preemptible=True
        )

        for number in range(1, 6):
            training.await_pause(number)
            namespace.submit(f"round-{number}", "true", priority=1).wait_for("Succeeded")
        weights = bits_of(task.wait(WORKER_SECONDS).read())

    assert weights == undisturbed
    assert training.steps == [47] * 5 + [300 - 5 * 47]  # None was taken twice.
    assert [each["failure"]["reason"] for each in task.attempts[:-1]] == ["Preempted"] * 5
    assert task.status["preemption"]["count"] == 5
