"""Checks what the controller granted against what really ran."""

from testbed.api import Json
from testbed.journal import Journal


def expand_idset(idset: str) -> set[int]:
    """Expands an idset such as "0-1,3"."""
    ranges = (part.partition("-") for part in idset.split(",") if part)
    return {each for low, _, high in ranges for each in range(int(low), int(high or low) + 1)}


def devices(grant: Json) -> set[tuple[str, int]]:
    """The node and ID of each GPU of an attempt or an allocation."""
    return {(grant["node"], gpu) for gpu in expand_idset(grant.get("gpus", ""))}


def double_holdings(journal: Journal, taskworkers: list[Json]) -> list[str]:
    """Describes each pair of runs that were alive together and had been granted the same GPU."""
    held = {
        attempt["podName"]: devices(attempt)
        for taskworker in taskworkers
        for attempt in taskworker.get("status", {}).get("attempts", [])
    }
    return [
        f"{a.task} and {b.task} both held {sorted(shared)}"
        for a, b in journal.overlaps()
        if (shared := held.get(a.pod, set()) & held.get(b.pod, set()))
    ]
