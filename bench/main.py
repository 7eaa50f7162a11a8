"""Runs one scenario, inside the network of a cluster that hack/bench.sh has started."""

import argparse
import tempfile
from pathlib import Path

from bench import burst, churn, handover, lending, preemption, scale
from bench.contenders import contenders
from bench.stage import Stage
from testbed.inside import cluster_from_inside

SCENARIOS = {
    each.__name__.removeprefix("bench."): each.run
    for each in (handover, preemption, lending, burst, scale, churn)
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench")
    parser.add_argument("scenario", choices=SCENARIOS)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--size", type=float, default=1.0)
    parser.add_argument("--only", default="job,cpprest,curl")
    options = parser.parse_args()
    if options.rounds < 1 or not 0 < options.size <= 10:
        parser.error("--rounds takes 1 or more, and --size more than 0 and at most 10")
    chosen = [each for each in contenders() if each.name in options.only.split(",")]
    if not chosen:
        parser.error("--only takes some of job, cpprest and curl, with commas between")

    cluster = cluster_from_inside()
    cluster.install_crds()
    with tempfile.TemporaryDirectory() as folder:
        stage = Stage(cluster, Path(folder), chosen, options.rounds, options.size)
        SCENARIOS[options.scenario](stage)


if __name__ == "__main__":
    main()
