"""Tells the other ranks of torch.distributed where a round begins and ends.

Only rank 0 asks FLARE for tasks, and passes the answer on in a collective. So for the others, a
round's boundary is the first collective after rank 0's. They must know that before they enter it,
as it overwrites their variables, so rank 0 announces each one in the process group's store.
"""

import functools
from collections.abc import Callable
from typing import Any

from taskworker_carry.imports import when_imported

_COLLECTIVES = ("allgather", "allreduce", "barrier", "broadcast", "gather", "reduce", "scatter")
_MESSAGES = ("send", "recv")
BEGUN, ENDED = 1, 2  # How many boundaries have been passed.
_KEYS_KEPT = 4096  # More than one rank can be ahead of another.


class Ranks:
    def __init__(self, on_boundary: Callable[[str, int], None]) -> None:
        """`on_boundary` gets this process's rank, and BEGUN or ENDED, before that collective."""
        self.size = 1  # As far as this process has seen.
        self.out_of_step = False  # The ranks talked in some other way first.
        self._on_boundary = on_boundary
        self._entered = 0
        self._boundaries = self._announced = 0
        self._sequence_at_boundary: int | None = None
        self._torch: Any = None
        when_imported("torch.distributed", self._wrap)

    def mark_boundary(self) -> None:
        """On rank 0."""
        self._boundaries += 1
        if self._in_group():
            self.size = self._torch.get_world_size()
            self._sequence_at_boundary = self._sequence()

    def leave(self) -> None:
        """On rank 0, so that no other waits for an announcement that cannot come."""
        if self._in_group():
            self._announce()

    def _wrap(self, distributed: Any) -> None:
        if distributed.is_available():
            self._torch = distributed
            for name in _COLLECTIVES + _MESSAGES:
                method = getattr(distributed.ProcessGroup, name)
                setattr(distributed.ProcessGroup, name, self._watched(method, name in _COLLECTIVES))

    def _watched(self, method: Callable[..., Any], is_collective: bool) -> Callable[..., Any]:
        @functools.wraps(method)
        def watched(group: Any, *arguments: Any, **options: Any) -> Any:
            if self._in_group():
                self.size = self._torch.get_world_size()
                if is_collective and group.size() == self.size:
                    self._enter()
                elif self._boundaries > self._announced:
                    self.out_of_step = True
            return method(group, *arguments, **options)

        return watched

    def _enter(self) -> None:
        if self._announced == ENDED:
            return  # The task is over.
        rank, passed = self._torch.get_rank(), self._announced
        if rank == 0:
            if self._sequence_at_boundary not in (None, self._sequence()):
                self.out_of_step = True
            self._announce()
        else:
            self._entered += 1
            self._announced = int(self._store().get(_key(self._entered)))
        for boundary in range(passed, self._announced):
            self._on_boundary(str(rank), boundary + 1)

    def _announce(self) -> None:
        self._entered += 1
        self._announced, self._sequence_at_boundary = self._boundaries, None
        self._store().set(_key(self._entered), str(self._boundaries))
        if self._entered > _KEYS_KEPT:
            self._store().delete_key(_key(self._entered - _KEYS_KEPT))

    def _in_group(self) -> bool:
        return bool(
            self._torch and self._torch.is_initialized() and self._torch.get_world_size() > 1
        )

    def _sequence(self) -> int:
        """Also counts the collectives that Python does not see, such as DDP's."""
        return int(self._torch.group.WORLD._get_sequence_number_for_group())

    def _store(self) -> Any:
        return self._torch.distributed_c10d._get_default_store()


def _key(collective: int) -> str:
    return f"taskworker/{collective}"
