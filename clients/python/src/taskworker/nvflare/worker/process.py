"""One Python process of the script or command: its Client API, its state, and its end."""

import atexit
import gc
import logging
import os
import runpy
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import TracebackType
from typing import Any

from nvflare.app_common.executors.task_script_runner import TaskScriptRunner
from nvflare.client.api_spec import CLIENT_API_KEY
from nvflare.fuel.data_event.data_bus import DataBus
from taskworker_carry import CannotCarry, attach

from .client_api import OneTaskAPI
from .layout import Layout
from .neighbours import Neighbours
from .ranks import BEGUN, ENDED, Ranks

# Collecting garbage at the usual pace takes a quarter of the time that PyTorch needs to import.
_USUAL_GC_THRESHOLD, _SET_UP_GC_THRESHOLD = gc.get_threshold()[0], 100_000
_IN_STEP = (
    "after flare.is_running() or flare.receive() on rank 0, the ranks' first exchange must be a "
    "torch.distributed broadcast or barrier that all of them join. Or set launch_once to false"
)


class Process:
    """It takes part once the script calls flare.init(), or rank 0 begins a round.

    Until then it may as well be a launcher or a helper.
    """

    def __init__(self, layout: Layout, likely_rank: str | None) -> None:
        self._layout = layout
        self._rank: str | None = None
        self._pid = self._passed = 0
        self._crashed = False
        self._carrier: Any = None
        self._neighbours = Neighbours(layout.home / "ranks")
        # A script that FLARE runs in its own process has no ranks that outlast a round.
        has_ranks = layout.settings["command"] and layout.settings["launch_once"]
        self._ranks = Ranks(self._pass_boundary) if has_ranks else None
        self._api = OneTaskAPI(layout, self.take_part, self._lead)
        DataBus().put_data(CLIENT_API_KEY, self._api)
        if likely_rank:
            self._attach(likely_rank)  # Early, so that an unseeded set-up can be repeated.

    def take_part(self, rank: str) -> None:
        if self._pid == os.getpid():
            return
        if rank == "0" and (member := self._layout.member):
            self._layout.refuse(f"node {member} has a rank 0 of its own, so it joined no others")
            sys.exit(1)
        self._pid = os.getpid()
        self._attach(rank)
        self._usual_hook, sys.excepthook = sys.excepthook, self._on_uncaught
        atexit.register(self._finish)

    def _attach(self, rank: str) -> None:
        layout = self._layout
        if rank != self._rank and layout.settings["launch_once"]:
            if self._carrier:
                self._carrier.cancel()
            # Each node has a working folder of its own, and one rank carries it.
            is_first = os.getenv("LOCAL_RANK", "0") == "0" if layout.member else rank == "0"
            self._carries_files = is_first
            self._carrier = attach(
                code=layout.custom,
                work=layout.app,
                previous=layout.state_in,
                following=layout.state_out,
                process=rank,
                files=is_first,
            )
            if not is_first and rank != "0":
                self._neighbours.join(rank)
        self._rank = rank

    def _lead(self) -> None:
        if gc.get_threshold()[0] == _SET_UP_GC_THRESHOLD:
            gc.set_threshold(_USUAL_GC_THRESHOLD)
        if self._ranks:
            self._ranks.mark_boundary()

    def _pass_boundary(self, rank: str, boundary: int) -> None:
        """Rank 0 has restored or saved already, inside its call of the Client API."""
        self.take_part(rank)
        self._passed = boundary
        with self._refusing_what_cannot_be_carried():
            if boundary == BEGUN:
                if rank != "0":
                    self._carrier.restore()
                self._neighbours.begin(self._carries_files)
            else:
                if rank != "0":
                    self._carrier.save()
                self._neighbours.leave(rank)
                if self._carries_files:
                    self._neighbours.await_all_left()
                    self._carrier.save()  # Again, with what they were still writing.

    def _on_uncaught(
        self, kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        if self._api.came_back and str(error).startswith("'NoneType' object has no attribute"):
            # A loop that never asks is_running() ends like this in a resident process too.
            sys.exit(0)
        self._crashed = True
        if isinstance(error, CannotCarry):
            self._layout.refuse(str(error), about_state=True)
        self._usual_hook(kind, error, trace)

    def _finish(self) -> None:
        if os.getpid() != self._pid or self._crashed:
            return
        rank = str(self._rank)
        self._neighbours.leave(rank)
        if rank == "0" and self._ranks:
            self._ranks.leave()
        if not (self._api.sent or self._passed == ENDED):
            return  # The supervisor misses this rank.
        with self._refusing_what_cannot_be_carried():
            if self._ranks and self._ranks.out_of_step:
                raise CannotCarry(_IN_STEP)
            if self._carrier:
                self._carrier.finish()
            size = max(self._ranks.size, int(os.getenv("WORLD_SIZE", "1"))) if self._ranks else 1
            (self._layout.finished / rank).write_text(str(size))
        # Python would search all of PyTorch's objects for garbage several times on its way out.
        gc.collect()
        gc.freeze()

    @contextmanager
    def _refusing_what_cannot_be_carried(self) -> Iterator[None]:
        try:
            yield
        except CannotCarry as error:
            self._layout.refuse(str(error), about_state=True)
            raise


def join_command() -> None:
    """In each process of an `external_process` command that imports FLARE."""
    is_spawned = "--multiprocessing-fork" in sys.orig_argv  # With its parent's variables.
    Process(Layout.here(), None if is_spawned else os.getenv("RANK", "0"))


def run_script() -> None:
    """As FLARE runs an `in_process` script."""
    layout = Layout.here()
    logging.basicConfig(level=logging.INFO, format="%(name)s - %(levelname)s - %(message)s")
    script, arguments = layout.settings["script"], layout.settings["arguments"] or ""
    try:
        runner = TaskScriptRunner(
            str(layout.custom), layout.in_worker(script), layout.in_worker(arguments)
        )
        sys.argv = runner.get_sys_argv()
    except ValueError as error:
        layout.refuse(f"the script cannot start: {error}")
        sys.exit(1)
    gc.set_threshold(_SET_UP_GC_THRESHOLD)
    Process(layout, "0").take_part("0")
    runpy.run_path(runner.script_full_path, run_name="__main__")
