"""Writes the fuzzers' first inputs, mostly from the test vectors: seeds.py FOLDER."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

VECTORS = Path(__file__).resolve().parents[1] / "vectors"
QUANTITIES = ["0", "500m", "1.5Gi", "12e6", "+.5E-3", "256Ti", "1n", "9223372036854775807"]


def vectors(name: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in (VECTORS / name).read_text().splitlines()]


def seeds() -> Iterator[tuple[str, str]]:
    for vector in vectors("rv1.jsonl"):
        operation, arguments = vector["op"], vector["args"]
        if operation in ("idset", "hostlist_expand"):
            yield operation.removesuffix("_expand"), arguments[0]
        elif operation == "copy_constraint":
            yield "constraint", json.dumps(arguments[1])
        elif operation == "encode":
            yield "resource_set", json.dumps(arguments[0])
    for vector in vectors("resource_spec.jsonl"):
        yield "resource_spec", json.dumps(vector.get("resource_spec"))
    for quantity in QUANTITIES:
        yield "quantity", quantity


if __name__ == "__main__":
    for number, (target, text) in enumerate(seeds()):
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / str(number)).write_text(text)
