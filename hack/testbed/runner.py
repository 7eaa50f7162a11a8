"""Runs taskworker-run on the host, with a folder as its volume."""

import hashlib
import json
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from testbed import ROOT
from testbed.api import Json
from testbed.waiting import PATIENCE_SECONDS

RUNNER = ROOT / "build/bin/taskworker-run"
WRITE = 'printf weights >"$TASKWORKER_OUTPUT"'


@dataclass
class Attempt:
    volume: Path
    task: str = "task"
    number: int = 1
    owner: str | None = None
    failed: Sequence[str] = ()
    uid: str = ""  # By default the task's name.
    member: int = 0

    def __post_init__(self) -> None:
        self.uid = self.uid or self.task

    @property
    def _suffix(self) -> str:
        return f"{self.number}-{self.member}" if self.member else str(self.number)

    @property
    def folder(self) -> Path:
        return self.volume / f"taskworker-v1/tasks/{self.task}/{self.uid}-{self._suffix}"

    @property
    def checkpoint(self) -> Path:
        return self.folder.with_name(f"{self.uid}-{self.number}.checkpoint") / "files"

    @property
    def report_file(self) -> Path:
        return self.volume.with_name(f"{self.volume.name}-{self.task}-{self._suffix}.report")

    @property
    def report(self) -> Json | None:
        """What the controller would be told."""
        return _read(self.report_file)

    @property
    def manifest(self) -> Json | None:
        return _read(self.folder / "manifest.json")

    @property
    def error(self) -> str | None:
        return (self.report or {}).get("error")

    def manifest_for(self, content: bytes) -> Json:
        return {
            "taskworker": 1,
            "path": str((self.folder / "output").relative_to(self.volume)),
            "size": len(content),
            "sha256": hashlib.sha256(content).hexdigest(),
        }

    def arguments(self, *command: str) -> list[str]:
        return [
            *(str(RUNNER), "--volume", str(self.volume), "--report", str(self.report_file)),
            *("--task", self.task, "--uid", self.uid, "--attempt", str(self.number)),
            *(("--member", str(self.member)) if self.member else ()),
            *(("--owner", self.owner) if self.owner else ()),
            *(word for task in self.failed for word in ("--failed", task)),
            *("--", *command),
        ]

    def execute(
        self, *command: str, under: Sequence[str] = (), **options: Any
    ) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [*under, *self.arguments(*command)],
            capture_output=True,
            text=True,
            check=False,
            timeout=3 * PATIENCE_SECONDS,
            **options,
        )

    def run(self, script: str, **options: Any) -> subprocess.CompletedProcess[str]:
        return self.execute("sh", "-ec", script, **options)

    def start(
        self, script: str, marker: str = "sh", under: Sequence[str] = ()
    ) -> subprocess.Popen[str]:
        """Returns once the script has printed a line. It can wait for one with `read`."""
        process = subprocess.Popen(
            # A suite that runs in the background inherits an ignored SIGINT.
            ["env", "--default-signal", *under, *self.arguments("sh", "-c", script, marker)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        assert process.stdout
        assert process.stdout.readline(), "the script ended before it was ready"
        return process


def _read(path: Path) -> Json | None:
    text = path.read_text() if path.exists() else ""
    return dict(json.loads(text)) if text else None
