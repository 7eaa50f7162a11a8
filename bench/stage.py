"""What every scenario does on its cluster."""

import itertools
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from bench.contenders import Contender, TaskWorkers
from bench.process import Process
from testbed.api import Api, Json
from testbed.cluster import Cluster
from testbed.manifests import IMAGE
from testbed.waiting import eventually

T = TypeVar("T")

CLIENTS = 4
WATCH_SECONDS = 1800


def pod_running(script: str) -> Json:
    worker = {"name": "worker", "image": IMAGE, "command": ["sh", "-c", script]}
    return {"containers": [worker]}


def noting_pod(script: str, folder: Path) -> Json:
    """It has the folder as /out."""
    pod = pod_running(script)
    pod["containers"][0]["volumeMounts"] = [{"name": "out", "mountPath": "/out"}]
    return {**pod, "volumes": [{"name": "out", "hostPath": {"path": str(folder)}}]}


def uptime() -> float:
    """The clock that workers read in /proc/uptime."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


@dataclass
class Stage:
    cluster: Cluster
    folder: Path
    contenders: list[Contender]
    rounds: int
    size: float
    _serial: Iterator[int] = field(default_factory=itertools.count)

    @property
    def api(self) -> Api:
        return self.cluster.api

    @property
    def operators(self) -> list[Contender]:
        return [each for each in self.contenders if isinstance(each, TaskWorkers)]

    def scaled(self, count: int) -> int:
        return max(2, round(count * self.size))

    def turns(self, contenders: list[T]) -> Iterator[T]:
        """Each round starts with another contender, so that none always finds a cold server."""
        for number in range(self.rounds):
            first = number % len(contenders)
            yield from contenders[first:] + contenders[:first]

    def start(self, contender: Contender, *flags: str) -> Process:
        log_file = self.folder / f"{contender.name}-{next(self._serial)}.log"
        return contender.start(self.cluster.kubeconfig, log_file, flags)

    def new_namespace(self) -> str:
        name = f"bench-{next(self._serial)}"
        self.api.create("/api/v1/namespaces", {"metadata": {"name": name}})
        account = f"/api/v1/namespaces/{name}/serviceaccounts/default"
        eventually(lambda: self.api.find(account), "a service account")
        return name

    def empty(self, namespace: str, contender: Contender) -> None:
        self.api.delete(contender.collection(namespace), propagationPolicy="Background")
        self.api.delete(f"/api/v1/namespaces/{namespace}/pods")

    def in_parallel(self, action: Callable[[Api, T], object], items: Iterable[T]) -> None:
        own = threading.local()

        def act(item: T) -> None:
            if not hasattr(own, "api"):
                own.api = Api(self.cluster.kubeconfig)
            action(own.api, item)

        with ThreadPoolExecutor(CLIENTS) as pool:
            list(pool.map(act, items))

    def create_all(self, collection: str, manifests: Iterable[Json]) -> None:
        self.in_parallel(lambda api, manifest: api.create(collection, manifest), manifests)

    @contextmanager
    def watching(self, collection: str, see: Callable[[Json], None]) -> Iterator[None]:
        """Shows `see` every change from now on, on another thread, for as long as this is open."""
        since = self.api.get(f"{collection}?limit=1")["metadata"]["resourceVersion"]
        closed = threading.Event()

        def follow() -> None:
            nonlocal since
            # The server also ends a watch whose reader has fallen behind.
            while not closed.is_set():
                for changed in Api(self.cluster.kubeconfig).watch(collection, since, WATCH_SECONDS):
                    if closed.is_set():
                        return
                    since = changed["metadata"]["resourceVersion"]
                    see(changed)

        threading.Thread(target=follow, daemon=True).start()
        try:
            yield
        finally:
            closed.set()

    @contextmanager
    def finishes(self, contender: Contender, namespace: str) -> Iterator[dict[str, float]]:
        """Gives the time at which each task was first seen done, by name."""
        times: dict[str, float] = {}

        def see(task: Json) -> None:
            if contender.is_done(task):
                times.setdefault(task["metadata"]["name"], uptime())

        with self.watching(contender.collection(namespace), see):
            yield times
