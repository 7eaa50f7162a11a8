"""What a NodeInventory says, up to a few seconds ago."""

from dataclasses import dataclass, field

from taskworker.api import Json


@dataclass(frozen=True)
class Inventory:
    node: str
    state: str  # Ready, or what holds grants back.
    total_gpus: int
    free_gpus: int
    held_gpus: int
    fenced_gpus: int
    status: Json = field(repr=False)  # All of it, with the Rv1 sets.

    @classmethod
    def from_json(cls, inventory: Json) -> "Inventory":
        status = inventory.get("status", {})
        total, free, held, fenced = (
            status.get("gpus", {}).get(each, 0) for each in ("total", "free", "held", "fenced")
        )
        node = inventory["metadata"]["name"]
        return cls(node, status.get("reason", ""), total, free, held, fenced, status)
