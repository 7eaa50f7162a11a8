"""Runs `kubectl taskworker` as a user would: in a pipe, on a terminal, or pasted into a shell."""

import fcntl
import json
import os
import pty
import struct
import subprocess
import termios
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from harness import ROOT
from testbed.api import Json
from testbed.waiting import PATIENCE_SECONDS, eventually

PROGRAM = ROOT / "build/bin/kubectl-taskworker"


class Terminal:
    """A command on a terminal of its own."""

    def __init__(self, command: list[str], environment: dict[str, str]) -> None:
        self._keyboard, device = pty.openpty()
        fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 30, 120, 0, 0))
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command],
            stdin=device,
            stdout=device,
            stderr=device,
            env=environment,
        )
        os.close(device)
        self._bytes = b""
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self) -> None:
        with suppress(OSError):  # how a terminal says that its last user has left
            while piece := os.read(self._keyboard, 1 << 16):
                self._bytes += piece

    @property
    def text(self) -> str:
        return self._bytes.decode(errors="replace")

    def expect(self, text: str) -> None:
        __tracebackhide__ = True
        eventually(lambda: text in self.text or not self._reader.is_alive(), repr(text))
        assert text in self.text

    def type(self, keys: str) -> None:
        os.write(self._keyboard, keys.encode())

    def wait(self) -> int:
        status = self.process.wait(PATIENCE_SECONDS)
        self._reader.join()
        return status

    def close(self) -> None:
        self.process.kill()
        self.wait()
        os.close(self._keyboard)


@dataclass
class Plugin:
    """Its PATH has kubectl, the plugin and the completion shim."""

    kubeconfig: Path
    path: str
    terminals: list[Terminal] = field(default_factory=list)

    @property
    def environment(self) -> dict[str, str]:
        return {
            "PATH": f"{PROGRAM.parent}:{ROOT / 'cli'}:{self.path}",
            "KUBECONFIG": str(self.kubeconfig),
            "HOME": str(self.kubeconfig.parent),
            "TERM": "xterm",
        }

    def __call__(
        self, *arguments: str, status: int = 0, stdin: str = ""
    ) -> subprocess.CompletedProcess[str]:
        __tracebackhide__ = True
        return self._run([str(PROGRAM), *arguments], status, stdin)

    def json(self, *arguments: str, status: int = 0) -> Json:
        __tracebackhide__ = True
        return dict(json.loads(self(*arguments, "-o", "json", status=status).stdout))

    def paste(self, line: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        __tracebackhide__ = True
        return self._run(["bash", "-o", "pipefail", "-c", line], status, "")

    def on_terminal(self, *arguments: str, **variables: str) -> Terminal:
        self.terminals.append(Terminal([str(PROGRAM), *arguments], self.environment | variables))
        return self.terminals[-1]

    def _run(self, command: list[str], status: int, stdin: str) -> subprocess.CompletedProcess[str]:
        __tracebackhide__ = True
        done = subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            text=True,
            env=self.environment,
            timeout=PATIENCE_SECONDS,
            check=False,
        )
        assert done.returncode == status, f"{command}\n{done.stdout}{done.stderr}"
        return done
