"""The components that are added to the job, and write a run's record."""

import time
from pathlib import Path
from typing import Any

from nvflare.apis.dxo import DataKind, from_shareable
from nvflare.apis.event_type import EventType
from nvflare.apis.fl_component import FLComponent
from nvflare.apis.fl_constant import FLContextKey, ReturnCode
from nvflare.apis.fl_context import FLContext
from nvflare.app_common.app_constant import AppConstants

import taskworker.nvflare.verify.record as record

# A site that has not been given a task this long after another is taken to be left out of it.
_SAMPLED_OUT_SECONDS = 6


class _Probe(FLComponent):
    def __init__(self, folder: str) -> None:
        super().__init__()
        self._folder = Path(folder)

    def handle_event(self, event_type: str, fl_ctx: FLContext) -> None:
        if event_type == EventType.FATAL_SYSTEM_ERROR:
            self._note(fl_ctx, kind="failure", reason=str(fl_ctx.get_prop(FLContextKey.EVENT_DATA)))
            return
        try:
            self._observe(event_type, fl_ctx)
        except Exception as error:  # FLARE would log it, and the record would have a gap.
            self._note(fl_ctx, kind="failure", reason=f"verify cannot read a task: {error!r}")
            raise

    def _observe(self, event_type: str, fl_ctx: FLContext) -> None:
        raise NotImplementedError

    def _note(self, fl_ctx: FLContext, **entry: object) -> None:
        site = fl_ctx.get_identity_name()
        record.append(self._folder, site, site=site, **entry)


def _round(message: Any) -> int | None:
    number = message.get_header(AppConstants.CURRENT_ROUND)
    return message.get_cookie(AppConstants.CONTRIBUTION_ROUND) if number is None else int(number)


def _weights(message: Any) -> Any:
    dxo = from_shareable(message) if "DXO" in message else None
    return dxo.data if dxo and dxo.data_kind != DataKind.METRICS else None


class ServerProbe(_Probe):
    """The global weights after a round are those that the next one starts from."""

    def __init__(self, folder: str) -> None:
        super().__init__(folder)
        self._rounds: set[int] = set()
        self._round_of: dict[str, int | None] = {}

    def _observe(self, event_type: str, fl_ctx: FLContext) -> None:
        task_id, task_name = map(fl_ctx.get_prop, (FLContextKey.TASK_ID, FLContextKey.TASK_NAME))
        if event_type == EventType.BEFORE_TASK_DATA_FILTER:
            task = fl_ctx.get_prop(FLContextKey.TASK_DATA)
            number = None if task.get_header(AppConstants.MODEL_OWNER) else _round(task)
            self._round_of[task_id] = number
            if number is not None and number not in self._rounds and (weights := _weights(task)):
                self._rounds.add(number)
                self._note_weights(fl_ctx, record.GLOBAL, number - 1, weights)
        elif event_type == EventType.BEFORE_TASK_RESULT_FILTER:
            site = fl_ctx.get_peer_context().get_identity_name()
            what = f"the weights that {site} sent for its task {task_name}"
            weights = _weights(fl_ctx.get_prop(FLContextKey.TASK_RESULT))
            self._note_weights(fl_ctx, what, self._round_of.get(task_id), weights)
        elif event_type == EventType.BEFORE_PROCESS_SUBMISSION:
            code = fl_ctx.get_prop(FLContextKey.TASK_RESULT).get_return_code()
            if code == ReturnCode.EXECUTION_EXCEPTION:
                site = fl_ctx.get_peer_context().get_identity_name()
                self._note(fl_ctx, kind="failure", reason=f"a task of {site} ended with {code}")
        elif event_type == EventType.END_RUN:
            model = fl_ctx.get_prop(AppConstants.GLOBAL_MODEL)
            if self._rounds and isinstance(model, dict):
                self._note_weights(fl_ctx, record.GLOBAL, max(self._rounds), model.get("weights"))
            self._note(fl_ctx, kind="end")

    def _note_weights(self, fl_ctx: FLContext, what: str, number: int | None, weights: Any) -> None:
        if weights is not None and (arrays := dict(record.fingerprints(weights))):
            self._note(fl_ctx, kind="weights", what=what, round=number, arrays=arrays)


class SiteProbe(_Probe):
    """Times each task. It also makes the sites answer in turn, as a sum depends on its order."""

    def __init__(self, folder: str, sites: list[str]) -> None:
        super().__init__(folder)
        self._sites = sites
        self._task: list[Any] = []
        self._began = 0.0

    def _observe(self, event_type: str, fl_ctx: FLContext) -> None:
        if event_type == EventType.START_RUN:
            self._note(fl_ctx, kind="started", time=time.time())
        elif event_type == EventType.BEFORE_TASK_EXECUTION:
            name, task = map(fl_ctx.get_prop, (FLContextKey.TASK_NAME, FLContextKey.TASK_DATA))
            self._task, self._began = [name, _round(task)], time.time()
            self._note(fl_ctx, kind="given", task=self._task)
        elif event_type == EventType.AFTER_TASK_EXECUTION:
            self._note(fl_ctx, kind="cost", task=self._task, seconds=time.time() - self._began)
        elif event_type == EventType.BEFORE_SEND_TASK_RESULT:
            if len(self._sites) > 2 and self._task and self._task[1] is not None:
                for earlier in self._sites[: self._sites.index(fl_ctx.get_identity_name())]:
                    while self._is_to_answer(earlier):
                        time.sleep(0.1)
        elif event_type == EventType.AFTER_SEND_TASK_RESULT:
            self._note(fl_ctx, kind="answered", task=self._task)

    def _is_to_answer(self, site: str) -> bool:
        def of_site(kind: str, key: str) -> list[Any]:
            return [e[key] for e in record.entries(self._folder, kind) if e["site"] == site]

        if self._task in of_site("answered", "task") or record.entries(self._folder, "failure"):
            return False
        if self._task in of_site("given", "task") or not (started := of_site("started", "time")):
            return True
        return bool(time.time() < max(self._began, *started) + _SAMPLED_OUT_SECONDS)
