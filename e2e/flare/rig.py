"""Stands in for the FLARE process around a component. The workspace and the workers are real."""

import json
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import numpy as np
from nvflare.apis.dxo import DXO, DataKind, from_shareable
from nvflare.apis.event_type import EventType
from nvflare.apis.fl_constant import FLContextKey, ReservedTopic, ReturnCode
from nvflare.apis.fl_context import FLContext, FLContextManager
from nvflare.apis.job_launcher_spec import JobProcessArgs
from nvflare.apis.shareable import ReservedHeaderKey, Shareable, make_reply
from nvflare.apis.signal import Signal
from nvflare.apis.workspace import Workspace

from fedavg.template import pod_template
from harness import fences
from taskworker.nvflare import TaskWorkerExecutor
from taskworker.nvflare.local import LocalExecutor
from testbed.api import Json
from testbed.namespace import Namespace
from testbed.task import Task
from testbed.waiting import eventually

SITE, JOB = "site-1", "job-1"
TOKEN = "a-secret-token"
WORKER_SECONDS = 240  # A worker imports all of FLARE, which a busy machine draws out.


class Server:
    """Fires the server's events at a widget, and answers aux messages as FLARE's server does."""

    def __init__(self) -> None:
        self.widget: Any = None
        self.open_tasks: set[str] = set()
        self._handlers: dict[str, Callable[..., Shareable]] = {}

    def install(self, widget: Any) -> None:
        self.widget = widget
        self.fire(EventType.START_RUN)

    def register_aux_message_handler(self, topic: str, handler: Callable[..., Shareable]) -> None:
        self._handlers[topic] = handler

    def fire(self, event: str, props: Json | None = None, site: str = SITE) -> FLContext:
        fl_ctx = self._context(site)
        for key, value in (props or {}).items():
            fl_ctx.set_prop(key, value, private=True, sticky=False)
        self.widget.handle_event(event, fl_ctx)
        return fl_ctx

    def answer(self, topic: str, request: Shareable) -> Shareable:
        if topic == ReservedTopic.TASK_CHECK:
            is_open = request.get_header(FLContextKey.TASK_ID) in self.open_tasks
            return make_reply(ReturnCode.OK if is_open else ReturnCode.TASK_UNKNOWN)
        if topic not in self._handlers:
            return make_reply(ReturnCode.TOPIC_UNKNOWN)
        return self._handlers[topic](topic, request, self._context(SITE))

    def _context(self, site: str) -> FLContext:
        fl_ctx = FLContextManager(self, "server", JOB).new_context()
        fl_ctx.set_peer_context(FLContextManager(None, site, JOB).new_context())
        return fl_ctx


class LocalSite:
    """A workspace with one job, and no cluster. It is also the engine that its contexts name."""

    executor_class: type[TaskWorkerExecutor] = LocalExecutor

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.server = Server()
        self.components: dict[str, object] = {}
        self.events: list[tuple[str, Any]] = []
        for name in "startup", "local", f"{JOB}/app_{SITE}/custom", f"{JOB}/app_{SITE}/config":
            (folder / name).mkdir(parents=True)
        self.workspace = Workspace(str(folder), SITE)
        self.custom = Path(self.workspace.get_app_custom_dir(JOB))
        self.meta: Json = {"job_id": JOB, "resource_spec": {"@default": {"num_of_gpus": 1}}}

    def start(self, script: str, **arguments: Any) -> TaskWorkerExecutor:
        """Deploys the script as custom/train.py. It runs in_process unless there is a command."""
        (self.custom / "train.py").write_text(script.replace("{folder}", str(self.folder)))
        Path(self.workspace.get_job_meta_path(JOB)).write_text(json.dumps(self.meta))
        if "command" in arguments:
            executor = self.executor_class("external_process", **arguments)
        else:
            executor = self.executor_class(task_script_path="train.py", **arguments)
        executor.handle_event(EventType.START_RUN, self.context())
        return executor

    def execute(
        self,
        executor: TaskWorkerExecutor,
        task_id: str,
        weights: Json | None = None,
        signal: Signal | None = None,
    ) -> Future[Shareable]:
        task = DXO(DataKind.WEIGHTS, weights or {"w": np.array([1.0, 2.0])}).to_shareable()
        task.set_header(ReservedHeaderKey.TASK_ID, task_id)
        task.set_header(
            ReservedHeaderKey.AUDIT_EVENT_ID, str(uuid.uuid4())
        )  # Also if it is resent.
        context = self.context(task_id)
        return in_background(executor.execute, "train", task, context, signal or Signal())

    def train(self, executor: TaskWorkerExecutor, rounds: int, weights: Json | None = None) -> Any:
        """Gives each round the last one's weights, and returns the last result."""
        for number in range(rounds):
            reply = self.execute(executor, f"round-{number}", weights).result(WORKER_SECONDS)
            assert reply.get_return_code() == ReturnCode.OK
            executor.handle_event(EventType.AFTER_SEND_TASK_RESULT, self.context())
            result = from_shareable(reply)
            weights = result.data
        return result

    def context(self, task_id: str | None = None, job_id: str = JOB) -> FLContext:
        fl_ctx = FLContextManager(self, SITE, JOB).new_context()
        props = {
            FLContextKey.WORKSPACE_OBJECT: self.workspace,
            FLContextKey.CURRENT_JOB_ID: job_id,
            FLContextKey.TASK_ID: task_id,
            FLContextKey.JOB_PROCESS_ARGS: {
                JobProcessArgs.EXE_MODULE: ("-m", "job"),
                JobProcessArgs.JOB_ID: ("-n", job_id),
                JobProcessArgs.AUTH_TOKEN: ("-t", TOKEN),
                JobProcessArgs.OPTIONS: ("--set", " a=1 b=$(HOME)"),
            },
        }
        for key, value in props.items():
            fl_ctx.set_prop(key, value, private=True, sticky=False)
        return fl_ctx

    def fire_event(self, event: str, fl_ctx: FLContext) -> None:
        self.events.append((event, fl_ctx.get_prop(FLContextKey.EVENT_DATA)))

    def get_component(self, name: str) -> object:
        return self.components.get(name)

    def send_aux_request(self, topic: str, request: Shareable, **_: object) -> Json:
        return {"server": self.server.answer(topic, request)}


class SiteRig(LocalSite):
    executor_class = TaskWorkerExecutor

    def __init__(self, namespace: Namespace, folder: Path, staging: Path, claim: str) -> None:
        super().__init__(folder)
        self.namespace = namespace
        self.staging = staging
        self._claim = claim
        self._fenced: list[Task] = []
        self.configure()

    def configure(self, **settings: object) -> None:
        usual = {
            "namespace": self.namespace.name,
            "template": pod_template(self.folder),
            "staging_claim": self._claim,
            "staging_path": str(self.staging),
            "retries": 0,
        }
        (self.folder / "local/taskworker.yaml").write_text(json.dumps({**usual, **settings}))

    def tasks(self) -> list[Task]:
        namespace = self.namespace
        return [
            Task(namespace.api, namespace.journal, namespace.name, each["name"], each["uid"])
            for each in (taskworker["metadata"] for taskworker in namespace.taskworkers)
        ]

    def task(self, name: str) -> Task:
        return next(each for each in self.tasks() if each.name == name)

    def receipt_of(self, task: Task) -> Json | None:
        receipt: Json | None = self.namespace.api.get(task.path)["spec"].get("receipt")
        return receipt

    def fence(self, task: Task) -> None:
        """Makes its pod vanish, which leaves no proof."""
        pod = f"{self.namespace.path}/pods/{task.attempts[-1]['podName']}"
        self._fenced.append(task)
        self.namespace.api.delete(pod, gracePeriodSeconds=60)
        self.namespace.api.patch(pod, {"metadata": {"finalizers": None}})
        self.namespace.api.delete(pod, gracePeriodSeconds=0)
        task.wait_for("Fenced")

    def attest(self) -> None:
        while self._fenced:
            fences.attest(self.namespace.api, self._fenced.pop().attempts[-1]["podUID"])

    def await_file(self, name: str) -> None:
        eventually((self.folder / name).exists, f"the worker to write {name}", WORKER_SECONDS)


def code_of(call: Future[Shareable]) -> str:
    return str(call.result(WORKER_SECONDS).get_return_code())


def in_background(function: Callable[..., Any], *arguments: object) -> Future[Any]:
    """On a daemon thread, so that a call that is stuck fails its test and hangs nothing."""
    future: Future[Any] = Future()

    def run() -> None:
        try:
            future.set_result(function(*arguments))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
