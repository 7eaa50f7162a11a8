"""JSON requests over the official client's credentials and connections.

Its generated methods change from release to release, and cannot stop a watch from another thread.
"""

from __future__ import annotations

import json
import os
import random
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from taskworker.errors import ApiError

if TYPE_CHECKING:
    from urllib3 import BaseHTTPResponse

Json = dict[str, Any]

API_VERSION = "taskworker.dev/v1alpha1"
GROUP = f"/apis/{API_VERSION}"
_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_CONNECT_SECONDS = 10
_READ_SECONDS = 70  # Longer than the API server's own limit, and than one watch.


def connect(kubeconfig: str | os.PathLike[str] | None, context: str | None) -> tuple[Any, str]:
    """Returns an ApiClient and its default namespace. It looks where kubectl does."""
    import kubernetes

    client: Any = kubernetes.client
    config: Any = kubernetes.config
    settings = client.Configuration()
    usual = os.path.expanduser("~/.kube/config")
    path = os.fspath(kubeconfig or os.environ.get("KUBECONFIG") or usual)
    try:
        if path == usual and not os.path.exists(usual) and _OWN_NAMESPACE.exists():
            config.load_incluster_config(client_configuration=settings)
            return client.ApiClient(settings), _OWN_NAMESPACE.read_text().strip()
        config.load_kube_config(path, context, settings)
        merged = config.kube_config.KubeConfigMerger(path).config
    except config.ConfigException as error:
        raise ApiError(0, f"no usable credentials in {path}: {error}") from error
    chosen = merged["contexts"].get_with_name(context or merged["current-context"])
    return client.ApiClient(settings), chosen["context"].safe_get("namespace") or "default"


@contextmanager
def network_errors() -> Iterator[None]:
    from urllib3.exceptions import HTTPError

    try:
        yield
    except (HTTPError, OSError) as error:
        raise ApiError(0, f"the API server is out of reach: {error}") from error


class Outage:
    """One run of failed requests: decides whether to try again, and when."""

    def __init__(self, refusal_seconds: float) -> None:
        self._refusal_seconds = refusal_seconds
        self._began: float | None = None
        self._refusals_pass_until = 0.0
        self._pause = 0.05

    @property
    def seconds(self) -> float:
        return 0 if self._began is None else time.monotonic() - self._began

    def may_pass(self, error: ApiError) -> bool:
        now = time.monotonic()
        if error.code in (0, 410, 429) or error.code >= 500:
            self._began = self._began or now
            self._refusals_pass_until = now + self._refusal_seconds
            return True
        # A server that has just started refuses everyone until it has read its roles.
        return error.code in (401, 403) and now < self._refusals_pass_until

    def next_pause(self) -> float:
        self._pause = min(self._pause * 2, 2)
        return self._pause * random.uniform(0.5, 1)


class Api:
    def __init__(self, api_client: Any, retry_seconds: float) -> None:
        self._client = api_client
        self.retry_seconds = retry_seconds

    def open(
        self, method: str, path: str, query: Mapping[str, object], body: Json | None = None
    ) -> BaseHTTPResponse:
        """Tries once, and returns the response unread."""
        from urllib3 import Timeout

        settings = self._client.configuration
        kind = "merge-patch+json" if method == "PATCH" else "json"
        headers = {**self._client.default_headers, "Content-Type": f"application/{kind}"}
        # Asked for each time, because this is what renews a token.
        headers.update({each["key"]: each["value"] for each in settings.auth_settings().values()})
        with network_errors():
            response: BaseHTTPResponse = self._client.rest_client.pool_manager.request(
                method,
                f"{settings.host}{path}?{urlencode(query)}",
                body=None if body is None else json.dumps(body, allow_nan=False),
                headers={name: value for name, value in headers.items() if value},
                timeout=Timeout(connect=_CONNECT_SECONDS, read=_READ_SECONDS),
                retries=False,
                preload_content=False,
            )
            if response.status < 300:
                return response
            text = response.data.decode(errors="replace")
        try:
            message = json.loads(text)["message"]
        except (ValueError, LookupError, TypeError):
            message = f"HTTP {response.status}: {text[:500]}"
        raise ApiError(response.status, message)

    def request(self, method: str, path: str, body: Json | None = None, **query: object) -> bytes:
        """Tries for `retry_seconds`. Every request of this package is safe to repeat."""
        outage = Outage(self.retry_seconds)
        while True:
            try:
                with network_errors():
                    return self.open(method, path, query, body).data
            except ApiError as error:
                if not outage.may_pass(error) or outage.seconds >= self.retry_seconds:
                    raise
            time.sleep(outage.next_pause())

    def write(self, method: str, path: str, body: Json, **query: object) -> Json:
        return dict(json.loads(self.request(method, path, body, fieldValidation="Strict", **query)))

    def items(self, path: str, **query: object) -> list[Json]:
        return list(json.loads(self.request("GET", path, None, **query))["items"])

    def find(self, path: str, name: str) -> Json | None:
        # By a list, so that a missing CRD is an error and not a missing task.
        return next(iter(self.items(path, fieldSelector=f"metadata.name={name}")), None)
