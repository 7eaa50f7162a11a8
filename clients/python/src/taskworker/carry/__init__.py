"""Carries a Client API script's state from one task's process to the next.

This folder travels in each task's input, under another name. So it imports only itself and the
standard library, and uses NumPy, PyTorch and FLARE only where the script has loaded them.
"""

from .carrier import Carrier, attach
from .errors import CannotCarry

__all__ = ["CannotCarry", "Carrier", "attach"]
