"""What the host still holds of a cluster."""

import os
from pathlib import Path

from testbed.processes import processes_with


def leftovers(cluster_name: str) -> list[str]:
    folder = Path(f"/var/tmp/taskworker-cluster-{cluster_name}")
    mounts = Path("/proc/self/mountinfo").read_text().splitlines()
    return [
        *([str(folder)] if folder.exists() else []),
        *(" ".join(arguments) for arguments in processes_with(str(folder)).values()),
        *(mount for mount in mounts if folder.name in mount),
        *(path for path, _, _ in os.walk("/sys/fs/cgroup") if path.endswith(folder.name)),
    ]
