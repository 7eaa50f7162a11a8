"""The files through which the site and a worker's processes talk."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

# In the input, a zip file. All but the task is unpacked into the worker's home.
SETTINGS, TASK, APP, SITE_CODE, LIBRARY = "settings.json", "task.fobs", "app", "site", "lib"
# In the output, a zip file too.
RESULT = "result.fobs"
# Beside the output. The site reads them while the worker runs.
LOG, METRICS, REFUSAL = "log", "metrics", "refusal"
METRIC_LENGTH_BYTES = 8


class Layout(NamedTuple):
    """Where one worker's files are."""

    home: Path
    settings: dict[str, Any]
    input: Path
    output: Path
    state_in: Path
    state_out: Path

    @classmethod
    def here(cls) -> "Layout":
        home = Path(__file__).parents[2]
        names = "INPUT", "OUTPUT", "STATE_IN", "STATE_OUT"
        paths = (Path(os.environ[f"TASKWORKER_{name}"]) for name in names)
        return cls(home, json.loads((home / SETTINGS).read_text()), *paths)

    @property
    def app(self) -> Path:
        return self.home / APP

    @property
    def custom(self) -> Path:
        return self.app / "custom"

    @property
    def finished(self) -> Path:
        """Holds a file for each rank that has ended well, with the number of ranks that it saw."""
        return self.home / "finished"

    @property
    def member(self) -> int:
        return int(os.environ["PET_NODE_RANK"]) if self.settings["nodes"] > 1 else 0

    def in_worker(self, argument: str) -> str:
        """FLARE has put the site's paths in place of variables such as {JOB_CONFIG_DIR}."""
        return argument.replace(self.settings["app_at_site"], str(self.app))

    def append(self, name: str, content: bytes) -> None:
        path = self.output.with_name(name)
        # Closed each time, which is when a network file system passes it on.
        with path.open("ab") as file:
            if not file.tell():
                with suppress(OSError):  # Some file systems have fixed modes.
                    path.chmod(path.parent.stat().st_mode & 0o644)  # The site may be another user.
            file.write(content)

    def refuse(self, reason: str, *, about_state: bool = False) -> None:
        """Records a failure that a retry would repeat. The reason must hold none of the data."""
        line = json.dumps({"reason": reason, "about_state": about_state})
        self.append(REFUSAL, f"{line}\n".encode())
