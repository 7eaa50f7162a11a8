"""What really ran, in the workers' own words.

Each worker appends a line to one shared file when it starts, and five times a second for as long as
any of it lives. The order of the lines gives the order of events, with no clock and no controller.
"""

from dataclasses import dataclass
from itertools import combinations
from pathlib import Path


@dataclass
class Run:
    """One start of a worker container, from its first line to its latest."""

    task: str
    pod: str
    node: str
    first: int
    last: int

    def overlaps(self, other: "Run") -> bool:
        return self.first <= other.last and other.first <= self.last


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lines = folder / "lines"
        folder.mkdir()
        self._lines.touch()

    def runs(self, *tasks: str) -> list[Run]:
        """The runs of these tasks, or of all, in the order in which they started."""
        runs: dict[str, Run] = {}
        for number, line in enumerate(self._lines.read_text().split("\n")[:-1]):
            identity, task, pod, node = line.split()
            runs.setdefault(identity, Run(task, pod, node, number, number)).last = number
        return [run for run in runs.values() if not tasks or run.task in tasks]

    def order(self, *tasks: str) -> list[str]:
        return [run.task for run in self.runs(*tasks)]

    def overlaps(self, *tasks: str) -> list[tuple[Run, Run]]:
        return [(a, b) for a, b in combinations(self.runs(*tasks), 2) if a.overlaps(b)]

    def release(self, task: str) -> None:
        (self.folder / f"{task}.released").touch()
