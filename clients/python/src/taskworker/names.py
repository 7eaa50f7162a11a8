"""Turns any text into names that are safe in URLs, selectors and paths."""

import hashlib
import re

_LABEL = re.compile(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?")


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def is_label(text: str) -> bool:
    return _LABEL.fullmatch(text) is not None


def name_for(identity: str) -> str:
    """The TaskWorker's name: the identity if that is a DNS label, or else its start and a hash."""
    if not identity:
        raise ValueError("an identity cannot be empty")
    if is_label(identity):
        return identity
    readable = re.sub(r"[^a-z0-9]+", "-", identity.lower())[:42].strip("-")
    return f"{readable or 'task'}-{_hash(identity)[:20]}"


def _checked(owner: str) -> str:
    # As a selector, it would match every task that has no owner.
    if not owner:
        raise ValueError("an owner cannot be empty")
    return owner


def owner_key(owner: str) -> str:
    """The folder of the owner's state, as the controller names it."""
    return _hash(_checked(owner))[:32]


def owner_selector(owner: str) -> str:
    return "spec.owner=" + re.sub(r"([\\,=])", r"\\\1", _checked(owner))
