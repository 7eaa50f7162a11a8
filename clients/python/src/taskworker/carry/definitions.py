"""Kinds for code, which has state too: modules, classes, functions, closures and frames."""

import gc
import importlib
import marshal
import sys
from abc import ABCMeta
from collections.abc import Generator
from types import CellType, FunctionType, MethodType
from typing import Any

from .errors import Uncarriable
from .frames import UNBOUND, Frame
from .kind import GONE, NO_PARTS, Kind, Parts, Recipe

# What any class has, or gets by itself.
_USUAL = {"__module__", "__doc__", "__dict__", "__weakref__", "__annotations__", "__slotnames__"}
_USUAL |= {"__firstlineno__", "__static_attributes__", "__parameters__"}
_USUAL |= {"__abstractmethods__", "_abc_impl"}


def _is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def named(module: str, name: str) -> Any:
    found = importlib.import_module(module)
    for part in name.split("."):
        found = getattr(found, part)
    return found


def is_importable(value: Any) -> bool:
    try:
        return (
            value.__module__ in sys.modules and named(value.__module__, value.__qualname__) is value
        )
    except AttributeError:
        return False


class Module(Kind):
    fills = True

    def parts(self, value: Any) -> Parts:
        return Parts({name: part for name, part in vars(value).items() if not _is_special(name)})

    def recipe(self, value: Any, parts: Parts) -> Recipe:
        return importlib.import_module, (value.__name__,)


class Class(Kind):
    fills = True

    def __init__(self, loaded: set[str]) -> None:
        self._loaded = loaded

    def parts(self, value: Any) -> Parts:
        attributes = {
            name: part
            for name, part in vars(value).items()
            if name != "_abc_impl" and (type(part) is FunctionType or not _is_special(name))
        }
        return Parts({**attributes, "__bases__": value.__bases__})

    def recipe(self, value: Any, parts: Parts) -> Recipe:
        if value.__module__ not in self._loaded and is_importable(value):
            return named, (value.__module__, value.__qualname__)
        if (
            type(value) not in (type, ABCMeta)
            or vars(value).keys() - set(parts.attributes) - _USUAL
        ):
            raise Uncarriable("a class that was defined during the task")
        return _class, (type(value), value.__name__, value.__bases__, value.__module__)

    def assign(self, value: Any, name: str, new: Any) -> None:
        if name != "__bases__":
            super().assign(value, name, new)

    def __reduce__(self) -> Recipe:
        return Class, (set(),)


def _class(maker: type, name: str, bases: tuple[type, ...], module: str) -> Any:
    return maker(name, bases, {"__module__": module})


class Function(Kind):
    fills = True

    def parts(self, value: Any) -> Parts:
        cells = zip(value.__code__.co_freevars, value.__closure__ or (), strict=True)
        defaults = {name: getattr(value, name) for name in ("__defaults__", "__kwdefaults__")}
        return Parts({**vars(value), **defaults, **{f"<{name}>": cell for name, cell in cells}})

    def recipe(self, value: Any, parts: Parts) -> Recipe:
        module = value.__globals__.get("__name__")
        if getattr(sys.modules.get(module), "__dict__", None) is not value.__globals__:
            raise Uncarriable("a function that belongs to no module")
        return _function, (marshal.dumps(value.__code__), module, value.__name__, value.__closure__)

    def assign(self, value: Any, name: str, new: Any) -> None:
        if not name.startswith("<"):
            super().assign(value, name, new)


def _function(code: bytes, module: str, name: str, cells: Any) -> FunctionType:
    scope = vars(importlib.import_module(module))
    return FunctionType(marshal.loads(code), scope, name, None, cells)


class Cell(Kind):
    fills = True

    def parts(self, value: Any) -> Parts:
        try:
            return Parts({"cell_contents": value.cell_contents})
        except ValueError:
            return NO_PARTS

    def recipe(self, value: Any, parts: Parts) -> Recipe:
        return _cell, ()


def _cell() -> CellType:
    return CellType()


class Method(Kind):
    def parts(self, value: Any) -> Parts:
        names = ("__self__", "__func__") if type(value) is MethodType else ("__self__",)
        return Parts({name: getattr(value, name) for name in names})

    def recipe(self, value: Any, parts: Parts) -> Recipe:
        if type(value) is MethodType and type(value.__func__) is FunctionType:
            return _method, (value.__func__, value.__self__)
        return getattr, (value.__self__, value.__name__)


def _method(function: Any, owner: object) -> MethodType:
    return MethodType(function, owner)


class Descriptor(Kind):
    """A property, a static method or a class method."""

    def parts(self, value: Any) -> Parts:
        is_property = isinstance(value, property)
        return Parts({}, [value.fget, value.fset, value.fdel] if is_property else [value.__func__])

    def recipe(self, value: Any, parts: Parts) -> Recipe:
        return type(value), tuple(parts.items or ())


class Cached(Kind):
    """A function under `functools.cache`. Only a cache with no size limit is a plain dict."""

    def parts(self, value: Any) -> Parts:
        attributes = {"__wrapped__": value.__wrapped__}
        if value.cache_info().maxsize is None:
            dicts = (found for found in gc.get_referents(value) if type(found) is dict)
            attributes["cache"] = next(found for found in dicts if found is not vars(value))
        return Parts(attributes)

    def mark(self, value: Any) -> object:
        counts = value.cache_info()
        return counts.maxsize and counts.misses

    def recipe(self, value: Any, parts: Parts) -> Recipe:
        raise Uncarriable("an lru_cache that has filled, unlike one with maxsize=None")


class Running(Kind):
    fills = True

    def parts(self, value: Any) -> Parts:
        return Parts(value.read())

    def assign(self, value: Any, name: str, new: Any) -> None:
        value.write(name, UNBOUND if new is GONE else new)


class Suspended(Kind):
    """A generator. It can be filled only if it waits at the `yield` where the set-up left it."""

    fills = True

    def parts(self, value: Any) -> Parts:
        if value.gi_running or not value.gi_frame:
            return NO_PARTS
        frame = Frame(value.gi_frame, suspended=True)
        return Parts({name: part for name, part in frame.read().items() if name not in frame.dead})

    def mark(self, value: Any) -> object:
        return value.gi_running or (value.gi_frame and value.gi_frame.f_lasti)

    def can_fill(self, value: Any, old_mark: Any) -> bool:
        return bool(self.mark(value) == old_mark)

    def recipe(self, value: Any, parts: Parts) -> Recipe:
        if value.gi_frame:
            raise Uncarriable("a half-used iterator")
        return _exhausted, ()

    def assign(self, value: Any, name: str, new: Any) -> None:
        Frame(value.gi_frame, suspended=True).write(name, UNBOUND if new is GONE else new)


def _exhausted() -> Generator[None, None, None]:
    generator = (None for _ in ())
    generator.close()
    return generator
