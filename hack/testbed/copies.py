"""Counts the live copies of a worker, from /proc."""

import os

from testbed.processes import processes_with
from testbed.task import marker


def _leads_a_session(pid: int) -> bool:
    try:
        return os.getsid(pid) == pid
    except ProcessLookupError:
        return False


def live_copies(namespace: str, name: str) -> list[int]:
    """One process ID for each copy: its grandchild's, which lasts exactly as long as it does."""
    processes = processes_with(marker(namespace, name))
    # The grandchild's own forks have its arguments for a moment.
    return sorted(
        pid
        for pid, arguments in processes.items()
        if "grandchild" in arguments and _leads_a_session(pid)
    )
