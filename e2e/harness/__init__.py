"""All that a test needs: the helpers in this folder, and the modules of hack/testbed.

Only dra_driver.py needs more than Python's standard library: grpcio.
"""

import importlib
import pkgutil
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# So that a test can say `harness.api`, and need not know which helpers the benchmarks share.
sys.path.append(str(ROOT / "hack"))
for name in (each.name for each in pkgutil.iter_modules([str(ROOT / "hack/testbed")])):
    globals()[name] = sys.modules[f"harness.{name}"] = importlib.import_module(f"testbed.{name}")
