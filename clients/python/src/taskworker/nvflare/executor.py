"""Task lifetime: FLARE's Executor, with one disposable worker for each task."""

import uuid
from contextlib import suppress

from nvflare.apis.analytix import ANALYTIC_EVENT_TYPE
from nvflare.apis.dxo import from_dict
from nvflare.apis.event_type import EventType
from nvflare.apis.executor import Executor
from nvflare.apis.fl_constant import FLContextKey, FLMetaKey, ReturnCode
from nvflare.apis.fl_context import FLContext
from nvflare.apis.shareable import ReservedHeaderKey, Shareable, make_reply
from nvflare.apis.signal import Signal
from nvflare.apis.utils.analytix_utils import send_analytic_dxo
from nvflare.app_common.app_constant import AppConstants
from nvflare.client.config import ConfigKey, ExchangeFormat, TransferType
from nvflare.client.converter_utils import validate_format_pair
from nvflare.client.decomposers import register_framework_decomposers

from taskworker.api import Json
from taskworker.errors import TaskError, TaskWorkerError, WaitAborted
from taskworker.nvflare import bundle
from taskworker.nvflare.job_tasks import JobTasks
from taskworker.nvflare.modes import require_in_process
from taskworker.nvflare.receipts import Receipts
from taskworker.task import Task

# Under the 10 s that FLARE gives an aborted job before it kills the process.
_SETTLE_SECONDS = 5


class TaskWorkerExecutor(Executor):
    """Takes the place, and the `in_process` arguments, of FLARE's ClientAPIExecutor."""

    def __init__(
        self,
        execution_mode: str | None = None,
        task_script_path: str | None = None,
        task_script_args: str | None = None,
        train_task_name: str | None = None,
        evaluate_task_name: str | None = None,
        submit_model_task_name: str | None = None,
        train_with_evaluation: bool | None = None,
        params_exchange_format: str | None = None,
        server_expected_format: str | None = None,
        params_transfer_type: str | None = None,
        **other_settings: object,
    ) -> None:
        super().__init__()
        require_in_process(execution_mode, other_settings)
        if not (task_script_path or "").endswith(".py"):
            raise ValueError("task_script_path must name a .py file")
        # Kept under their own names, where FLARE's job API looks for them to export a job.
        self.task_script_path = task_script_path
        self.task_script_args = task_script_args
        self.train_task_name = train_task_name or AppConstants.TASK_TRAIN
        self.evaluate_task_name = evaluate_task_name or AppConstants.TASK_VALIDATION
        self.submit_model_task_name = submit_model_task_name or AppConstants.TASK_SUBMIT_MODEL
        self.train_with_evaluation = bool(train_with_evaluation)
        self.params_exchange_format = ExchangeFormat(params_exchange_format or ExchangeFormat.RAW)
        self.server_expected_format = ExchangeFormat(server_expected_format or ExchangeFormat.NUMPY)
        self.params_transfer_type = TransferType(params_transfer_type or TransferType.FULL)
        validate_format_pair(self.params_exchange_format, self.server_expected_format)
        self._tasks: JobTasks | None = None
        self._receipts = Receipts()

    def handle_event(self, event_type: str, fl_ctx: FLContext) -> None:
        if event_type == EventType.START_RUN:
            self._start(fl_ctx)
        elif self._tasks and event_type in (EventType.AFTER_SEND_TASK_RESULT, EventType.END_RUN):
            try:
                self._tidy(self._tasks, fl_ctx, job_is_over=event_type == EventType.END_RUN)
            except (TaskWorkerError, OSError) as error:  # No reason to fail a job.
                self.log_warning(fl_ctx, f"a receipt or a clean-up is left undone: {error}")

    def execute(
        self, task_name: str, shareable: Shareable, fl_ctx: FLContext, abort_signal: Signal
    ) -> Shareable:
        if abort_signal.triggered:
            return make_reply(ReturnCode.TASK_ABORTED)
        if self._tasks is None:
            return make_reply(ReturnCode.EXECUTION_EXCEPTION)  # _start has said why.
        # A task that a client-side workflow makes up has no ID, and is never resent.
        task_id = shareable.get_header(ReservedHeaderKey.TASK_ID) or str(uuid.uuid4())
        current_round = shareable.get_header(AppConstants.CURRENT_ROUND)
        shareable.set_header(FLMetaKey.JOB_ID, fl_ctx.get_job_id())
        shareable.set_header(FLMetaKey.SITE_NAME, fl_ctx.get_identity_name())
        key = f"{task_name}/{'' if current_round is None else current_round}/{task_id}"
        try:
            task = self._tasks.find_or_submit(key, self._settings(task_name, fl_ctx), shareable)
            self.log_info(fl_ctx, f"the task runs as TaskWorker {task.namespace}/{task.name}")
            result = self._await_result(task, self._tasks.site.fence_seconds, fl_ctx, abort_signal)
        except WaitAborted:
            return make_reply(ReturnCode.TASK_ABORTED)
        except TaskWorkerError as error:
            # Never the pod's log: a site's errors may be streamed to the server, unfiltered.
            self.log_error(fl_ctx, str(error))
            return make_reply(ReturnCode.EXECUTION_EXCEPTION)
        if task_id == fl_ctx.get_prop(FLContextKey.TASK_ID):
            self._receipts.expect(task_id, task)
        if current_round is not None:
            result.set_header(AppConstants.CURRENT_ROUND, current_round)
        # The only way out for a staged result, since the privacy filters come after it.
        return result

    def _start(self, fl_ctx: FLContext) -> None:
        try:
            register_framework_decomposers(self.params_exchange_format, self.server_expected_format)
            self._tasks = JobTasks(fl_ctx)
        except Exception as error:  # FLARE would log it and carry on.
            self.system_panic(f"TaskWorkerExecutor cannot start: {error}", fl_ctx)

    def _settings(self, task_name: str, fl_ctx: FLContext) -> Json:
        exchange = {
            ConfigKey.TRAIN_TASK_NAME: self.train_task_name,
            ConfigKey.EVAL_TASK_NAME: self.evaluate_task_name,
            ConfigKey.SUBMIT_MODEL_TASK_NAME: self.submit_model_task_name,
            ConfigKey.TRAIN_WITH_EVAL: self.train_with_evaluation,
            ConfigKey.EXCHANGE_FORMAT: self.params_exchange_format,
            ConfigKey.SERVER_EXPECTED_FORMAT: self.server_expected_format,
            ConfigKey.TRANSFER_TYPE: self.params_transfer_type,
        }
        return {
            "script": self.task_script_path,
            "arguments": self.task_script_args,
            "formats": [self.params_exchange_format, self.server_expected_format],
            "meta": {
                FLMetaKey.JOB_ID: fl_ctx.get_job_id(),
                FLMetaKey.SITE_NAME: fl_ctx.get_identity_name(),
                ConfigKey.TASK_NAME: task_name,
                ConfigKey.TASK_EXCHANGE: exchange,
            },
        }

    def _await_result(
        self, task: Task, fence_seconds: float, fl_ctx: FLContext, abort_signal: Signal
    ) -> Shareable:
        try:
            staged = task.wait(abort=lambda: abort_signal.triggered, fence_patience=fence_seconds)
        except TaskWorkerError:
            _give_up(task)
            raise
        result, metrics = bundle.unpack(staged)
        for metric in metrics:
            send_analytic_dxo(self, from_dict(metric), fl_ctx, ANALYTIC_EVENT_TYPE)
        return result

    def _tidy(self, tasks: JobTasks, fl_ctx: FLContext, *, job_is_over: bool) -> None:
        for task in self._receipts.collect(fl_ctx):
            if tasks.site.clean_up and task.published:
                task.remove_files()
        if tasks.site.clean_up and job_is_over:
            tasks.remove_state()


def _give_up(task: Task) -> None:
    """Stops it from running or retrying for a round that is over. That lifts no fence."""
    if not task.settled:
        task.cancel()
        with suppress(TaskError):
            # One that only waits behind a fence settles at once.
            task.wait_until(
                lambda task: task.settled or task.phase == "Fenced",
                _SETTLE_SECONDS,
                fence_patience=None,
            )
    if task.settled and "receipt" not in task.spec:
        task.receipt("Abandoned")  # Which starts its TTL.
