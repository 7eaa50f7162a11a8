"""Guards against a set-up that gives something else in each task, as with a time in a name.

A resident process runs it once. So the script's own small values are carried even if they have not
changed, and of large ones a digest, which the next task's must equal.
"""

import os
import socket
import sys
from argparse import Namespace
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any, NamedTuple

from .baseline import Baseline, Missing, set_up_differs
from .changes import Changes
from .definitions import Cell, Class, Function
from .graph import Node
from .kind import KEEP, Parts
from .memory import Block
from .objects import Plain, pickled_digest

_FEW_ITEMS, _SHORT_TEXT = 64, 4096
_SMALL_BLOCK, _SMALL_BLOCKS = 16 << 10, 256 << 10
_HOLDERS = (Namespace, SimpleNamespace, TemporaryDirectory)


class Unchanged(NamedTuple):
    """By the number of each object's path."""

    values: list[tuple[int, Parts]]
    digests: list[tuple[int, object]]


def record_set_up(changes: Changes, not_the_scripts: list[Any]) -> Unchanged:
    """Also adds small blocks to the patches."""
    baseline, unchanged, room = changes.baseline, Unchanged([], []), _SMALL_BLOCKS
    of_this_process = {*os.environ.values(), *sys.argv, str(os.getpid()), socket.gethostname()}
    foreign = {*map(id, not_the_scripts), *changes.dropped}
    own: set[Node] = set()

    def is_small(value: Any) -> bool:
        if type(value) in (str, bytes, tuple) and len(value) > _SHORT_TEXT:
            return False
        if type(value) is str or (type(value) is int and value.bit_length() < 64):
            return str(value) not in of_this_process
        return changes.only_values([value])

    for key, node in changes.nodes.items():
        if key not in changes.kept or key in foreign:
            continue
        patch = changes.patches.get(key)
        attributes, items = node.parts
        if isinstance(node.kind, Block):
            size = node.kind.span(node.value)[1]
            fits = size <= min(_SMALL_BLOCK, room)
            if patch is None and node.kind.writable(node.value) and (fits or baseline.after_input):
                changes.patches[key], room = Parts({}), room - size
            elif patch is None:
                unchanged.digests.append((baseline.number(node.value), _digest(node)))
            continue
        items = None if patch and patch.items is not None else items
        if items and len(items) > _FEW_ITEMS:
            if isinstance(items, list) and node.kind.ordered and changes.only_values(items):
                unchanged.digests.append((baseline.number(node.value), _digest(node)))
        elif _is_own(node, own, baseline):
            own.add(node)
            values = {name: part for name, part in attributes.items() if is_small(part)}
            if isinstance(items, dict) and changes.only_values(items):
                items = {name: part for name, part in items.items() if is_small(part)}
            elif not (isinstance(items, list) and all(map(is_small, items))):
                items = None
            if values or items:
                unchanged.values.append((baseline.number(node.value), Parts(values, items or None)))
    return unchanged


def check_set_up(digests: list[tuple[int, object]], found: list[Node | Missing]) -> None:
    for number, digest in digests:
        node = found[number]
        if isinstance(node, Missing) or _digest(node) != digest:
            raise set_up_differs(_variable(node))


def repeat_set_up(values: list[tuple[int, Parts]], found: list[Node | Missing]) -> None:
    for number, (attributes, items) in values:
        if isinstance(node := found[number], Node):
            now = node.parts
            if isinstance(items, dict) and isinstance(now.items, dict):
                items = {**now.items, **items}  # noqa: PLW2901
            if items is not None and not _equal(items, now.items):
                node.kind.fill(node.value, Parts({}, items))
            different = {
                name: part
                for name, part in attributes.items()
                if not _equal(part, now.attributes.get(name, KEEP))
            }
            node.kind.fill(node.value, Parts(different))


def _equal(old: Any, new: Any) -> bool:
    try:
        return type(old) is type(new) and bool(old == new)
    except (ValueError, RuntimeError):  # An array has taken a value's place.
        return False


def _is_own(node: Node, own: set[Node], baseline: Baseline) -> bool:
    cls = type(node.value)
    if not node.parent:
        return True
    if node.parent not in own and cls in (list, dict):
        return False
    if isinstance(node.kind, Class | Function):
        return baseline.script.owns(node.value.__module__)
    if not isinstance(node.kind, Plain | Cell):
        return False
    is_holder = cls in _HOLDERS or cls.__module__ in ("builtins", "collections")
    return node.parent in own and (is_holder or baseline.script.owns(cls.__module__))


def _digest(node: Node) -> object:
    if isinstance(node.kind, Block):
        return node.mark[-1] if isinstance(node.mark, tuple) else node.mark
    return pickled_digest(node.parts.items, by_value=True)


def _variable(node: Node | Missing) -> str:
    return node.name.removesuffix(".data[0]")
