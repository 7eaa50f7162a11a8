"""Colour on a terminal, and plain text anywhere else."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

BOLD, DIM, RED, GREEN, YELLOW, CYAN = "1", "2", "31", "32", "33", "36"
COLOURFUL = sys.stdout.isatty() and not os.environ.get("NO_COLOR")


def paint(text: str, style: str) -> str:
    return f"\033[{style}m{text}\033[0m" if COLOURFUL else text


def heading(text: str) -> None:
    print(f"\n{paint(text, BOLD)}")


def verdict(text: str, good: bool = True) -> None:
    print(f"  {paint('✓', GREEN) if good else paint('✗', RED)} {text}")


def verdicts(checks: dict[str, bool]) -> bool:
    """Prints each, and returns whether all are good."""
    for text, good in checks.items():
        verdict(text, good)
    return all(checks.values())


@contextmanager
def step(text: str) -> Iterator[None]:
    started = time.monotonic()
    yield
    verdict(f"{text} {paint(f'({time.monotonic() - started:.1f} s)', DIM)}")
