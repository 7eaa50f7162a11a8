"""Measures what a round costs in CPU and memory, on the real runner and with no pod.

Usage: hack/flare.sh --no-cluster -m fedavg.costs [numpy:MEBIBYTES | pytorch:MEBIBYTES]...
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

from taskworker import Result, Staging
from taskworker.content import Input
from taskworker.nvflare import TaskWorkerExecutor
from taskworker.nvflare.bundle import RUN_INPUT, files_in, pack, unpack
from taskworker.nvflare.job import Job
from testbed.runner import Attempt

LAYERS = 16
# What a process pays whoever runs it. PyTorch imports its compiler for the first optimizer.
IMPORTS = {
    "numpy": "import time, nvflare.client as flare, numpy as arrays\n",
    "pytorch": "import time, nvflare.client as flare, torch as arrays\n"
    "arrays.optim.SGD([arrays.zeros(1)])\n",
}
# It trains nothing, and has the model and its momentum to carry.
ROUNDS = """
print(open("/proc/self/status").read())
flare.init()
began = time.process_time()
model = {{f"w{{n}}": arrays.ones({size}, dtype=arrays.float32) for n in range({layers})}}
momentum = [each + 1 for each in model.values()]
print("OWN", time.process_time() - began)
while flare.is_running():
    task = flare.receive()
    began = time.process_time()
    for name, velocity in zip(model, momentum):
        velocity += 1
        model[name][:] = task.params[name]
    print("OWN", time.process_time() - began)
    flare.send(flare.FLModel(params=model))
print(open("/proc/self/status").read())
"""


def children_cpu() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def mebibytes(field: str, status: str) -> list[float]:
    return [int(each) / 1024 for each in re.findall(rf"{field}:\s+(\d+) kB", status)]


def cost_of_imports(framework: str) -> float:
    before = children_cpu()
    subprocess.run([sys.executable, "-c", IMPORTS[framework]], check=True)
    return children_cpu() - before


def one_round(job: Job, volume: Path, number: int, size: int, framework: str) -> dict[str, float]:
    executor = TaskWorkerExecutor(task_script_path="train.py", params_exchange_format=framework)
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
    own = sum(map(float, re.findall(r"OWN (\S+)", ended.stdout)))
    return {
        "CPU s at the site": site,
        "CPU s in the worker, the script's own work aside": worker - own,
        "CPU s for a process that only imports the same": cost_of_imports(framework),
        "extra copies at the site": (site_peak - resident) / size,
        "extra copies in the worker": (worker_peak - after_imports) / size - 2,
    }


def measure(framework: str, size: int, repeats: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        app, volume = Path(folder, "app"), Path(folder, "volume")
        (app / "custom").mkdir(parents=True)
        volume.mkdir()
        script = IMPORTS[framework] + ROUNDS.format(size=(size << 18) // LAYERS, layers=LAYERS)
        (app / "custom/train.py").write_text(script)
        job = Job("costs", "costs", "site", {}, app, files_in(app, "app"))
        # The first has no state to restore.
        _, *rounds = (one_round(job, volume, n, size, framework) for n in range(repeats + 1))
    print(f"{framework}, {size} MiB, median of {repeats}:")
    for key in rounds[0]:
        print(f"  {statistics.median(each[key] for each in rounds):6.2f}  {key}")


if __name__ == "__main__":
    nvflare_fobs_initialize()
    for case in sys.argv[1:] or ("numpy:10", "pytorch:10", "pytorch:2048"):
        name, _, amount = case.partition(":")
        measure(name, int(amount), 5 if int(amount) < 100 else 1)
