"""Is found as `nvflare` by each Python process of a command, and gives way to the real package.

So the command's arguments stay as they are, and it may use any interpreter that has FLARE.
"""

import importlib
import os
import sys
from importlib.machinery import PathFinder


def _import_flare() -> None:
    # This file is in several folders, so that a command may replace PYTHONPATH.
    home = os.environ["TASKWORKER_FLARE_HOME"]
    path = list(sys.path)
    sys.path[:] = [each for each in path if not _has_stand_in(each)]
    del sys.modules["nvflare"]
    try:
        importlib.import_module("nvflare")
    finally:
        sys.path[:] = [*path, os.path.join(home, "lib")]
    importlib.import_module("taskworker_worker.process").join_command()


def _has_stand_in(folder: str) -> bool:
    found = PathFinder.find_spec("nvflare", [folder])
    return found is not None and found.submodule_search_locations is None


if __name__ == "nvflare":
    _import_flare()
