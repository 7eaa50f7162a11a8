"""Kinds for data: containers, objects written in Python, and whatever only pickle can open."""

import ctypes
import gc
import hashlib
import pickle
import threading
import weakref
from collections import OrderedDict, defaultdict, deque
from contextlib import suppress
from functools import cache
from types import MappingProxyType, MemberDescriptorType, SimpleNamespace
from typing import Any

from .errors import Uncarriable
from .kind import GONE, KEEP, Kind, Parts, Recipe

# The types in C whose whole state is their items and attributes.
OPEN_BASES = (object, SimpleNamespace, threading.local, list, set, deque)
OPEN_BASES += (dict, OrderedDict, defaultdict)  # type: ignore[assignment]


@cache
def _slots(cls: type) -> dict[str, Any]:
    return {
        name: member
        for base in reversed(cls.__mro__)
        if "__slots__" in vars(base) or base is defaultdict
        for name, member in vars(base).items()
        if isinstance(member, MemberDescriptorType)
    }


def blank(base: Any, cls: type, *arguments: object) -> Any:
    value = base.__new__(cls)
    if arguments:
        base.__init__(value, *arguments)
    return value


def _own_dict(base: Any, cls: type) -> Any:
    value = base.__new__(cls)
    value.__dict__ = value
    return value


class Plain(Kind):
    """Read and filled past its class's own methods, since `__getstate__` may leave things out."""

    fills = True

    def __init__(self, base: Any) -> None:
        self.base = base
        self.ordered = base is not set

    def parts(self, value: Any) -> Parts:
        cls: type = type(value)
        if cls is list or cls is dict:
            return Parts({}, value.copy())
        attributes = {} if (own := self._dict(value)) is value else dict(own)
        for name, slot in _slots(cls).items():
            with suppress(AttributeError):
                attributes[name] = slot.__get__(value)
        if cls is not self.base:
            attributes["__class__"] = cls
        if issubclass(self.base, dict):
            return Parts(attributes, dict(self.base.items(value)))
        if self.base in (list, set, deque):
            return Parts(attributes, list(self.base.__iter__(value)))
        return Parts(attributes)

    def recipe(self, value: Any, parts: Parts) -> Recipe | None:
        arguments = ((), value.maxlen) if self.base is deque else ()
        if self._dict(value) is value:
            return _own_dict, (self.base, type(value))
        return blank, (self.base, type(value), *arguments)

    def assign(self, value: Any, name: str, new: Any) -> None:
        cls: type = type(value)
        if name == "__class__":
            object.__setattr__(value, name, new)
        elif slot := _slots(cls).get(name):
            slot.__delete__(value) if new is GONE else slot.__set__(value, new)
        elif new is GONE:
            del self._dict(value)[name]
        else:
            self._dict(value)[name] = new

    def replace_items(self, value: Any, items: Any) -> None:
        self.base.clear(value)
        if isinstance(items, dict):
            for key, item in items.items():
                self.base.__setitem__(value, key, item)
        else:
            (set.update if self.base is set else self.base.extend)(value, items)

    def _dict(self, value: Any) -> Any:
        try:
            return self.base.__getattribute__(value, "__dict__")
        except AttributeError:
            return {}


class Without(Plain):
    """A library's object, less an attribute that is made anew for each use or carried apart."""

    def __init__(self, name: str) -> None:
        super().__init__(object)
        self._name = name

    def parts(self, value: Any) -> Parts:
        return Parts({**super().parts(value).attributes, self._name: KEEP})


class Frozen(Kind):
    """A frozenset, or a tuple of a class of its own."""

    def __init__(self, *, ordered: bool) -> None:
        self.ordered = ordered

    def parts(self, value: Any) -> Parts:
        return Parts(dict(getattr(value, "__dict__", {})), list(value))

    def recipe(self, value: Any, parts: Parts) -> None:
        return None


class Reduced(Kind):
    """An iterator, a partial or the like: a thin thing around objects that others may share."""

    def parts(self, value: Any) -> Parts:
        try:
            return Parts({}, list(value.__reduce__()[1:]))
        except TypeError:
            return Parts({})

    def check(self, value: Any) -> None:
        if self.parts(value).items is None:
            raise Uncarriable("an iterator that does not tell its position")

    def recipe(self, value: Any, parts: Parts) -> tuple[Any, ...]:
        return value.__reduce__()[0], *(parts.items or ())

    def fill(self, value: Any, content: Any) -> None:
        value.__setstate__(content)


class Enumeration(Kind):
    """Is filled in place, since it may be waiting for its next item, as in enumerate(tasks())."""

    fills = True

    def parts(self, value: Any) -> Parts:
        return Parts({}, [value.__reduce__()[1][0]])

    def mark(self, value: Any) -> object:
        return value.__reduce__()[1][1]

    def recipe(self, value: Any, parts: Parts) -> Recipe:
        return enumerate, tuple(parts.items or ())

    def content(self, value: Any, parts: Parts) -> Any:
        return value.__reduce__()[1]

    def fill(self, value: Any, content: Any) -> None:
        inner, count = content
        start = id(value) + object.__basicsize__  # CPython has the count, then the iterator.
        ctypes.c_ssize_t.from_address(start).value = count
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(inner))
        ctypes.c_size_t.from_address(start + ctypes.sizeof(ctypes.c_ssize_t)).value = id(inner)


class View(Kind):
    """What a dict's keys(), values() or items() gave, or a read-only proxy of it."""

    def parts(self, value: Any) -> Parts:
        return Parts({}, gc.get_referents(value))

    def recipe(self, value: Any, parts: Parts) -> Recipe:
        return _view, (type(value).__name__.partition("_")[2], *(parts.items or ()))


def _view(method: str, mapping: Any) -> Any:
    return getattr(mapping, method)() if method else MappingProxyType(mapping)


class Weak(Kind):
    def parts(self, value: Any) -> Parts:
        if type(value) is weakref.ref:
            return Parts({}, [value(), value.__callback__])
        try:
            return Parts({}, [value.__repr__.__self__, None])
        except ReferenceError:
            return Parts({}, [None, None])

    def recipe(self, value: Any, parts: Parts) -> Recipe:
        return _weak, (type(value) is weakref.ref, *(parts.items or ()))


def _weak(is_reference: bool, target: object, callback: Any) -> Any:
    make: Any = weakref.ref if is_reference else weakref.proxy
    return make(Kind()) if target is None else make(target, callback)


class _Digest:
    def __init__(self) -> None:
        self.sum = hashlib.sha256()
        self.write = self.sum.update


def pickled_digest(value: object, *, by_value: bool = False) -> bytes | None:
    """None if it cannot be pickled. `by_value` ignores which equal things are the same object."""
    digest = _Digest()
    pickler = pickle.Pickler(digest, 5, buffer_callback=lambda buffer: digest.write(buffer.raw()))
    pickler.fast = by_value
    try:
        pickler.dump(value)
    except Exception:  # A class may raise anything.
        return None
    return digest.sum.digest()


class Sealed(Kind):
    """Its state is in C. It is compared and carried whole, by its own rules for pickling."""

    def parts(self, value: Any) -> Parts:
        return Parts({"__class__": type(value)})

    def mark(self, value: Any) -> object:
        return pickled_digest(value)

    def check(self, value: Any) -> None:
        if hasattr(type(value), "__next__") and self.mark(value) is None:
            raise Uncarriable("an iterator that does not tell its position")

    def recipe(self, value: Any, parts: Parts) -> None:
        if not issubclass(type(value), BaseException) and self.mark(value) is None:
            raise Uncarriable(f"a {type(value).__name__}, which cannot be pickled")
