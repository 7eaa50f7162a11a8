"""Drives a real cluster and the real controller.

It needs only Python's standard library, except for dra_driver.py, which needs grpcio.
"""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
