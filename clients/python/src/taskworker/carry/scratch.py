"""Notices what a script writes outside its working folder, where a pod would lose it."""

import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from .files import Origins, origin_of
from .frames import callers
from .imports import when_imported

_EVENTS = {"open": 0, "os.mkdir": 0, "os.rename": 1, "os.symlink": 1, "sqlite3.connect": 0}
# What libraries keep for speed alone.
_CACHES = ("__pycache__", ".cache", ".triton", ".nv", "torchinductor", "pymp-", "torchelastic")


class Scratch:
    """Watches the container's own disk and the temporary folder. A volume keeps its files."""

    def __init__(self, not_these: list[Path]) -> None:
        self.origins: Origins = {}
        self._not_these = tuple(f"{folder}/" for folder in (*not_these, sys.prefix))
        self._devices = {os.stat(folder).st_dev for folder in ("/", tempfile.gettempdir())}
        sys.addaudithook(self._audit)
        when_imported("torch.serialization", self._watch_torch)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _EVENTS and (event != "open" or arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            self._note(arguments[_EVENTS[event]])

    def _watch_torch(self, serialization: Any) -> None:
        """torch.save() opens its file in C++."""
        opener = serialization._open_zipfile_writer

        def noting(target: object) -> Any:
            self._note(target)
            return opener(target)

        serialization._open_zipfile_writer = noting

    def _note(self, target: object) -> None:
        if not isinstance(target, str | os.PathLike):
            return
        with suppress(OSError):
            path = os.path.realpath(os.fsdecode(target))
            if (
                path not in self.origins
                and not f"{path}/".startswith(self._not_these)
                and not any(part.startswith(_CACHES) for part in path.split("/"))
                and os.stat(os.path.dirname(path)).st_dev in self._devices
                and _is_the_scripts_doing()
            ):
                self.origins[path] = origin_of(path)


def _is_the_scripts_doing() -> bool:
    """Not FLARE's, nor ours, nor that of a library that is being imported."""
    for frame in callers(sys._getframe()):
        name = str(frame.f_globals.get("__name__"))
        if name == "__main__":
            return True
        if name != __name__ and name.startswith(
            ("nvflare.client", "taskworker", "importlib._boot")
        ):
            return False
    return False
