"""`taskworker-flare`"""

import argparse
import importlib
import sys

from taskworker.errors import TaskWorkerError
from taskworker.version import __version__

_COMMANDS = {
    "init": ("workspace", "set up a site's FLARE workspace for task lifetime"),
    "doctor": ("doctor", "check a site from end to end, with one tiny task"),
    "verify": ("verify", "run a job under both lifetimes on this machine, and compare the weights"),
}


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="taskworker-flare", description="Runs NVIDIA FLARE jobs with one pod for each task."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, (module_name, summary) in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name in sys.argv[1:2]:
            module = importlib.import_module(f"taskworker.nvflare.{module_name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    arguments = parser.parse_args()
    try:
        return int(arguments.run(arguments))
    except (TaskWorkerError, ValueError, OSError) as error:
        print(f"taskworker-flare: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
