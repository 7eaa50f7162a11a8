"""What a simulated run leaves for the comparison: one line of JSON for each thing that happened."""

import hashlib
import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from taskworker.api import Json

GLOBAL = "the global weights"
_SAMPLE = 256


def append(folder: Path, writer: str, **entry: object) -> None:
    with (folder / f"{writer}.jsonl").open("a") as file:
        file.write(json.dumps(entry) + "\n")


def entries(folder: Path, kind: str) -> list[Json]:
    """The last line of a file may be half written."""
    lines = (
        line
        for path in sorted(folder.glob("*.jsonl"))
        for line in path.read_text().split("\n")[:-1]
    )
    return [entry for entry in map(json.loads, lines) if entry["kind"] == kind]


def fingerprints(weights: object, name: str = "") -> Iterator[tuple[str, Json]]:
    """Of each array: a digest, and a sample from which to tell how far two are apart."""
    value: Any = weights.materialize() if hasattr(weights, "materialize") else weights
    value = value.data if hasattr(value, "data_kind") else value
    if isinstance(value, Mapping):
        for key, part in value.items():
            yield from fingerprints(part, f"{name}/{key}" if name else str(key))
    elif isinstance(value, list | tuple) and not all(map(np.isscalar, value)):
        for index, part in enumerate(value):
            yield from fingerprints(part, f"{name}[{index}]")
    else:
        if hasattr(value, "detach"):
            value = value.detach().cpu()
            value = value.float() if "bfloat16" in str(value.dtype) else value
        array = np.ascontiguousarray(value)
        if not array.dtype.hasobject:
            flat = array.reshape(-1)
            sample = (
                flat[:: max(flat.size // _SAMPLE, 1)] if array.dtype.kind in "biuf" else flat[:0]
            )
            digest = hashlib.sha256(flat.view(np.uint8).data).hexdigest()
            yield name, {"digest": f"{array.dtype}{array.shape}{digest}", "sample": sample.tolist()}


@dataclass(frozen=True, order=True)
class Moment:
    """Sorts as things happen: a round's results, the weights made of them, then other tasks."""

    round: float  # As FLARE counts. Infinite for a task outside the rounds.
    is_global: bool
    what: str


@dataclass(frozen=True)
class Difference:
    moment: Moment
    detail: str


def weights_of(folder: Path) -> dict[Moment, Json]:
    found: dict[Moment, Json] = {}
    for entry in entries(folder, "weights"):
        number = math.inf if entry["round"] is None else entry["round"]
        found.setdefault(Moment(number, entry["what"] == GLOBAL, entry["what"]), entry["arrays"])
    return found


def differences(one: dict[Moment, Json], other: dict[Moment, Json]) -> list[Difference]:
    found = []
    for moment in sorted(one.keys() | other.keys()):
        if moment not in one or moment not in other:
            found.append(Difference(moment, "only one run has them"))
        elif detail := _compare(one[moment], other[moment]):
            found.append(Difference(moment, detail))
    return found


def _compare(one: Json, other: Json) -> str | None:
    if unpaired := sorted(one.keys() ^ other.keys()):
        return f"only one run has {unpaired[0]}"
    names = [name for name in one if one[name]["digest"] != other[name]["digest"]]
    if not names:
        return None
    detail = f"{len(names)} of {len(one)} arrays, first {names[0]}"
    ours, theirs = ([x for name in names for x in run[name]["sample"]] for run in (one, other))
    if len(ours) == len(theirs) and (size := math.hypot(*ours)) and ours != theirs:
        detail += f", by about {100 * math.dist(ours, theirs) / size:.2g}%"
    return detail
