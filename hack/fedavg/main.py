"""Runs examples/fedavg without the operator, with a worker for each task, and as Residents."""

import json
import os
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from nvflare.private.fed.utils.fed_utils import nvflare_fobs_initialize

from demo.terminal import heading, step, verdicts
from fedavg import checks
from fedavg.federation import SITES, Federation
from fedavg.saboteur import Saboteur
from fedavg.template import pod_template
from harness import ROOT
from harness.api import Json
from harness.controller import Controllers
from harness.inside import cluster_from_inside
from harness.namespace import Namespace
from harness.staging import RUNNER_IMAGE, claim_on
from harness.waiting import eventually

EXAMPLE = ROOT / "examples/fedavg"
STOCK_EXECUTOR = "nvflare.app_common.executors.client_api_executor.ClientAPIExecutor"
STOCK_COMPONENTS = [
    {
        "id": "resource_manager",
        "path": "nvflare.app_common.resource_managers.passthrough_resource_manager"
        ".PassthroughResourceManager",
    },
    {
        "id": "job_launcher",
        "path": "nvflare.app_common.job_launcher.client_process_launcher.ClientProcessJobLauncher",
    },
]


def report(results: dict[str, bool]) -> None:
    if not verdicts(results):
        raise AssertionError("a check failed")


def stock_job(folder: Path, resources: Json) -> Path:
    """The example's job with FLARE's own executor, and so with no receipts to give."""
    shutil.copytree(EXAMPLE / "job", folder)
    client, server = (
        folder / f"app/config/config_fed_{each}.json" for each in ("client", "server")
    )
    ours = "taskworker.nvflare.TaskWorkerExecutor"
    client.write_text(client.read_text().replace(ours, STOCK_EXECUTOR))
    server.write_text(json.dumps({**json.loads(server.read_text()), "components": []}))
    meta = json.loads((folder / "meta.json").read_text())
    meta["resource_spec"].update(resources)
    (folder / "meta.json").write_text(json.dumps(meta))
    return folder


def run_baseline(federation: Federation, namespace: Namespace) -> Json:
    heading("Without the operator: FLARE's own executor")
    model = federation.run(stock_job(federation.folder / "baseline", {}))
    print(f"  weights: {model['weights']}")
    report(checks.of_baseline(model, namespace.taskworkers))
    return model


def run_tasks(
    federation: Federation, namespace: Namespace, baseline: Json, rehearsal: Path
) -> None:
    heading("One worker for each task: two sites take turns on one GPU")
    saboteur = Saboteur(namespace, rehearsal)
    model = federation.run(EXAMPLE / "job", meanwhile=saboteur.strike_if_due)
    tasks = sorted(namespace.taskworkers, key=lambda each: each["status"]["finishedAt"])
    for task in tasks:
        codes = [attempt["exitCode"] for attempt in task["status"]["attempts"]]
        print(f"  {task['metadata']['name']}  exit codes {codes}  {task['spec'].get('receipt')}")
    print(f"  weights: {model['weights']}")
    report(checks.of_task_lifetime(model, baseline, tasks, saboteur.victim, rehearsal))


def run_residents(federation: Federation, namespace: Namespace, baseline: Json) -> None:
    heading("One Resident worker for each site: the job launcher and the resource manager")
    print("  A Resident keeps the only GPU for the whole job, so site-2 asks for none.")
    job = stock_job(federation.folder / "resident", {"site-2": {"num_of_gpus": 0}})
    model = federation.run(job)
    print(f"  weights: {model['weights']}")
    eventually(
        lambda: all("finishedAt" in each["status"] for each in namespace.taskworkers),
        "the Residents to settle",
    )
    jobs = [each for each in namespace.taskworkers if "staging" not in each["spec"]]
    report(checks.of_job_lifetime(model, baseline, jobs))


def demonstrate(folder: Path, clean_up: ExitStack) -> None:
    heading("FedAvg with NVIDIA FLARE. The GPU is advertised, not physical")
    cluster, federation = cluster_from_inside(), Federation(folder)
    controllers = Controllers(cluster.kubeconfig, folder)
    clean_up.callback(controllers.stop_all)
    with step("the TaskWorker CRDs and controller"):
        cluster.install_crds()
        controllers.start("--runner-image", RUNNER_IMAGE, lease_seconds=15)
        namespace = Namespace(cluster.api, folder, prefix="fedavg")
        clean_up.callback(namespace.remove)
        staging = folder / "staging"
        staging.mkdir()
        claim = clean_up.enter_context(claim_on(staging, namespace))
    with step("a provisioned FLARE server"):
        federation.provision()
        clean_up.enter_context(federation.server())

    rehearsal = folder / "rehearsal"
    rehearsal.mkdir()
    settings = {
        "namespace": namespace.name,
        "staging_claim": claim,
        "staging_path": str(staging),
        "template": pod_template(rehearsal, REHEARSAL_FOLDER=str(rehearsal)),
    }
    for site in SITES:
        federation.configure(site, settings, STOCK_COMPONENTS)
    with federation.sites():
        baseline = run_baseline(federation, namespace)
        run_tasks(federation, namespace, baseline, rehearsal)

    ours = json.loads((EXAMPLE / "site/taskworker__p_resources.json").read_text())["components"]
    for site in SITES:
        template = pod_template(federation.workspace(site))
        federation.configure(site, {"namespace": namespace.name, "template": template}, ours)
    with federation.sites():
        run_residents(federation, namespace, baseline)


def main() -> int:
    nvflare_fobs_initialize()
    folder = Path(tempfile.mkdtemp(prefix="fedavg-"))
    os.chdir(folder)
    try:
        with ExitStack() as clean_up:
            demonstrate(folder, clean_up)
    except Exception:
        for log in sorted(folder.glob("*.log")):
            print(f"\n{log}:", *log.read_text().splitlines()[-15:], sep="\n", file=sys.stderr)
        print(f"\nThe example failed. Its logs stay in {folder}.\n", file=sys.stderr)
        raise
    except KeyboardInterrupt:
        shutil.rmtree(folder, ignore_errors=True)
        return 130
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
