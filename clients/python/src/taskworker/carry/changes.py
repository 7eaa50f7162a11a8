"""What a task changed, among the things that the script may read again."""

import operator
import re
from collections.abc import Iterator
from types import GeneratorType
from typing import Any

from .baseline import Baseline, roots
from .definitions import Cell
from .errors import Uncarriable
from .frames import Frame
from .graph import Graph, Node
from .kind import GONE, KEEP, Parts
from .memory import Block
from .objects import Enumeration, Plain, Reduced

_LAST_PART = re.compile(r".*(?:\['([^']*)'\]|\[(\d+)\]|\.([^.]+))$")


class Changes(Graph):
    """An object is *kept* if the next set-up makes it too. Every other one is made anew."""

    def __init__(self, baseline: Baseline, drops: set[str], in_flight: list[Any]) -> None:
        super().__init__(baseline.catalog, self._look)
        self.baseline = baseline
        self.problems: list[tuple[Node, str]] = []
        # The call in progress goes on with the arguments that it has in the next process.
        self.dropped = {id(value) for value in in_flight if self._is_new(value)}
        self._drops = drops
        self._last_parts = {"cell_contents", *(_LAST_PART.sub(r"\1\2\3", name) for name in drops)}
        self._dead_globals = baseline.script.dead_globals(baseline.place)
        self.walk(roots(baseline.script, baseline.place), into_sets=True)
        self.kept = {key for key in self.nodes if key in baseline.nodes}
        self.patches: dict[int, Parts] = {}
        self._compare()
        self.recipes: dict[int, tuple[Any, ...] | None] = {}
        self.aliases: set[int] = set()
        self._plan()

    def _look(self, node: Node) -> Parts | None:
        if id(node.value) in self.dropped:
            return None
        try:
            node.kind.check(node.value)
        except Uncarriable as problem:
            self.problems.append((node, str(problem)))
        attributes, items = node.kind.parts(node.value)
        dead: set[str] = set()
        if isinstance(node.value, Frame):
            dead = node.value.dead
        elif node.value is self.baseline.script.main:
            dead = self._dead_globals
        if dead or self._drops or self.dropped:
            attributes = {
                key: KEEP if self._is_dropped(node, (".", key), part) or key in dead else part
                for key, part in attributes.items()
            }
            if isinstance(items, dict):
                items = {
                    key: KEEP if self._is_dropped(node, ("[]", key), part) else part
                    for key, part in items.items()
                }
        return Parts(attributes, items)

    def _is_dropped(self, node: Node, label: tuple[str, Any], part: Any) -> bool:
        # Working out a name is slow, so first see whether its last part is in any.
        may_be = type(label[1]) in (str, int) and f"{label[1]}" in self._last_parts
        if may_be and node.name_of(label, node.name) in self._drops:
            # A cell is shared with closures, so it is its value that must be left alone.
            if isinstance(self.catalog.kind_of(part), Cell):
                return False
            if self.catalog.kind_of(part):
                self.dropped.add(id(part))
            return True
        return id(part) in self.dropped and id(part) not in self.baseline.nodes

    def _is_new(self, value: Any) -> bool:
        return id(value) not in self.baseline.nodes and bool(self.catalog.kind_of(value))

    def _compare(self) -> None:
        """What cannot be filled is made anew, which in turn changes whatever holds it."""
        olds = self.baseline.nodes
        compared = [key for key in self.nodes if key in self.kept and key not in self.dropped]
        for key in compared:
            self.nodes[key].mark = olds[key].kind.mark(self.nodes[key].value)
        self._replaced: set[int] = set()
        while True:
            count, self.patches = len(self._replaced), {}
            for key in compared:
                old, new = olds[key], self.nodes[key]
                if key in self._replaced:
                    continue
                if self._is_untouched(old, new):
                    continue
                patch = self._difference(old.parts, new.parts)
                if self.baseline.after_input and isinstance(new.kind, Plain):
                    patch = Parts(new.parts.attributes | patch.attributes, new.parts.items)
                if patch.attributes or patch.items is not None or old.mark != new.mark:
                    if type(old.kind) is type(new.kind) and old.kind.can_fill(new.value, old.mark):
                        self.patches[key] = patch
                    else:
                        self._replaced.add(key)
                        self.kept.remove(key)
            if count == len(self._replaced):
                return

    def _is_untouched(self, old: Node, new: Node) -> bool:
        """The quick answer for the many lists and dicts of a data set."""
        if type(new.value) not in (list, dict) or self.baseline.after_input:
            return False
        before, after = _flat(old.parts.items), _flat(new.parts.items)
        if len(before) != len(after) or not all(map(operator.is_, before, after)):
            return False
        held = self.nodes.keys() & map(id, after)
        return held <= self.kept and tuple not in map(type, after)

    def _difference(self, old: Parts, new: Parts) -> Parts:
        attributes = {
            name: part
            for name, part in new.attributes.items()
            if not self._same(old.attributes.get(name, GONE), part)
        }
        attributes.update({name: GONE for name in old.attributes if name not in new.attributes})
        same = self._all_same(_flat(old.items), _flat(new.items))
        return Parts(attributes, None if same else new.items)

    def _all_same(self, old: Any, new: Any) -> bool:
        if len(old) != len(new):
            return False
        if all(map(operator.is_, old, new)) and self.only_values(new):
            return True
        return all(map(self._same, old, new))

    def _same(self, old: Any, new: Any) -> bool:
        if new is KEEP:
            return True
        if type(old) is not type(new):
            return False
        if type(new) is tuple:
            return self._all_same(old, new)
        if old is new:
            return id(new) in self.kept or id(new) not in self.nodes
        return type(new) in (int, str, range) and bool(old == new)

    def _plan(self) -> None:
        owners = dict(self._shared_memory())
        for key, node in self.nodes.items():
            if key in self.kept or key in self.dropped:
                continue
            try:
                if isinstance(node.kind, Reduced) and self._is_waiting(node):
                    raise Uncarriable("an iterator that is halfway to its next item")
                if isinstance(node.kind, Block) and key in owners:
                    self.recipes[key] = node.kind.alias(node.value, *owners[key])
                    self.aliases.add(key)
                else:
                    self.recipes[key] = node.kind.recipe(node.value, node.parts)
            except Uncarriable as problem:
                self.problems.append((node, str(problem)))

    def _is_waiting(self, node: Node) -> bool:
        """For the script's own call, as zip(range(9), tasks()) is, with a number in hand."""
        if isinstance(node.value, GeneratorType):
            return node.value.gi_running
        if not isinstance(node.kind, Reduced | Enumeration):
            return False
        children = (self.nodes.get(id(child)) for _, child in self.children(node.parts))
        is_call = type(node.value).__name__ == "callable_iterator"
        return is_call or any(child and self._is_waiting(child) for child in children)

    def _shared_memory(self) -> Iterator[tuple[int, tuple[Any, int]]]:
        """The new blocks that lie within another, with that one and how far in."""
        blocks = sorted(
            (start, -size, key not in self.kept, _may_borrow(node.value), key)
            for key, node in self.nodes.items()
            if isinstance(node.kind, Block) and key not in self.dropped
            for start, size in [node.kind.span(node.value)]
            if start and size
        )
        owner, first, end = None, 0, 0
        for start, negative_size, is_new, _, key in blocks:
            if start - negative_size > end:
                owner, first, end = self.nodes[key].value, start, start - negative_size
            elif is_new:
                yield key, (owner, start - first)


def _flat(items: Any) -> list[Any]:
    return [*items, *items.values()] if isinstance(items, dict) else items or []


def _may_borrow(block: Any) -> bool:
    return hasattr(block, "data_ptr")
