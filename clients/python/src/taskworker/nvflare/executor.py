"""Task lifetime: FLARE's Executor, with one disposable worker for each task."""

import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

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
from nvflare.app_common.widgets.convert_to_fed_event import FED_EVENT_PREFIX
from nvflare.client.config import ConfigKey, ExchangeFormat, TransferType
from nvflare.client.converter_utils import validate_format_pair
from nvflare.client.decomposers import register_framework_decomposers
from nvflare.fuel.common.exit_codes import ProcessExitCode

from taskworker.api import Json
from taskworker.errors import TaskWorkerError
from taskworker.names import name_for
from taskworker.nvflare.bundle import pack, unpack
from taskworker.nvflare.job import Job
from taskworker.nvflare.job_tasks import JobTasks
from taskworker.nvflare.modes import check_mode, nodes_for, words_of
from taskworker.nvflare.relay import Refused
from taskworker.nvflare.site import Site
from taskworker.nvflare.workers import Order, Workers


class TaskWorkerExecutor(Executor):
    """Takes the place, and the arguments, of FLARE's ClientAPIExecutor."""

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
        command: str | list[str] | None = None,
        launch_once: bool | None = None,
        result_wait_timeout: float | None = None,
        **other_settings: object,
    ) -> None:
        super().__init__()
        what_to_run = {
            "task_script_path": task_script_path,
            "task_script_args": task_script_args,
            "command": command,
            "launch_once": launch_once,
        }
        check_mode(execution_mode, {**what_to_run, **other_settings})
        # Kept under their own names, where FLARE's job API looks for them to export a job.
        self.execution_mode = execution_mode
        self.task_script_path = task_script_path
        self.task_script_args = task_script_args
        self.command = command
        self.launch_once = launch_once
        self.result_wait_timeout = result_wait_timeout
        self.train_task_name = train_task_name or AppConstants.TASK_TRAIN
        self.evaluate_task_name = evaluate_task_name or AppConstants.TASK_VALIDATION
        self.submit_model_task_name = submit_model_task_name or AppConstants.TASK_SUBMIT_MODEL
        self.train_with_evaluation = bool(train_with_evaluation)
        self.params_exchange_format = ExchangeFormat(params_exchange_format or ExchangeFormat.RAW)
        self.server_expected_format = ExchangeFormat(server_expected_format or ExchangeFormat.NUMPY)
        self.params_transfer_type = TransferType(params_transfer_type or TransferType.FULL)
        validate_format_pair(self.params_exchange_format, self.server_expected_format)
        self._workers: Workers | None = None

    def handle_event(self, event_type: str, fl_ctx: FLContext) -> None:
        if event_type == EventType.START_RUN:
            self._start(fl_ctx)
        elif self._workers and event_type in (EventType.AFTER_SEND_TASK_RESULT, EventType.END_RUN):
            try:
                self._workers.tidy(fl_ctx, job_is_over=event_type == EventType.END_RUN)
            except (TaskWorkerError, OSError) as error:  # No reason to fail a job.
                self.log_warning(fl_ctx, f"a receipt or a clean-up is left undone: {error}")

    def execute(
        self, task_name: str, shareable: Shareable, fl_ctx: FLContext, abort_signal: Signal
    ) -> Shareable:
        if abort_signal.triggered:
            return make_reply(ReturnCode.TASK_ABORTED)
        if self._workers is None:
            return make_reply(ReturnCode.EXECUTION_EXCEPTION)  # _start has said why.
        # A task that a client-side workflow makes up has no ID, and is never resent.
        task_id = shareable.get_header(ReservedHeaderKey.TASK_ID) or str(uuid.uuid4())
        current_round = shareable.get_header(AppConstants.CURRENT_ROUND)
        shareable.set_header(FLMetaKey.JOB_ID, fl_ctx.get_job_id())
        shareable.set_header(FLMetaKey.SITE_NAME, fl_ctx.get_identity_name())
        settings = self.settings_for(self._job, task_name)
        order = Order(
            key=f"{task_name}/{'' if current_round is None else current_round}/{task_id}",
            task_id=task_id if task_id == fl_ctx.get_prop(FLContextKey.TASK_ID) else None,
            pack=lambda destination: pack(destination, settings, shareable, self._job.files),
            aborted=lambda: abort_signal.triggered,
            log=lambda line: self.log_info(fl_ctx, line),
            on_metric=lambda metric: self._send_metric(metric, fl_ctx),
        )
        try:
            with self._workers.run(order) as output:
                result, held_metrics = unpack(output)
        except TaskWorkerError as error:
            return self._failure(error, fl_ctx, abort_signal)
        for metric in held_metrics:
            order.on_metric(metric)
        if current_round is not None:
            result.set_header(AppConstants.CURRENT_ROUND, current_round)
        # The only way out for a staged result, since the privacy filters come after it.
        return result

    def workers_for(self, job: Job, nodes: int, fl_ctx: FLContext) -> Workers:
        return JobTasks(Site.of(fl_ctx), job, nodes, self.result_wait_timeout)

    def settings_for(self, job: Job, task_name: str) -> Json:
        """All that a worker needs to know, apart from the task's data."""
        launch_once = self.launch_once is not False
        exchange = {
            ConfigKey.TRAIN_TASK_NAME: self.train_task_name,
            ConfigKey.EVAL_TASK_NAME: self.evaluate_task_name,
            ConfigKey.SUBMIT_MODEL_TASK_NAME: self.submit_model_task_name,
            ConfigKey.TRAIN_WITH_EVAL: self.train_with_evaluation,
            ConfigKey.EXCHANGE_FORMAT: self.params_exchange_format,
            ConfigKey.SERVER_EXPECTED_FORMAT: self.server_expected_format,
            ConfigKey.TRANSFER_TYPE: self.params_transfer_type,
            ConfigKey.LAUNCH_ONCE: launch_once,
        }
        return {
            "home": name_for(f"flare/{job.site}/{job.id}"),
            "app_at_site": str(job.app),
            "script": self.task_script_path,
            "arguments": self.task_script_args,
            "command": words_of(self.command),
            "command_of_other_nodes": words_of(job.launcher_spec.get("additional_node_command")),
            "launch_once": launch_once,
            "nodes": self._nodes_for(job),
            "meta": {
                FLMetaKey.JOB_ID: job.flare_id,
                FLMetaKey.SITE_NAME: job.site,
                ConfigKey.TASK_NAME: task_name,
                ConfigKey.TASK_EXCHANGE: exchange,
            },
        }

    def _nodes_for(self, job: Job) -> int:
        return nodes_for(words_of(self.command), job.launcher_spec.get("nodes"))

    def _start(self, fl_ctx: FLContext) -> None:
        try:
            register_framework_decomposers(self.params_exchange_format, self.server_expected_format)
            self._job = Job.of(fl_ctx)
            self._workers = self.workers_for(self._job, self._nodes_for(self._job), fl_ctx)
        except Exception as error:  # FLARE would log it and carry on.
            self._stop_job(f"TaskWorkerExecutor cannot start: {error}", fl_ctx)

    def _stop_job(self, reason: str, fl_ctx: FLContext) -> None:
        # After a panic alone, the process exits with 0 and the server waits a minute for this site.
        folder = fl_ctx.get_prop(FLContextKey.WORKSPACE_OBJECT).get_run_dir(fl_ctx.get_job_id())
        with suppress(OSError):
            Path(folder, FLMetaKey.PROCESS_RC_FILE).write_text(str(int(ProcessExitCode.EXCEPTION)))
        self.system_panic(reason, fl_ctx)

    def _send_metric(self, metric: dict[str, Any], fl_ctx: FLContext) -> None:
        # As FLARE does: a command's go straight to the server, a script's by the job's converter.
        direct = bool(self.command)
        event = FED_EVENT_PREFIX + ANALYTIC_EVENT_TYPE if direct else ANALYTIC_EVENT_TYPE
        # In a context of its own, or later events would pass for this one.
        send_analytic_dxo(self, from_dict(metric), fl_ctx.clone(), event, fire_fed_event=direct)

    def _failure(self, error: TaskWorkerError, fl_ctx: FLContext, signal: Signal) -> Shareable:
        if signal.triggered:
            return make_reply(ReturnCode.TASK_ABORTED)
        # Never the script's output: by default, a site's errors are streamed to the server.
        self.log_error(fl_ctx, str(error))
        if isinstance(error, Refused) and error.about_state:
            self._stop_job(str(error), fl_ctx)  # Later rounds would start from a wrong state.
        return make_reply(ReturnCode.EXECUTION_EXCEPTION)
