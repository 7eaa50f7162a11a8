"""Kinds for blocks of memory, which are saved and restored with no copy, and for NumPy's arrays."""

import ctypes
import hashlib
import importlib
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, NamedTuple

from .errors import Uncarriable
from .kind import Kind, Parts, Recipe


def _numpy() -> Any:
    return importlib.import_module("numpy")


def memory_at(address: int, size: int) -> memoryview:
    return memoryview((ctypes.c_char * size).from_address(address) if size else b"")


class Bytes(NamedTuple):
    """Is written to the state's data file, and comes back as that file, at the right position."""

    chunks: Callable[[], Iterator[memoryview]]


class Block(Kind):
    """Owns a range of memory."""

    fills = True

    def span(self, value: Any) -> tuple[int, int]:
        """Its address, or 0 on a GPU, and its size."""
        raise NotImplementedError

    def writable(self, value: Any) -> bool:
        return True

    def chunks(self, value: Any) -> Iterator[memoryview]:
        yield memory_at(*self.span(value))

    def mark(self, value: Any) -> object:
        digest = hashlib.sha256()
        for chunk in self.chunks(value):
            digest.update(chunk)
        return digest.digest()

    def content(self, value: Any, parts: Parts) -> Any:
        return self.span(value)[1], Bytes(lambda: self.chunks(value))

    def alias(self, value: Any, owner: Any, offset: int) -> Recipe:
        """Makes it anew over another block's memory, as torch.from_numpy() does."""
        raise NotImplementedError


def read_into(file: BinaryIO, into: memoryview) -> None:
    if len(into) and file.readinto(into) != len(into):  # type: ignore[attr-defined]
        raise EOFError("the data file is cut short")


def _span(array: Any) -> tuple[int, int]:
    start = array.__array_interface__["data"][0]
    if not array.size:
        return start, 0
    reach = [(n - 1) * stride for n, stride in zip(array.shape, array.strides, strict=True)]
    return start + sum(r for r in reach if r < 0), sum(map(abs, reach)) + array.itemsize


def _layout(array: Any) -> tuple[Any, ...]:
    offset = array.__array_interface__["data"][0] - _span(array)[0]
    return array.shape, array.dtype, array.strides, offset


def bytes_of(owner: Any) -> Any:
    """An array's or a storage's memory, as an array of bytes that keeps its owner alive."""
    if isinstance(owner, _numpy().ndarray):
        start, size = _span(owner)
    else:
        start, size = owner.data_ptr(), owner.nbytes()
    return _numpy().asarray(_Window(owner, start, size))


class _Window:
    def __init__(self, base: Any, start: int, size: int) -> None:
        self.base = base
        self.__array_interface__ = {"data": (start, False), "shape": (size,), "typestr": "|u1"}


def _array(layout: tuple[Any, ...], size: int, owner: Any = None, start: int = 0) -> Any:
    shape, dtype, strides, offset = layout
    if owner is None:
        for order in "CF":  # One that owns its memory can be resized.
            if (array := _numpy().empty(shape, dtype, order)).strides == strides or not size:
                return array
        owner = _numpy().empty(size, "u1")
    return _numpy().ndarray(shape, dtype, bytes_of(owner), start + offset, strides)


def owner_of(array: Any) -> Any:
    """The array or the storage whose memory this array is a view of, or None."""
    owner, base = None, array.base
    while base is not None:
        if isinstance(base, _numpy().ndarray):
            owner = base
        elif hasattr(base, "untyped_storage"):
            return base.untyped_storage()
        elif hasattr(base, "data_ptr"):
            return base
        base = getattr(base, "base", None)
    return owner


class Array(Block):
    def span(self, value: Any) -> tuple[int, int]:
        return _span(value)

    def writable(self, value: Any) -> bool:
        return bool(value.flags.writeable)

    def mark(self, value: Any) -> object:
        return _layout(value), super().mark(value)

    def can_fill(self, value: Any, old_mark: Any) -> bool:
        return bool(_layout(value) == old_mark[0])

    def recipe(self, value: Any, parts: Parts) -> Recipe:
        if hasattr(value, "filename"):
            raise Uncarriable("a memmap that was opened for writing during the task")
        return _array, (_layout(value), _span(value)[1])

    def alias(self, value: Any, owner: Any, offset: int) -> Recipe:
        return _array, (_layout(value), 0, owner, offset)

    def fill(self, value: Any, content: Any) -> None:
        size, file = content
        if size != _span(value)[1]:
            raise ValueError("an array has another size than in the last task")
        read_into(file(), memory_at(*_span(value)))


class ArrayView(Kind):
    def parts(self, value: Any) -> Parts:
        return Parts({}, [owner_of(value)])

    def mark(self, value: Any) -> object:
        return _layout(value)

    def recipe(self, value: Any, parts: Parts) -> Recipe:
        owner = owner_of(value)
        start = owner.data_ptr() if hasattr(owner, "data_ptr") else _span(owner)[0]
        return _array, (_layout(value), 0, owner, _span(value)[0] - start if value.size else 0)


class MappedFile(Kind):
    """A memmap for reading, which may be far larger than memory."""

    def recipe(self, value: Any, parts: Parts) -> Recipe:
        order = "C" if value.flags.c_contiguous else "F"
        return _numpy().memmap, (value.filename, value.dtype, "r", value.offset, value.shape, order)


class ObjectArray(Kind):
    fills = True

    def parts(self, value: Any) -> Parts:
        return Parts({}, list(value.flat))

    def recipe(self, value: Any, parts: Parts) -> Recipe:
        return _numpy().empty, (value.shape, "O")

    def replace_items(self, value: Any, items: Any) -> None:
        for index, item in zip(_numpy().ndindex(value.shape), items, strict=True):
            value[index] = item
