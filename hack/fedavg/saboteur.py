"""Kills one worker in the middle of a round, with rehearsal.py's help."""

import os
import signal
from contextlib import suppress
from pathlib import Path

from testbed.namespace import Namespace

ROUND = 1


class Saboteur:
    def __init__(self, namespace: Namespace, rehearsal: Path) -> None:
        self._namespace = namespace
        self._rehearsal = rehearsal
        self.victim: str | None = None

    def strike_if_due(self) -> None:
        """It is due once the worker has sent its result."""
        if self.victim or not (self._rehearsal / "paused").exists():
            return
        for each in self._namespace.taskworkers:
            if each.get("status", {}).get("phase") == "Running":
                self.victim = each["metadata"]["name"]
                os.kill(self._script_of(each["metadata"]["name"]), signal.SIGKILL)
                print(f"  killed {self.victim}, after its send()")

    def _script_of(self, name: str) -> int:
        marks = {f"TASKWORKER_NAME={name}", f"REHEARSAL_FOLDER={self._rehearsal}"}
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):  # It has ended, or is another user's.
                if b"run_script" in (process / "cmdline").read_bytes() and marks <= set(
                    (process / "environ").read_text(errors="replace").split("\0")
                ):
                    return int(process.name)
        raise AssertionError(f"{name} has no process")
