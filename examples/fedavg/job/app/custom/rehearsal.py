"""Lets the demonstration pace the workers, watch them and kill one. A real job has no such file."""

import fcntl
import os
import time
from pathlib import Path

FOLDER = os.getenv("REHEARSAL_FOLDER")

if FOLDER:
    # Stands for the one GPU. The kernel frees the lock only when this process is gone.
    gpu = os.open(Path(FOLDER, "gpu"), os.O_CREAT | os.O_WRONLY)
    with Path(FOLDER, "journal").open("a") as journal:
        try:
            fcntl.flock(gpu, fcntl.LOCK_EX | fcntl.LOCK_NB)
            print(os.uname().nodename, "alone", file=journal)
        except BlockingIOError:
            print(os.uname().nodename, "shared", file=journal)


def take_a_real_rounds_time() -> None:
    time.sleep(float(os.getenv("REHEARSAL_SECONDS", "0")))


def pause_if_asked(current_round: int) -> None:
    """The first worker of that round waits here to be killed."""
    if FOLDER and os.getenv("REHEARSAL_VICTIM_ROUND") == str(current_round):
        paused = Path(FOLDER, "paused")
        if not paused.exists():
            paused.touch()
            time.sleep(300)
