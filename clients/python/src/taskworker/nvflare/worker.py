"""Runs in the worker's pod: gives one task to a Client API script, and stages what it sends.

This file travels in each task's input as its `__main__.py`. So it may import FLARE but not
`taskworker`, a worker's image needs only FLARE, and the two sides cannot differ in version.
"""

import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from nvflare.apis.fl_constant import ConfigVarName
from nvflare.apis.shareable import Shareable
from nvflare.apis.utils.analytix_utils import create_analytic_dxo
from nvflare.app_common.executors.task_script_runner import TaskScriptRunner
from nvflare.client.api_spec import CLIENT_API_KEY
from nvflare.client.decomposers import register_framework_decomposers
from nvflare.client.in_process.api import (
    TOPIC_GLOBAL_RESULT,
    TOPIC_LOCAL_RESULT,
    TOPIC_LOG_DATA,
    InProcessClientAPI,
)
from nvflare.fuel.data_event.data_bus import DataBus
from nvflare.fuel.utils import fobs
from nvflare.fuel.utils.fobs.fobs import register_custom_folder
from nvflare.private.fed.utils.fed_utils import nvflare_fobs_initialize

# The input and the output are zip files with these members.
SETTINGS, TASK, CUSTOM = "settings.json", "task.fobs", "custom"
RESULT, METRICS = "result.fobs", "metrics.fobs"


def write_member(archive: ZipFile, name: str, value: object) -> None:
    with archive.open(name, "w", force_zip64=True) as member:
        fobs.dump(value, member)


def read_member(archive: ZipFile, name: str) -> Any:
    with archive.open(name) as member:
        return fobs.load(member)


class Exchange:
    """Takes the place of FLARE's executor on the script's DataBus, for one task."""

    def __init__(self, meta: dict[str, Any], output: ZipFile) -> None:
        self._output = output
        self._metrics: list[dict[str, Any]] = []
        self._problem: BaseException | str | None = "the script ended without flare.send()"
        self._api = InProcessClientAPI(meta)
        self._api.init()
        DataBus().put_data(CLIENT_API_KEY, self._api)
        DataBus().subscribe([TOPIC_LOCAL_RESULT], self._keep_result)
        DataBus().subscribe([TOPIC_LOG_DATA], self._keep_metric)

    def offer(self, task: Shareable) -> None:
        DataBus().publish([TOPIC_GLOBAL_RESULT], task)

    def finish(self) -> None:
        if self._problem:
            sys.exit(f"taskworker.nvflare: there is no result: {self._problem}")
        write_member(self._output, METRICS, self._metrics)

    def _keep_result(self, _topic: str, result: Shareable, _bus: DataBus) -> None:
        if self._api.stop:
            return  # A task has one result, the first.
        # The script's loop now ends by itself, so what it saves after send() is kept.
        self._api.stop, self._api.stop_reason = True, "this worker's one task is done"
        try:
            write_member(self._output, RESULT, result)  # At once: the script may change its arrays.
            self._problem = None
        except Exception as error:  # The DataBus would swallow it.
            self._problem = error

    def _keep_metric(self, _topic: str, metric: dict[str, Any], _bus: DataBus) -> None:
        self._metrics.append(create_analytic_dxo(tag=metric.pop("key"), **metric).to_dict())


def register_decomposers(settings: dict[str, Any], custom: Path) -> None:
    nvflare_fobs_initialize()
    register_framework_decomposers(*settings["formats"])
    if (own := custom / ConfigVarName.DECOMPOSER_MODULE).is_dir():
        register_custom_folder(str(own))


def run_script(settings: dict[str, Any], custom: Path) -> None:
    runner = TaskScriptRunner(
        str(custom), settings["script"], settings["arguments"], redirect_print_to_log=False
    )
    try:
        runner.run()
    except SystemExit as ending:
        if ending.code:
            raise


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        ZipFile(os.environ["TASKWORKER_INPUT"]) as given,
        ZipFile(os.environ["TASKWORKER_OUTPUT"], "w") as output,
    ):
        settings = json.loads(given.read(SETTINGS))
        given.extractall(folder, [name for name in given.namelist() if name.startswith(CUSTOM)])
        custom = Path(folder, CUSTOM)
        sys.path.append(str(custom))
        register_decomposers(settings, custom)
        exchange = Exchange(settings["meta"], output)
        exchange.offer(read_member(given, TASK))
        run_script(settings, custom)
        exchange.finish()


if __name__ == "__main__":
    main()
