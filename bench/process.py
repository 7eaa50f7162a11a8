"""A controller's process, and what it has cost."""

import re
import subprocess
from pathlib import Path


def memory_mib(pid: int, field: str) -> float:
    [kib] = re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kib) / 1024


class Process:
    def __init__(self, command: list[str], log_file: Path) -> None:
        self.log_file = log_file
        with log_file.open("w") as log:
            self._process = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *command], stdout=log, stderr=log
            )
        self._proc = Path(f"/proc/{self._process.pid}")

    @property
    def log(self) -> str:
        text = self.log_file.read_text()
        if self._process.poll() is not None:
            raise AssertionError(f"the controller exited:\n{text[-2000:]}")
        return text

    @property
    def cpu_seconds(self) -> float:
        """Of all its threads, from the scheduler's own count: /proc/PID/stat has whole ticks."""
        threads = self._proc.glob("task/*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

    @property
    def resident_mib(self) -> float:
        return memory_mib(self._process.pid, "VmRSS")

    @property
    def peak_mib(self) -> float:
        return memory_mib(self._process.pid, "VmHWM")

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.terminate()
        self._process.wait()
