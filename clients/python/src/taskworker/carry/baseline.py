"""The script's objects as its set-up left them. A state holds only what differs from that."""

from typing import Any

from .catalog import Catalog
from .errors import CannotCarry, drop_remedy
from .graph import Graph, Label, Node
from .kind import Parts
from .script import Place, Script

# Each entry is the number of its parent's entry, its label there, and its kind's name.
Paths = list[tuple[int | None, Label, str]]


def roots(script: Script, place: Place) -> list[tuple[Label, Any]]:
    frames = [(("frame", number), frame) for number, frame in enumerate(place.frames)]
    modules = sorted(script.modules().items(), key=lambda entry: entry[0] != "__main__")
    return [*frames, *((("module", name), module) for name, module in modules)]


class Baseline(Graph):
    def __init__(self, script: Script, place: Place, *, after_input: bool) -> None:
        super().__init__(Catalog(script), _look)
        self.script, self.place = script, place
        self.after_input = after_input  # Then the set-up differs from task to task.
        self.paths: Paths = []
        self._numbers: dict[Node, int] = {}
        self.walk(roots(script, place), into_sets=False)

    def number(self, value: object) -> int:
        """Enters the object's path into `paths`."""
        node = self.nodes[id(value)]
        if node not in self._numbers:
            for step in node.lineage():
                if step not in self._numbers:
                    parent = self._numbers[step.parent] if step.parent else None
                    self._numbers[step] = len(self.paths)
                    self.paths.append((parent, step.label, type(step.kind).__name__))
        return self._numbers[node]

    def follow(self, paths: Paths) -> list["Node | Missing"]:
        """The objects of this process at another's paths."""
        found: list[Node | Missing] = []
        children: dict[Node, dict[Label, Any]] = {}
        for number, label, kind in paths:
            parent = None if number is None else found[number]
            if isinstance(parent, Missing):
                found.append(parent)
                continue
            if parent and parent not in children:
                children[parent] = dict(self.children(parent.parts))
            node = (
                self.nodes.get(id(children[parent].get(label))) if parent else self.roots.get(label)
            )
            if node and type(node.kind).__name__ == kind:
                found.append(node)
            else:
                found.append(Missing(parent.name_of(label, parent.name) if parent else label[1]))
        return found


class Missing:
    def __init__(self, name: str) -> None:
        self.name = name


def set_up_differs(name: str) -> CannotCarry:
    return CannotCarry(
        f"`{name}` is not what the set-up made it in the last task. Make it the same each time. "
        + drop_remedy(name)
    )


def _look(node: Node) -> Parts:
    node.mark = node.kind.mark(node.value)
    return node.kind.parts(node.value)
