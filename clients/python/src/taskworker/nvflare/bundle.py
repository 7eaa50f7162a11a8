"""Packs a task for its worker, and unpacks what the worker staged. See worker.py."""

import json
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from nvflare.apis.shareable import Shareable

from taskworker.api import Json
from taskworker.nvflare import worker
from taskworker.result import Result

# Python runs a zip file's __main__.py.
RUN_INPUT = "import os, runpy; runpy.run_path(os.environ['TASKWORKER_INPUT'], run_name='__main__')"


def pack(destination: Path, settings: Json, task: Shareable, custom: Path) -> None:
    with ZipFile(destination, "w", strict_timestamps=False) as archive:
        archive.write(worker.__file__, "__main__.py")
        archive.writestr(worker.SETTINGS, json.dumps(settings))
        worker.write_member(archive, worker.TASK, task)
        for path in sorted(custom.rglob("*")):
            name = path.relative_to(custom)
            if "__pycache__" not in name.parts:
                archive.write(path, worker.CUSTOM / name)


def unpack(staged: Result) -> tuple[Shareable, list[dict[str, Any]]]:
    """The result, and what the script passed to flare.log()."""
    with staged.open() as file, ZipFile(file) as archive:
        result = worker.read_member(archive, worker.RESULT)
        metrics = worker.read_member(archive, worker.METRICS)
    return result, metrics
