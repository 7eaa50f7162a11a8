"""Brings every node's state to member 0, since the runner keeps only that member's."""

import shutil
import time
from pathlib import Path

from .layout import Layout

_CARRIED = ".taskworker-carry"
_HANDOVER = "handover"


def hand_over(layout: Layout) -> None:
    draft = layout.output.with_name(f"{_HANDOVER}.draft")
    shutil.copytree(layout.finished, draft / layout.finished.name)
    _move_contents(layout.state_out / _CARRIED, draft / _CARRIED)
    draft.rename(draft.with_name(_HANDOVER))


def collect_members(layout: Layout) -> None:
    """Waits for each. If one fails, the controller stops this member."""
    own = layout.output.parent
    for member in range(1, layout.settings["nodes"]):
        folder = own.with_name(f"{own.name}-{member}")
        # By listing, which a network file system does not answer from its cache.
        while not (folder in own.parent.iterdir() and folder / _HANDOVER in folder.iterdir()):
            time.sleep(0.1)
        _move_contents(folder / _HANDOVER / layout.finished.name, layout.finished)
        _move_contents(folder / _HANDOVER / _CARRIED, layout.state_out / _CARRIED)


def _move_contents(source: Path, destination: Path) -> None:
    for path in list(source.glob("*")):
        destination.mkdir(parents=True, exist_ok=True)
        shutil.move(path, destination / path.name)
