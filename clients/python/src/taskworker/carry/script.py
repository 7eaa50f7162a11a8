"""Which code is the script's own, what it asks of us, and where in it a call was made."""

import os
import re
import sys
from collections.abc import Collection
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from .bytecode import read_by_functions
from .frames import Frame, callers

_DROP = re.compile(r"#\s*taskworker:\s*drop\s+([^#\r\n]+)")
_OWN_STATE = re.compile(r"""^[^#\n]*["'$]\{?TASKWORKER_STATE_OUT""", re.MULTILINE)
_ANY_GLOBAL = re.compile(r"(import|from) __main__|sys\.modules|(?<![.\w])globals\(")
_NEVER = ("nvflare", "taskworker", "sitecustomize")
_STANDARD = os.path.dirname(os.__file__) + os.sep
_TRAINERS = ("pytorch_lightning.trainer.", "lightning.pytorch.trainer.", "transformers.trainer")

Key = tuple[tuple[str, str, int], ...]


def _file(module: object) -> str:
    """Not by getattr, which makes a lazy module load."""
    if not issubclass(type(module), ModuleType):
        return ""
    return str(object.__getattribute__(module, "__dict__").get("__file__") or "")


class Script:
    """The main module, its package, and every module that was not installed as a library."""

    def __init__(self, code: Path, older: Collection[str] = ()) -> None:
        """`older` names the modules that were loaded before the script began."""
        self.main = sys.modules["__main__"]
        self.code = code
        self._older = older
        self._package = (vars(self.main).get("__package__") or "").partition(".")[0]
        self._owned: dict[str, bool] = {"__main__": True}

    def __reduce__(self) -> tuple[Any, ...]:
        return Script, (self.code, self._older)

    def owns(self, module: str | None) -> bool:
        if not isinstance(module, str):
            return False
        if module not in self._owned:
            self._owned[module] = self._is_own(module, _file(sys.modules.get(module)))
        return self._owned[module]

    def runs(self, frame: FrameType) -> bool:
        name = frame.f_globals.get("__name__")
        return frame.f_globals is vars(self.main) if name == "__main__" else self.owns(name)

    def adopt_caller(self, frame: FrameType) -> None:
        """Code that calls the Client API is the script, even if it is an installed package."""
        packages = (str(f.f_globals.get("__name__")).partition(".")[0] for f in callers(frame))
        package = next(name for name in packages if not name.startswith(("nvflare", "taskworker")))
        if package != "__main__" and not any(name.startswith(package) for name in _TRAINERS):
            self._package = package
            self._owned = {"__main__": True}

    def modules(self) -> dict[str, ModuleType]:
        loaded = sorted(sys.modules.copy().items())
        others = {n: m for n, m in loaded if m is not self.main and self.owns(n)}
        return {**others, "__main__": self.main}

    def drops(self) -> set[str]:
        lines = _DROP.findall(self._source())
        return {name for line in lines for name in re.split(r"[,\s]+", line) if name}

    def keeps_its_own_state(self) -> bool:
        return bool(_OWN_STATE.search(self._source()))

    def dead_globals(self, place: "Place") -> set[str]:
        """The main module's variables that cannot be read again with their present value."""
        top = place.frames[0] if place.frames else None
        if (
            not top
            or top.flow.code.co_name != "<module>"
            or top.frame.f_globals is not vars(self.main)
        ):
            return set()
        if _ANY_GLOBAL.search(self._source()) or top.reads_by_name:
            return set()
        return set(vars(self.main)) - top.live - read_by_functions(top.frame.f_code)

    def _source(self) -> str:
        texts = []
        for module in self.modules().values():
            with suppress(OSError):
                texts.append(Path(_file(module)).read_text("utf-8", "replace"))
        return "\n".join(texts)

    def _is_own(self, name: str, file: str) -> bool:
        package = name.partition(".")[0]
        if package.startswith(_NEVER) or not file.endswith(".py"):
            return False
        if package == self._package:
            return True
        if file.startswith(_STANDARD) or "site-packages" in file or "dist-packages" in file:
            return False
        path = Path(file).absolute()
        if path.is_relative_to(self.code):
            return True
        root = path.parents[min(name.count(".") + (path.stem == "__init__"), len(path.parents) - 1)]
        return name not in self._older and not _holds_packages(root)


@cache
def _holds_packages(folder: Path) -> bool:
    """As `pip install --target` leaves it."""
    return any(folder.glob("*.dist-info"))


class Place:
    """Where the script waits for a call to return: its own frames, from the outermost."""

    def __init__(self, script: Script, frame: FrameType) -> None:
        self._stack = list(callers(frame))
        self._runs = script.runs
        self.frames = [Frame(caller) for caller in reversed(self._stack) if script.runs(caller)]
        self.key: Key = tuple(
            (Path(f.flow.code.co_filename).name, f.flow.code.co_name, f.step) for f in self.frames
        )

    def __str__(self) -> str:
        return f"line {self.frames[-1].line} of {self.key[-1][0]}" if self.frames else "a library"

    @cached_property
    def in_loop(self) -> bool:
        return any(frame.flow.in_loop(frame.step) for frame in self.frames)

    @property
    def in_trainer(self) -> bool:
        """Inside a library's training run, which has state in frames that are not carried."""
        return any(str(f.f_globals.get("__name__")).startswith(_TRAINERS) for f in self._stack)

    def arguments(self) -> list[Any]:
        """What the script has handed to the call in progress."""
        values: list[Any] = []
        for frame in self._stack:
            if self._runs(frame):
                break
            for value in frame.f_locals.values():
                inner = value.values() if type(value) is dict else ()
                values += value if type(value) is tuple else (value, *inner)
        return values

    def continues_as(self, other: "Place", *, if_true: bool) -> bool:
        """Whether the script goes on from here just as it does from the other place."""
        if [entry[:2] for entry in self.key] != [entry[:2] for entry in other.key]:
            return False
        pairs = zip(self.frames, other.frames, strict=True)
        return all(
            _leads_to(*pair, if_true=if_true and pair[0] is self.frames[-1]) for pair in pairs
        )


def _leads_to(here: Frame, there: Frame, *, if_true: bool) -> bool:
    if here.flow is not there.flow or here.slots != there.slots:
        return False
    is_next = if_true and here.flow.line_if_true(here.step) == there.line
    return is_next or here.flow.same_future(here.step, there.step)
