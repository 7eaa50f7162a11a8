"""One node's NodeInventory."""

from dataclasses import dataclass

from testbed.api import GROUP, Api, Json
from testbed.waiting import eventually

INVENTORIES = f"{GROUP}/nodeinventories"


def ids_in(resource_set: Json, kind: str = "gpu") -> str:
    """The idset of the GPUs or cores in an R of at most one rank."""
    return "".join(each["children"].get(kind, "") for each in resource_set["execution"]["R_lite"])


@dataclass
class Inventory:
    api: Api
    name: str

    @property
    def path(self) -> str:
        return f"{INVENTORIES}/{self.name}"

    @property
    def status(self) -> Json:
        """Empty while there is none."""
        return dict((self.api.find(self.path) or {}).get("status", {}))

    @property
    def properties(self) -> set[str]:
        return set(self.status["total"]["execution"]["properties"])

    def override(self, **spec: object) -> None:
        """Merges into the spec. Before any controller has run, it creates the inventory."""
        if self.api.find(self.path):
            self.api.patch(self.path, {"spec": spec})
            return
        kind = {"apiVersion": "taskworker.dev/v1alpha1", "kind": "NodeInventory"}
        self.api.create(INVENTORIES, {**kind, "metadata": {"name": self.name}, "spec": spec})

    def delete(self) -> None:
        self.api.delete(self.path)

    def wait_for(self, reason: str = "Ready", **gpus: str) -> Json:
        """Returns the status once it has this reason and these GPU IDs, such as free="0-1"."""
        __tracebackhide__ = True

        def arrived() -> Json | None:
            status = self.status
            if status.get("reason") != reason:
                return None
            return status if all(ids_in(status[part]) == gpus[part] for part in gpus) else None

        try:
            return eventually(arrived, f"inventory {self.name} to be {reason} with {gpus}")
        except AssertionError as error:
            raise AssertionError(f"{error}, but it has {self.status}") from None
