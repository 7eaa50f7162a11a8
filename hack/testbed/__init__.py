"""Drives a local cluster and the real programs, for the demo, the benchmarks and the tests.

It needs only Python's standard library.
"""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
