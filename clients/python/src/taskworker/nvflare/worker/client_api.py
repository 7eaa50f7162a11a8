"""What is behind `nvflare.client` in a worker: FLARE's own Client API, for exactly one task."""

import logging
import pickle
from collections.abc import Callable
from typing import Any
from zipfile import ZipFile

from nvflare.apis.fl_constant import ConfigVarName
from nvflare.apis.utils.analytix_utils import create_analytic_dxo
from nvflare.client.config import ConfigKey
from nvflare.client.decomposers import register_framework_decomposers
from nvflare.client.in_process.api import (
    TOPIC_GLOBAL_RESULT,
    TOPIC_LOCAL_RESULT,
    TOPIC_LOG_DATA,
    InProcessClientAPI,
)
from nvflare.fuel.utils import fobs
from nvflare.fuel.utils.fobs.fobs import register_custom_folder
from nvflare.private.fed.utils.fed_utils import nvflare_fobs_initialize

from .layout import METRIC_LENGTH_BYTES, METRICS, RESULT, SITE_CODE, TASK, Layout
from .payload import read_payload, write_payload


class OneTaskAPI(InProcessClientAPI):
    """As in FLARE's external processes, only rank 0 has a task. The others get it from rank 0."""

    def __init__(
        self, layout: Layout, on_init: Callable[[str], None], on_boundary: Callable[[], None]
    ) -> None:
        """`on_boundary` is called when the script first asks for a task, and when it comes back."""
        super().__init__(layout.settings["meta"])
        self.logger.setLevel(logging.WARNING)
        self.event_manager = self  # FLARE's would swallow errors, on threads of its own.
        self._layout = layout
        # FLARE remembers what it left out of one result, and puts it into the next task. In the
        # working folder, that is carried like the script's own files.
        self._conversion = layout.app / ".taskworker-conversion"
        self._on_init = on_init
        self._on_boundary = on_boundary
        self._received = self.sent = self.came_back = False

    def init(self, rank: str | None = None, config: dict[str, Any] | None = None) -> None:
        super().init(rank if self._layout.settings["command"] else "0", config)
        if self.rank == "0":
            _register_decomposers(self._layout)
        self._on_init(self.rank)

    def is_running(self) -> bool:
        return self._has_task() and bool(super().is_running())

    def receive(self, timeout: float | None = None) -> Any:
        return super().receive(timeout) if self._has_task() else None

    def send(self, model: Any, clear_cache: bool = True) -> None:
        if self.rank == "0" and not self.sent:  # A task has one result, the first.
            super().send(model, clear_cache)

    def fire_event(self, topic: str, data: Any = None) -> None:
        if topic == TOPIC_LOCAL_RESULT:
            self._stage(data)
        elif topic == TOPIC_LOG_DATA:
            self._stream(data)

    def _has_task(self) -> bool:
        if self.rank != "0" or self.stop or self.came_back:
            return False
        if self.sent:
            # The script's loop now ends by itself, so what it saves after send() is kept.
            self.came_back = True
            self._on_boundary()
            return False
        if not self._received:
            self._received = True
            self._on_boundary()
            self._load_task()
        return True

    def _load_task(self) -> None:
        if self._conversion.exists():
            self._params_conversion_state = pickle.loads(self._conversion.read_bytes())
        with ZipFile(self._layout.input) as given:
            self.data_bus.publish([TOPIC_GLOBAL_RESULT], read_payload(given, TASK))

    def _stage(self, result: Any) -> None:
        with ZipFile(self._layout.output, "w") as output:  # At once: the arrays may yet change.
            write_payload(output, RESULT, result)
        if self._params_conversion_state and self._layout.settings["launch_once"]:
            self._conversion.write_bytes(pickle.dumps(self._params_conversion_state))
        self.sent = True

    def _stream(self, metric: dict[str, Any]) -> None:
        try:
            if getattr(metric["value"], "shape", None) == ():
                metric["value"] = metric["value"].item()
            record = fobs.dumps(create_analytic_dxo(tag=metric.pop("key"), **metric).to_dict())
        except (TypeError, ValueError) as error:  # A resident script would train on too.
            self.logger.warning(f"a metric is dropped: {error}")
            return
        self._layout.append(METRICS, len(record).to_bytes(METRIC_LENGTH_BYTES, "big") + record)


def _register_decomposers(layout: Layout) -> None:
    nvflare_fobs_initialize()
    exchange = layout.settings["meta"][ConfigKey.TASK_EXCHANGE]
    register_framework_decomposers(
        exchange[ConfigKey.EXCHANGE_FORMAT], exchange[ConfigKey.SERVER_EXPECTED_FORMAT]
    )
    for code in layout.home / SITE_CODE, layout.custom:
        if (own := code / ConfigVarName.DECOMPOSER_MODULE).is_dir():
            register_custom_folder(str(own))
