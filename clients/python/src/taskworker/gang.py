"""The pods of one attempt, as `status.attempts` records them. One node makes a gang of one."""

from taskworker.api import Json


def gang_of(attempts: list[Json], number: int | None = None) -> dict[int, Json]:
    """That attempt's entries, or the latest's, by member."""
    if number is None and attempts:
        number = attempts[-1]["number"]
    return {each.get("member", 0): each for each in attempts if each["number"] == number}


def has_settled(gang: dict[int, Json]) -> bool:
    return all("evidence" in each for each in gang.values())


def culprit(gang: dict[int, Json]) -> int | None:
    """The member whose failure brought the others about, as the controller picks it."""
    if not has_settled(gang):
        return None

    def innocence(member: int) -> tuple[bool, str]:
        entry = gang[member]
        return entry.get("stop", {}).get("reason") == "PeerFailed", entry.get("finishedAt", "")

    failed = [member for member, each in gang.items() if "failure" in each]
    return min(failed, key=innocence, default=None)
