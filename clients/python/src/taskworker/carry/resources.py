"""Kinds for what reaches outside the process: files, and writers of logs and metrics."""

import csv
import gc
import importlib
import io
import os
import sys
from contextlib import suppress
from typing import Any

from .errors import Uncarriable
from .kind import Kind, Parts, Recipe


class File(Kind):
    """Its position. What it holds is carried with the working folder."""

    fills = True

    def mark(self, value: Any) -> object:
        try:
            value.flush()
            return value.tell() if value.seekable() else None
        except ValueError:
            return "closed"
        except OSError:
            return "unknown"

    def check(self, value: Any) -> None:
        if self.mark(value) == "unknown" and value.readable():
            raise Uncarriable("a text file that is half read by a loop or next()")

    def recipe(self, value: Any, parts: Parts) -> Recipe:
        name = getattr(value, "name", None)
        if self.mark(value) == "closed":
            return _closed, (name,)
        if type(value).__module__ != "_io" or not isinstance(name, str) or not os.path.isfile(name):
            raise Uncarriable("an open stream that is not a plain file")
        text = (value.encoding, value.errors) if isinstance(value, io.TextIOBase) else (None, None)
        return _reopened, (name, value.mode, *text)

    def content(self, value: Any, parts: Parts) -> Any:
        return self.mark(value)

    def fill(self, value: Any, content: Any) -> None:
        if content == "closed":
            value.close()
        elif isinstance(content, int) and value.readable():
            value.seek(content)


def _closed(name: object) -> io.FileIO:
    with io.FileIO(os.devnull) as file:
        file.name = name
    return file


def _reopened(name: str, mode: str, encoding: str | None, errors: str | None) -> Any:
    def keeping(path: str, flags: int) -> int:
        return os.open(path, flags & ~(os.O_TRUNC | os.O_EXCL), 0o666)

    file = open(name, mode, encoding=encoding, errors=errors, opener=keeping)  # noqa: SIM115
    file.seek(0, os.SEEK_END)
    return file


class CsvWriter(Kind):
    def parts(self, value: Any) -> Parts:
        return Parts(
            {}, [part.__self__ for part in gc.get_referents(value) if hasattr(part, "__self__")]
        )

    def recipe(self, value: Any, parts: Parts) -> Recipe:
        dialect = {
            name: getattr(value.dialect, name) for name in dir(value.dialect) if name[0] != "_"
        }
        return _csv_writer, (*(parts.items or ()), dialect)


def _csv_writer(file: Any, dialect: dict[str, Any]) -> Any:
    return csv.writer(file, **dialect)


class Prefetcher(Kind):
    """A DataLoader's iterator that has worker processes."""

    def mark(self, value: Any) -> object:
        return value._shutdown

    def check(self, value: Any) -> None:
        if not value._shutdown:
            raise Uncarriable("a half-used iterator")

    def recipe(self, value: Any, parts: Parts) -> Recipe:
        return iter, ((),)


class Bar(Kind):
    """A tqdm bar counts, and hands out another object's items."""

    fills = True

    def parts(self, value: Any) -> Parts:
        return Parts({name: vars(value).get(name) for name in ("iterable", "n", "total")})

    def recipe(self, value: Any, parts: Parts) -> Recipe:
        return _bar, ()


def _bar() -> Any:
    return importlib.import_module("tqdm").tqdm(disable=True)


class Reporter(Kind):
    """Only tells the world what happened, so the weights do not depend on it."""

    def recipe(self, value: Any, parts: Parts) -> Recipe:
        cls = type(value)
        if cls.__module__ == "logging" and cls.__name__.endswith("Logger"):
            return value.__reduce__()  # type: ignore[no-any-return]
        if cls.__name__ == "APIContext":
            return sys.modules["nvflare.client.api"].get_context, ()
        if cls.__name__ == "SummaryWriter":
            with suppress(AttributeError):
                return cls, (vars(value).get("log_dir") or value.logdir,)
        return Muted, (value.was if cls is Muted else cls.__name__,)


class Muted:
    """Takes the place of a reporter that an earlier task made, and takes any call."""

    def __init__(self, was: str) -> None:
        self.was, self._warned = was, False

    def __getattr__(self, name: str) -> "Muted":
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __call__(self, *_arguments: object, **_keywords: object) -> "Muted":
        if not self._warned:
            self._warned = True
            advice = "reports nothing now. Make it before the loop"
            print(f"taskworker: a {self.was} of an earlier task {advice}", file=sys.stderr)
        return self

    __enter__ = __getitem__ = __setitem__ = __call__

    def __exit__(self, *_arguments: object) -> None:
        pass
