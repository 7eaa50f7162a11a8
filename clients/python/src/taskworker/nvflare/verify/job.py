"""An exported job, and the copies of it that are run."""

import json
import shutil
import stat
from pathlib import Path
from typing import Any

from nvflare.fuel.utils.config_factory import ConfigFactory

import taskworker.nvflare.verify.probes as probes
from taskworker.api import Json
from taskworker.nvflare.lifetime import RESIDENT_EXECUTOR, read_config, swap_executors, write_config

_SERVER = "config_fed_server.json"
_SITE_COUNTS = ("min_clients", "num_clients")


def _read(path: Path) -> Json:
    """In any format that FLARE reads. Empty if there is no such file."""
    try:
        config = ConfigFactory.load_config(str(path))
        return {} if config is None else dict(config.to_dict())
    except Exception as error:  # Each format's parser has errors of its own.
        raise ValueError(f"FLARE cannot read {path.with_suffix('.*')}: {error}") from error


class Job:
    def __init__(self, folder: Path, rounds: int, site_count: int | None) -> None:
        self._folder, self._rounds = folder, rounds
        if not folder.is_dir():
            raise ValueError(f"{folder} is no folder. Give the one that the job was exported to")
        if not any(folder.glob("meta.*")) or not (meta := _read(folder / "meta.json")):
            within = next(iter(sorted(folder.glob("*/meta.*"))), None)
            hint = f"Did you mean {within.parent}?" if within else "Give an exported job"
            raise ValueError(f"{folder} has no meta.json or meta.conf. {hint}")
        deployed = meta.get("deploy_map")
        if not isinstance(deployed, dict) or not all(
            isinstance(v, list) for v in deployed.values()
        ):
            raise ValueError("deploy_map in the job's meta must give a list of sites for each app")
        self._apps = [folder / name / "config" for name in deployed]
        if not sum(swap_executors(read_config(app), RESIDENT_EXECUTOR) for app in self._apps):
            raise ValueError(
                "the job has no ClientAPIExecutor, so it cannot run one task at a time"
            )
        named = {str(site) for sites in deployed.values() for site in sites} - {"server"}
        if "@ALL" not in map(str.upper, named):
            if site_count not in (None, len(named)):
                raise ValueError(f"the job names its {len(named)} sites, so leave --sites out")
            self.sites = sorted(named)
            return
        servers = [meta, *(part for app in self._apps for part in _settings(_read(app / _SERVER)))]
        wanted = [n for part in servers for key in _SITE_COUNTS if type(n := part.get(key)) is int]
        required = list(meta.get("mandatory_clients") or ())
        count = max(site_count or max([*wanted, 0]) or 2, len(required))
        numbered = (f"site-{number}" for number in range(1, count + 1))
        self.sites = sorted(list(dict.fromkeys([*required, *numbered]))[:count])

    def write_copy(self, destination: Path, executor: str, record: Path) -> None:
        shutil.copytree(self._folder, destination)
        for path in destination, *destination.rglob("*"):
            path.chmod(path.stat().st_mode | stat.S_IWUSR)
        for app in (destination / path.relative_to(self._folder) for path in self._apps):
            if client := read_config(app):
                swap_executors(client, executor)
                _add(client, probes.SiteProbe, folder=str(record), sites=self.sites)
                write_config(app, client)
            if server := _read(app / _SERVER):
                self._shorten(server)
                _add(server, probes.ServerProbe, folder=str(record))
                (app / _SERVER).write_text(json.dumps(server, indent=2))

    def _shorten(self, server: Json) -> None:
        limits = {"num_rounds": self._rounds, **dict.fromkeys(_SITE_COUNTS, len(self.sites))}
        for settings in _settings(server):
            for key, most in limits.items():
                if type(settings.get(key)) is int:
                    settings[key] = min(settings[key], most)


def _settings(server: Json) -> list[Json]:
    """The top level, whose values a workflow may refer to, and each workflow's arguments."""
    return [server, *(workflow.get("args") or {} for workflow in server.get("workflows") or ())]


def _add(config: Json, probe: type, **arguments: Any) -> None:
    path = f"{probe.__module__}.{probe.__name__}"
    component = {"id": "taskworker_verify", "path": path, "args": arguments}
    config["components"] = [*(config.get("components") or ()), component]
