"""Kills one worker in the middle of a round, with rehearsal.py's help."""

import os
import signal
from contextlib import suppress
from pathlib import Path

from harness.namespace import Namespace

ROUND = 1


class Saboteur:
    def __init__(self, namespace: Namespace, rehearsal: Path) -> None:
        self._namespace = namespace
        self._rehearsal = rehearsal
        self.victim: str | None = None
        (rehearsal / f"pause-in-round-{ROUND}").touch()

    def strike_if_due(self) -> None:
        """It is due once a worker has sent its result, and the other site waits for the GPU."""
        if self.victim or not (self._rehearsal / "paused").exists():
            return
        states = {
            (status.get("phase"), status.get("reason") == "Busy"): each["metadata"]["name"]
            for each in self._namespace.taskworkers
            for status in [each.get("status", {})]
        }
        if ("Running", False) in states and ("Queued", True) in states:
            self.victim = states["Running", False]
            os.kill(self._script_of(self.victim), signal.SIGKILL)
            print(f"  killed {self.victim}, while {states['Queued', True]} waits for the GPU")

    def _script_of(self, name: str) -> int:
        marks = {f"TASKWORKER_NAME={name}", f"REHEARSAL_FOLDER={self._rehearsal}"}
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):  # It has ended, or is another user's.
                if (process / "comm").read_text() == "python\n" and marks <= set(
                    (process / "environ").read_text(errors="replace").split("\0")
                ):
                    return int(process.name)
        raise AssertionError(f"{name} has no process")
