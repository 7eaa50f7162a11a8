"""Mounts that only one command sees."""

import os


def with_own_mounts(script: str) -> list[str]:
    """Put before a command, runs the script as root in a new mount namespace, with it as "$@"."""
    root = [] if os.geteuid() == 0 else ["sudo"]
    return [*root, "unshare", "--mount", "sh", "-ec", script, "sh"]
