"""Frames and bytecode differ in each Python. This runs on every one that is installed.

They have no FLARE, so the script is carried as a rank other than 0 is.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from taskworker import carry

PYTHONS = {sys.version_info.minor: sys.executable}
for minor in range(10, 14):
    for pattern in f".pyenv/versions/3.{minor}.*/bin/python", f"/usr/bin/python3.{minor}":
        home = Path("/") if pattern.startswith("/") else Path.home()
        for python in home.glob(pattern.lstrip("/")):
            PYTHONS.setdefault(minor, str(python))

WORKER = """
import builtins, pathlib, runpy, sys
from taskworker_carry import attach
tasks, previous, following = int(sys.argv[1]), sys.argv[2], sys.argv[3]
del sys.argv[1:]
carrier = attach(
    code=pathlib.Path("code"), work=pathlib.Path("code"), previous=previous, following=following,
    process="1",
)
given = []
def more(*_):
    carrier.restore() if len(given) < tasks else carrier.save()
    given.append(None)
    return len(given) <= tasks
builtins.more = more
runpy.run_path("code/script.py", run_name="__main__")
carrier.finish()
"""
SCRIPT = """
import contextlib, itertools
total, log = 0, []

def rates(rate):
    for step in range(99):
        with contextlib.nullcontext():
            rate *= 3
            yield rate + step

def tasks(count=0):
    while more(*([1] if count else [])):
        count += 1
        yield count

def main(shared, plain):
    global total
    bump, late, schedule = (lambda: shared), None, rates(1)
    next(schedule)
    for outer in itertools.count(7):
        try:
            with contextlib.suppress(KeyError):
                for number, count in enumerate(tasks()):
                    half_used = (n for n in range(9))
                    squares = [next(half_used) + n * plain for n in range(2)]
                    shared, plain, total = shared + 1, plain + 2, total + shared
                    late = late or (lambda: shared * 2)
                    if count % 2:
                        sometimes = count
                    else:
                        log.append(sometimes)
                        del sometimes
                    print(outer, number, count, squares, bump(), late(), next(schedule), total, log)
                return
        finally:
            plain = None

for repeat in "ab":
    for _ in [repeat] if repeat == "a" else []:
        print(end="", flush=main(1, 2) or True)
"""


@pytest.mark.parametrize("minor", sorted(PYTHONS), ids="3.{}".format)
def test_frames_are_carried(tmp_path, minor):
    shutil.copytree(Path(carry.__file__).parent, tmp_path / "taskworker_carry")
    (tmp_path / "code").mkdir()
    (tmp_path / "code/script.py").write_text(SCRIPT)

    def run(tasks, previous="", following=""):
        command = [PYTHONS[minor], "-c", WORKER, str(tasks), previous, following]
        environment = os.environ | {"PYTHONPATH": ""}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    resident = run(4).splitlines(keepends=True)

    assert len(set(resident)) == 4
    assert [run(1, f"state-{n}", f"state-{n + 1}") for n in range(4)] == resident
