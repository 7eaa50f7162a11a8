"""Names what cannot be carried as the script's author knows it, with the line that mends it."""

import sys
import threading
from collections.abc import Iterator

from .changes import Changes
from .errors import LOOP_REMEDY, CannotCarry, drop_remedy
from .frames import callers
from .graph import Node

_MOST = 5


def stop_for_problems(changes: Changes, drops: set[str]) -> None:
    problems = dict(_threads(changes, drops))
    for node, what in changes.problems:
        problems.setdefault(*_explain(node, what))
    if problems:
        raise CannotCarry("\n".join(list(problems.values())[:_MOST]))


def stop_for_pickle(node: Node | None, error: Exception) -> CannotCarry:
    what = f"something that cannot be pickled ({type(error).__name__})"
    return CannotCarry(_explain(node, what)[1] if node else f"the script holds {what}")


def stop_for_workers(loader: Node, what: Exception) -> CannotCarry:
    return CannotCarry(
        f"`{loader.name}` keeps its worker processes between tasks, and its data set {what}. "
        "Give that DataLoader:\n    persistent_workers=False"
    )


def _explain(node: Node, what: str) -> tuple[str, str]:
    lineage = node.lineage()
    culprit = next((step for step in lineage if hasattr(type(step.value), "__next__")), node)
    if culprit is not node:
        what = "a half-used iterator"
    if len(lineage) > 1 and str(lineage[1].label[1]).startswith("<loop"):
        where = f"a loop in {lineage[0].value.flow.code.co_name}"
        return where, f"{where} takes its items from {what}. {LOOP_REMEDY}"
    # A position in a list or a class is nothing that one can drop.
    verb = "is"
    while culprit.parent and culprit.parent.parent and not _has_name(culprit):
        culprit, verb = culprit.parent, "holds"
    name = culprit.name
    if len(culprit.label) > 2:
        name, verb = name.rsplit("[", len(culprit.label) - 2)[0], "holds"
    return name, f"`{name}` {verb} {what}, and may be read again. {drop_remedy(name)}"


def _has_name(node: Node) -> bool:
    how, key = node.label[:2]
    return how in (".", "[]") and type(key) is str and key != "__class__"


def _threads(changes: Changes, drops: set[str]) -> Iterator[tuple[str, str]]:
    """Those that run the script's code, even if no variable holds them."""
    script, frames = changes.baseline.script, sys._current_frames()
    for thread in threading.enumerate():
        if thread in (threading.current_thread(), threading.main_thread()):
            continue
        own = [frame for frame in callers(frames.get(thread.ident or 0)) if script.runs(frame)]
        if own and id(thread) not in changes.dropped:
            node = changes.nodes.get(id(thread)) or changes.baseline.nodes.get(id(thread))
            name = _explain(node, "")[0] if node else own[-1].f_code.co_name
            if name not in drops:
                yield name, f"`{name}` is a thread that still runs. {drop_remedy(name)}"
