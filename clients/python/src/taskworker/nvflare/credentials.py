"""A job's FLARE tokens, in a Secret. In the template, all who read TaskWorkers would see them."""

from contextlib import suppress

from taskworker.api import API_VERSION
from taskworker.client import Client
from taskworker.errors import ApiError
from taskworker.task import Task


class Credentials:
    def __init__(self, client: Client, name: str) -> None:
        self.name = name
        self._api = client._api
        self._secrets = f"/api/v1/namespaces/{client.namespace}/secrets"

    def create(self, variables: dict[str, str]) -> None:
        secret = {"metadata": {"name": self.name}, "immutable": True, "stringData": variables}
        try:
            self._api.write("POST", self._secrets, secret)
        except ApiError as error:
            if error.code != 409:  # The name is random, so that was our own first try.
                raise

    def give_to(self, task: Task) -> None:
        """So that it goes with the TaskWorker, even if this process dies."""
        owner = {
            "apiVersion": API_VERSION,
            "kind": "TaskWorker",
            "name": task.name,
            "uid": task.uid,
        }
        patch = {"metadata": {"ownerReferences": [owner]}}
        with suppress(ApiError):  # The job has started, and its handle removes the Secret too.
            self._api.write("PATCH", f"{self._secrets}/{self.name}", patch)

    def remove(self) -> None:
        with suppress(ApiError):
            self._api.request("DELETE", f"{self._secrets}/{self.name}")
