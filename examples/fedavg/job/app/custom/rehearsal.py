"""Lets the demonstration watch the workers and kill one. A real job has no such file."""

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


def pause_if_asked(current_round: int) -> None:
    """The first worker of that round waits here to be killed."""
    if FOLDER and (request := Path(FOLDER, f"pause-in-round-{current_round}")).exists():
        request.rename(Path(FOLDER, "paused"))
        time.sleep(300)
