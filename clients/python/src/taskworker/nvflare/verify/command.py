"""The runs that are made, and the verdict."""

import argparse
import math
import signal
import sys
import tempfile
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from statistics import median

import taskworker.nvflare.verify.record as record
from taskworker.errors import TaskWorkerError
from taskworker.nvflare.lifetime import LOCAL_EXECUTOR, RESIDENT_EXECUTOR
from taskworker.nvflare.verify.job import Job
from taskworker.nvflare.verify.record import Difference, Moment
from taskworker.nvflare.verify.simulation import Simulation

_EQUAL, _NOT_EQUAL = 0, 1


def _whole_number(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(f"must be a whole number from {least} to {most}")
        return int(text)

    return parse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("job", type=Path, metavar="JOB", help="the folder of an exported job")
    parser.add_argument(
        "--rounds", type=_whole_number(2, 1000), default=3, help="the most to run (default: 3)"
    )
    parser.add_argument(
        "--sites", type=_whole_number(1, 100), help="how many (default: as the job asks, or 2)"
    )
    parser.add_argument(
        "--seed", type=_whole_number(0, 2**31), default=0, help="for a script that sets none"
    )
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="a new folder in which to leave the runs' logs"
    )


def run(arguments: argparse.Namespace) -> int:
    job = Job(arguments.job, arguments.rounds, arguments.sites)
    if keep := arguments.keep:
        if keep.exists() or keep.resolve().is_relative_to(arguments.job.resolve()):
            raise ValueError(f"--keep {keep} must be a new folder, outside the job")
        keep.mkdir(parents=True)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # Ends the simulator.
    with nullcontext(keep) if keep else tempfile.TemporaryDirectory(prefix="verify-") as folder:

        def simulate(name: str, executor: str, how: str) -> tuple[Path, str | None]:
            print(f"Running the job {how}, on {', '.join(job.sites)}", flush=True)
            simulation = Simulation(job, executor, Path(folder, name).absolute(), arguments.seed)
            return simulation.record, simulation.run()

        return _judge(simulate)


def _judge(simulate: Callable[[str, str, str], tuple[Path, str | None]]) -> int:
    resident, failure = simulate("resident", RESIDENT_EXECUTOR, "with resident trainers")
    if failure:
        raise TaskWorkerError(f"the job fails even with resident trainers. {failure}")
    if not any(moment.what != record.GLOBAL for moment in record.weights_of(resident)):
        raise TaskWorkerError("no site sent weights to the server, so there is nothing to compare")
    tasks, failure = simulate("tasks", LOCAL_EXECUTOR, "with a fresh process for each task")
    if failure:
        print(f"\nFAILED with a fresh process for each task. {failure}")
        return _NOT_EQUAL
    expected = record.weights_of(resident)
    found = record.differences(expected, record.weights_of(tasks))
    _print_rounds(list(expected), found, resident, tasks)
    if not found:
        print("EQUAL: the weights are the same in every round, bit for bit.")
        return _EQUAL
    print(f"The first difference is in {_describe(found[0])}.")
    again, failure = simulate("again", RESIDENT_EXECUTOR, "with resident trainers again")
    own = [] if failure else record.differences(expected, record.weights_of(again))
    if failure:
        print(f"\nDIFFERENT, and the second resident run failed. {failure}")
    elif own and own[0].moment.round <= found[0].moment.round:
        print(
            f"\nDIFFERENT FROM ITSELF: two resident runs differ too, in {_describe(own[0])}.\n"
            "So this shows nothing about task lifetime. Look for the time, a generator that is "
            "made in the loop with no seed, threads, or a file that outlasts a run."
        )
    else:
        print(
            "\nDIFFERENT: the resident runs agree there, so task lifetime changed the weights.\n"
            "Look for state inside a library or another process, a variable that is dropped, or "
            "one that a script with TASKWORKER_STATE_OUT does not save."
        )
    return _NOT_EQUAL


def _describe(difference: Difference) -> str:
    number = difference.moment.round
    when = f" {'after' if difference.moment.is_global else 'in'} round {number}"
    when = " at the start" if number < 0 else "" if number == math.inf else when
    return f"{difference.moment.what}{when} ({difference.detail})"


def _print_rounds(moments: list[Moment], found: list[Difference], *runs: Path) -> None:
    """With the seconds from a task's arrival at a site to its result: the median of the sites."""
    print(f"\n{'Round':<8}{'Weights':<10}{'Resident':>10}{'Fresh process':>16}")
    for number in sorted({moment.round for moment in moments if moment.round >= 0}):
        verdict = "differ" if any(each.moment.round == number for each in found) else "equal"
        resident, fresh = (_cost(folder, None if number == math.inf else number) for folder in runs)
        print(
            f"{'other' if number == math.inf else number:<8}{verdict:<10}{resident:>10}{fresh:>16}"
        )
    print()


def _cost(folder: Path, number: float | None) -> str:
    costs = [e["seconds"] for e in record.entries(folder, "cost") if e["task"][1] == number]
    return f"{median(costs):.1f} s" if costs else "-"
