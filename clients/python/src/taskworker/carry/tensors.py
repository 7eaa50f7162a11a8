"""Kinds for PyTorch's storages, tensors, generators and optimizers."""

import importlib
import sys
from collections.abc import Iterator
from typing import Any

from .errors import CannotCarry
from .kind import NO_PARTS, Kind, Parts, Recipe
from .memory import Block, bytes_of, memory_at, read_into
from .objects import Plain, blank

_CHUNK = 64 << 20


def _torch() -> Any:
    return importlib.import_module("torch")


class Storage(Block):
    def span(self, value: Any) -> tuple[int, int]:
        size = 0 if value.device.type == "meta" else value.nbytes()
        return (value.data_ptr() if value.device.type == "cpu" else 0), size

    def chunks(self, value: Any) -> Iterator[memoryview]:
        if value.device.type == "cpu":
            yield memory_at(*self.span(value))
            return
        for piece in self._pieces(value):
            copy = piece.cpu()
            yield memory_at(copy.data_ptr(), len(copy))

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
            read_into(file, memory_at(*self.span(value)))
            return
        for piece in self._pieces(value):
            copy = _torch().empty_like(piece, device="cpu")
            read_into(file, memory_at(copy.data_ptr(), len(copy)))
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
    return _torch().from_numpy(bytes_of(owner)[offset : offset + size]).untyped_storage()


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
