"""Passes on what a worker writes beside its output, while it runs."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from nvflare.fuel.utils import fobs

from taskworker.errors import StagingError, TaskWorkerError
from taskworker.folder import Folder
from taskworker.nvflare.worker.layout import LOG, METRIC_LENGTH_BYTES, METRICS, REFUSAL

_READ_BYTES = 256 << 10  # At a time, so that a flood of output delays no metric and no abort.
_LONGEST_LINE = 16 << 10


class Refused(TaskWorkerError):
    """The worker failed in a way that a retry would repeat."""

    def __init__(self, reason: str, about_state: bool) -> None:
        super().__init__(
            f"the script's state cannot be carried: {reason}" if about_state else reason
        )
        self.about_state = about_state


class Relay:
    """Follows the folder of one pod. What it finds there is the script's, so none is trusted."""

    def __init__(
        self,
        root: Path,
        folder: Sequence[str],
        on_line: Callable[[str], None],
        on_metric: Callable[[dict[str, Any]], None],
    ) -> None:
        self.last_line = ""
        self.refusal: Refused | None = None
        self._root, self._folder = root, folder
        self._on_line, self._on_metric = on_line, on_metric
        self._offsets = dict.fromkeys((LOG, METRICS, REFUSAL), 0)
        self._unread = {name: bytearray() for name in self._offsets}

    def poll(self) -> bool:
        """Whether there was anything new."""
        before = dict(self._offsets)
        # The folder appears when the pod starts, and a network file system may stumble.
        with suppress(OSError, StagingError), Folder.at(self._root, *self._folder) as folder:
            for name in self._offsets.keys() & folder.names():
                with folder.open(name) as file:
                    file.seek(self._offsets[name])
                    chunk = file.read(_READ_BYTES)
                self._offsets[name] += len(chunk)
                self._unread[name] += chunk
        self._pass_lines()
        self._pass_metrics()
        self._read_refusal()
        return self._offsets != before

    def drain(self) -> None:
        """Once the worker has ended."""
        while self.poll():
            pass
        self._unread[LOG] += b"\n"
        self._pass_lines()

    def _pass_lines(self) -> None:
        *lines, rest = self._unread[LOG].split(b"\n")
        rest = rest[rest.rfind(b"\r", 0, -1) + 1 :]  # A progress bar has overwritten the others.
        if len(rest) > _LONGEST_LINE:
            lines, rest = [*lines, rest], bytearray()
        self._unread[LOG] = rest
        for line in lines:
            if text := line.rstrip().rpartition(b"\r")[2].decode(errors="replace"):
                self.last_line = text
                self._on_line(text)

    def _pass_metrics(self) -> None:
        unread = self._unread[METRICS]
        while len(unread) >= (
            end := METRIC_LENGTH_BYTES + int.from_bytes(unread[:METRIC_LENGTH_BYTES], "big")
        ):
            record = bytes(unread[METRIC_LENGTH_BYTES:end])
            del unread[:end]
            try:
                self._on_metric(fobs.loads(record))
            except Exception as error:  # No reason to lose a round.
                self._on_line(f"a metric is dropped: {error}")

    def _read_refusal(self) -> None:
        first, complete, _ = self._unread[REFUSAL].partition(b"\n")
        if complete:
            with suppress(ValueError, TypeError):
                self.refusal = Refused(**json.loads(first))
