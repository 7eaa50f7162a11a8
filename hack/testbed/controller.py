"""Replicas of the real controller, as processes on the host."""

import re
import signal
import subprocess
from pathlib import Path

from testbed import ROOT
from testbed.waiting import PATIENCE_SECONDS, eventually

PROGRAM = ROOT / "build/bin/taskworker-controller"


def says_ready(log: str) -> bool:
    return re.search(r"\bready\b", log) is not None


class Controller:
    def __init__(self, program: Path, arguments: list[str], log_file: Path) -> None:
        self.log_file = log_file
        # Ctrl-C must not reach it before the clean-up has used it, and it must not outlive us.
        command = ["setpriv", "--pdeathsig", "KILL", str(program), *arguments]
        with log_file.open("w") as log:
            self._process = subprocess.Popen(
                command, stdout=log, stderr=log, start_new_session=True
            )

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def log(self) -> str:
        return self.log_file.read_text()

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    @property
    def leads(self) -> bool:
        return self.running and says_ready(self.log)

    def wait_to_lead(self) -> "Controller":
        eventually(lambda: self.leads or not self.running, "the controller to lead")
        assert self.running, f"the controller exited with {self._process.returncode}:\n{self.log}"
        return self

    def wait_for_exit(self) -> int:
        return self._process.wait(PATIENCE_SECONDS)

    def terminate(self) -> int:
        """Sends SIGTERM and returns the exit status."""
        self.resume()
        self._process.terminate()
        return self.wait_for_exit()

    def kill(self) -> None:
        self._process.kill()
        self.wait_for_exit()

    def pause(self) -> None:
        self._process.send_signal(signal.SIGSTOP)

    def resume(self) -> None:
        self._process.send_signal(signal.SIGCONT)


class Controllers:
    """Every replica that one test starts."""

    def __init__(self, kubeconfig: Path, log_folder: Path) -> None:
        self.kubeconfig = kubeconfig
        self.log_folder = log_folder
        self.program = PROGRAM
        self.replicas: list[Controller] = []

    def launch(
        self, *arguments: str, lease_seconds: int = 3, kubeconfig: Path | None = None
    ) -> Controller:
        """Returns at once. The short lease lets a successor take over soon after a kill."""
        options = [
            *("--kubeconfig", str(kubeconfig or self.kubeconfig)),
            *("--lease-duration", str(lease_seconds)),
            *("--log-level", "debug"),
        ]
        log_file = self.log_folder / f"controller-{len(self.replicas) + 1}.log"
        self.replicas.append(Controller(self.program, [*options, *arguments], log_file))
        return self.replicas[-1]

    def start(self, *arguments: str, lease_seconds: int = 3) -> Controller:
        """Returns once the new replica leads."""
        return self.launch(*arguments, lease_seconds=lease_seconds).wait_to_lead()

    def ensure_one_works(self) -> None:
        for replica in self.replicas:
            replica.resume()
        if not any(replica.running for replica in self.replicas):
            self.start()

    def stop_all(self) -> list[int]:
        """Returns the exit statuses of those that still ran."""
        try:
            # Standbys first, or each would take over just to be stopped.
            by_rank = sorted(self.replicas, key=lambda replica: replica.leads)
            return [replica.terminate() for replica in by_rank if replica.running]
        finally:
            for replica in self.replicas:
                replica.kill()
