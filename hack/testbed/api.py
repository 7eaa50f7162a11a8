"""A minimal Kubernetes client on one kept connection, so that polling costs little."""

import base64
import http.client
import json
import select
import ssl
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

Json = dict[str, Any]

GROUP = "/apis/taskworker.dev/v1alpha1"


class ApiError(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code


class Api:
    def __init__(self, kubeconfig: Path) -> None:
        config = json.loads(kubeconfig.read_text())
        cluster = config["clusters"][0]["cluster"]
        authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
        self._address: str = urlsplit(cluster["server"]).netloc
        self._tls = ssl.create_default_context(cadata=authority)
        self._headers = {"Authorization": f"Bearer {config['users'][0]['user']['token']}"}
        self._connection = self._connect()

    def _connect(self, seconds: int = 60) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection(self._address, context=self._tls, timeout=seconds)

    def request(
        self, method: str, path: str, body: object = None, content_type: str = "application/json"
    ) -> str:
        __tracebackhide__ = True
        # An idle connection is readable only if the server has closed it, as a restart does.
        if self._connection.sock and select.select([self._connection.sock], [], [], 0)[0]:
            self._connection.close()
        try:
            payload = None if body is None else json.dumps(body)
            headers = {**self._headers, "Content-Type": content_type}
            self._connection.request(method, path, payload, headers)
            response = self._connection.getresponse()
            text = response.read().decode()
        except BaseException:
            self._connection.close()
            raise
        if response.status >= 400:
            raise ApiError(
                response.status, json.loads(text)["message"] if text[:1] == "{" else text
            )
        return text

    def get(self, path: str) -> Json:
        return dict(json.loads(self.request("GET", path)))

    def find(self, path: str) -> Json | None:
        try:
            return self.get(path)
        except ApiError as error:
            if error.code == 404:
                return None
            raise

    def items(self, path: str, **query: str) -> list[Json]:
        return list(self.get(f"{path}?{urlencode(query)}")["items"])

    def create(self, path: str, body: Json) -> Json:
        return dict(json.loads(self.request("POST", path, body)))

    def patch(self, path: str, patch: Json | list[Json]) -> Json:
        """Applies a merge patch or, given a list, a JSON patch."""
        kind = "json" if isinstance(patch, list) else "merge"
        return dict(
            json.loads(self.request("PATCH", path, patch, f"application/{kind}-patch+json"))
        )

    def delete(self, path: str, **options: object) -> None:
        self.request("DELETE", path, {"apiVersion": "v1", "kind": "DeleteOptions", **options})

    def watch(self, path: str, since: str, seconds: int) -> Iterator[Json]:
        """Yields every version of the objects after the resourceVersion `since`."""
        query = urlencode({"watch": 1, "resourceVersion": since, "timeoutSeconds": seconds})
        with closing(self._connect(seconds + 10)) as connection:
            connection.request("GET", f"{path}?{query}", headers=self._headers)
            for line in connection.getresponse():
                event = json.loads(line)
                changed = event.get("object", event)
                if changed["kind"] == "Status":
                    raise ApiError(changed["code"], changed["message"])
                yield changed
