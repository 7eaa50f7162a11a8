"""Runs a script as a resident process and as one process for each task, with no federation.

The processes are forks of this one, which has loaded the libraries but no script.
"""

import copy
import gc
import os
import pickle
import runpy
import shutil
import signal
import sys
import textwrap
import traceback
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch._dynamo  # The first optimizer would load it, in every fork.
from nvflare.app_common.abstract.fl_model import FLModel
from nvflare.client.api_spec import CLIENT_API_KEY
from nvflare.client.config import ConfigKey
from nvflare.client.in_process.api import InProcessClientAPI
from nvflare.fuel.data_event.data_bus import DataBus

from taskworker.carry import CannotCarry, attach

TRAINING = ("train",) * 4
EXCHANGE = {
    ConfigKey.TRAIN_TASK_NAME: "train",
    ConfigKey.EVAL_TASK_NAME: "validate",
    ConfigKey.SUBMIT_MODEL_TASK_NAME: "submit_model",
}


class Stopped(Exception):
    pass


class Failed(Exception):
    pass


class Server(InProcessClientAPI):  # type: ignore[misc]
    """Gives out the tasks in turn, each with half the weights that came back last."""

    def __init__(self, tasks: list[tuple[int, str]], weights: Any) -> None:
        super().__init__({"site_name": "site-1", "job_id": "1", ConfigKey.TASK_EXCHANGE: EXCHANGE})
        self.init()
        self.tasks, self.weights = tasks, weights
        self.sent: list[Any] = []
        self.task: Any = None

    def is_running(self) -> bool:
        return self.receive() is not None

    def receive(self, timeout: float | None = None) -> Any:
        if self.task is None and self.tasks:
            number, self.meta[ConfigKey.TASK_NAME] = self.tasks.pop(0)
            self.task = FLModel(params=copy.deepcopy(self.weights), current_round=number)
        return self.task

    def send(self, model: Any, clear_cache: bool = True) -> None:
        self.sent.append(_bits((model.params, model.metrics)))
        if self.is_train() and (params := model.params or {}):
            tensors = {k: v for k, v in params.items() if isinstance(v, torch.Tensor)}
            self.weights = {k: v / 2 if v.is_floating_point() else +v for k, v in tensors.items()}
        self.task = None

    def clear(self) -> None:
        pass


def _bits(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return _bits(value.detach().numpy())
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    if isinstance(value, dict):
        return {key: _bits(part) for key, part in value.items()}
    return [_bits(part) for part in value] if isinstance(value, list | tuple) else repr(value)


@dataclass
class Site:
    folder: Path
    script: str
    modules: dict[str, str] = field(default_factory=dict)
    weights: Any = field(default_factory=dict)

    @property
    def state(self) -> Path:
        return self.folder / "state"

    def resident(self, tasks: tuple[str, ...] = TRAINING) -> list[Any]:
        return self._process(list(enumerate(tasks)), None, lambda: None)[0]

    def in_tasks(self, tasks: tuple[str, ...] = TRAINING, *, carrying: bool = True) -> list[Any]:
        shutil.rmtree(self.state, ignore_errors=True)
        self.weights = {}
        return [self.task(number, name, carrying=carrying) for number, name in enumerate(tasks)]

    def task(self, number: int, name: str = "train", *, carrying: bool = True) -> Any:
        """As the runner does, it passes the state on only if the task succeeds."""
        following, work = self.folder / "following", self.folder / "work"
        shutil.rmtree(following, ignore_errors=True)

        def carry() -> Any:
            os.environ.update(TASKWORKER_STATE_IN=str(self.state))
            os.environ.update(TASKWORKER_STATE_OUT=str(following))
            if carrying:
                return attach(
                    code=work / "custom", work=work, previous=self.state, following=following
                )
            return None

        (sent,), self.weights = self._process([(number, name)], self.weights, carry)
        if following.exists():
            shutil.rmtree(self.state, ignore_errors=True)
            following.replace(self.state)
        return sent

    def _process(
        self, tasks: list[tuple[int, str]], weights: Any, carry: Any
    ) -> tuple[list[Any], Any]:
        work, report = self.folder / "work", self.folder / "report"
        for folder in work, self.folder / "tmp":
            shutil.rmtree(folder, ignore_errors=True)
        for folder in work / "custom", self.folder / "tmp":
            folder.mkdir(parents=True)
        for name, text in {**self.modules, "train": self.script}.items():
            (work / "custom" / f"{name}.py").write_text(textwrap.dedent(text))
        report.unlink(missing_ok=True)
        gc.freeze()  # Or each fork would copy every page that a collection touches.
        if not (child := os.fork()):
            try:
                signal.alarm(120)
                outcome = _run(work, Server(tasks, weights or {}), carry)
                report.write_bytes(pickle.dumps(outcome))
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        if isinstance(outcome := pickle.loads(report.read_bytes()), Exception):
            raise outcome
        return outcome  # type: ignore[no-any-return]


def _run(work: Path, server: Server, carry: Any) -> Any:
    os.chdir(work)
    os.environ["TMPDIR"] = sys.modules["tempfile"].tempdir = str(work.with_name("tmp"))  # type: ignore[attr-defined]
    torch.seed()  # A fork has its parent's generators.
    np.random.seed()
    sys.argv = ["train.py"]
    sys.path.insert(0, str(work / "custom"))
    DataBus().put_data(CLIENT_API_KEY, server)
    try:
        carrier = carry()
        try:
            runpy.run_path(str(work / "custom/train.py"), run_name="__main__")
        except SystemExit as ending:
            if ending.code:
                raise
        except AttributeError as error:
            if server.tasks or server.task or "'NoneType'" not in str(error):
                raise  # Or else it is how a loop ends that never asks is_running().
        if carrier:
            carrier.finish()
    except CannotCarry as stop:
        traceback.print_exc()
        return Stopped(str(stop))
    except BaseException:
        return Failed(traceback.format_exc())
    return server.sent, server.weights
