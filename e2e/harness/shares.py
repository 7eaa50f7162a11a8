"""GPUShares. They are cluster-scoped, and one that stayed would reorder later tests' queues."""

from testbed.api import GROUP, Api, Json

SHARES = f"{GROUP}/gpushares"


class Shares:
    """Call close() to remove them."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._names: set[str] = set()

    def set(self, name: str, **spec: object) -> Json:
        """Creates or edits the share, and returns its spec as stored."""
        if name in self._names:
            return dict(self._api.patch(f"{SHARES}/{name}", {"spec": spec})["spec"])
        manifest = {
            "apiVersion": "taskworker.dev/v1alpha1",
            "kind": "GPUShare",
            "metadata": {"name": name},
            "spec": spec,
        }
        created = self._api.create(SHARES, manifest)
        self._names.add(name)
        return dict(created["spec"])

    def close(self) -> None:
        while self._names:
            self._api.delete(f"{SHARES}/{self._names.pop()}")
