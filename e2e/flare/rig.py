"""Stands in for the FLARE process around a component. The workspace and the cluster are real."""

import json
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from nvflare.apis.event_type import EventType
from nvflare.apis.fl_constant import FLContextKey, ReservedTopic, ReturnCode
from nvflare.apis.fl_context import FLContext, FLContextManager
from nvflare.apis.job_launcher_spec import JobProcessArgs
from nvflare.apis.shareable import Shareable, make_reply
from nvflare.apis.workspace import Workspace

from fedavg.template import pod_template
from harness import fences
from harness.api import Json
from harness.namespace import Namespace
from harness.task import Task
from harness.waiting import eventually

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


class SiteRig:
    """It is also the engine that its contexts name."""

    def __init__(self, namespace: Namespace, folder: Path, staging: Path, claim: str) -> None:
        self.namespace = namespace
        self.folder = folder
        self.staging = staging
        self._claim = claim
        self.server = Server()
        self.components: dict[str, object] = {}
        self.events: list[tuple[str, Any]] = []
        self._fenced: list[Task] = []
        for name in "startup", "local", f"{JOB}/app_{SITE}/custom":
            (folder / name).mkdir(parents=True)
        self.workspace = Workspace(str(folder), SITE)
        self.custom = Path(self.workspace.get_app_custom_dir(JOB))
        self.meta: Json = {"job_id": JOB, "resource_spec": {"@default": {"num_of_gpus": 1}}}
        Path(self.workspace.get_job_meta_path(JOB)).write_text(json.dumps(self.meta))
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
