"""Which Client API modes can run with one worker for each task, and on how many nodes."""

import os
import re
from collections.abc import Mapping, Sequence

from nvflare.fuel.utils.secret_utils import split_command_preserving_secret_refs

# They tune the life of a resident process, or its connection to FLARE. A worker has neither.
_WITHOUT_EFFECT = frozenset(
    {
        "cuda_empty_cache",
        "heartbeat_interval",
        "heartbeat_timeout",
        "launch_timeout",
        "memory_gc_rounds",
        "shutdown_timeout",
        "stop_grace_period",
        "task_wait_timeout",
    }
)
_TORCHRUN = ("torchrun", "torch.distributed.run", "torch.distributed.launch")
_SET_BY_THE_GANG = re.compile(
    r"--(standalone|node[-_]rank|master[-_]addr|rdzv[-_](endpoint|backend))(=|$)"
)


def check_mode(mode: str | None, settings: Mapping[str, object]) -> None:
    """A refused mode is never rewritten. A null or empty setting counts as left out."""
    if mode == "attach":
        raise ValueError(
            "execution_mode 'attach' cannot run with one worker for each task: its trainer is "
            "started elsewhere, so nothing could prove that it has ended. With FLARE's "
            "ClientAPIExecutor, it runs unchanged under TaskWorkerJobLauncher"
        )
    if mode not in (None, "", "in_process", "external_process"):
        raise ValueError(
            f"unknown execution_mode {mode!r}; write 'in_process' or 'external_process'"
        )
    external = mode == "external_process"
    own = {"command", "launch_once"} if external else {"task_script_path", "task_script_args"}
    usual = {"launch_once": True, "allow_reconnect": False, "allow_insecure_attach": False}
    given = {name for name, value in settings.items() if value not in (None, "", usual.get(name))}
    if others := sorted(given - own - _WITHOUT_EFFECT):
        raise ValueError(
            f"execution_mode {mode or 'in_process'!r} does not take {', '.join(others)}"
        )
    if external and not words_of(settings["command"]):
        raise ValueError("execution_mode 'external_process' needs a command")
    if not external and not str(settings["task_script_path"]).endswith(".py"):
        raise ValueError("task_script_path must name a .py file")


def words_of(command: object) -> list[str]:
    """Splits a string as FLARE does. References to secrets stay, for the worker to resolve."""
    if not command or isinstance(command, str):
        return list(split_command_preserving_secret_refs(command or "", posix=True))
    if isinstance(command, list) and all(isinstance(word, str) for word in command):
        return command
    raise ValueError("command must be a string, or a list of strings")


def nodes_for(command: Sequence[str], asked: object) -> int:
    """`asked` is `nodes` in the job's launcher_spec. Without it, torchrun's --nnodes counts."""
    if asked is not None and (type(asked) is not int or asked < 1):
        raise ValueError(f"launcher_spec's nodes must be a whole number from 1, not {asked!r}")
    flags = _torchrun_flags(command)
    in_command = re.search(r"--nnodes[= ](\S+)", " ".join(flags))
    nodes = asked or 1
    if in_command:
        counts = set(in_command[1].split(":"))
        if len(counts) > 1 or not (count := counts.pop()).isdecimal():
            raise ValueError(
                f"--nnodes must be one number, not {in_command[1]}: no gang is elastic"
            )
        nodes = int(count)
        if asked not in (None, nodes):
            raise ValueError(f"launcher_spec asks for {asked} nodes, but --nnodes for {nodes}")
    if nodes > 1 and not command:
        raise ValueError(f"{nodes} nodes need execution_mode 'external_process', with torchrun")
    if nodes > 1 and (fixed := next(filter(_SET_BY_THE_GANG.match, flags), None)):
        raise ValueError(f"remove {fixed} from the command: the gang tells torchrun where to meet")
    return nodes


def _torchrun_flags(command: Sequence[str]) -> list[str]:
    """The words between torchrun and its script."""
    flags: list[str] | None = None
    for word in command:
        if flags is None:
            flags = [] if os.path.basename(word) in _TORCHRUN else None
        elif word.endswith(".py"):
            break
        else:
            flags.append(word)
    return flags or []
