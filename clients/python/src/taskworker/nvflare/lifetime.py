"""Which lifetime a job asks for, and the change to its client configuration that grants it."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nvflare.fuel.utils.config_factory import ConfigFactory

from taskworker.api import Json

KEY = "execution_lifetime"
RESIDENT_EXECUTOR = "nvflare.app_common.executors.client_api_executor.ClientAPIExecutor"
TASK_EXECUTOR = "taskworker.nvflare.TaskWorkerExecutor"
LOCAL_EXECUTOR = "taskworker.nvflare.local.LocalExecutor"

_OURS = (TASK_EXECUTOR, "taskworker.nvflare.executor.TaskWorkerExecutor")
_CLASS_KEYS = ("path", "class_path")
_FILE = "config_fed_client.json"
_SQUEEZED = KEY.replace("_", "")


def read_config(folder: Path) -> Json:
    """The client configuration in an app's config folder, in any format that FLARE reads.

    It is empty if there is none, which FLARE itself reports.
    """
    config = ConfigFactory.load_config(str(folder / _FILE))
    return {} if config is None else dict(config.to_dict())


def write_config(folder: Path, config: Json) -> None:
    """As JSON, which FLARE prefers to a file in another format."""
    draft = folder / f"{_FILE}.draft"
    draft.write_text(json.dumps(config, indent=2))
    draft.replace(folder / _FILE)


def asks_for_task_lifetime(meta: Json, config: Json) -> bool:
    """Raises ValueError for a job whose wish is unclear."""
    said = {}
    for place, settings in ("meta", meta), ("client configuration", config):
        for key, value in settings.items():
            if key != KEY and str(key).lower().replace("_", "").replace("-", "") == _SQUEEZED:
                raise ValueError(f"the job's {place} has the key {key!r}; write {KEY!r}")
            if key == KEY and value is not None:
                said[place] = value
    for place, value in said.items():
        if value not in ("task", "job"):
            raise ValueError(f'{KEY} in the job\'s {place} is {value!r}; write "task" or "job"')
    if len(set(said.values())) > 1:
        raise ValueError(f"the job's meta and client configuration disagree on {KEY}")
    if "job" in said.values() and any(_components(config, _OURS)):
        raise ValueError(f'{KEY} is "job", but the job names TaskWorkerExecutor')
    return "task" in said.values()


def swap_executors(config: Json, path: str) -> int:
    """Points every Client API executor, FLARE's or ours, at `path`. Returns how many there are."""
    found = list(_components(config, (RESIDENT_EXECUTOR, *_OURS)))
    for component, key in found:
        component[key] = path
        if path == RESIDENT_EXECUTOR:  # Which has no default for it.
            arguments = component.setdefault("args", {})
            arguments["execution_mode"] = arguments.get("execution_mode") or "in_process"
    return len(found)


def _components(value: Any, classes: tuple[str, ...]) -> Iterator[tuple[Json, str]]:
    """Each with the key that names its class. An executor may be another component's argument."""
    if isinstance(value, dict):
        for key in _CLASS_KEYS:
            if value.get(key) in classes:
                yield value, key
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _components(item, classes)
