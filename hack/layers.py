"""Fails for an #include that goes against the layers. Takes the C++ files to check."""

import re
import sys
from pathlib import Path

# What each folder may include, besides itself and all that those may include.
LAYERS = {
    "core/rv1": [],
    "core/model": ["core/rv1"],
    "core/capacity": ["core/model"],
    "core/scheduler": ["core/capacity"],
    "core/settlement": ["core/model"],
    "core/lifecycle": ["core/settlement"],
    "core/admission": ["core/scheduler", "core/lifecycle"],
    "kube": [],
    "runner": [],
    "api": ["core/capacity", "kube"],
    "agent": ["api", "core/settlement", "runner"],
    "cli": ["api", "core/lifecycle"],
    "controller/clients": ["core/capacity", "kube"],
    "controller/apiserver": ["controller/clients", "api"],
    "controller/cache": ["controller/clients", "core/admission"],
    "controller/telemetry": ["controller/clients", "core/lifecycle", "api"],
    "controller/reconcile": ["controller/cache", "controller/telemetry"],
    "controller": ["controller/reconcile", "controller/apiserver"],
}


def layer_of(path: str) -> str | None:
    return max((each for each in LAYERS if path.startswith(f"{each}/")), key=len, default=None)


def reach(layer: str) -> set[str]:
    return {layer}.union(*map(reach, LAYERS[layer]))


def complaints(path: str) -> list[str]:
    if path.startswith(("tests/", "bench/")):
        return []
    layer = layer_of(path)
    if layer is None:
        return [f"{path}: its folder is not among the layers in hack/layers.py"]
    return [
        f"{path}:{number}: {layer} may not include {found[1]}"
        for number, line in enumerate(Path(path).read_text().splitlines(), 1)
        if (found := re.match(r'#include "(.*/.*)"', line))
        and layer_of(found[1]) not in reach(layer)
    ]


if __name__ == "__main__":
    sys.exit("\n".join(each for path in sys.argv[1:] for each in complaints(path)) or None)
