"""Runs examples/fedavg without the operator, with a worker for each task, and as Residents."""

import argparse
import json
import os
import shutil
import sys
import tempfile
import textwrap
from contextlib import ExitStack
from pathlib import Path

from nvflare.private.fed.utils.fed_utils import nvflare_fobs_initialize

from demo.terminal import heading, step, verdicts
from fedavg import checks
from fedavg.federation import SITES, Federation
from fedavg.saboteur import ROUND, Saboteur
from fedavg.template import torch_template
from testbed import ROOT
from testbed.api import Json
from testbed.controller import Controllers
from testbed.inside import cluster_from_inside
from testbed.namespace import Namespace
from testbed.staging import RUNNER_IMAGE, claim_on
from testbed.waiting import eventually

EXAMPLE = ROOT / "examples/fedavg"
FAST, SLOW = SITES
SLOWER = 4


def report(results: dict[str, bool]) -> None:
    if not verdicts(results):
        raise AssertionError("a check failed")


def silent_job(folder: Path, resources: Json) -> Path:
    """The example's job, without its line that asks for task lifetime."""
    shutil.copytree(EXAMPLE / "job", folder)
    meta = json.loads((folder / "meta.json").read_text())
    del meta["execution_lifetime"]
    meta["resource_spec"].update(resources)
    (folder / "meta.json").write_text(json.dumps(meta))
    return folder


def gpu_seconds(taskworkers: list[Json]) -> float:
    own = (each for each in taskworkers if each["spec"]["site"] == FAST)
    return float(sum(each["status"]["gpuSeconds"] for each in own))


def run_baseline(federation: Federation, namespace: Namespace) -> Json:
    heading("A job that says nothing: FLARE runs it as ever, without the operator")
    model = federation.run(silent_job(federation.folder / "baseline", {}))
    print(f"  weights: {model['weight']}")
    report(checks.of_baseline(model, namespace.taskworkers))
    return model


def run_tasks(federation: Federation, namespace: Namespace, baseline: Json) -> float:
    heading('With "execution_lifetime": "task": two sites take turns on one GPU')
    rehearsal, staging = federation.folder / "rehearsal", federation.folder / "staging"
    saboteur = Saboteur(namespace, rehearsal)
    seen: dict[str, Json] = {}  # They are gone when the job is.

    def watch() -> None:
        seen.update({each["metadata"]["name"]: each for each in namespace.taskworkers})
        saboteur.strike_if_due()

    model = federation.run(EXAMPLE / "job", meanwhile=watch)
    tasks = sorted(seen.values(), key=lambda each: each["status"]["finishedAt"])
    for task in tasks:
        codes = [attempt["exitCode"] for attempt in task["status"]["attempts"]]
        print(f"  {task['metadata']['name']}  exit codes {codes}")
    print(f"  weights: {model['weight']}")
    report(checks.of_task_lifetime(model, baseline, tasks, saboteur.victim, rehearsal))
    eventually(lambda: not namespace.taskworkers, "the TaskWorkers to go")
    job_log = (federation.workspace(FAST) / federation.job_id / "log.txt").read_text()
    report(checks.of_aftermath(namespace.taskworkers, staging, job_log, federation.server_files))
    return gpu_seconds(tasks)


def run_residents(federation: Federation, namespace: Namespace, baseline: Json) -> float:
    heading("One Resident worker for each site: the job launcher and the resource manager")
    print(f"  A Resident keeps the only GPU for the whole job, so {SLOW} asks for none.")
    model = federation.run(silent_job(federation.folder / "resident", {SLOW: {"num_of_gpus": 0}}))
    print(f"  weights: {model['weight']}")
    eventually(
        lambda: all("finishedAt" in each["status"] for each in namespace.taskworkers),
        "the Residents to settle",
    )
    report(checks.of_job_lifetime(model, baseline, namespace.taskworkers))
    return gpu_seconds(namespace.taskworkers)


def demonstrate(folder: Path, seconds: float, clean_up: ExitStack) -> None:
    heading("FedAvg with NVIDIA FLARE and PyTorch. The GPU is advertised, not physical")
    cluster, federation = cluster_from_inside(), Federation(folder)
    controllers = Controllers(cluster.kubeconfig, folder)
    clean_up.callback(controllers.stop_all)
    rehearsal, staging = folder / "rehearsal", folder / "staging"
    with step("the TaskWorker CRDs and controller"):
        cluster.install_crds()
        controllers.start("--runner-image", RUNNER_IMAGE, lease_seconds=15)
        namespace = Namespace(cluster.api, folder, prefix="fedavg")
        clean_up.callback(namespace.remove)
        staging.mkdir()
        claim = clean_up.enter_context(claim_on(staging, namespace))
    with step("a provisioned FLARE server"):
        federation.provision()
        clean_up.enter_context(federation.server())

    pace = {
        FAST: {"REHEARSAL_SECONDS": str(seconds)},
        SLOW: {"REHEARSAL_SECONDS": str(SLOWER * seconds)},
    }
    with step("taskworker-flare init at both sites, and doctor at one"):
        rehearsal.mkdir()
        where = "-n", namespace.name, "--staging-claim", claim, "--staging-path", str(staging)
        for site in SITES:
            victim = {"REHEARSAL_VICTIM_ROUND": str(ROUND)} if site == SLOW else {}
            variables = {"REHEARSAL_FOLDER": str(rehearsal), **pace[site], **victim}
            federation.set_up_for_tasks(site, torch_template(rehearsal, **variables), *where)
        print(textwrap.indent(federation.command("doctor", FAST), "    "), end="")
        eventually(lambda: not namespace.taskworkers, "the doctor's TaskWorker to go")
    with federation.sites():
        baseline = run_baseline(federation, namespace)
        by_tasks = run_tasks(federation, namespace, baseline)

    ours = json.loads((EXAMPLE / "site/taskworker__p_resources.json").read_text())["components"]
    for site in SITES:
        template = torch_template(federation.workspace(site), **pace[site])
        settings = {"namespace": namespace.name, "template": template}
        federation.set_up_for_residents(site, settings, ours)
    with federation.sites():
        by_resident = run_residents(federation, namespace, baseline)

    heading(f"GPU-seconds that {FAST} held, while {SLOW} was {SLOWER} times slower")
    print(f"  training           {checks.ROUNDS * seconds:4.0f}")
    print(f"  under task lifetime{by_tasks:4.0f}")
    print(f"  under job lifetime {by_resident:4.0f}  ({by_resident / by_tasks:.1f} times as many)")


def main() -> int:
    parser = argparse.ArgumentParser(prog="examples/fedavg/run.sh", description=__doc__)
    summary = f"how long a round of training takes at {FAST}; the default is 10"
    parser.add_argument("--seconds", type=float, default=10, help=summary)
    seconds = parser.parse_args().seconds
    nvflare_fobs_initialize()
    folder = Path(tempfile.mkdtemp(prefix="fedavg-"))
    os.chdir(folder)
    try:
        with ExitStack() as clean_up:
            demonstrate(folder, seconds, clean_up)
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
