"""State that belongs to the whole process: the global generators, and a few switches."""

import importlib
import os
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from .tensors import TorchGenerator


class _Setting(NamedTuple):
    module: str
    read: Callable[[Any], Any]
    write: Callable[[Any, Any], object]


def _attribute(module: str, owner: str, name: str) -> _Setting:
    return _Setting(
        module,
        lambda m: getattr(getattr(m, owner), name),
        lambda m, value: setattr(getattr(m, owner), name, value),
    )


def _functions(module: str, read: str, write: str) -> _Setting:
    return _Setting(module, lambda m: getattr(m, read)(), lambda m, value: getattr(m, write)(value))


def _read_torch(torch: Any) -> list[object]:
    on_gpus = torch.cuda.default_generators if torch.cuda.is_initialized() else ()
    return [TorchGenerator().mark(g) for g in (torch.default_generator, *on_gpus)]


def _write_torch(torch: Any, states: list[object]) -> None:
    if len(states) > 1:
        torch.cuda.init()
    generators = (torch.default_generator, *torch.cuda.default_generators)
    for generator, state in zip(generators, states, strict=False):
        TorchGenerator().fill(generator, state)


GENERATORS = {
    "random": _functions("random", "getstate", "setstate"),
    "numpy": _Setting("numpy.random", lambda m: m.get_state(False), lambda m, s: m.set_state(s)),
    "torch": _Setting("torch", _read_torch, _write_torch),
}
_SWITCHES = {
    "folder": _functions("os", "getcwd", "chdir"),
    "gradients": _functions("torch", "is_grad_enabled", "set_grad_enabled"),
    "dtype": _functions("torch", "get_default_dtype", "set_default_dtype"),
    "threads": _functions("torch", "get_num_threads", "set_num_threads"),
    "matmul": _functions(
        "torch._C", "_get_float32_matmul_precision", "_set_float32_matmul_precision"
    ),
    "deterministic": _functions(
        "torch", "are_deterministic_algorithms_enabled", "use_deterministic_algorithms"
    ),
    "cudnn benchmark": _attribute("torch.backends", "cudnn", "benchmark"),
    "cudnn deterministic": _attribute("torch.backends", "cudnn", "deterministic"),
    # A module's hooks are stored under these numbers.
    "next hook": _attribute("torch.utils.hooks", "RemovableHandle", "next_id"),
}
_SETTINGS = GENERATORS | _SWITCHES


def _read(settings: dict[str, _Setting]) -> dict[str, Any]:
    values = {}
    for name, setting in settings.items():
        if setting.module in sys.modules:
            try:
                values[name] = setting.read(sys.modules[setting.module])
            except RuntimeError:  # PyTorch does not tell a switch that was set in two ways.
                if name in GENERATORS:
                    raise
    return values


class Process:
    """Made when the set-up is over."""

    def __init__(self) -> None:
        self._switches, self._environment = _read(_SWITCHES), dict(os.environ)

    def changes(self) -> tuple[dict[str, Any], dict[str, str | None]]:
        switches = {n: v for n, v in _read(_SWITCHES).items() if self._switches.get(n) != v}
        environment = {
            name: os.environ.get(name)
            for name in {*os.environ, *self._environment}
            if os.environ.get(name) != self._environment.get(name)
        }
        return _read(GENERATORS) | switches, environment

    def apply(self, settings: dict[str, Any], environment: dict[str, str | None]) -> None:
        modules = {name: importlib.import_module(_SETTINGS[name].module) for name in settings}
        for name, value in settings.items():
            _SETTINGS[name].write(modules[name], value)
        for name, text in environment.items():
            if text is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = text
