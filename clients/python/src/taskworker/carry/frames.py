"""Reads and writes the variables of a waiting function, and the iterators of its `for` loops.

Python shows no loop's iterator, and each version has other rules for assigning to `f_locals`. Both
lie in one array in CPython's frame, whose place is found here by looking at a known frame.
"""

import ctypes
import sys
from collections.abc import Iterator
from functools import cache, cached_property
from types import CodeType, FrameType
from typing import Any

from .bytecode import flow_of, global_names
from .errors import CannotCarry

_WORD = ctypes.sizeof(ctypes.c_void_p)
# Instructions during which other Python code runs, and that leave one value.
_WAITS = ("CALL", "FOR_ITER", "SEND", "YIELD", "IMPORT_NAME")
UNBOUND = object()


def _word(address: int) -> ctypes.c_size_t:
    return ctypes.c_size_t.from_address(address)


def _record(frame: FrameType) -> int:
    if sys.version_info < (3, 11):
        return id(frame)
    return _word(id(frame) + object.__basicsize__ + _WORD).value


@cache
def _slots_offset() -> int:
    def probe(first: object, second: object) -> int | None:
        record = _record(sys._getframe())
        for offset in range(0, 48 * _WORD, _WORD):
            if _word(record + offset).value == id(first):
                return offset if _word(record + offset + _WORD).value == id(second) else None
        return None

    known = sys.implementation.name == "cpython" and sys.version_info < (3, 14)
    if not known or (offset := probe(object(), object())) is None:
        raise CannotCarry("variables are carried only on CPython 3.10 to 3.13. Use one of those")
    return offset


def _variable_slots(code: CodeType) -> list[str]:
    shared = sys.version_info >= (3, 11)  # An argument that is a cell has one slot.
    cells = [name for name in code.co_cellvars if not (shared and name in code.co_varnames)]
    return [*code.co_varnames, *cells, *code.co_freevars]


class Frame:
    """A frame, at the instruction where it waited when this was made."""

    def __init__(self, frame: FrameType, *, suspended: bool = False) -> None:
        self.frame = frame
        self.flow = flow_of(frame.f_code)
        self.step = self.flow.step(frame.f_lasti)
        self.line = frame.f_lineno
        names = _variable_slots(frame.f_code)
        if suspended or self.flow.instructions[self.step].opname.startswith(_WAITS):
            names += [f"<loop {n}>" for n in range(self.flow.waiting_values(self.step))]
        self.slots = {name: number for number, name in enumerate(names)}

    @cached_property
    def live(self) -> set[str]:
        return self.flow.live(self.step)

    @cached_property
    def dead(self) -> set[str]:
        """The variables that are assigned anew before they are read, or never read again."""
        return set() if self.reads_by_name else set(_variable_slots(self.flow.code)) - self.live

    @property
    def reads_by_name(self) -> bool:
        builtins = {"locals", "eval", "exec"} - self.frame.f_globals.keys()
        return bool(builtins & global_names(self.flow.code))

    def read(self) -> dict[str, Any]:
        return {
            name: ctypes.cast(address, ctypes.py_object).value
            for name in self.slots
            if (address := self._slot(name).value)
        }

    def write(self, name: str, value: object) -> None:
        slot = self._slot(name)
        old = slot.value
        if value is not UNBOUND:
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))
        slot.value = 0 if value is UNBOUND else id(value)
        ctypes.pythonapi.Py_DecRef(ctypes.c_void_p(old))

    def _slot(self, name: str) -> ctypes.c_size_t:
        offset = _slots_offset()
        return _word(_record(self.frame) + offset + self.slots[name] * _WORD)


def callers(frame: FrameType | None) -> Iterator[FrameType]:
    """From this frame outwards."""
    while frame:
        yield frame
        frame = frame.f_back
