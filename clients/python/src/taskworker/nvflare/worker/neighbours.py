"""The ranks of one node share a working folder. These waits let one of them carry its files."""

import time
from collections.abc import Callable
from pathlib import Path

_RESTORED = "restored"


class Neighbours:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(exist_ok=True)

    def join(self, rank: str) -> None:
        """It may write files until it leaves."""
        (self._folder / f"{rank}.joined").touch()

    def leave(self, rank: str) -> None:
        (self._folder / f"{rank}.left").touch()

    def begin(self, has_restored_files: bool) -> None:
        if has_restored_files:
            (self._folder / _RESTORED).touch()
        _await((self._folder / _RESTORED).exists)

    def await_all_left(self) -> None:
        for joined in self._folder.glob("*.joined"):
            _await(joined.with_suffix(".left").exists)


def _await(condition: Callable[[], bool]) -> None:
    while not condition():
        time.sleep(0.01)
