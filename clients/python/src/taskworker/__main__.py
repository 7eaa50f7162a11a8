"""`python -m taskworker prune`"""

import argparse
import sys

from taskworker.client import Client
from taskworker.errors import TaskWorkerError
from taskworker.staging import Staging


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m taskworker")
    commands = parser.add_subparsers(dest="command", required=True)
    summary = "remove the staged files of published tasks, and print their names"
    add = commands.add_parser("prune", help=summary, description=summary).add_argument
    add("--claim", required=True, help="the staging PersistentVolumeClaim")
    add("--mounted-at", required=True, metavar="FOLDER", help="where it is mounted here")
    add("-n", "--namespace", help="the default is that of the context, or of this pod")
    add("--kubeconfig", metavar="FILE")
    add("--context")
    add("--unpublished", action="store_true", help="also lose results that were never received")
    add("--state", action="append", default=[], metavar="OWNER", help="also remove its state")
    add("--dry-run", action="store_true", help="remove nothing")
    return parser.parse_args()


def prune(options: argparse.Namespace) -> None:
    staging = Staging(options.claim, options.mounted_at)
    client = Client(
        options.namespace, staging, kubeconfig=options.kubeconfig, context=options.context
    )
    for name in client.prune(unpublished=options.unpublished, dry_run=options.dry_run):
        print(name)
    for owner in [] if options.dry_run else options.state:
        client.remove_state(owner)


if __name__ == "__main__":
    try:
        prune(parse_arguments())
    except (TaskWorkerError, ValueError, OSError) as error:
        sys.exit(f"taskworker: {error}")
