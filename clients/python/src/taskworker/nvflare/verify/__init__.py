"""`taskworker-flare verify`: one job under both lifetimes, judged by its weights."""

from taskworker.nvflare.verify.command import add_arguments, run

__all__ = ["add_arguments", "run"]
