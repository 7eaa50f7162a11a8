"""Measures what one worker for each task costs. Usage: hack/flare.sh -m fedavg.costs"""

import json
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from nvflare.apis.dxo import DXO, DataKind
from nvflare.private.fed.utils.fed_utils import nvflare_fobs_initialize

from fedavg.template import pod_template
from harness.controller import Controllers
from harness.inside import cluster_from_inside
from harness.namespace import Namespace
from harness.staging import RUNNER_IMAGE, claim_on
from taskworker import Client, Staging
from taskworker.nvflare import bundle
from taskworker.nvflare.site import Site

REPEATS = 3
MEBIBYTES = (0, 256)
# It trains nothing, so all that its process spends is overhead.
SCRIPT = """
import time, nvflare.client as flare
flare.init()
flare.send(flare.FLModel(params=flare.receive().params))
print(time.process_time())
"""
SETTINGS = {
    "script": "train.py",
    "arguments": "",
    "formats": ["raw", "numpy"],
    "meta": {"site_name": "site", "job_id": "costs", "TASK_EXCHANGE": {}},
}


def one_task(client: Client, folder: Path, name: str, mebibytes: int) -> dict[str, float]:
    model = DXO(DataKind.WEIGHTS, {"w": np.ones(1 + (mebibytes << 18), np.float32)})
    template = Site("site", pod_template(folder / "custom")).template_running(bundle.RUN_INPUT)
    began, cpu_before = time.monotonic(), time.process_time()
    bundle.pack(folder / "input", SETTINGS, model.to_shareable(), folder / "custom")
    task = client.submit(
        name, template, input=folder / "input", resource_spec={"@default": {"num_of_gpus": 1}}
    )
    bundle.unpack(task.wait(timeout=600))
    costs = {
        "wall seconds": time.monotonic() - began,
        "coordinator CPU seconds": time.process_time() - cpu_before,
        "worker CPU seconds": float(task.logs().split()[-1]),
    }
    task.remove_files(unpublished=True)
    return costs


def main(clean_up: ExitStack) -> None:
    cluster = cluster_from_inside()
    cluster.install_crds()
    nvflare_fobs_initialize()
    folder = Path(clean_up.enter_context(tempfile.TemporaryDirectory()))
    controllers = Controllers(cluster.kubeconfig, folder)
    clean_up.callback(controllers.stop_all)
    controllers.start("--runner-image", RUNNER_IMAGE, lease_seconds=15)
    namespace = Namespace(cluster.api, folder, prefix="costs")
    clean_up.callback(namespace.remove)
    staging = folder / "staging"
    staging.mkdir()
    claim = clean_up.enter_context(claim_on(staging, namespace))
    (folder / "custom").mkdir()
    (folder / "custom/train.py").write_text(SCRIPT)
    client = Client(namespace.name, Staging(claim, staging))
    for size in MEBIBYTES:
        runs = [one_task(client, folder, f"task-{size}-{run}", size) for run in range(REPEATS)]
        medians = {key: round(statistics.median(run[key] for run in runs), 2) for key in runs[0]}
        print(f"{size} MiB, median of {REPEATS}: {json.dumps(medians)}")


if __name__ == "__main__":
    with ExitStack() as stack:
        main(stack)
