"""Packs a task for its worker, and unpacks what the worker staged. See worker/."""

import functools
import importlib.util
import json
import marshal
import sys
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
_UNCHECKED_PYC = importlib.util.MAGIC_NUMBER + b"\1" + bytes(11)  # A header, as in PEP 552.
_HELD_METRICS = "metrics.fobs"  # In results that were staged before metrics were streamed.


def files_in(folder: Path, packed_as: str) -> dict[str, Path]:
    """Each file and folder, by its name in a bundle."""
    names = (path.relative_to(folder) for path in sorted(folder.rglob("*")))
    return {
        f"{packed_as}/{name}": folder / name for name in names if "__pycache__" not in name.parts
    }


def pack(destination: Path, settings: Json, task: Shareable, files: Mapping[str, Path]) -> None:
    with ZipFile(destination, "w", strict_timestamps=False) as archive:
        archive.writestr(SETTINGS, json.dumps(settings))
        for name, content in _own_code().items():
            archive.writestr(name, content)
        for name, path in files.items():
            archive.write(path, name)
        write_payload(archive, TASK, task)


@functools.cache
def _own_code() -> dict[str, bytes]:
    """With bytecode, which spares a worker with the same Python from compiling it in each round."""
    code = {"__main__.py": (_WORKER / "boot.py").read_bytes()}
    for folder in _WORKER, _CARRY:
        package = f"{LIBRARY}/taskworker_{folder.name}"
        for path in folder.glob("*.py"):
            source = code[f"{package}/{path.name}"] = path.read_bytes()
            cached = f"{package}/__pycache__/{path.stem}.{sys.implementation.cache_tag}.pyc"
            code[cached] = _UNCHECKED_PYC + marshal.dumps(compile(source, path.name, "exec"))
    return code


def unpack(output: IO[bytes]) -> tuple[Shareable, list[dict[str, Any]]]:
    """The result, and the metrics that came with it."""
    with ZipFile(output) as archive:
        held = read_payload(archive, _HELD_METRICS) if _HELD_METRICS in archive.namelist() else []
        return read_payload(archive, RESULT), held
