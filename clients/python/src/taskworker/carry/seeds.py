"""Makes an unseeded set-up draw the same numbers in every task, as if it had run only once."""

import os
import random
import secrets
import sys
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

from .client_api import intercept
from .imports import when_imported
from .process import GENERATORS

# Set by `taskworker-flare verify`, for resident runs too.
SEED_VARIABLE = "TASKWORKER_SEED"


class Replay:
    """Notes in `record` how each generator stood in the first task, and sets it so in the rest."""

    def __init__(self, record: dict[str, Any]) -> None:
        self._record, self.is_over = record, False
        if SEED_VARIABLE not in os.environ:
            for name, generator in GENERATORS.items():
                when_imported(generator.module, partial(self._replay, name))
            seed = record.setdefault("entropy", secrets.token_hex())
            _replace_entropy(seed, until=lambda: self.is_over)

    def _replay(self, name: str, module: Any) -> None:
        if self.is_over:
            return
        if name in self._record:
            GENERATORS[name].write(module, self._record[name])
        else:
            self._record[name] = GENERATORS[name].read(module)


def seed_every_script() -> None:
    """Seeds the generators now, and again whenever this process starts to run a main module."""
    seed = int(os.environ[SEED_VARIABLE]) + zlib.crc32(os.getenv("RANK", "0").encode()) % 1000
    calls: set[str] = set()

    def note(_api: object, name: str, call: Callable[[], object]) -> object:
        calls.add(name)
        return call()

    def seed_all() -> None:
        random.seed(seed)
        when_imported("numpy.random", lambda module: module.seed(seed))
        when_imported("torch", lambda torch: torch.default_generator.manual_seed(seed))
        when_imported("torch", lambda torch: torch.cuda.manual_seed_all(seed))
        _replace_entropy(str(seed), until=lambda: bool(calls))

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "exec":
            main = getattr(sys.modules.get("__main__"), "__file__", "")
            if getattr(arguments[0], "co_filename", None) == main:
                seed_all()

    seed_all()
    intercept(note)
    sys.addaudithook(audit)


def _replace_entropy(seed: str, until: Callable[[], bool]) -> None:
    """Where NumPy's default_rng() and RandomState() turn when they are given no seed."""

    def replace(_module: object) -> None:
        source = random.Random(seed)
        home: Any = sys.modules["numpy.random.bit_generator"]
        fresh = home.randbits
        home.randbits = lambda bits: fresh(bits) if until() else source.getrandbits(bits)

    when_imported("numpy.random", replace)
