"""Everything that the script's variables lead to, and a path to each that holds in any process."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

from .catalog import Catalog
from .definitions import Cell, Running
from .frames import Frame
from .kind import GONE, KEEP, NO_PARTS, Kind, Parts

# How a parent holds a child: (".", attribute), ("[]", key or index), or the position of a dict's
# ("key", n) or ("value", n). The indexes into any tuples on the way follow.
Label = tuple[Any, ...]
_RUNNING = Running()


class Node:
    __slots__ = ("kind", "label", "mark", "parent", "parts", "value")

    def __init__(self, value: Any, kind: Kind, parent: "Node | None", label: Label) -> None:
        self.value, self.kind, self.parent, self.label = value, kind, parent, label
        self.parts = NO_PARTS
        self.mark: Any = None

    def lineage(self) -> list["Node"]:
        nodes = [self]
        while parent := nodes[-1].parent:
            nodes.append(parent)
        return nodes[::-1]

    @property
    def name(self) -> str:
        """As the script would write it, such as `trainer.loaders["train"]`."""
        root, *nodes = self.lineage()
        name = "" if root.label[0] == "frame" or root.label[1] == "__main__" else root.label[1]
        for node in nodes:
            assert node.parent
            name = node.parent.name_of(node.label, name)
        return name

    def name_of(self, label: Label, own_name: str) -> str:
        if isinstance(self.kind, Cell):
            return own_name
        how, key, *indexes = label
        if how == ".":
            name = f"{own_name}.{key}" if own_name else key
        else:
            name = f"{own_name}[{key!r}]" if how == "[]" else f"{own_name}[{key}]"
        return name + "".join(f"[{index}]" for index in indexes)


class Graph:
    """A breadth-first walk, so that each object gets its shortest name."""

    def __init__(self, catalog: Catalog, parts_of: Callable[[Node], Parts | None]) -> None:
        self.catalog = catalog
        self.nodes: dict[int, Node] = {}
        self.roots: dict[Label, Node] = {}
        self._parts_of = parts_of

    def walk(self, roots: Iterable[tuple[Label, Any]], *, into_sets: bool) -> None:
        todo: deque[Node] = deque()
        for label, value in roots:
            kind = _RUNNING if isinstance(value, Frame) else self.catalog.kind_of(value)
            assert kind
            self.roots[label] = self.nodes[id(value)] = Node(value, kind, None, label)
            todo.append(self.roots[label])
        while todo:
            node = todo.popleft()
            node.parts = self._parts_of(node) or NO_PARTS
            parts = node.parts if into_sets or node.kind.ordered else Parts(node.parts.attributes)
            for label, child in self.children(parts):
                if id(child) not in self.nodes and (kind := self.catalog.kind_of(child)):
                    self.nodes[id(child)] = Node(child, kind, node, label)
                    todo.append(self.nodes[id(child)])

    def children(self, parts: Parts) -> Iterator[tuple[Label, Any]]:
        values = self.catalog.value_types
        for label, child in self._labelled(parts):
            if type(child) is tuple:
                yield from self._within(label, child)
            elif type(child) not in values and child is not KEEP and child is not GONE:
                yield label, child

    def only_values(self, items: Iterable[Any]) -> bool:
        """Whether they hold nothing that can change. This is quick for a long list."""
        while others := set(map(type, items)) - self.catalog.value_types:
            if others != {tuple}:
                return False
            items = list(chain.from_iterable(item for item in items if type(item) is tuple))
        return True

    def _within(self, label: Label, items: tuple[Any, ...]) -> Iterator[tuple[Label, Any]]:
        for index, child in enumerate(items):
            if type(child) is tuple:
                yield from self._within((*label, index), child)
            elif type(child) not in self.catalog.value_types:
                yield (*label, index), child

    def _labelled(self, parts: Parts) -> Iterator[tuple[Label, Any]]:
        attributes, items = parts
        for name, child in attributes.items():
            yield (".", name), child
        if not items:
            return
        if isinstance(items, list):
            if not self.only_values(items):
                yield from ((("[]", index), child) for index, child in enumerate(items))
        elif not (self.only_values(items) and self.only_values(items.values())):
            for position, (key, child) in enumerate(items.items()):
                # A large number may be an id(), which differs in each process.
                if type(key) is str or (type(key) is int and key < 1 << 32):
                    yield ("[]", key), child
                else:
                    yield ("key", position), key
                    yield ("value", position), child
