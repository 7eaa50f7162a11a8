"""Follows one object on a thread, so that whoever waits can stop at any moment."""

from __future__ import annotations

import json
import queue
import threading
from contextlib import suppress
from typing import TYPE_CHECKING

from taskworker.api import Api, Json, Outage, network_errors
from taskworker.errors import ApiError, TaskNotFound

if TYPE_CHECKING:
    from urllib3 import BaseHTTPResponse

_WATCH_SECONDS = 60  # A connection that died silently is noticed soon after this.


class Watch:
    """Outlasts any outage. It lists again after each break, which also covers 410 Gone."""

    def __init__(self, api: Api, path: str, name: str, uid: str) -> None:
        self._api = api
        self._path = path
        self._name = name
        self._uid = uid
        self._versions: queue.SimpleQueue[Json | Exception] = queue.SimpleQueue()
        self._closed = threading.Event()
        self._stream: BaseHTTPResponse | None = None
        self._outage = Outage(api.retry_seconds)
        threading.Thread(target=self._run, name=f"watch {name}", daemon=True).start()

    def next(self, seconds: float) -> Json | None:
        """The next version, or None if none came in time. Raises whatever ended the watch."""
        try:
            version = self._versions.get(timeout=seconds)
        except queue.Empty:
            return None
        if isinstance(version, Exception):
            raise version
        return version

    def close(self) -> None:
        self._closed.set()
        if stream := self._stream:
            with suppress(ValueError, RuntimeError, OSError):  # It has just ended by itself.
                stream.shutdown()

    def _run(self) -> None:
        while not self._closed.is_set():
            try:
                with network_errors():
                    self._follow(self._list())
            except Exception as error:
                if not (isinstance(error, ApiError) and self._outage.may_pass(error)):
                    self._versions.put(error)
                    return
            self._closed.wait(self._outage.next_pause())

    def _open(self, **query: object) -> BaseHTTPResponse:
        query["fieldSelector"] = f"metadata.name={self._name}"
        return self._api.open("GET", self._path, query)

    def _list(self) -> str:
        listed = json.loads(self._open().data)
        self._deliver(next(iter(listed["items"]), None))
        return str(listed["metadata"]["resourceVersion"])

    def _follow(self, since: str) -> None:
        self._stream = self._open(watch=1, resourceVersion=since, timeoutSeconds=_WATCH_SECONDS)
        try:
            if self._closed.is_set():
                return
            for line in self._stream:
                if not line.endswith(b"\n"):
                    raise ApiError(0, "the watch was cut short")
                event = json.loads(line)
                if event["type"] == "ERROR":
                    raise ApiError(event["object"]["code"], event["object"]["message"])
                self._deliver(event["object"])
                if event["type"] == "DELETED":
                    self._deliver(None)
            self._outage = Outage(self._api.retry_seconds)
        finally:
            stream, self._stream = self._stream, None
            stream.close()
            stream.release_conn()

    def _deliver(self, version: Json | None) -> None:
        if version is None or version["metadata"]["uid"] != self._uid:
            raise TaskNotFound(f"{self._name} has been deleted")
        self._versions.put(version)
