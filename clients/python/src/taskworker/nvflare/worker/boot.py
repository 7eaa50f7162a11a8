"""The input's `__main__.py`: unpacks the job and this package, and hands over to the supervisor."""

import importlib
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from zipfile import ZipFile


def main() -> int:
    with ZipFile(os.environ["TASKWORKER_INPUT"]) as given:
        # The same in every task of a job, because scripts keep absolute paths in their state.
        home = Path(tempfile.gettempdir(), json.loads(given.read("settings.json"))["home"])
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir(mode=0o700)
        for member in given.infolist():
            if not member.filename.startswith("task."):
                # Zip files lose modes, and a command may name a program in the job.
                os.chmod(given.extract(member, home), 0o700)
    sys.path.insert(0, str(home / "lib"))
    try:
        return int(importlib.import_module("taskworker_worker.supervisor").main())
    finally:
        shutil.rmtree(home, ignore_errors=True)


if __name__ == "__main__":
    sys.exit(main())
