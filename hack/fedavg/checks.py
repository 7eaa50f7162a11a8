"""What must be true of the example's three runs."""

from pathlib import Path

import numpy as np

from testbed.api import Json

TARGET = [2.0, -3.0, 0.5]
ROUNDS = 3
TASKS = 2 * ROUNDS
PRINTED = "the site's own loss is"


def _same(model: Json, baseline: Json) -> bool:
    return bool(np.array_equal(model["weight"], baseline["weight"]))


def of_baseline(model: Json, taskworkers: list[Json]) -> dict[str, bool]:
    return {
        f"the weights are within 0.001 of {TARGET}": bool(
            np.abs(model["weight"] - TARGET).max() < 0.001
        ),
        "it made no TaskWorker": not taskworkers,
    }


def of_task_lifetime(
    model: Json, baseline: Json, tasks: list[Json], victim: str | None, rehearsal: Path
) -> dict[str, bool]:
    attempts = {each["metadata"]["name"]: each["status"]["attempts"] for each in tasks}
    pods = [attempt for each in attempts.values() for attempt in each]
    runs = [line.split() for line in (rehearsal / "journal").read_text().splitlines()]
    killed, *retries = attempts.get(victim, [{}])
    return {
        "the weights equal those without the operator, bit for bit": _same(model, baseline),
        f"{TASKS} tasks and one retry each ran once, in a pod of their own": len(tasks) == TASKS
        and len(runs) == TASKS + 1
        and sorted(pod for pod, _ in runs) == sorted(each["podName"] for each in pods),
        "all used the one GPU, and no two were alive together": {each["gpus"] for each in pods}
        == {"0"}
        and {company for _, company in runs} == {"alone"},
        "the killed worker staged nothing, and was retried after it settled": len(retries) == 1
        and killed["exitCode"] == 137
        and "result" not in killed
        and killed["evidence"]["at"] <= retries[0]["grantedAt"],
        "with no widget on the server, no receipt was claimed": not any(
            "receipt" in each["spec"] for each in tasks
        ),
        "the privacy filter applied": list(model) == ["weight"],
    }


def of_aftermath(left: list[Json], staging: Path, job_log: str, at_server: Path) -> dict[str, bool]:
    files = (path for path in at_server.rglob("*") if path.is_file())
    return {
        "the script's output is in the site's job log, and nowhere at the server": job_log.count(
            PRINTED
        )
        == ROUNDS
        and not any(PRINTED.encode() + b" 0." in path.read_bytes() for path in files),
        "no TaskWorker, result or state is left": not left and not list(staging.glob("*/*/*")),
    }


def of_job_lifetime(model: Json, baseline: Json, jobs: list[Json]) -> dict[str, bool]:
    gpus = {each["spec"]["site"]: each["status"]["requestedGPUs"] for each in jobs}
    return {
        "the weights equal those without the operator, bit for bit": _same(model, baseline),
        "each site's job ran as one Resident worker, on its reservation": len(jobs) == 2
        and gpus == {"site-1": 1, "site-2": 0}
        and all(
            each["spec"]["role"] == "Resident"
            and "reservation" in each["spec"]
            and len(each["status"]["attempts"]) == 1
            for each in jobs
        ),
        "both succeeded and settled": {each["status"]["phase"] for each in jobs} == {"Succeeded"},
    }
