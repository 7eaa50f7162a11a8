"""Writes the changes to a folder, and applies them in the next process."""

import gc
import importlib
import marshal
import pickle
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, BinaryIO

from .baseline import Baseline, Missing, set_up_differs
from .changes import Changes
from .errors import CannotCarry, Uncarriable
from .graph import Node
from .kind import Kind
from .loaders import Workers, has_workers, states_of_workers
from .memory import Bytes
from .objects import Reduced
from .set_up import check_set_up, record_set_up, repeat_set_up
from .stops import stop_for_pickle, stop_for_problems, stop_for_workers

_PATHS, _OBJECTS, _DATA = "paths", "objects", "data"
_SAVERS = "TASKWORKER_SAVERS"


@contextmanager
def quietly() -> Iterator[None]:
    """Looking into objects makes libraries warn, and pickle takes several calls for each level."""
    limit, collecting = sys.getrecursionlimit(), gc.isenabled()
    gc.disable()  # A walk makes many objects and no garbage.
    sys.setrecursionlimit(max(limit, 5000))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        sys.setrecursionlimit(limit)
        if collecting:
            gc.enable()


def _savers(baseline: Baseline) -> dict[str, Any]:
    savers: dict[str, Any] = {}
    for root in baseline.roots.values():
        given = root.kind.parts(root.value).attributes.get(_SAVERS, {})
        pairs = given.values() if isinstance(given, dict) else [()]
        if not all(
            isinstance(p, tuple | list) and [*map(callable, p)] == [True] * 2 for p in pairs
        ):
            raise CannotCarry(f'{_SAVERS} must be a dict like {{"name": (save, load)}}')
        savers.update(given)
    return savers


def save_variables(
    baseline: Baseline, folder: Path, in_flight: list[Any], shared: list[Any]
) -> None:
    savers = _savers(baseline)
    saved = {name: pickle.dumps(functions[0]()) for name, functions in savers.items()}
    drops = baseline.script.drops() | set(savers)
    changes = Changes(baseline, drops | {_SAVERS} if savers else drops, in_flight)
    stop_for_problems(changes, drops)
    unchanged = record_set_up(changes, shared)
    with open(folder / _OBJECTS, "wb") as file, open(folder / _DATA, "wb") as data:
        pickler = _Pickler(file, data, changes)
        try:
            pickler.dump((unchanged.values, list(_fillings(changes))))
        except (pickle.PicklingError, TypeError, AttributeError, RecursionError) as error:
            raise stop_for_pickle(pickler.last, error) from error
    (folder / _PATHS).write_bytes(pickle.dumps((baseline.paths, unchanged.digests, saved)))


def _fillings(changes: Changes) -> Iterator[tuple[Any, tuple[Kind, Any] | None]]:
    for key, node in changes.nodes.items():
        if key in changes.patches:
            yield node.value, (node.kind, node.kind.content(node.value, changes.patches[key]))
        elif not node.parent and key not in changes.kept:
            yield node.value, None  # A module that the task imported.
    # An iterator's position is cut to its list's length, so it is set again once that is filled.
    for key, recipe in changes.recipes.items():
        node = changes.nodes[key]
        if isinstance(node.kind, Reduced) and recipe and len(recipe) > 2 and recipe[2] is not None:
            yield node.value, (node.kind, recipe[2])
    for key, node in changes.nodes.items():
        if key not in changes.dropped and has_workers(node.value):
            try:
                states = states_of_workers(node.value, changes.baseline.script)
            except Uncarriable as what:
                raise stop_for_workers(node, what) from None
            yield node.value, (Workers(), states)


def restore_variables(baseline: Baseline, folder: Path) -> None:
    paths, digests, saved = pickle.loads((folder / _PATHS).read_bytes())
    found = baseline.follow(paths)
    check_set_up(digests, found)
    # First, so that whatever they draw or count on the way is then put right.
    savers = _savers(baseline)
    for name, value in saved.items():
        if name not in savers:
            raise CannotCarry(f'{_SAVERS} must name "{name}" before the loop starts')
        savers[name][1](pickle.loads(value))
    with open(folder / _OBJECTS, "rb") as file, open(folder / _DATA, "rb") as data:
        values, fillings = _Unpickler(file, data, found).load()
        repeat_set_up(values, found)
        for value, filling in fillings:
            if filling:
                _fill(value, filling)


def _fill(value: object, filling: tuple[Kind, Any]) -> None:
    kind, content = filling
    kind.fill(value, content)


class _Pickler(pickle.Pickler):
    def __init__(self, file: BinaryIO, data: BinaryIO, changes: Changes) -> None:
        super().__init__(file, 5)
        self.last: Node | None = None
        self._data, self._changes = data, changes

    def persistent_id(self, value: Any) -> Any:
        changes = self._changes
        if type(value) is int and value > 1 << 32 and value in changes.nodes:
            return "id", changes.nodes[value].value
        if type(value) is Bytes:
            position = self._data.tell()
            self._data.writelines(value.chunks())
            return "bytes", position
        if node := changes.nodes.get(id(value)):
            self.last = node
            if id(value) in changes.kept:
                return "kept", changes.baseline.number(value)
        return ("dropped", None) if id(value) in changes.dropped else None

    def reducer_override(self, value: Any) -> Any:
        if recipe := self._changes.recipes.get(id(value)):
            node = self._changes.nodes[id(value)]
            if not node.kind.fills or id(value) in self._changes.aliases:
                return recipe
            return *recipe, (node.kind, node.kind.content(value, node.parts)), None, None, _fill
        if issubclass(type(value), ModuleType):
            return importlib.import_module, (value.__name__,)
        if type(value) is CodeType:
            return marshal.loads, (marshal.dumps(value),)
        return NotImplemented


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: BinaryIO, data: BinaryIO, found: list[Node | Missing]) -> None:
        super().__init__(file)
        self._data, self._found = data, found

    def persistent_load(self, reference: Any) -> Any:
        what, detail = reference
        if what == "kept":
            if isinstance(node := self._found[detail], Missing):
                raise set_up_differs(node.name)
            return node.value
        if what == "bytes":
            return self._opener(detail)
        return id(detail) if what == "id" else None

    def _opener(self, position: int) -> Callable[[], BinaryIO]:
        def opened() -> BinaryIO:
            self._data.seek(position)
            return self._data

        return opened
