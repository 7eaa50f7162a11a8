"""Prints medians, their spread, and ratios to the first contender."""

from statistics import median


class Table:
    def __init__(self, title: str, columns: list[str]) -> None:
        self._title = title
        self._columns = columns
        self._rows: dict[str, dict[str, list[float]]] = {}

    def add(self, column: str, row: str, *samples: float) -> None:
        self._rows.setdefault(row, {}).setdefault(column, []).extend(samples)

    def print(self, across: bool = False) -> None:
        lines = [["", *self._columns]]
        for row, samples in self._rows.items():
            base = samples.get(self._columns[0])
            cells = (_cell(samples.get(column), base) for column in self._columns)
            lines.append([row, *cells])
        if across:
            lines = [list(line) for line in zip(*lines, strict=True)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        print(f"\n{self._title}\nmedian (least to most), and its ratio to the first")
        for line in lines:
            print("   ".join(map(str.ljust, line, widths)).rstrip())


def _number(value: float) -> str:
    return f"{value:.2f}" if abs(value) < 100 else f"{value:.0f}"


def _cell(samples: list[float] | None, base: list[float] | None) -> str:
    if not samples:
        return "-"
    text = _number(median(samples))
    if len(samples) > 1:
        text += f" ({_number(min(samples))} to {_number(max(samples))})"
    if base and base is not samples and median(base):
        text += f" x{median(samples) / median(base):.2f}"
    return text
