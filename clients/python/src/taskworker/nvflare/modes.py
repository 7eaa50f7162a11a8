"""Which Client API modes can run with one worker for each task."""

from collections.abc import Mapping

_REFUSALS = {
    "external_process": (
        "its trainer would run beside the coordinator, whatever launch_once says. Give the script "
        "as task_script_path in the default mode, or run the command as a plain TaskWorker"
    ),
    "attach": "its trainer is started elsewhere, so nothing could prove that it has ended",
}


def require_in_process(mode: str | None, other_settings: Mapping[str, object]) -> None:
    """A refused mode is never rewritten. A null or empty setting counts as left out."""
    if mode in _REFUSALS:
        raise ValueError(
            f"execution_mode {mode!r} cannot run with one worker for each task: {_REFUSALS[mode]}. "
            "With FLARE's ClientAPIExecutor, it runs unchanged under TaskWorkerJobLauncher"
        )
    if mode not in (None, "", "in_process"):
        raise ValueError(f"unknown execution_mode {mode!r}; leave it out, or write 'in_process'")
    if given := sorted(name for name, value in other_settings.items() if value not in (None, "")):
        raise ValueError(f"TaskWorkerExecutor does not take {', '.join(given)}")
