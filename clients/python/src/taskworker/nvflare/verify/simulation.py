"""One run of a job in FLARE's simulator."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import taskworker.carry.seeds as seeds
import taskworker.nvflare.verify.record as record
from taskworker.nvflare.verify.job import Job

# Each Python process of the run imports this, whichever environment it is from.
_SITECUSTOMIZE = """\
import os, sys
from taskworker_seeding.seeds import seed_every_script

seed_every_script()
_path, _this = sys.path[:], sys.modules.pop(__name__)
sys.path[:] = [each for each in _path if each != os.path.dirname(__file__)]
try:
    import sitecustomize
except ImportError:
    sys.modules[__name__] = _this
finally:
    sys.path[:] = _path
"""
_AFTER_FAILURE_SECONDS, _STOP_SECONDS, _LOG_LINES = 10, 5, 25
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


class Simulation:
    def __init__(self, job: Job, executor: str, folder: Path, seed: int) -> None:
        self._job, self._executor, self._folder, self._seed = job, executor, folder, seed
        self.record = folder / "record"
        self._log = folder / "output.txt"

    def run(self) -> str | None:
        """Gives the reason if the job fails."""
        for name in "record", "tmp", "python":
            (self._folder / name).mkdir(parents=True)
        self._job.write_copy(self._folder / "job", self._executor, self.record)
        command = [sys.executable, "-u", "-m", "nvflare.private.fed.app.simulator.simulator", "job"]
        # With fewer threads than sites, it would restart a resident script between tasks.
        command += [
            "-w",
            "workspace",
            "-c",
            ",".join(self._job.sites),
            "-t",
            str(len(self._job.sites)),
        ]
        with self._log.open("wb") as log:
            simulator = subprocess.Popen(
                command,
                cwd=self._folder,
                env=self._environment(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        try:
            self._await(simulator)
        finally:
            _stop(simulator)
        return self._failure(simulator.returncode)

    def _environment(self) -> dict[str, str]:
        python = self._folder / "python"
        shutil.copytree(Path(seeds.__file__).parent, python / "taskworker_seeding")
        (python / "sitecustomize.py").write_text(_SITECUSTOMIZE)
        given = os.getenv("PYTHONPATH", "").split(os.pathsep)
        return {
            "PYTHONHASHSEED": str(self._seed),
            **os.environ,
            seeds.SEED_VARIABLE: str(self._seed),
            "PYTHONPATH": os.pathsep.join(
                [str(python), *map(os.path.abspath, filter(None, given))]
            ),
            "TMPDIR": str(self._folder / "tmp"),
        }

    def _await(self, simulator: "subprocess.Popen[bytes]") -> None:
        """After a site has failed, the server may wait for it for ever."""
        while simulator.poll() is None and not record.entries(self.record, "failure"):
            time.sleep(0.5)
        with suppress(subprocess.TimeoutExpired):
            simulator.wait(_AFTER_FAILURE_SECONDS)

    def _failure(self, code: int) -> str | None:
        failures = [f"{e['site']}: {e['reason']}" for e in record.entries(self.record, "failure")]
        if stop := next((each for each in failures if "cannot be carried" in each), None):
            return stop
        if not failures and code == 0 and record.entries(self.record, "end"):
            return None
        lines = _COLOUR.sub("", self._log.read_text(errors="replace")).splitlines()
        signs = (n for n, line in enumerate(lines) if "Traceback" in line or "ERROR" in line)
        first = next(signs, max(len(lines) - _LOG_LINES, 0))
        reason = failures[-1] if failures else f"the simulator ended early, with code {code}"
        return "\n    ".join([f"{reason}. From its output:", *lines[first : first + _LOG_LINES]])


def _stop(simulator: "subprocess.Popen[bytes]") -> None:
    for number in signal.SIGTERM, signal.SIGKILL:
        with suppress(ProcessLookupError):
            os.killpg(simulator.pid, number)
        with suppress(subprocess.TimeoutExpired):
            simulator.wait(_STOP_SECONDS)
