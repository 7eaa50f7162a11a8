"""The ways in which an object is looked into, compared, filled in place, and made anew."""

from collections.abc import Callable
from typing import Any, NamedTuple

from .errors import Uncarriable

Recipe = tuple[Callable[..., Any], tuple[Any, ...]]


class KEEP:
    """Stands for a value that is not carried: whatever the set-up left there stays."""


class GONE:
    """Stands for an attribute or a variable that was deleted."""


class Parts(NamedTuple):
    """What an object refers to. `items` is None if it has none, or they stay as they are."""

    attributes: dict[str, Any]
    items: list[Any] | dict[Any, Any] | None = None


NO_PARTS = Parts({})


class Kind:
    """This base is a constant: it is left as the set-up made it, and a new one cannot be carried.

    An object has changed if its parts or its mark have. It is then filled in place, if its kind
    can do that. If not, it is made anew, and put wherever the old one was.
    """

    fills = False
    ordered = True  # Whether its items are at the same positions in every process.

    def parts(self, value: Any) -> Parts:
        return NO_PARTS

    def mark(self, value: Any) -> object:
        """Stands for the state that is not in the parts."""
        return None

    def check(self, value: Any) -> None:
        """Raises Uncarriable if it may have changed unseen."""

    def can_fill(self, value: Any, old_mark: Any) -> bool:
        return self.fills

    def recipe(self, value: Any, parts: Parts) -> tuple[Any, ...] | None:
        """Makes one in another process, where it is then filled. None leaves it to pickle."""
        raise Uncarriable(f"a {type(value).__name__} that was made during the task")

    def content(self, value: Any, parts: Parts) -> Any:
        """What `fill` needs."""
        return parts

    def fill(self, value: Any, content: Any) -> None:
        attributes, items = content
        present = self.parts(value) if attributes or isinstance(items, dict) else NO_PARTS
        for name, new in attributes.items():
            old = present.attributes.get(name, GONE)
            if new is KEEP:
                new = None if old is GONE else old  # noqa: PLW2901
            if new is not old:
                self.assign(value, name, new)
        if isinstance(items, dict):
            kept = present.items if isinstance(present.items, dict) else {}
            items = {key: kept.get(key, KEEP) if new is KEEP else new for key, new in items.items()}
            items = {key: new for key, new in items.items() if new is not KEEP}
        if items is not None:
            self.replace_items(value, items)

    def assign(self, value: Any, name: str, new: Any) -> None:
        if new is GONE:
            delattr(value, name)
        else:
            setattr(value, name, new)

    def replace_items(self, value: Any, items: Any) -> None:
        raise NotImplementedError


CONSTANT = Kind()
