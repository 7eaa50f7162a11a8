"""The worker's first process: runs the script or command, passes its output on, and judges its end.

It leaves importing FLARE to its child.
"""

import os
import select
import shutil
import signal
import subprocess
import sys
import zlib
from contextlib import suppress
from pathlib import Path

from .gang import collect_members, hand_over
from .layout import LIBRARY, LOG, REFUSAL, SITE_CODE, Layout

_RUN_SCRIPT = "__import__('taskworker_worker.process').process.run_script()"
# So that a script that prints without end fills no volume. Its last words are always kept.
_LOG_BYTES, _LAST_BYTES = 64 << 20, 64 << 10
_FOR_TORCHRUN_NODE = "NNODES", "NODE_RANK", "MASTER_ADDR", "MASTER_PORT"


def main() -> int:
    layout = Layout.here()
    layout.finished.mkdir()
    layout.custom.mkdir(parents=True, exist_ok=True)
    if layout.settings["command"]:
        for folder in layout.home / LIBRARY, layout.app, layout.custom:
            shutil.copy(Path(__file__).with_name("stand_in.py"), folder / "nvflare.py")
    code = _run(layout) if layout.settings["launch_once"] else _run_carrying_files(layout)
    refusal = layout.output.with_name(REFUSAL)
    if code == 0 and not refusal.exists():
        if layout.member:
            hand_over(layout)
        else:
            collect_members(layout)
            _check_ranks(layout)
    if refusal.exists():
        print(f"taskworker.nvflare: {refusal.read_text()}", end="", file=sys.stderr)
        return code or 1
    return code


def _run_carrying_files(layout: Layout) -> int:
    """A process that is fresh for each task still finds the last one's files."""
    from taskworker_carry import CannotCarry, attach

    try:
        carrier = attach(
            code=layout.custom,
            work=layout.app,
            previous=layout.state_in,
            following=layout.state_out,
            process=f"node-{layout.member}",
            variables=False,
        )
        carrier.restore()
        if (code := _run(layout)) == 0:
            carrier.save()
            carrier.finish()
    except CannotCarry as error:
        layout.refuse(str(error), about_state=True)
        return 1
    return code


def _run(layout: Layout) -> int:
    try:
        child = subprocess.Popen(
            _command(layout),
            cwd=layout.app,
            env=_environment(layout),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    except OSError as error:
        layout.refuse(f"{layout.settings['command'][0]} cannot start: {error.strerror}")
        return 127
    except ValueError as error:
        layout.refuse(f"the command cannot start: {error}")
        return 127

    def forward(number: int, _frame: object = None) -> None:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, number)

    stops = signal.SIGTERM, signal.SIGINT, signal.SIGQUIT
    for number in stops:
        signal.signal(number, forward)
    _copy_output(child, layout)
    forward(signal.SIGKILL)  # The runner ends those that left the group.
    for number in stops:
        signal.signal(number, signal.SIG_DFL)
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


def _command(layout: Layout) -> list[str]:
    settings = layout.settings
    if not settings["command"]:
        return [sys.executable, "-u", "-c", _RUN_SCRIPT]
    words = (layout.member and settings["command_of_other_nodes"]) or settings["command"]
    command = [layout.in_worker(word) for word in words]
    if any("${secret:" in word for word in command):
        sys.path.append(sys.path.pop(0))  # Past the stand-in.
        from nvflare.utils.process_utils import prepare_subprocess_command

        command = prepare_subprocess_command(command)
    return command


def _environment(layout: Layout) -> dict[str, str]:
    path = layout.home / LIBRARY, os.getenv("PYTHONPATH"), layout.home / SITE_CODE, layout.custom
    environment = {
        "PYTHONUNBUFFERED": "1",
        "PYTHONFAULTHANDLER": "1",  # Or a crash in native code would say nothing.
        # So that a set has one order all through the job, as it has in one process.
        "PYTHONHASHSEED": str(zlib.crc32(layout.home.name.encode())),
        **os.environ,
        "PWD": str(layout.app),
        "PYTHONPATH": os.pathsep.join(str(each) for each in path if each),
        "TASKWORKER_FLARE_HOME": str(layout.home),
    }
    if layout.settings["nodes"] > 1:
        environment |= {f"NVFL_{name}": os.environ[f"PET_{name}"] for name in _FOR_TORCHRUN_NODE}
        environment["NVFL_RUN_ID"] = os.environ["TASKWORKER_NAME"]
    return environment


def _copy_output(child: "subprocess.Popen[bytes]", layout: Layout) -> None:
    """Until the child ends, and not until the pipe closes: a daemon may have inherited it."""
    assert child.stdout
    pipe, copied, last = child.stdout.fileno(), 0, b""
    while True:
        ended = child.poll() is not None
        if select.select([pipe], [], [], 0 if ended else 0.1)[0]:
            chunk = os.read(pipe, 1 << 20)  # All that a pipe holds.
            if not chunk:
                break
            sys.stdout.buffer.write(chunk)
            sys.stdout.buffer.flush()
            if copied < _LOG_BYTES:
                layout.append(LOG, chunk)
            else:
                last = (last + chunk)[-_LAST_BYTES:]
            copied += len(chunk)
        if ended:
            break
    child.wait()
    if last:
        layout.append(LOG, b"\n[Output is left out here.]\n" + last)


def _check_ranks(layout: Layout) -> None:
    first = layout.finished / "0"
    if not layout.output.exists():
        layout.refuse("there is no result: the script ended without flare.send()")
    elif not first.exists():
        layout.refuse("the script did not end well after flare.send(), though the exit code is 0")
    elif missing := [
        str(rank)
        for rank in range(int(first.read_text()))
        if not (layout.finished / str(rank)).exists()
    ]:
        layout.refuse(
            f"rank {', '.join(missing)} saved no state. Every rank must import nvflare.client, and "
            "join a torch.distributed broadcast or barrier after each flare.is_running() on rank "
            "0. Or set launch_once to false",
            about_state=True,
        )
