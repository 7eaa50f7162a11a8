"""Kinds for arrays and tensors. Their bytes go between memory and the file with no copy."""

import ctypes
import hashlib
import importlib
import sys
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, NamedTuple

from .errors import CannotCarry, Uncarriable
from .kind import NO_PARTS, Kind, Parts, Recipe
from .objects import Plain, blank

_CHUNK = 64 << 20


def _numpy() -> Any:
    return importlib.import_module("numpy")


def _torch() -> Any:
    return importlib.import_module("torch")


def _at(address: int, size: int) -> memoryview:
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
        yield _at(*self.span(value))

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


def _read(file: BinaryIO, into: memoryview) -> None:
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


def _bytes_of(owner: Any) -> Any:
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
    return _numpy().ndarray(shape, dtype, _bytes_of(owner), start + offset, strides)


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
        _read(file(), _at(*_span(value)))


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


class Storage(Block):
    def span(self, value: Any) -> tuple[int, int]:
        size = 0 if value.device.type == "meta" else value.nbytes()
        return (value.data_ptr() if value.device.type == "cpu" else 0), size

    def chunks(self, value: Any) -> Iterator[memoryview]:
        if value.device.type == "cpu":
            yield _at(*self.span(value))
            return
        for piece in self._pieces(value):
            copy = piece.cpu()
            yield _at(copy.data_ptr(), len(copy))

    def recipe(self, value: Any, parts: Parts) -> Recipe:
        return _storage, (value.nbytes(), value.device)

    def alias(self, value: Any, owner: Any, offset: int) -> Recipe:
        return _storage_over, (owner, offset, value.nbytes())

    def fill(self, value: Any, content: Any) -> None:
        size, opened = content
        if size != self.span(value)[1]:
            value.resize_(size)
        file = opened()
        if value.device.type == "cpu":
            _read(file, _at(*self.span(value)))
            return
        for piece in self._pieces(value):
            copy = _torch().empty_like(piece, device="cpu")
            _read(file, _at(copy.data_ptr(), len(copy)))
            piece.copy_(copy)

    def _pieces(self, value: Any) -> Any:
        if not self.span(value)[1]:
            return ()
        return (
            _torch().empty(0, dtype=_torch().uint8, device=value.device).set_(value).split(_CHUNK)
        )


def _storage(size: int, device: Any) -> Any:
    return _torch().UntypedStorage(size, device=device)


def _storage_over(owner: Any, offset: int, size: int) -> Any:
    return _torch().from_numpy(_bytes_of(owner)[offset : offset + size]).untyped_storage()


class Tensor(Kind):
    """A view of a storage. Its parts include its gradient and its hooks."""

    fills = True
    _EXTRAS = ("_backward_hooks", "_post_accumulate_grad_hooks")

    def parts(self, value: Any) -> Parts:
        with _torch()._C.DisableTorchFunctionSubclass():
            layout = value.dtype, value.storage_offset(), tuple(value.size()), value.stride()
            attributes = {"__class__": type(value), "data": (value.untyped_storage(), *layout)}
            if value.is_leaf:
                attributes.update(requires_grad=value.requires_grad, grad=value.grad)
                attributes.update({name: getattr(value, name, None) for name in self._EXTRAS})
        return Parts({**attributes, **vars(value)})

    def mark(self, value: Any) -> object:
        return value.grad_fn is None

    def can_fill(self, value: Any, old_mark: Any) -> bool:
        return bool(self.mark(value) == old_mark)

    def recipe(self, value: Any, parts: Parts) -> Recipe:
        return _tensor, (type(value), parts.attributes["data"], value.grad_fn is not None)

    def assign(self, value: Any, name: str, new: Any) -> None:
        with _torch()._C.DisableTorchFunctionSubclass():
            super().assign(value, name, _over(*new) if name == "data" else new)


def _over(storage: Any, dtype: Any, offset: int, shape: Any, stride: Any) -> Any:
    return (
        _torch().empty(0, dtype=dtype, device=storage.device).set_(storage, offset, shape, stride)
    )


def _tensor(cls: Any, data: tuple[Any, ...], had_graph: bool) -> Any:
    torch, plain = _torch(), _over(*data)
    if not had_graph:
        return torch.Tensor._make_subclass(cls, plain)
    source = plain.new_empty((), requires_grad=True)
    source.register_hook(_graph_is_gone)
    with torch.enable_grad():
        tensor = source.expand(plain.shape).clone()
    tensor.data = plain
    return tensor


def _graph_is_gone(_gradient: object) -> None:
    raise CannotCarry(
        "backward() reached a tensor that an earlier task computed, and its autograd graph is not "
        "carried. Keep that tensor with .detach()"
    )


class TorchGenerator(Kind):
    fills = True

    def mark(self, value: Any) -> object:
        return bytes(value.get_state().tolist())

    def recipe(self, value: Any, parts: Parts) -> Recipe:
        return _torch().Generator, (value.device,)

    def content(self, value: Any, parts: Parts) -> Any:
        return self.mark(value)

    def fill(self, value: Any, content: Any) -> None:
        value.set_state(_torch().tensor(list(content), dtype=_torch().uint8, device="cpu"))


class Optimizer(Plain):
    def recipe(self, value: Any, parts: Parts) -> Recipe:
        return _optimizer, (type(value),)


def _optimizer(cls: type) -> Any:
    optimizer = blank(object, cls)
    optimizer._patch_step_function()  # The first one of a class makes step() run its hooks.
    return optimizer


class Scripted(Kind):
    """The C++ half of a TorchScript module."""

    fills = True

    def parts(self, value: Any) -> Parts:
        native = sys.modules["torch"]._C
        tensors = [*native.ParameterDict(value).items(), *native.BufferDict(value).items()]
        mode = [("training", value.getattr("training"))] if value.hasattr("training") else []
        return Parts(dict(tensors + mode)) if tensors or mode else NO_PARTS

    def assign(self, value: Any, name: str, new: Any) -> None:
        value.setattr(name, new)
