"""Packs a task for its worker, and unpacks what the worker staged. See worker/."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

from nvflare.apis.shareable import Shareable

from taskworker.api import Json
from taskworker.nvflare.worker.layout import LIBRARY, RESULT, SETTINGS, TASK
from taskworker.nvflare.worker.payload import read_payload, write_payload

# Not by running the zip file, which Python before 3.13 cannot do past 2 GiB.
RUN_INPUT = (
    "import os, zipfile; exec(zipfile.ZipFile(os.environ['TASKWORKER_INPUT']).read('__main__.py'))"
)
_WORKER = Path(__file__).with_name("worker")
_CARRY = Path(__file__).parents[1] / "carry"
_HELD_METRICS = "metrics.fobs"  # In results that were staged before metrics were streamed.


def files_in(folder: Path, packed_as: str) -> dict[str, Path]:
    """Each file and folder, by its name in a bundle."""
    names = (path.relative_to(folder) for path in sorted(folder.rglob("*")))
    return {
        f"{packed_as}/{name}": folder / name for name in names if "__pycache__" not in name.parts
    }


def pack(destination: Path, settings: Json, task: Shareable, files: Mapping[str, Path]) -> None:
    ours = {
        "__main__.py": _WORKER / "boot.py",
        **files_in(_WORKER, f"{LIBRARY}/taskworker_worker"),
        **files_in(_CARRY, f"{LIBRARY}/taskworker_carry"),
    }
    with ZipFile(destination, "w", strict_timestamps=False) as archive:
        archive.writestr(SETTINGS, json.dumps(settings))
        for name, path in {**ours, **files}.items():
            archive.write(path, name)
        write_payload(archive, TASK, task)


def unpack(output: IO[bytes]) -> tuple[Shareable, list[dict[str, Any]]]:
    """The result, and the metrics that came with it."""
    with ZipFile(output) as archive:
        held = read_payload(archive, _HELD_METRICS) if _HELD_METRICS in archive.namelist() else []
        return read_payload(archive, RESULT), held
