"""Drives a real cluster and the real controller. It needs only Python's standard library."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
