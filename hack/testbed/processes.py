"""Finds real processes. Those in containers show in the host's /proc like any other."""

from pathlib import Path


def _arguments(process: Path) -> list[str]:
    try:
        return (process / "cmdline").read_text(errors="replace").split("\0")
    except OSError:  # it has just ended
        return []


def processes_with(text: str) -> dict[int, list[str]]:
    """The arguments, by process ID, of each process with an argument that starts with the text."""
    everything = {
        int(process.name): _arguments(process) for process in Path("/proc").glob("[0-9]*")
    }
    return {
        pid: arguments
        for pid, arguments in everything.items()
        if any(argument.startswith(text) for argument in arguments)
    }


def agent_pid(node: str) -> int:
    """Of that node's agent, on the host."""
    found = processes_with(node).items()
    [pid] = (pid for pid, arguments in found if arguments[0].endswith("/taskworker-agent"))
    return pid
