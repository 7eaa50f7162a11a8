"""A DataLoader's persistent workers: processes that keep their generators from epoch to epoch.

A worker is reached through its queue of indexes. Unpickling a message there runs a function, whose
result is PyTorch's own request to start an epoch, which the worker sends back.
"""

import copy
import hashlib
import importlib
import pickle
import sys
from types import FunctionType
from typing import Any

from .bytecode import global_names
from .catalog import Catalog
from .errors import Uncarriable
from .frames import callers
from .graph import Graph, Node
from .kind import Kind, Parts, Recipe
from .objects import pickled_digest
from .process import GENERATORS
from .script import Script


class Workers(Kind):
    """Fills a DataLoader, once all else is in place."""

    def fill(self, value: Any, content: Any) -> None:
        if value._iterator is None:
            # A new iterator would draw a seed and the first batches.
            idle = copy.copy(value)
            vars(idle).update(sampler=[], generator=sys.modules["torch"].Generator())
            vars(idle).update(batch_sampler=None if value.batch_sampler is None else [])
            value._iterator = idle._get_iterator()
            value._iterator._index_sampler = value._index_sampler
        _ask(value, [_Message(_write, state) for state in content])


def has_workers(value: Any) -> bool:
    data = sys.modules.get("torch.utils.data")
    is_loader = data and issubclass(type(value), data.DataLoader)
    return bool(is_loader and value.persistent_workers and value._iterator)


def states_of_workers(loader: Any, script: Script) -> list[bytes]:
    if isinstance(loader.dataset, sys.modules["torch.utils.data"].IterableDataset):
        raise Uncarriable("is a stream")
    expected = _digest(script, loader.dataset, loader.collate_fn)
    answers = sorted(_ask(loader, [_Message(_read, script)] * loader.num_workers))
    if any(digest != expected for _, digest, _ in answers):
        raise Uncarriable("is no longer the same in them as in the script")
    return [state for _, _, state in answers]


class _Message:
    def __init__(self, function: Any, argument: object) -> None:
        self._recipe = function, (argument,)

    def __reduce__(self) -> Recipe:
        return self._recipe


def _worker_module() -> Any:
    return sys.modules["torch.utils.data._utils.worker"]


def _ask(loader: Any, messages: list[_Message]) -> list[Any]:
    for queue, message in zip(loader._iterator._index_queues, messages, strict=True):
        queue.put(message)
    answers: list[Any] = []
    while len(answers) < len(messages):
        index, _batch = loader._iterator._get_data()  # The next epoch would drop a batch too.
        if isinstance(index, _worker_module()._ResumeIteration):
            answers.append(index.seed)
    return answers


def _read(script: Script) -> Any:
    worker = _worker_module().get_worker_info()
    loop = next(
        frame for frame in callers(sys._getframe()) if frame.f_code.co_name == "_worker_loop"
    )
    digest = _digest(script, worker.dataset, loop.f_locals["collate_fn"])
    loaded = {name: g for name, g in GENERATORS.items() if g.module in sys.modules}
    generators = {name: g.read(sys.modules[g.module]) for name, g in loaded.items()}
    state = pickle.dumps((worker.seed, generators))
    return _worker_module()._ResumeIteration((worker.id, digest, state))


def _write(state: bytes) -> Any:
    seed, generators = pickle.loads(state)
    object.__setattr__(_worker_module().get_worker_info(), "seed", seed)
    for name, value in generators.items():
        GENERATORS[name].write(importlib.import_module(GENERATORS[name].module), value)
    return _worker_module()._ResumeIteration()


def _digest(script: Script, *roots: object) -> bytes:
    """Of all that these objects' code can read, including the script's globals that it names."""
    digest = hashlib.sha256()

    def look(node: Node) -> Parts:
        attributes, items = node.kind.parts(node.value)
        if type(node.value) is FunctionType and script.owns(node.value.__globals__.get("__name__")):
            names = sorted(global_names(node.value.__code__))
            attributes = attributes | {name: node.value.__globals__.get(name) for name in names}
        flat = [*attributes.items(), *(items.items() if isinstance(items, dict) else items or ())]
        state = (
            node.kind.mark(node.value),
            flat if graph.only_values(flat) else _values(flat, graph),
        )
        digest.update(pickled_digest(state, by_value=True) or b"")
        return Parts(attributes, items)

    graph = Graph(Catalog(script), look)
    graph.walk([(("module", ""), list(roots))], into_sets=True)
    return digest.digest()


def _values(items: Any, graph: Graph) -> list[Any]:
    """Only the plain values among them. The walk comes to the rest."""
    return [
        _values(item, graph) if type(item) is tuple else item
        for item in items
        if type(item) is tuple or graph.only_values([item])
    ]
