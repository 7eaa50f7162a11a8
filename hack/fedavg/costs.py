"""Measures what a round costs in CPU and memory, on the real runner and with no pod.

Usage: hack/flare.sh --no-cluster -m fedavg.costs [MEBIBYTES...]
"""

import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from nvflare.apis.dxo import DXO, DataKind
from nvflare.private.fed.utils.fed_utils import nvflare_fobs_initialize

from harness.runner import Attempt
from taskworker import Result, Staging
from taskworker.content import Input
from taskworker.nvflare import TaskWorkerExecutor
from taskworker.nvflare.bundle import RUN_INPUT, files_in, pack, unpack
from taskworker.nvflare.job import Job

LAYERS = 16
# What a process pays whoever runs it. PyTorch imports its compiler for the first optimizer.
IMPORTS = """
import time, nvflare.client as flare, torch
torch.optim.SGD([torch.zeros(1)])
print("CPU", time.process_time())
print(open("/proc/self/status").read())
"""
# It trains nothing, and has the model and its momentum to carry.
ROUNDS = """
flare.init()
model = torch.nn.ParameterDict({{f"w{{n}}": torch.ones({size}) for n in range({layers})}})
momentum = [torch.ones({size}) for _ in range({layers})]
own = 0
while flare.is_running():
    task = flare.receive()
    began = time.process_time()
    model.load_state_dict(task.params)
    for each in momentum:
        each += 1
    own = time.process_time() - began
    flare.send(flare.FLModel(params=model.state_dict()))
print("CPU", own)
print(open("/proc/self/status").read())
"""


def children_cpu() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def mebibytes(field: str, status: str) -> list[float]:
    return [int(each) / 1024 for each in re.findall(rf"{field}:\s+(\d+) kB", status)]


def cost_of_imports() -> tuple[float, float]:
    """The CPU seconds until they are done, and those that the interpreter then takes to exit."""
    before = children_cpu()
    output = subprocess.check_output([sys.executable, "-c", IMPORTS], text=True)
    imports = float(output.split()[1])
    return imports, children_cpu() - before - imports


def one_round(job: Job, volume: Path, number: int, size: int) -> dict[str, float]:
    executor = TaskWorkerExecutor(task_script_path="train.py", params_exchange_format="pytorch")
    staging, attempt = Staging("", volume), Attempt(volume, f"round-{number}", owner="job")
    weights = {f"w{n}": np.full((size << 18) // LAYERS, number, "f") for n in range(LAYERS)}
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    [resident] = mebibytes("VmRSS", Path("/proc/self/status").read_text())

    site_began, worker_began = time.process_time(), children_cpu()
    task = DXO(DataKind.WEIGHTS, weights).to_shareable()
    pack(volume / "input", executor.settings_for(job, "train"), task, job.files)
    staging.prepare(attempt.task, "", Input(volume / "input"))
    ended = subprocess.run(
        attempt.arguments(sys.executable, "-c", RUN_INPUT),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    report = attempt.report or {}
    with Result(report["path"], report["size"], report["sha256"], staging).open() as output:
        unpack(output)
    site, worker = time.process_time() - site_began, children_cpu() - worker_began

    staging.remove_task(attempt.task, None)
    [site_peak] = mebibytes("VmHWM", Path("/proc/self/status").read_text())
    after_imports, worker_peak = mebibytes("VmHWM", ended.stdout)
    imports, own = map(float, re.findall(r"CPU (\S+)", ended.stdout))
    return {
        "site CPU s": site,
        "worker CPU s": worker,
        "of which to start and import": imports,
        "of which after that, the script's own work aside": worker - imports - own,
        "site's extra copies": (site_peak - resident) / size,
        "worker's extra copies": (worker_peak - after_imports) / size - 2,
    }


def measure(size: int, repeats: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        app, volume = Path(folder, "app"), Path(folder, "volume")
        (app / "custom").mkdir(parents=True)
        volume.mkdir()
        script = IMPORTS + ROUNDS.format(size=(size << 18) // LAYERS, layers=LAYERS)
        (app / "custom/train.py").write_text(script)
        job = Job("costs", "costs", "site", {}, app, files_in(app, "app"))
        one_round(job, volume, 0, size)  # It has no state to restore.
        rounds = []
        for number in range(1, repeats + 1):
            imports, exiting = cost_of_imports()
            rounds.append(one_round(job, volume, number, size))
            rounds[-1] |= {"the imports alone": imports, "and their exit": exiting}
    print(f"{size} MiB, median of {repeats}:")
    for key in rounds[0]:
        print(f"  {statistics.median(each[key] for each in rounds):6.2f}  {key}")


if __name__ == "__main__":
    nvflare_fobs_initialize()
    for wanted in map(int, sys.argv[1:] or ("10", "2048")):
        measure(wanted, 9 if wanted < 100 else 1)
