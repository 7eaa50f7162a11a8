"""Kinds for threads, and for what they wait on. A thread of the set-up runs during a restore."""

import threading
from contextlib import nullcontext
from typing import Any

from .errors import Uncarriable
from .kind import KEEP, Kind, Parts, Recipe
from .objects import Plain


class Thread(Kind):
    fills = True

    def parts(self, value: Any) -> Parts:
        return Parts({name: part for name, part in vars(value).items() if name[0] != "_"})

    def mark(self, value: Any) -> object:
        return value.ident is None

    def can_fill(self, value: Any, old_mark: Any) -> bool:
        return bool(self.mark(value) == old_mark)

    def recipe(self, value: Any, parts: Parts) -> Recipe:
        if value.is_alive() or value.ident is None:
            raise Uncarriable("a thread that has not ended")
        return _ended_thread, (type(value),)


def _ended_thread(cls: type[threading.Thread]) -> threading.Thread:
    thread = threading.Thread()
    thread.start()
    thread.join()
    thread.__class__ = cls
    return thread


class Lock(Kind):
    def recipe(self, value: Any, parts: Parts) -> Recipe:
        return _lock, ("RLock" in type(value).__name__,)


def _lock(reentrant: bool) -> Any:
    return threading.RLock() if reentrant else threading.Lock()


class Condition(Kind):
    """Who waits on it is this process's own affair."""

    def parts(self, value: Any) -> Parts:
        return Parts({}, [value._lock])

    def recipe(self, value: Any, parts: Parts) -> Recipe:
        return type(value), tuple(parts.items or ())


class Guarded(Plain):
    """An event or a semaphore. It is filled under its lock, and those who wait are told."""

    def __init__(self) -> None:
        super().__init__(object)

    def fill(self, value: Any, content: Any) -> None:
        held = [part for part in vars(value).values() if isinstance(part, threading.Condition)]
        with held[0] if held else nullcontext():  # A queue's three share one lock.
            super().fill(value, content)
            for condition in held:
                condition.notify_all()


class Queue(Guarded):
    def __init__(self) -> None:
        super().__init__()
        self.ordered = False  # What a thread has put by the end of the set-up is a matter of luck.

    def parts(self, value: Any) -> Parts:
        items = list(getattr(value, "queue", None) or ())
        return Parts({**super().parts(value).attributes, "queue": KEEP}, items)

    def replace_items(self, value: Any, items: Any) -> None:
        value._init(value.maxsize)
        for item in items:
            value._put(item)


class Pool(Kind):
    """An idle pool holds nothing. A busy one's threads are found when they run the script."""

    def recipe(self, value: Any, parts: Parts) -> Recipe:
        if not hasattr(value, "_max_workers") or value._initializer:
            raise Uncarriable("a pool that was made during the task")
        return type(value), (value._max_workers,)
