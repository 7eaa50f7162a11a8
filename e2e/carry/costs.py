"""What carrying costs a task. Usage: hack/flare.sh --no-cluster e2e/carry/costs.py"""

import ast
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from lifetimes import Site
from scripts import COMMON, whole

from taskworker import carry

# The second task both restores and saves. Its own training is outside the two timed calls.
SCRIPT = """
import resource
model = nn.ParameterList(torch.ones({mebibytes} << 13) for _ in range(32))
samples = {samples}
optimizer = torch.optim.SGD(model.parameters(), momentum=0.9)
def timed():
    start = time.process_time()
    running = flare.is_running()
    spent.append(time.process_time() - start)
    return running
spent = []  # taskworker: drop spent
while timed():
    flare.receive()
    for parameter in model:
        parameter.grad = torch.ones_like(parameter)
        optimizer.step()
        parameter.grad = None
    flare.send(flare.FLModel(metrics={{"samples": len(samples)}}))
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
with open({report!r}, "w") as report:
    print((sum(spent), peak), file=report)
"""
CASES = {
    "A 10 MiB model with momentum": (10, "[]"),
    "and 150 MB of samples in one array": (10, "np.ones(150_000_000, 'u1')"),
    "and 100,000 samples, each a dict": (10, "[{'x': [n], 'y': n} for n in range(100_000)]"),
    "A 2 GiB model with momentum": (2048, "[]"),
}


def measure(folder: Path, mebibytes: int, samples: str) -> str:
    report = folder / "costs"
    script = SCRIPT.format(mebibytes=mebibytes, samples=samples, report=str(report))
    site = Site(folder, whole(script), {"common": COMMON})
    site.resident(("train",) * 2)
    resident_peak = ast.literal_eval(report.read_text())[1]
    site.in_tasks(("train",))
    figures = []
    for number in range(1, 4):
        site.task(number)
        figures.append(ast.literal_eval(report.read_text()))
    seconds, peak = map(median, zip(*figures, strict=True))
    size = sum(path.stat().st_size for path in site.state.rglob("*")) / 2**20
    extra = peak - resident_peak
    return f"{seconds:.2f} s of CPU, {extra:+.0f} MiB at the peak, {size:.0f} MiB of state"


def loading(folder: Path) -> float:
    """With no bytecode, as in a task. FLARE has loaded most of the standard modules by then."""
    shutil.copytree(
        Path(carry.__file__).parent, folder / "fresh", ignore=shutil.ignore_patterns("__pycache__")
    )
    code = "import nvflare.client; from time import process_time as now; start = now(); "
    code += "import fresh; print(now() - start)"
    command = [sys.executable, "-B", "-c", code]
    return median(float(subprocess.check_output(command, cwd=folder)) for _ in range(3))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        print(f"Loading the package: {loading(Path(name)):.2f} s of CPU")
        for case, settings in CASES.items():
            print(f"{case}: {measure(Path(name), *settings)}")
