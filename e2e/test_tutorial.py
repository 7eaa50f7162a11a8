"""Types the tutorial's commands into one shell, and compares what they print with the page."""

import os
import re
import signal
import subprocess
from contextlib import suppress

from harness import ROOT
from harness.cluster import Cluster
from harness.leftovers import leftovers

END = "--- exit status"

# What differs from run to run: times, ages, UIDs, and the made-up parts of names.
VARYING = r"\d{4}-\d\d-\d\dT[\d:]+Z|\b(\d+[ms])+\b|[0-9a-f-]{36}|-[0-9a-f]{12}-\d(-\w{5})?"


def steps():
    """Each command of the page's console blocks, with the output shown below it."""
    page = (ROOT / "docs/tutorial.md").read_text()
    session = "".join(re.findall(r"```console\n(.*?)```", page, re.DOTALL))
    return re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", session, re.MULTILINE)


def words(output):
    return re.sub(VARYING, "*", output).split()


def test_the_commands_print_what_the_page_shows(tmp_path):
    cluster = Cluster(f"tutorial-{os.getpid()}")
    commands = steps()
    assert len(commands) > 10
    script = "".join(
        f'{command}\nstatus=$?; echo "{END} $status"; ((status == 0)) || exit\n'
        for command, _ in commands
    )
    with (tmp_path / "output").open("w") as output:
        shell = subprocess.Popen(
            ["bash", "-c", script],
            cwd=ROOT,
            env={**os.environ, "TASKWORKER_CLUSTER": cluster.name},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        with suppress(subprocess.TimeoutExpired):
            shell.wait(600)
        left = leftovers(cluster.name)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        cluster.run("down")

    transcript = (tmp_path / "output").read_text()
    assert transcript.count(f"{END} 0\n") == len(commands), transcript
    for (command, shown), printed in zip(commands, transcript.split(f"{END} 0\n"), strict=False):
        if shown:
            assert words(printed) == words(shown), f"$ {command}\n{printed}"
    assert not left
