"""The loud stops. Their text holds names and types, never a value."""


class CannotCarry(Exception):
    """Going on could give other weights than a resident process would."""


class Uncarriable(Exception):
    """One object cannot be saved. The text says what it is, as in "a running thread"."""


def drop_remedy(name: str) -> str:
    return (
        "If the weights do not depend on its last value, add this line to the script:\n"
        f"    # taskworker: drop {name}\n"
        "If they do, say how to save and load it:\n"
        f'    TASKWORKER_SAVERS = {{"{name}": (save, load)}}'
    )


LOOP_REMEDY = "Start every task at one place, with this line:\n    while flare.is_running():"
