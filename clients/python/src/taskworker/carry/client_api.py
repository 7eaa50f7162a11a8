"""Steps in between the script and FLARE's Client API, whichever object serves it."""

import threading
from collections.abc import Callable
from typing import Any

from .imports import when_imported

# Is given the API object, the method's name, and the call that the script asked for.
Around = Callable[[Any, str, Callable[[], Any]], Any]


def intercept(around: Around) -> None:
    """Of is_running() and receive(), but not where the one calls the other."""
    inside = threading.local()
    wrapped: list[object] = []

    def wrap(api: Any, name: str) -> None:
        method = getattr(api, name)

        def call(*arguments: object, **keywords: object) -> Any:
            if getattr(inside, "call", False):
                return method(*arguments, **keywords)
            inside.call = True
            try:
                return around(api, name, lambda: method(*arguments, **keywords))
            finally:
                inside.call = False

        setattr(api, name, call)

    def patch(module: Any) -> None:
        # Scripts import the functions by name, but each of those looks this one up.
        get_context = module.get_context

        def get_wrapped_context(ctx: object = None) -> Any:
            context = get_context(ctx)
            if context.api is not None and not any(api is context.api for api in wrapped):
                wrapped.append(context.api)
                wrap(context.api, "is_running")
                wrap(context.api, "receive")
            return context

        get_wrapped_context.__module__ = module.__name__
        get_wrapped_context.__qualname__ = "get_context"
        module.get_context = get_wrapped_context

    when_imported("nvflare.client.api", patch)
